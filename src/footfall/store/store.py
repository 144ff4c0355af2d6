"""The tables of one warehouse, changed together or not at all.

Delta commits one table at a time. So each transaction first commits to the ledger table, with a journal of what
it does to the others, and that commit decides it. Each other table then commits its share, marked with the
transaction's number. After a crash in between, readers add the missing shares in memory, and the next writer
commits them.
"""

import contextlib
import functools
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import polars as pl

from footfall.base import objects
from footfall.base.errors import FootfallError, UsageError
from footfall.base.files import write_atomically
from footfall.base.settings import FILE_NAME, Section, Settings
from footfall.store import journal, seals
from footfall.store.damage import DamageError
from footfall.store.journal import FORMAT_VERSION as FORMAT_VERSION
from footfall.store.journal import Journal
from footfall.store.snapshot import Cache, Snapshot
from footfall.store.storage import LOG, Bucket, Storage
from footfall.store.table import Change, Contents, Declared, Draft, Table, UnreadableLogError

LEDGER = "reads"
SPARE_SETTINGS = f"{FILE_NAME}.spare"  # as they were at the last commit; it also shows that there has been one
_MOST_READINGS = 200


class StoreSettings(Section, frozen=True):
    grace_minutes: float = 15  # how long a replaced file stays for readers that began before it was replaced
    retention_days: int | None = None
    tables: str | None = None  # an s3:// URL, in place of the folder `tables`

    def __post_init__(self) -> None:
        if self.grace_minutes < 0 or (self.retention_days is not None and self.retention_days < 1):
            raise ValueError("grace_minutes cannot be negative, and retention_days is at least 1")
        if self.tables is not None and not objects.is_url(self.tables):
            raise ValueError("tables is a URL such as s3://bucket/footfall")


