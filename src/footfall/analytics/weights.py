"""What a row adds to the metrics. A row is one hit or session, or stands for several that a summary has added up."""

import polars as pl

from footfall.model.latency import LATENCY
from footfall.model.sizes import SENT

COUNT = pl.col("_count")
LONGEST = "_longest_ms"  # the one weight that is no sum

OF_A_HIT = {
    "_count": pl.lit(1, pl.Int64),
    "_bytes": SENT,
    "_timed": LATENCY.is_not_null().cast(pl.Int64),
    "_total_ms": LATENCY.fill_null(0.0),
    LONGEST: LATENCY,
}
OF_A_SESSION = {
    "_count": pl.lit(1, pl.Int64),
    "_bounces": (pl.col("page_views") == 1).cast(pl.Int64),
    # Whole numbers add up to the same in any order, and as floats they cannot wrap round.
    "_microseconds": (pl.col("ended_at").dt.epoch("us") - pl.col("started_at").dt.epoch("us")).cast(pl.Float64),
    "_views": pl.col("page_views"),
}
WEIGHTS = OF_A_HIT | OF_A_SESSION


def count_of(test: pl.Expr) -> pl.Expr:
    """How many hits or sessions pass."""
    return (test * COUNT).sum()


def ratio(amount: pl.Expr, cases: pl.Expr) -> pl.Expr:
    return pl.when(cases > 0).then(amount / cases)
