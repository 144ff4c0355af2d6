"""Changes to several tables, gathered for one commit."""

import collections
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import polars as pl

from footfall.base.errors import FootfallError
from footfall.store.delta_types import delta_schema
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.store import LEDGER
from footfall.store.table import Change, Contents, DataFile

SMALL_FILE_ROWS = 32_768
FULL_FILE_ROWS = 500_000
_MERGE_AT = 8
T = TypeVar("T")


class Transaction:
    """`before` is the committed state, and `snapshot` that state with the changes so far."""

    def __init__(self, stager: Stager, before: Snapshot) -> None:
        self.stager = stager
        self.before = before
        self.snapshot = before
        self.facts = dict(before.facts)
        self.dropped: set[str] = set()
        self.merges_below: dict[str, int] = {}  # rows, for tables whose larger files are merged elsewhere
        self._recreated: set[str] = set()
        self._superseded: list[tuple[str, DataFile]] = []

    def add(self, staged: Staged) -> None:
        """Add staged files. The table is made if it is missing, and gains any columns that it lacks."""
        table = self.snapshot.tables.get(staged.table, Contents(pl.Schema()))
        spelling = {name.lower(): name for name in table.schema}
        for name, dtype in staged.schema.items():
            held = spelling.get(name.lower())
            if held is not None and (held != name or table.schema[held] != dtype):
                raise FootfallError(
                    f"The column {staged.table}.{held} holds {table.schema[held]}, so '{name}' cannot hold {dtype}. "
                    "Give the new column another name."
                )
        self._set(staged.table, Contents(pl.Schema(table.schema | staged.schema), table.files + staged.files))

    def append(self, table: str, frame: pl.DataFrame) -> None:
        known = self.snapshot.tables.get(table)
        for part in frame.iter_slices(FULL_FILE_ROWS) if frame.height else [frame]:
            self.add(self.stager.stage(table, part, known.schema if known else None))

    def remove(self, table: str, files: Iterable[DataFile]) -> None:
        names = {file.name for file in files}
        contents = self.snapshot.tables[table]
        self._superseded += [(table, file) for file in self.added(table) if file.name in names]
        self._set(table, contents.only(file for file in contents.files if file.name not in names))

    def recreate(self, table: str, schema: pl.Schema) -> None:
        """Make the table empty, with these columns, whether it exists or not."""
        if table in self.snapshot.tables:
            self.remove(table, self.snapshot.tables[table].files)
        self._recreated.add(table)
        self.dropped.discard(table)
        self._set(table, Contents(schema))

    def drop(self, table: str) -> None:
        self.recreate(table, self.snapshot.tables[table].schema)
        self.dropped.add(table)

    def rewrite(self, table: str, files: Iterable[DataFile], edit: Callable[[pl.LazyFrame], pl.LazyFrame]) -> None:
        """Replace these files by their edited rows, a bounded number of rows at a time."""
        for group in in_groups(files, FULL_FILE_ROWS):
            edited = self.stager.restage(table, edit(self.snapshot.scan(table, group)))
            self.remove(table, group)
            self.add(edited)

    def delete(self, table: str, where: pl.Expr, among: Iterable[DataFile] | None = None) -> int:
        """Delete rows, rewriting only the files that hold some. Returns how many."""
        matches = self._matches(table, where, among)
        self.remove(table, [file for file, count in matches.items() if count == file.rows])
        partly = [file for file, count in matches.items() if 0 < count < file.rows]
        self.rewrite(table, partly, lambda rows: rows.remove(where))
        return sum(matches.values())

    def update(self, table: str, where: pl.Expr, **values: pl.Expr) -> None:
        """Set columns of some rows, rewriting only the files that hold some."""
        edits = {name: pl.when(where).then(value).otherwise(name) for name, value in values.items()}
        files = [file for file, count in self._matches(table, where).items() if count]
        self.rewrite(table, files, lambda rows: rows.with_columns(**edits))

    def merge(self, table: str, files: Iterable[DataFile]) -> None:
        """Join neighbours in time, up to a full file."""
        if table in self.stager.declared and self.stager.declared[table].keeps_files:
            return
        for group in in_groups(files, FULL_FILE_ROWS):
            if len(group) > 1:
                self.rewrite(table, group, lambda rows: rows)

    def added(self, table: str) -> list[DataFile]:
        return _missing_from(self.before, self.snapshot, table)

    def removed(self, table: str) -> list[DataFile]:
        return _missing_from(self.snapshot, self.before, table)

    def finish(self) -> dict[str, Change]:
        """The changes to commit, if there are any."""
        changed = [name for name, table in self.snapshot.tables.items() if table != self.before.tables.get(name)]
        if not changed and not self._recreated and self.facts == self.before.facts:
            return {}
        for name in changed:
            self._merge_small_files(name)
        for name, file in self._superseded:
            self.stager.discard(name, file)
        return {name: self._change(name) for name in dict.fromkeys([LEDGER, *changed, *self._recreated])}

    def _matches(self, table: str, where: pl.Expr, among: Iterable[DataFile] | None = None) -> dict[DataFile, int]:
        files = list(self.snapshot.tables[table].files if among is None else among)
        counts = pl.collect_all(self.snapshot.scan(table, [file]).filter(where).select(pl.len()) for file in files)
        return {file: count.item() for file, count in zip(files, counts, strict=True)}

    def _merge_small_files(self, table: str) -> None:
        """Merge files of like size, so that a row is rewritten only a few times however small the commits are."""
        by_size = collections.defaultdict(list)
        for file in self.snapshot.tables[table].files:
            if file.rows < self.merges_below.get(table, SMALL_FILE_ROWS):
                by_size[file.rows.bit_length() // 3].append(file)
        for files in by_size.values():
            if len(files) >= _MERGE_AT:
                self.merge(table, files)

    def _change(self, table: str) -> Change:
        return Change(
            schema=delta_schema(self.snapshot.tables[table].schema),
            times=self.stager.times(table),
            add=tuple(self.added(table)),
            remove=tuple(file.name for file in self.removed(table)),
            recreate=table in self._recreated,
        )

    def _set(self, table: str, contents: Contents) -> None:
        self.snapshot = replace(self.snapshot.with_table(table, contents), facts=self.facts)


def in_groups(files: Iterable[DataFile], rows: int) -> Iterator[list[DataFile]]:
    """The files in order of time, in groups of at most this many rows, or of one larger file."""
    return in_runs(sorted(files, key=lambda file: (file.low or 0, file.name)), lambda file: file.rows, rows)


def in_runs(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """In order, and of at most this size unless one item is larger."""
    run: list[T] = []
    held = 0
    for item in items:
        if run and held + size_of(item) > limit:
            yield run
            run, held = [], 0
        run.append(item)
        held += size_of(item)
    if run:
        yield run


def _missing_from(lacking: Snapshot, holding: Snapshot, table: str) -> list[DataFile]:
    names = {file.name for file in lacking.tables[table].files} if table in lacking.tables else set()
    return [file for file in holding.tables[table].files if file.name not in names] if table in holding.tables else []
