"""The times of a run of hits, thinned out. They tell which minutes changed and the log's zone, with no file read."""

import numpy as np
import polars as pl

from footfall.base.settings import Settings
from footfall.derived import Summaries
from footfall.derived.arrays import changes
from footfall.derived.hit_arrays import HitArrays
from footfall.derived.periods import MINUTE
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile


def summarise(hits: HitArrays, settings: Settings) -> pl.DataFrame:
    """`ts` and `utc_offset`, of at least the first and the last hit with each offset in each minute."""
    moments = hits.moments
    starts = np.flatnonzero(changes(moments // MINUTE, hits.numbers("utc_offset"), hits.has("utc_offset")))
    times, offsets = hits.column("ts"), hits.column("utc_offset")
    if 2 * len(starts) < len(hits):
        bounds = np.append(np.minimum.reduceat(moments, starts), np.maximum.reduceat(moments, starts))
        times, offsets = pl.Series("ts", bounds).cast(times.dtype), offsets.gather(np.tile(starts, 2))
    return pl.DataFrame([times, offsets])


def landmarks(snapshot: Snapshot, files: list[DataFile], ready: Summaries) -> pl.LazyFrame:
    """Those of these files. Where there are none yet, all their hits stand in."""
    found: list[pl.LazyFrame] = [ready[summarise, file][1].lazy() for file in files if (summarise, file) in ready]
    unread = [file for file in files if (summarise, file) not in ready]
    if unread or not found:
        found.append(snapshot.scan("hits", unread).select("ts", "utc_offset"))
    return pl.concat(found)
