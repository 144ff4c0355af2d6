"""Each file of hits is reduced once, and a day is judged from its files' summaries."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import polars as pl

from footfall.base.parallel import side_by_side
from footfall.base.settings import Settings
from footfall.derived import Summaries, Summary, fit_alike
from footfall.derived.hit_arrays import HitArrays
from footfall.derived.periods import MINUTE
from footfall.model.schema import HITS
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, in_groups

S = TypeVar("S", bound=Summary)


class FileSummaries(Generic[S]):
    """Summaries by file: those made while the hits were in memory, those of the last update, else read afresh."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        summariser: Callable[[HitArrays, Settings], S],
        inputs: Sequence[str],
        ready: Summaries,
    ) -> None:
        self._snapshot, self._settings, self._summariser, self._inputs = snapshot, settings, summariser, inputs
        cache, topic = snapshot.cache, summariser.__module__
        kept_with, kept = cache.get(topic, (settings, {}))
        made = {file: (kept_with, summary) for file, summary in kept.items()}
        made |= {file: each for (made_by, file), each in ready.items() if made_by is summariser}
        self._known: dict[DataFile, S] = {
            file: summary for file, (used, summary) in made.items() if fit_alike(summariser, file, used, settings)
        }
        # Only what this update uses is kept for the next, which mostly judges the same day.
        self._used: dict[DataFile, S] = {}
        cache[topic] = (settings, self._used)

    def of(self, files: Iterable[DataFile]) -> list[S]:
        """One for each file. With no files, that of no hits."""
        if not (files := list(files)):
            return [self._summariser(HitArrays(HITS.to_frame()), self._settings)]
        unread = list({file for file in files if file not in self._known})
        self._known |= zip(unread, side_by_side(self._read, unread), strict=True)
        self.keep(files)
        return [self._known[file] for file in files]

    def of_some(self, files: Sequence[DataFile], where: pl.Expr) -> list[S]:
        """As `of`, but of files that have no summary yet, only the hits that pass are reduced."""
        known, unread = [file for file in files if file in self._known], set(files) - self._known.keys()
        groups = in_groups(unread, FULL_FILE_ROWS)
        return [*self.of(known), *side_by_side(lambda group: self._read(*group, where=where), groups)]

    def keep(self, files: Iterable[DataFile]) -> None:
        """Hold on to those that are at hand, for a later update."""
        self._used |= {file: self._known[file] for file in files if file in self._known}

    def forget_all_but(self, days: int) -> None:
        """After a large update, the next will need no more than the latest days."""
        since = max((file.high or 0 for file in self._used), default=0) - days * 25 * 60 * MINUTE
        for file in [file for file in self._used if (file.high or 0) < since]:
            del self._used[file]

    def _read(self, *files: DataFile, where: pl.Expr | None = None) -> S:
        hits = self._snapshot.scan("hits", files).select(self._inputs)
        return self._summariser(HitArrays((hits if where is None else hits.filter(where)).collect()), self._settings)
