"""Sessions as readers see them: the stored ones, joined with the fragments that a stream has left waiting."""

import polars as pl

from footfall.base.settings import Settings, gap_of
from footfall.model.schema import WAITING
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile


def current_sessions(snapshot: Snapshot, settings: Settings) -> tuple[list[DataFile], pl.DataFrame]:
    """The files of `sessions` that waiting fragments leave as they are, and all other sessions."""
    stored, waiting, gap = snapshot.tables["sessions"], snapshot.tables[WAITING], gap_of(settings)
    if not waiting.files:
        return list(stored.files), stored.schema.to_frame()
    key = (stored.files, waiting.files, gap)  # a dashboard asks several things of one snapshot
    found: tuple[list[DataFile], pl.DataFrame] | None = snapshot.cache.get("sessions", {}).get(key)
    if found is None:
        # These load NumPy, which most queries never need.
        from footfall.analytics.fragments import join
        from footfall.analytics.sessions import with_waiting

        touched, fragments = with_waiting(snapshot, gap)
        rows = join(fragments, gap).rows().select(*stored.schema).cast(stored.schema)
        found = [file for file in stored.files if file not in touched], rows
        snapshot.cache["sessions"] = {key: found}
    return found