class Store:
    def __init__(self, folder: Path, declared: Mapping[str, Declared]) -> None:
        self.folder = folder
        self.root = folder / "tables"
        self.declared = declared
        self._handles: dict[str, Table] = {}
        self._journal = Journal()
        self._snapshot: Snapshot | None = None
        self._mutex = threading.RLock()
        self._cache = Cache()
        self._glance = seals.Glance()

    @functools.cached_property
    def storage(self) -> Storage:
        folder = Storage(self.root)
        if (url := Settings.load(self.folder).section("store", StoreSettings).tables) is None:
            return folder
        if folder.has_log(LEDGER):
            raise UsageError(
                f"{self.folder / FILE_NAME} puts the tables in {url}, but there are tables in {self.root}. "
                "Copy that folder's contents to the bucket and then remove it, or remove the setting."
            )
        return Bucket(self.folder / "staging", objects.SCHEME + objects.key_of(url))

    @property
    def has_committed(self) -> bool:
        return (self.folder / SPARE_SETTINGS).exists() or self.storage.has_log("hits")

    def snapshot(self) -> Snapshot:
        """A writer that overtakes a reading makes it look damaged. It is, if it stays so at one version."""
        with self._mutex:
            findings = []
            for _ in range(_MOST_READINGS):
                try:
                    return self._read()
                except (DamageError, UnreadableLogError) as error:
                    cause = error.cause if isinstance(error, DamageError) else str(error)
                    findings.append((cause, self._handle(LEDGER).applied))
                    if findings.count(findings[-1]) == 3:
                        raise DamageError(self.folder, cause) from error
                    if findings.count(findings[-1]) == 2:
                        self._handles, self._snapshot = {}, None  # a repair may have replaced the logs
                except OSError as error:
                    if isinstance(self.storage, Bucket):
                        raise objects.failure(self.storage.url, error) from error
                    raise FootfallError(
                        f"The warehouse {self.folder} cannot be read: {error}. Run as the user who owns it."
                    ) from error
            raise FootfallError(f"The warehouse {self.folder} changes faster than it can be read. Try again.")

    def recover(self) -> Snapshot:
        """Finish the last transaction if its writer died. The caller holds the commit lock."""
        with self._mutex:
            snapshot = self.snapshot()
            self._refresh(self._journal.changes)
            for name, draft in self._drafts(self._journal.changes, snapshot.version).items():
                self._handle(name).apply(draft)
            if self._glance.has_read:
                self._glance.stamp_again({file.name for table in snapshot.tables.values() for file in table.files})
            return snapshot

    def commit(self, changes: dict[str, Change], dropped: set[str], facts: Mapping[str, str]) -> None:
        """Commit on top of what `recover` returned. The caller holds the commit lock, and `changes` has the ledger."""
        with self._mutex:
            self._refresh(changes.keys() - {LEDGER})
            changed_in = {name: last for name, last in self._journal.changed_in.items() if name not in changes}
            self._commit(changes, changed_in, dropped, facts, self._handle(LEDGER).applied + 1)

    def replace(self, tables: Mapping[str, Contents], facts: Mapping[str, str], number: int) -> None:
        """Hold exactly these tables from this transaction on, whatever the logs say now. The caller holds the lock."""
        with self._mutex:
            self._handles.clear()
            changes, changed_in, dropped = {}, {}, set()
            for name in dict.fromkeys([LEDGER, *tables, *self.storage.table_names()]):
                (table := self._handle(name)).refresh()
                held = table.contents
                wanted = tables.get(name, held.only(()))
                is_implied = table.applied < 0 and not wanted.files and (name in self.declared or name not in tables)
                if name == LEDGER or not (is_implied or (held.digest, held.schema) == (wanted.digest, wanted.schema)):
                    changes[name] = held.change_to(wanted, self.declared[name].times if name in self.declared else ())
                elif not is_implied:
                    changed_in[name] = table.applied
                dropped |= set() if name in tables else {name}
            self._commit(changes, changed_in, dropped, facts, number)

    def completed(self, stored: Mapping[str, Contents]) -> dict[str, Contents]:
        """With every declared table and column. One that a later release has added is empty, or NULL."""
        tables = dict.fromkeys(self.declared, Contents(pl.Schema())) | dict(stored)
        for name, declared in self.declared.items():
            held = tables[name]
            if added := {column: dtype for column, dtype in declared.schema.items() if column not in held.schema}:
                tables[name] = Contents(pl.Schema(held.schema | added), held.files)
        return tables

    def stored_schema(self, table: str) -> pl.Schema:
        """Without what `completed` adds. The caller holds the commit lock."""
        return self._handle(table).contents.schema

    def _commit(
        self,
        changes: dict[str, Change],
        unchanged: dict[str, int],
        dropped: set[str],
        facts: Mapping[str, str],
        number: int,
    ) -> None:
        shares = {name: change for name, change in changes.items() if name != LEDGER}
        changed_in = {
            name: last for name, last in (unchanged | dict.fromkeys(shares, number)).items() if name not in dropped
        }
        contents = {name: self._handle(name).contents for name in [LEDGER, *changed_in]}
        digests = {
            name: (held.after(changes[name]) if name in changes else held).digest for name, held in contents.items()
        }
        note = Journal(changed_in=changed_in, facts=dict(facts), changes=shares, digests=digests)
        drafts = self._drafts(changes, number, msgspec.json.encode(note).decode())
        self._handle(LEDGER).apply(drafts.pop(LEDGER))
        self._journal = note
        self.storage.sync([f"{self.root}/{LEDGER}/{LOG}"])  # or a power cut could leave a share without its decision
        for name, draft in drafts.items():
            self._handle(name).apply(draft)
        self._keep_spare_settings()
        # One at a time, since tables that change together would all be due at once.
        if long := next((table for table in map(self._handle, changes) if table.is_long), None):
            with contextlib.suppress(OSError):  # the commit stands
                long.checkpoint()

    def _keep_spare_settings(self) -> None:
        spare = self.folder / SPARE_SETTINGS
        with contextlib.suppress(OSError):  # the commit stands
            text = (self.folder / FILE_NAME).read_bytes()
            if not spare.exists() or spare.read_bytes() != text:
                write_atomically(spare, text, 0o640)

    def _refresh(self, names: Iterable[str]) -> None:
        """Before writing to these tables: their logs may have been damaged since they were read."""
        try:
            for name in names:
                self._handle(name).refresh()
                if name in self._journal.changed_in:
                    self._contents(self._journal, name)
        except UnreadableLogError as error:
            raise DamageError(self.folder, str(error)) from error

    def _drafts(self, changes: Mapping[str, Change], number: int, note: str | None = None) -> dict[str, Draft]:
        """The commits that these tables lack. All that they rest on is made durable, in one wait."""
        drafts = {
            name: table.draft(change, number, note if name == LEDGER else None)
            for name, change in changes.items()
            if (table := self._handle(name)).applied < number
        }
        if drafts:
            paths = [draft.path for draft in drafts.values() if draft.path]
            paths += [f"{self.root}/{name}/{file.name}" for name in drafts for file in changes[name].add]
            # The last transaction's shares, because only the latest journal can make up for a lost one.
            folders = [f"{name}/{LOG}" for name in [LEDGER, *self._journal.changes]] + list(drafts)
            folders += [".", ".."] if any(self._handle(name).applied < 0 for name in drafts) else []
            self.storage.sync(paths + [str(self.root / name) for name in folders if (self.root / name).is_dir()])
        return drafts

    def _handle(self, name: str) -> Table:
        if name not in self._handles:
            self._handles[name] = Table(self.storage, name)
        return self._handles[name]

    def _read(self) -> Snapshot:
        ledger = self._handle(LEDGER)
        ledger.refresh()
        if ledger.applied < 0 and self.has_committed:
            raise DamageError(self.folder, f"the table {LEDGER}, which records every commit, is missing")
        if not (self.folder / FILE_NAME).exists() and (self.folder / SPARE_SETTINGS).exists():
            raise DamageError(self.folder, f"{FILE_NAME} is missing")
        if self._snapshot is None or self._snapshot.version != ledger.applied:
            self._catch_up(ledger)
        assert self._snapshot is not None
        # In a bucket this would take a request for each file.
        for name, table in {}.items() if isinstance(self.storage, Bucket) else self._snapshot.tables.items():
            folder = f"{self.root}/{name}"
            for file in table.files:
                if fault := self._glance.fault_of(folder, file):
                    raise DamageError(self.folder, f"tables/{name}/{file.name} {fault}")
        return self._snapshot

    def _catch_up(self, ledger: Table) -> None:
        note = journal.decode(ledger.note(), self.folder) if ledger.applied >= 0 else Journal()
        tables = {LEDGER: self._contents(note, LEDGER)}
        for name, number in note.changed_in.items():
            if (table := self._handle(name)).applied != number:
                table.refresh()
            if table.applied > ledger.applied:
                raise DamageError(self.folder, f"the table {LEDGER} is older than the table {name}")
            tables[name] = self._contents(note, name)
        self._journal = note
        self._snapshot = Snapshot(self.storage, ledger.applied, self.completed(tables), note.facts, self._cache)

    def _contents(self, note: Journal, name: str) -> Contents:
        if (contents := note.contents(name, self._handle(name))) is None:
            state = "is missing" if self._handle(name).applied < 0 else "is not as the last commit left it"
            raise DamageError(self.folder, f"the table {name} {state}")
        return contents
