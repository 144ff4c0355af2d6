"""Writing data files that no reader sees until a transaction adds them."""

import contextlib
import secrets
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl

from footfall.base.errors import FootfallError
from footfall.store import parquet, seals
from footfall.store.damage import explanation
from footfall.store.storage import Bucket, Storage
from footfall.store.table import DataFile, Declared


@dataclass(frozen=True)
class Staged:
    table: str
    schema: pl.Schema
    files: tuple[DataFile, ...]


class Stager:
    """Stages files under a writer's id. It needs no lock, so any thread or machine can."""

    def __init__(self, storage: Storage, declared: Mapping[str, Declared], writer_id: str) -> None:
        self.storage = storage
        self.declared = declared
        self.id = writer_id
        self._staged: set[str] = set()

    def new_path(self, table: str) -> Path:
        """Where to write a file for the table. Names sort by age."""
        folder = self.storage.root / table
        folder.mkdir(parents=True, exist_ok=True)
        name = f"{time.time_ns():x}-{secrets.token_hex(4)}-{self.id}.parquet"
        self._staged.add(name)
        return folder / name

    def stage(self, table: str, frame: pl.DataFrame, schema: pl.Schema | None = None) -> Staged:
        """`schema` defaults to the declared one."""
        declared = self.declared.get(table)
        known = schema or (declared.schema if declared else pl.Schema())
        types = pl.Schema({name: known.get(name) or parquet.storable(dtype) for name, dtype in frame.schema.items()})
        if frame.is_empty():
            return Staged(table, types, ())
        with self._failures():
            path = self.new_path(table)
            file = self._publish(path, parquet.write(frame, types, self.times(table), path))
        return Staged(table, types, (file,))

    def restage(self, table: str, stored: pl.LazyFrame) -> Staged:
        """Stage some rows of the table's own files as one file."""
        with self._failures():
            path = self.new_path(table)
            parquet.copy(stored, path)
        return self.adopt(table, path)

    def adopt(self, table: str, path: Path) -> Staged:
        """Stage a file that something else wrote at `new_path`, with types that `parquet.storable` leaves alone."""
        rows = pl.scan_parquet(path, glob=False)
        schema, file = rows.collect_schema(), parquet.describe(rows, self.times(table), path)
        with self._failures():
            return Staged(table, schema, (self._publish(path, file),))

    def discard(self, table: str, file: DataFile) -> None:
        """Remove a staged file that will not be committed."""
        self.storage.delete(table, file.name)
        self._staged.discard(file.name)

    def times(self, table: str) -> tuple[str, ...]:
        return self.declared[table].times if table in self.declared else ()

    def _publish(self, draft: Path, file: DataFile) -> DataFile:
        path = draft.with_name(seals.sealed_name(draft))
        self._staged.add(path.name)
        draft.rename(path)
        self._staged.discard(draft.name)
        seals.stamp(path)
        self.storage.publish(path)
        return msgspec.structs.replace(file, name=path.name)

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pl.exceptions.ComputeError) as error:
            if said := explanation(error):
                raise FootfallError(said) from error
            advice = "Check the disk's free space and the folder's permissions"
            if isinstance(self.storage, Bucket):
                advice = "Check that the bucket exists and that the keys may write to it"
                if isinstance(error, FileExistsError):
                    advice = "Another machine may have committed first. Let one write at a time"
            raise FootfallError(
                f"Cannot write to the warehouse's tables in {self.storage.location()}: {error}. "
                f"What was committed is safe. {advice}, then run the command again."
            ) from error
