"""What a long-running stream does besides moving rows."""

import os

import psutil

from footfall.admin import crawler_checks
from footfall.analytics import sessions
from footfall.analytics.actives.dimensions import follow_user_table
from footfall.live.tasks import Status, Task
from footfall.loading.loader import Loader
from footfall.model.schema import FED_TABLES, WAITING
from footfall.store.transaction import FULL_FILE_ROWS, SMALL_FILE_ROWS, in_groups
from footfall.store.writer import Writer
from footfall.workspace import Workspace

_JOIN_AT = 100_000
_MERGE_AT = 16
_MERGE_IN_A_RUSH_AT = 1000  # a merge delays the rows behind it, so it waits for a lull if it can


class Compacting(Task):
    """Each commit merges the smallest files. Larger ones take too long for that, and are merged here, off the lock."""

    interval = 1

    def __init__(self, writer: Writer) -> None:
        self.status, self._writer = Status("compaction", "upkeep"), writer
        self._process = psutil.Process()
        self._process.cpu_percent()

    def step(self) -> bool:
        self._writer.sweep_beside_commits()
        is_rushed = self._process.cpu_percent() > 50 * (os.cpu_count() or 1)  # since the last step ended
        for table in FED_TABLES:
            self._merge(table, _MERGE_IN_A_RUSH_AT if is_rushed else _MERGE_AT)
        self._process.cpu_percent()
        return False

    def _merge(self, table: str, least: int) -> None:
        snapshot = self._writer.store.snapshot()
        partial = [file for file in snapshot.tables[table].files if SMALL_FILE_ROWS <= file.rows < FULL_FILE_ROWS // 2]
        if len(partial) < least:
            return
        files = next(in_groups(partial, FULL_FILE_ROWS))
        merged = self._writer.restage(table, snapshot.scan(table, files))
        with self._writer.transaction() as transaction:
            if {file.name for file in files} <= {file.name for file in transaction.snapshot.tables[table].files}:
                transaction.remove(table, files)
                transaction.add(merged)
            else:
                self._writer.discard(table, *merged.files)


class Joining(Task):
    """Many waiting fragments of sessions would slow readers, and delay the commit that has to join them."""

    interval = 0.5

    def __init__(self, loader: Loader) -> None:
        self.status, self._loader = Status("sessions", "upkeep"), loader

    def step(self) -> bool:
        if self._loader.workspace.snapshot().tables[WAITING].rows > _JOIN_AT:
            sessions.settle_aside(self._loader.writer, self._loader.workspace.settings)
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
