"""Committing staged files, and removing those that nobody needs any more."""

import contextlib
import itertools
import secrets
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from footfall.base.errors import FootfallError
from footfall.base.files import close_to_others
from footfall.store.staging import Stager
from footfall.store.storage import Bucket, delete_expired, writer_of
from footfall.store.store import Store
from footfall.store.store import StoreSettings as StoreSettings
from footfall.store.transaction import Transaction

LOCKS = "locks"  # a folder of the warehouse
DAMAGED = "damaged"  # another, to which a repair moves files
_OWN_FOLDERS = (LOCKS, DAMAGED, "tables", "staging", "jobs", "live", "rule-versions", "lost+found")
_SWEEP_SECONDS = 60


def commit_lock(warehouse: Path) -> FileLock:
    """The lock under which commits happen, across threads and processes."""
    return FileLock(warehouse / LOCKS / "commit", poll_interval=0.005)


class Writer(Stager):
    """A context in which files are staged, by any thread, and committed. Several writers may run at once.

    A data file's name holds its writer's id, and a running writer holds a lock of that name. So a file that is in no
    table is either still wanted, or is known to be left over.
    """

    def __init__(self, store: Store, settings: StoreSettings) -> None:
        super().__init__(store.storage, store.declared, secrets.token_hex(4))
        self.store = store
        self.settings = settings
        self.locks = store.folder / LOCKS
        self.merges_below: dict[str, int] = {}  # for each of its transactions
        self._running = FileLock(self.locks / f"writer-{self.id}", thread_local=False)
        self._ended = {self.id}  # what it has not staged itself is left over, as is all of a dead writer
        self._swept = time.monotonic()

    def __enter__(self) -> Self:
        self._close_to_others()
        self.store.snapshot()  # a damaged warehouse is refused before any work
        with self.exclusive():  # or a sweep could remove the lock file before it is held
            has_died = len(list(self.locks.glob("writer-*"))) > len(self._running_writers())
            self._running.acquire()
        if has_died:
            self.sweep()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._staged.clear()
        # The first failure is the one to report; the next writer sweeps what this one cannot.
        try:
            with contextlib.suppress(OSError, FootfallError) if kind else contextlib.nullcontext():
                self.sweep()
        finally:
            with self.exclusive():
                self._running.release()
                Path(self._running.lock_file).unlink(missing_ok=True)

    def exclusive(self) -> FileLock:
        return commit_lock(self.store.folder)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Commits when the block ends without an error. Other writers wait, so stage large files beforehand."""
        with self.exclusive(), self._failures():
            transaction = Transaction(self, self.store.recover())
            transaction.merges_below |= self.merges_below
            yield transaction
            if changes := transaction.finish():
                for table in changes.keys() & transaction.before.tables.keys():
                    names = (file.name for file in transaction.removed(table))
                    self.storage.retire(table, names, 60 * self.settings.grace_minutes)
                self.store.commit(changes, transaction.dropped, transaction.facts)
                self._staged -= {file.name for change in changes.values() for file in change.add}
        if time.monotonic() - self._swept > 2 * _SWEEP_SECONDS:
            self.sweep()

    def sweep(self, ignore_grace: bool = False) -> None:
        """Delete replaced files after their grace period, and whatever writers that have ended left behind."""
        self._swept = time.monotonic()
        with self.exclusive(), self._failures():
            self.storage.sweep(self._wanted(), self._ended, None if ignore_grace else 60 * self.settings.grace_minutes)
            self.store.recover()  # last, because it may need the space that was just freed

    def sweep_beside_commits(self) -> None:
        """Sweep if that is due, but hold the lock only to decide. A file that is unwanted then stays so."""
        if time.monotonic() - self._swept < _SWEEP_SECONDS:
            return
        if isinstance(self.storage, Bucket):
            self.sweep()
            return
        self._swept = time.monotonic()
        with self._failures():
            files = self.storage.data_files()
            with self.exclusive():
                unwanted = list(itertools.filterfalse(self._wanted(), files))
                self.store.recover()
            delete_expired(files[name] for name in unwanted)

    def _wanted(self) -> Callable[[str], bool]:
        """The caller holds the lock."""
        others = self._running_writers() - {self.id}
        used = {file.name for table in self.store.snapshot().tables.values() for file in table.files}
        return lambda name: name in used or name in self._staged or writer_of(name) in others

    def _close_to_others(self) -> None:
        """Logs are seldom open to every user. A folder that has other uses stays as it is, and its tables close."""
        folder = self.store.folder
        has_other_uses = any(path.is_dir() and path.name not in _OWN_FOLDERS for path in folder.iterdir())
        if has_other_uses or not close_to_others(folder):
            for path in {self.storage.root, folder / "jobs"}:
                path.mkdir(exist_ok=True)
                close_to_others(path)

    def _running_writers(self) -> set[str]:
        running = set()
        for path in self.locks.glob("writer-*"):
            try:
                with FileLock(path, blocking=False):
                    pass
                path.unlink(missing_ok=True)
                self._ended.add(path.name.removeprefix("writer-"))
            except Timeout:
                running.add(path.name.removeprefix("writer-"))
        return running
