"""What a long-running stream does besides moving rows."""

import contextlib
import dataclasses
import itertools
import math
import time
from collections.abc import Iterator, Sequence

from footfall import derived
from footfall.admin import crawler_checks
from footfall.analytics import sessions, summaries
from footfall.analytics.actives.dimensions import follow_user_table
from footfall.base.settings import Settings
from footfall.derived import aside
from footfall.live.background import Background
from footfall.live.tasks import Alone, Status, Task
from footfall.model.schema import FED_TABLES, TABLES, WAITING
from footfall.store.snapshot import Cache, Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, SMALL_FILE_ROWS, Transaction, in_groups
from footfall.store.writer import Writer
from footfall.workspace import Workspace, derivations

_TINY_FILE_ROWS = 2048
_MERGE_AT = 16
_URGENT_AT = 200  # files to merge, at which merging no longer gives way to new rows
_JOIN_AT = 200_000
_SUMMARY_SECONDS = 60
_REST_SECONDS = 60  # after a failure, so that claims which come to nothing cannot put the work off for ever
# From these on, put-off work would hold a commit up for too long.
_BUSY_DAY_ROWS, _BUSY_WAITING_ROWS = 250_000, 50_000
_DAY = 86_400_000_000
_kept = Cache()  # in the background process, between rounds


def upkeep_for(workspace: Workspace, writer: Writer) -> list[Task]:
    """The tasks that spare this writer's commits all but the smallest work. Run them for as long as it commits."""
    writer.merges_below = dict.fromkeys(FED_TABLES, _TINY_FILE_ROWS)
    return [Alone(Upkeep(workspace), writer.locks), Sweeping(writer)]


class Upkeep(Task):
    """Merges files and stores summaries. For a busy site it also judges days and joins sessions. All off the lock."""

    interval = 0.5

    def __init__(self, workspace: Workspace) -> None:
        self.status, self._workspace = Status("compaction", "upkeep"), workspace
        self._open = contextlib.ExitStack()
        self._background = self._open.enter_context(contextlib.closing(Background()))
        self._own_writer: Writer | None = None
        self._settled_at = self._summarised_at = self._failed_at = -math.inf
        self._blocks: Iterator[None] = iter(())

    @property
    def _writer(self) -> Writer:
        """Not the stream's, whose sweeps would take the files that the background process is writing."""
        self._own_writer = self._own_writer or self._open.enter_context(self._workspace.writer())
        return self._own_writer

    def step(self) -> bool:
        snapshot = self._workspace.snapshot()
        is_busy = is_busy_site(snapshot)
        if self._own_writer:
            self._own_writer.sweep_beside_commits()
        if urgent := [table for table in FED_TABLES if len(_mergeable(snapshot, table)) >= _URGENT_AT]:
            return sum(self._merge(table, gives_way=False) for table in urgent) > 0
        has_worked = self._settle(snapshot, is_busy)
        for table in (table for table in FED_TABLES if len(_mergeable(snapshot, table)) >= _MERGE_AT):
            has_worked |= self._merge(table, gives_way=is_busy)
        has_worked |= self._summarise(snapshot)
        self._background.close_if_idle()
        return has_worked

    def close(self) -> None:
        self._open.close()

    def _settle(self, snapshot: Snapshot, is_busy: bool) -> bool:
        now = time.monotonic()
        is_due = now - self._settled_at > derived.SETTLE_SECONDS or snapshot.tables[WAITING].rows > _JOIN_AT
        if not is_due or now - self._failed_at < _REST_SECONDS:
            return False
        if not (is_busy and aside.is_owing(snapshot)):
            self._release()
            return False
        self._settled_at = now
        with self._writer.transaction() as transaction:
            aside.claim(transaction)
        began = self._workspace.snapshot()
        try:
            result = self._background.run(_settled, self._stager(), began, self._workspace.settings)
        except Exception:
            if self._workspace.snapshot().facts.get(aside.CLAIM) != began.facts.get(aside.CLAIM):
                return False  # whatever overtook it may have deleted its files
            self._failed_at = time.monotonic()
            self._release()
            raise
        with self._writer.transaction() as transaction:
            return result is not None and aside.take_in(transaction, began, result)

    def _release(self) -> None:
        """Leave put-off work to the stream's commits."""
        if aside.CLAIM in self._workspace.snapshot().facts:
            with self._writer.transaction() as transaction:
                aside.release(transaction)

    def _merge(self, table: str, gives_way: bool) -> bool:
        snapshot = self._workspace.snapshot()
        if len(alike := _mergeable(snapshot, table)) < _MERGE_AT:
            return False
        files = next(in_groups(alike, FULL_FILE_ROWS))
        arguments = (self._stager(), snapshot, table, files)
        merged = self._background.run(_merged, *arguments) if gives_way else _merged(*arguments)
        with self._writer.transaction() as transaction:
            if {file.name for file in files} <= {file.name for file in transaction.snapshot.tables[table].files}:
                transaction.remove(table, files)
                transaction.add(merged)
            else:
                self._writer.discard(table, *merged.files)
        return True

    def _summarise(self, snapshot: Snapshot) -> bool:
        """One block of summaries at a time, so that the other work has its turns."""
        for _ in self._blocks:
            return True
        is_due = time.monotonic() - self._summarised_at > _SUMMARY_SECONDS
        if is_due and snapshot.tables["hits"].rows > summaries.KEPT_FROM:
            self._summarised_at = time.monotonic()
            self._blocks = summaries.in_steps(self._writer, self._workspace.settings, True, self._background.run)
        return False

    def _stager(self) -> Stager:
        return Stager(self._writer.storage, TABLES, self._writer.id)


