"""The paths that the site serves, or lately did. Asking for one of those is no probe."""

import datetime as dt
from collections.abc import Iterable, Mapping

import polars as pl

from footfall.defence.days import counted_once
from footfall.defence.suspects import SUCCEEDED
from footfall.derived.periods import day_starts
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile

SERVED = pl.Schema({"path": pl.String(), "day_start": pl.Int64()})


def served_days(snapshot: Snapshot, files: Iterable[DataFile], paths: pl.Series, zone: dt.tzinfo) -> pl.DataFrame:
    """Each of these paths with each day on which these files show it served."""
    if not (parts := counted_once(__name__, _digests, snapshot, files, zone)):
        return SERVED.to_frame()
    wanted = pl.DataFrame({"path": paths}).with_columns(digest=pl.col("path").hash())
    found = pl.concat(parts).filter(pl.col("digest").is_in(wanted["digest"].implode()))
    return found.unique().join(wanted, on="digest").select(SERVED.names())


def remember_served(snapshot: Snapshot, served: Mapping[DataFile, pl.DataFrame], zone: dt.tzinfo) -> None:
    """Spares reading these files again."""

    def digests(_: Snapshot, file: DataFile, __: dt.tzinfo) -> pl.DataFrame:
        return served[file].select(pl.col("path").hash().alias("digest"), "day_start")

    counted_once(__name__, digests, snapshot, served, zone)


def _digests(snapshot: Snapshot, file: DataFile, zone: dt.tzinfo) -> pl.DataFrame:
    hits = snapshot.scan("hits", [file]).select("ts", digest=pl.when(SUCCEEDED).then(pl.col("path").hash())).collect()
    return hits.select("digest", day_start=day_starts(hits["ts"], zone)).drop_nulls().unique()
