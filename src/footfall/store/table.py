"""One Delta table: what it holds, and how a change is applied to it."""

import contextlib
import datetime as dt
import functools
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from footfall.base.errors import FootfallError
from footfall.store import delta_log
from footfall.store.delta_log import APPLICATION as APPLICATION
from footfall.store.delta_log import OLDEST_PROTOCOL, Action, Add, CommitInfo, Metadata, Protocol, Remove, Txn
from footfall.store.delta_types import TIMESTAMP as TIMESTAMP
from footfall.store.delta_types import delta_schema, is_plain, polars_schema
from footfall.store.storage import LOG, Bucket, Storage

if TYPE_CHECKING:
    from footfall.store.delta_library import Library

CHECKPOINT_COMMITS = 100
_EPOCH = dt.datetime.fromtimestamp(0, dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
# History is not kept: a stream makes several versions a second, and every read and commit lists the whole log.
_CONFIGURATION = {
    "delta.logRetentionDuration": "interval 1 minute",
    "delta.deletedFileRetentionDuration": "interval 1 minute",
    "delta.checkpointInterval": "25",
}


class UnreadableLogError(Exception):
    """Damage, or a writer that tidied the log while it was being read."""


@dataclass(frozen=True)
class Declared:
    schema: pl.Schema
    # Only these get statistics in the Delta log, where a value would outlive its row.
    times: tuple[str, ...] = ()
    keeps_files: bool = False  # another table names its files, so they are never merged


class DataFile(msgspec.Struct, frozen=True, array_like=True):
    """A Parquet file. `low` and `high` bound its `times` columns, in microseconds since 1970."""

    name: str
    size: int
    rows: int
    low: int | None = None
    high: int | None = None

    def overlaps(self, low: int, high: int) -> bool:
        return self.low is None or self.high is None or (self.low <= high and self.high >= low)


class Change(msgspec.Struct, frozen=True):
    """What one transaction does to one table."""

    schema: str  # Delta's JSON
    times: tuple[str, ...]
    add: tuple[DataFile, ...]
    remove: tuple[str, ...]
    recreate: bool  # all files go, and the schema may be any other


@dataclass(frozen=True)
class Contents:
    """A table at one moment."""

    schema: pl.Schema
    files: tuple[DataFile, ...] = ()

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @functools.cached_property
    def digest(self) -> int:
        return zlib.crc32(msgspec.json.encode(sorted((file.name, file.size, file.rows) for file in self.files)))

    def only(self, files: Iterable[DataFile]) -> "Contents":
        return replace(self, files=tuple(files))

    def after(self, change: Change) -> "Contents":
        removed = set(change.remove)
        kept = () if change.recreate else tuple(file for file in self.files if file.name not in removed)
        return Contents(polars_schema(change.schema), kept + change.add)

    def change_to(self, new: "Contents", times: tuple[str, ...]) -> Change:
        held, wanted = ({file.name for file in contents.files} for contents in (self, new))
        recreate = held.isdisjoint(wanted) and list(self.schema.items()) != list(new.schema.items())[: len(self.schema)]
        add = tuple(file for file in new.files if recreate or file.name not in held)
        return Change(delta_schema(new.schema), times, add, tuple(sorted(held - wanted)), recreate)


def time_span(files: Iterable[DataFile]) -> tuple[int, int] | None:
    """The earliest and latest time in these files, in microseconds since 1970."""
    bounds = [bound for file in files for bound in (file.low, file.high) if bound is not None]
    return (min(bounds), max(bounds)) if bounds else None


@dataclass(frozen=True)
class Draft:
    """A commit that no reader sees yet. It is a file at `path`, unless the library is to write it."""

    change: Change
    actions: list[Action]
    path: str | None


class _Statistics(msgspec.Struct, rename="camel", omit_defaults=True):
    num_records: int
    min_values: dict[str, object] = {}
    max_values: dict[str, object] = {}


class Table:
    """A handle that follows one table's log. `applied` is the last transaction that the table holds."""

    def __init__(self, storage: Storage, name: str) -> None:
        self._storage, self._name = storage, name
        self._forget()

    def _forget(self) -> None:
        self.applied, self._checkpoint = -1, -1
        self._note: str | None = None
        self._metadata: Metadata | None = None
        self._protocol: Protocol | None = None
        self._opened: Library | None = None
        self._move_to(-1, Contents(pl.Schema()))

    def _move_to(self, version: int, contents: Contents) -> None:
        self.contents, self._version = contents, version
        self._mark = self._storage.commit_mark(self._name, version)

    def refresh(self) -> None:
        with self._reading():
            latest, checkpoint = delta_log.versions(self._storage.names(self._name, LOG))
            # A log that was put back or mended does not go on from the version that was read last.
            is_intact = self._storage.commit_mark(self._name, self._version) == self._mark
            if not is_intact or not checkpoint <= self._version <= latest:
                self._forget()
            self._checkpoint = checkpoint
            if latest == self._version:
                return
            files = {file.name: file for file in self.contents.files}
            if self._version < checkpoint:
                [summary] = self._storage.read_log(self._name, [delta_log.checkpoint_name(checkpoint)])
                self._replay(delta_log.decode_checkpoint(summary), files)
                self._version = checkpoint - 1  # its own commit changes nothing more, but has the note
            names = [delta_log.commit_name(version) for version in range(self._version + 1, latest + 1)]
            for commit in self._storage.read_log(self._name, names):
                self._replay(delta_log.decode(commit), files)
            if self._metadata is None or self._protocol is None or not self._protocol.is_understood:
                raise ValueError("the log has no schema, or another program has turned on a feature")
            listed = tuple(files[name] for name in sorted(files))
            self._move_to(latest, Contents(polars_schema(self._metadata.schema_string), listed))

    def note(self) -> str | None:
        """The note on the latest commit."""
        return self._note

    def draft(self, change: Change, transaction: int, note: str | None = None) -> Draft:
        """The commit that follows the version that was last read."""
        now = time.time_ns() // 1_000_000
        is_new = self._metadata is None
        removed = [file.name for file in self.contents.files] if change.recreate else change.remove
        actions = [Action(commit_info=CommitInfo(now, "CREATE TABLE" if is_new else "WRITE", {}, note))]
        actions += [Action(protocol=OLDEST_PROTOCOL)] if is_new else []
        if self._metadata is None or change.recreate or self._metadata.schema_string != change.schema:
            held = self._metadata or Metadata(str(uuid.uuid4()), "", now)
            actions.append(Action(meta_data=Metadata(held.id, change.schema, held.created_time, _CONFIGURATION)))
        actions += [Action(remove=Remove(name, now)) for name in removed]
        actions += [Action(add=Add(file.name, file.size, _statistics(file, change.times), now)) for file in change.add]
        actions.append(Action(txn=Txn(APPLICATION, transaction)))
        has_features = (self._protocol or OLDEST_PROTOCOL).min_writer_version > OLDEST_PROTOCOL.min_writer_version
        if isinstance(self._storage, Bucket) or has_features or not is_plain(polars_schema(change.schema)):
            return Draft(change, actions, None)
        return Draft(change, actions, self._storage.draft_commit(self._name, delta_log.encode(actions)))

    def apply(self, draft: Draft) -> None:
        """Commit, and fail if the log has gone on meanwhile."""
        version = self._version + 1
        if draft.path is None:
            (self._storage.root / self._name).mkdir(parents=True, exist_ok=True)
            self._library().commit(version, draft.actions, draft.change.recreate, self._note)
            with contextlib.suppress(UnreadableLogError):  # the commit stands, and the next reading will tell
                self.refresh()
            self._storage.sync(self._storage.commit_path(self._name, v) for v in range(version, self._version + 1))
        else:
            self._storage.link_commit(draft.path, self._name, version)
            self._replay((action for action in draft.actions if not action.add), {})
            self._move_to(version, self.contents.after(draft.change))

    @property
    def is_long(self) -> bool:
        """Whether a checkpoint is due."""
        return self._version - self._checkpoint >= CHECKPOINT_COMMITS

    def checkpoint(self) -> None:
        self._checkpoint = self._version
        self._library().checkpoint()
        log = f"{self._storage.root}/{self._name}/{LOG}"
        self._storage.sync([f"{log}/{delta_log.checkpoint_name(self._version)}", log])  # before what it sums up goes
        self._library().delete_old_commits()

    def _library(self) -> "Library":
        from footfall.store.delta_library import Library

        self._opened = self._opened or Library(self._storage.location(self._name), self._storage.options)
        return self._opened

    def _replay(self, actions: Iterable[Action], files: dict[str, DataFile]) -> None:
        self._note = None
        for action in actions:
            if action.add:
                files[action.add.path] = _data_file(action.add)
            elif action.remove:
                files.pop(action.remove.path, None)
            elif action.txn and action.txn.app_id == APPLICATION:
                self.applied = action.txn.version
            elif action.commit_info:
                self._note = action.commit_info.note
            self._metadata = action.meta_data or self._metadata
            self._protocol = action.protocol or self._protocol

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._forget()
            # A garbled log raises errors of many kinds, and a garbled checkpoint may make Polars panic.
            is_failure = isinstance(error, Exception | pl.exceptions.PanicException)
            if not is_failure or isinstance(error, FootfallError | PermissionError):
                raise
            is_missing = isinstance(error, FileNotFoundError)
            if isinstance(self._storage, Bucket) and isinstance(error, OSError) and not is_missing:
                raise  # most likely the server cannot be reached
            raise UnreadableLogError(f"the log of the table {self._name} cannot be read") from error


def _data_file(add: Add) -> DataFile:
    statistics = msgspec.json.decode(add.stats, type=_Statistics)
    low, high = min(_times(statistics.min_values), default=None), max(_times(statistics.max_values), default=None)
    return DataFile(add.path, add.size, statistics.num_records, low, high)


def _times(bounds: dict[str, object]) -> Iterator[int]:
    """Another program may have given statistics to other columns."""
    for bound in bounds.values():
        with contextlib.suppress(TypeError, ValueError):
            yield (dt.datetime.fromisoformat(bound) - _EPOCH) // _MICROSECOND  # type: ignore[arg-type]


def _statistics(file: DataFile, times: tuple[str, ...]) -> str:
    bounds: list[dict[str, object]] = []
    if file.low is not None and file.high is not None:
        # Delta keeps milliseconds, so the bounds are rounded outwards.
        for milliseconds in (file.low // 1000, -(-file.high // 1000)):
            moment = (_EPOCH + dt.timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds")
            bounds.append(dict.fromkeys(times, moment.replace("+00:00", "Z")))
    return msgspec.json.encode(_Statistics(file.rows, *bounds)).decode()