def is_busy_site(snapshot: Snapshot) -> bool:
    daily = max(_rows_of_a_day(snapshot.tables[table].files) for table in ("hits", "events"))
    return daily > _BUSY_DAY_ROWS or snapshot.tables[WAITING].rows > _BUSY_WAITING_ROWS


def _rows_of_a_day(files: Sequence[DataFile]) -> int:
    """Up to the file that was written last. The latest time may come from a wrong clock."""
    if not (newest := max(files, key=lambda file: file.name, default=None)):
        return 0
    return sum(file.rows for file in files if file.overlaps((newest.low or 0) - _DAY, newest.high or 0))


def _mergeable(snapshot: Snapshot, table: str) -> list[DataFile]:
    """Files of like size, so that a row is rewritten only a few times."""
    files, tiers = snapshot.tables[table].files, [_TINY_FILE_ROWS, SMALL_FILE_ROWS, FULL_FILE_ROWS // 2]
    return max(([f for f in files if low <= f.rows < high] for low, high in itertools.pairwise(tiers)), key=len)


def _merged(stager: Stager, snapshot: Snapshot, table: str, files: Sequence[DataFile]) -> Staged:
    return stager.restage(table, snapshot.scan(table, files))


def _settled(stager: Stager, snapshot: Snapshot, settings: Settings) -> aside.Result | None:
    transaction = Transaction(stager, dataclasses.replace(snapshot, cache=_kept))
    if not aside.work(transaction, derivations.MODULES, settings):
        return None
    sessions.settle(transaction, settings)
    return aside.Result(transaction.finish(), transaction.facts)


class Sweeping(Task):
    """A busy stream replaces many files. Deleting them here spares its commits the wait."""

    interval = 5

    def __init__(self, writer: Writer) -> None:
        self.status, self._writer = Status("sweeping", "upkeep"), writer

    def step(self) -> bool:
        self._writer.sweep_beside_commits()
        return False


class Reviewing(Task):
    """Checks held addresses that claim to be crawlers if asked to, and notices a newly named table of users."""

    interval = 60

    def __init__(self, warehouse: Workspace, writer: Writer) -> None:
        self.status, self._warehouse, self._writer = Status("review", "upkeep"), warehouse, writer

    def step(self) -> bool:
        with self._writer.transaction() as transaction:
            follow_user_table(transaction, self._warehouse.settings)
        crawler_checks.verify_if_asked(self._warehouse)
        return False
