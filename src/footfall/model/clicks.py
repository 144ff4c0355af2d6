"""What a page view is, and which session it belongs to. The files in `views/` say the same in SQL."""

from collections.abc import Iterable, Sequence

import polars as pl

from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile, time_span

# A session cookie names a session only beside a device id.
SESSION_KEY = pl.when(pl.col("device_id").is_not_null()).then("session_cookie")
SUCCEEDED = pl.col("status").is_between(200, 299) | (pl.col("status") == 304) | pl.col("status").is_null()
IS_CLICK = (pl.col("kind") == "page") & SUCCEEDED
JUDGED = ("verdicts", "route_changes")  # the tables that correct what lines tell by themselves
PAGE = pl.coalesce("page_name", "path")
# One number for the three that tell a hit from others. It wraps around.
_HIT = pl.col("visitor_id") ^ pl.col("position") ^ (pl.col("ts").dt.epoch() * 0x5851F42D4C957F2D)


def verdicts_beside(snapshot: Snapshot, hits: Sequence[DataFile]) -> pl.DataFrame:
    """At least those on the hits of these files."""
    span = time_span(hits)
    files = [file for file in snapshot.tables["verdicts"].files if span and file.overlaps(*span)]
    verdicts = snapshot.scan("verdicts", files).select("kind", "reason", hit=_HIT, moment=pl.col("ts").dt.epoch())
    return verdicts.unique("hit").collect() if files else pl.DataFrame()


def judged_hits(snapshot: Snapshot, files: Iterable[DataFile], verdicts: pl.DataFrame | None = None) -> pl.LazyFrame:
    """The hits of these files, with the `kind` and `kind_reason` that their neighbours give them."""
    hits, span = snapshot.scan("hits", files := list(files)), time_span(files)
    found = verdicts_beside(snapshot, files) if verdicts is None else verdicts
    if found.is_empty() or not span or (found := found.filter(pl.col("moment").is_between(*span))).is_empty():
        return hits
    # One test of membership costs less than a join, and nothing where neither column is used.
    overruled = pl.col("_overruled")
    judged = {
        name: pl.coalesce(overruled.replace_strict(found["hit"], found[verdict], default=None), name)
        for name, verdict in (("kind", "kind"), ("kind_reason", "reason"))
    }
    marked = hits.with_columns(_overruled=pl.when(_HIT.is_in(found["hit"].implode())).then(_HIT))
    return marked.with_columns(**judged).drop("_overruled")


def route_changes(snapshot: Snapshot, span: tuple[int, int]) -> pl.LazyFrame:
    """At least those in the span, with the columns of `hits`."""
    files = [file for file in snapshot.tables["route_changes"].files if file.overlaps(*span)]
    return pl.concat(
        [pl.LazyFrame(schema=snapshot.tables["hits"].schema), snapshot.scan("route_changes", files)], how="diagonal"
    )


def page_views(hits: pl.LazyFrame, route_changes: pl.LazyFrame) -> pl.LazyFrame:
    return pl.concat([hits.filter(IS_CLICK), route_changes])
