"""Whether the sessions around a block are still those that its rows of `presence` name.

A file's part of the digest is stored with the block, so only files that have come since are read.
"""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from footfall.analytics.current_sessions import current_sessions
from footfall.analytics.period_tables import ENDED, STARTED, VISIT
from footfall.base.settings import Settings, gap_of
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile, time_span

_WAITING = ""  # in place of a file's name


def by_file(
    snapshot: Snapshot, settings: Settings, hits: Sequence[DataFile], known: Mapping[str, int]
) -> dict[str, int]:
    """Digests of the sessions that these hits may belong to. How long one went on after them makes no difference."""
    (low, high), gap = time_span(hits) or (0, 0), gap_of(settings)
    files, joined = current_sessions(snapshot, settings)
    each = pl.struct(visit=VISIT, until=(ENDED + gap).clip(upper_bound=high), gap=gap).hash().reinterpret(signed=True)

    def digest(sessions: pl.LazyFrame) -> int:
        return int(sessions.filter(high >= STARTED, low - gap <= ENDED).select(each.sum()).collect().item())

    near = [file for file in files if file.overlaps(low - gap, high)]
    names = {f"{file.name} {gap}": file for file in near}
    found = {
        name: known[name] if name in known else digest(snapshot.scan("sessions", [f])) for name, f in names.items()
    }
    return found | ({_WAITING: digest(joined.lazy())} if joined.height else {})


def total(digests: Iterable[int]) -> int:
    return sum(digests) % 2**64
