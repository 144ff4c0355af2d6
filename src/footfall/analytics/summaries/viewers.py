"""Who viewed which page. All pairs would be nearly as many as the page views, so only the top pages keep theirs.

Each other page has a row with no visitor, which tells a reader who asks for it to go back to the hits.
"""

import polars as pl

from footfall.analytics.summaries.catalogue import CLICKS, SITE
from footfall.analytics.summaries.tally import tally

IS_LEFT_OUT = pl.col("visitor_id").is_null()
# More than a report lists, and more than the dashboard does, since a part of history ranks its pages differently.
TOP_PAGES, TOP_PAGES_OF_A_SITE = 160, 16


def among(pages: pl.Series) -> pl.Expr:
    return pl.col("page").is_in(pages.implode(), nulls_equal=True)


def top_pages(counts: pl.LazyFrame) -> tuple[pl.Expr, pl.DataFrame]:
    """A test for the pages that keep their viewers, and the rows for the others. `counts` has clicks by page."""
    keys = [name for name in (SITE, "page") if name in counts.collect_schema()]
    views = pl.col(CLICKS)
    viewed = counts.filter(views > 0).group_by(keys).agg(views.sum(), of_people=(views * ~pl.col("is_bot")).sum())
    pages = viewed.sort("page").collect()  # ties go as in a card
    tests = []
    for figure in (views, pl.col("of_people")):
        overall = pages.group_by("page").agg(figure.sum()).top_k(TOP_PAGES, by=[figure, "page"], reverse=[False, True])
        tests.append(among(overall["page"]))
        if SITE in keys:
            tests.append(figure.rank("ordinal", descending=True).over(SITE) <= TOP_PAGES_OF_A_SITE)
    is_kept = pages.select(pl.any_horizontal(tests)).to_series()
    number = pl.struct(keys).hash()
    return number.is_in(pages.filter(is_kept).select(number).to_series().implode()), pages.filter(~is_kept).select(keys)


def of_top_pages(clicks: pl.DataFrame) -> pl.DataFrame:
    counts = tally(clicks.drop("visitor_id").with_columns(pl.lit(1, pl.Int64).alias(CLICKS)), [CLICKS])
    is_kept, left_out = top_pages(counts.lazy())
    return pl.concat([tally(clicks.filter(is_kept), []), left_out], how="diagonal")
