"""The tables that scripts make. A step changes a draft of them, and commits that in one transaction."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from footfall.analytics.actives.dimensions import follow_user_table
from footfall.base.errors import FootfallError, suggest
from footfall.jobs.connections.base import Unreachable
from footfall.jobs.runs import saved_views
from footfall.model.schema import SCRIPT_TABLE_FACT
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged
from footfall.store.table import Contents, DataFile
from footfall.store.transaction import Transaction
from footfall.store.writer import Writer
from footfall.workspace import Workspace

_FUNCTIONS = {"local_time", "local_day", "is_click", "mask", "ip_place"}


def is_own(snapshot: Snapshot, table: str) -> bool:
    return SCRIPT_TABLE_FACT + table in snapshot.facts and table in snapshot.tables


def partitions_of(snapshot: Snapshot, table: str) -> list[str]:
    return [name for name in snapshot.facts.get(SCRIPT_TABLE_FACT + table, "").split("\n") if name]


def missing(snapshot: Snapshot, table: str) -> str:
    if table in saved_views.definitions(snapshot):
        return f"{table} is a view. Change the tables that it reads, or use DROP VIEW."
    own = [name for name in snapshot.tables if is_own(snapshot, name)]
    advice = suggest(table, own) if own else ""
    return f"There is no table '{table}'. {advice if advice.startswith('Did') else ''}".strip()


def all_names(workspace: Workspace, snapshot: Snapshot) -> set[str]:
    with workspace.database(snapshot) as database:
        return database.names


def listing(workspace: Workspace) -> pl.DataFrame:
    snapshot = workspace.store.snapshot()
    rows: dict[str, tuple[str, int | None]] = dict.fromkeys(all_names(workspace, snapshot), ("built-in view", None))
    for name, contents in snapshot.tables.items():
        rows[name] = ("table" if is_own(snapshot, name) else "built-in table", contents.rows)
    rows |= dict.fromkeys(saved_views.definitions(snapshot), ("view", None))
    schema = {"name": pl.String(), "kind": pl.String(), "rows": pl.Int64()}
    return pl.DataFrame([(name, *rows[name]) for name in sorted(rows)], schema, orient="row")


class Draft:
    def __init__(self, workspace: Workspace, writer: Writer) -> None:
        self._workspace, self._writer = workspace, writer
        self.snapshot = self._before = workspace.store.snapshot()
        self._replaced: set[str] = set()
        self._views: dict[str, str | None] = {}  # by the names of their facts

    def exists(self, table: str) -> bool:
        """Refuses a table that no script may change."""
        is_known = is_own(self.snapshot, table) or table in self._replaced
        if not is_known and table in all_names(self._workspace, self.snapshot) | _FUNCTIONS:
            raise FootfallError(f"'{table}' is built in, and read-only. Give your table another name.")
        return table in self.snapshot.tables

    def contents(self, table: str) -> Contents:
        if not self.exists(table):
            raise FootfallError(missing(self.snapshot, table))
        return self.snapshot.tables[table]

    def has_view(self, name: str) -> bool:
        return saved_views.FACT + name in self.snapshot.facts

    def set_view(self, name: str, definition: str | None) -> None:
        """None drops it."""
        self._views[saved_views.FACT + name] = definition
        self.snapshot = replace(self.snapshot, facts=self._with_views(self.snapshot.facts))

    def _with_views(self, facts: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, text in {**facts, **self._views}.items() if text is not None}

    def create(self, table: str, schema: pl.Schema, partitions: Sequence[str], files: Iterable[Path]) -> None:
        """The files must have this schema. They are moved."""
        self._replaced.add(table)
        self.snapshot = replace(
            self.snapshot, facts={**self.snapshot.facts, SCRIPT_TABLE_FACT + table: "\n".join(partitions)}
        )
        self._set(table, Contents(schema, self._adopt(table, files)))

    def drop(self, table: str) -> None:
        self._replaced.add(table)
        self.snapshot = replace(self.snapshot, tables={n: t for n, t in self.snapshot.tables.items() if n != table})

    def append(self, table: str, files: Iterable[Path]) -> None:
        contents = self.contents(table)
        self._set(table, contents.only(contents.files + self._adopt(table, files)))

    def overwrite(self, table: str, files: Iterable[Path]) -> None:
        self.create(table, self.contents(table).schema, partitions_of(self.snapshot, table), files)

    def remove_partitions(self, table: str, partitions: pl.DataFrame, scratch: Path) -> None:
        """Only the files that hold other partitions too are written again."""
        contents, names, gone = self.contents(table), partitions.columns, partitions.lazy()
        held = [self.snapshot.scan(table, [file]).select(names).unique() for file in contents.files]
        kept = []
        remainders: list[Path] = []
        for file, found in zip(contents.files, pl.collect_all(held, engine="streaming"), strict=True):
            others = found.join(partitions, names, "anti", nulls_equal=True).height
            if others == found.height:
                kept.append(file)
            elif others:
                remainders.append(scratch / f"remainder-{len(remainders)}.parquet")
                self.snapshot.scan(table, [file]).join(gone, names, "anti", nulls_equal=True).sink_parquet(
                    remainders[-1]
                )
        self._set(table, contents.only([*kept, *self._adopt(table, remainders)]))

    def commit(self, facts: Callable[[Mapping[str, str]], Mapping[str, str]]) -> None:
        """`facts` gives further facts to commit, from those that stand."""
        if self.snapshot is self._before:
            return
        with self._writer.transaction() as transaction:
            transaction.facts = self._with_views({**transaction.facts, **facts(transaction.before.facts)})
            for table in self._replaced:
                self._replace(transaction, table)
            for table, contents in self.snapshot.tables.items():
                if table not in self._replaced and contents is not self._before.tables[table]:
                    self._amend(transaction, table)
            follow_user_table(transaction, self._workspace.settings)

    def _replace(self, transaction: Transaction, table: str) -> None:
        if contents := self.snapshot.tables.get(table):
            transaction.facts[SCRIPT_TABLE_FACT + table] = self.snapshot.facts[SCRIPT_TABLE_FACT + table]
            transaction.recreate(table, contents.schema)
            transaction.add(Staged(table, contents.schema, contents.files))
        elif transaction.facts.pop(SCRIPT_TABLE_FACT + table, None) is not None:
            transaction.drop(table)

    def _amend(self, transaction: Transaction, table: str) -> None:
        before, after = self._before.tables[table], self.snapshot.tables[table]
        removed = {file.name for file in before.files} - {file.name for file in after.files}
        if not removed <= {file.name for file in transaction.before.tables[table].files}:
            raise Unreachable(f"The table {table} was compacted meanwhile. Run the statement again.")
        old = set(before.files)
        transaction.remove(table, [file for file in before.files if file.name in removed])
        transaction.add(Staged(table, after.schema, tuple(file for file in after.files if file not in old)))

    def _adopt(self, table: str, files: Iterable[Path]) -> tuple[DataFile, ...]:
        adopted = [self._writer.adopt(table, file.replace(self._writer.new_path(table))).files[0] for file in files]
        return tuple(file for file in adopted if file.rows)

    def _set(self, table: str, contents: Contents) -> None:
        self.snapshot = self.snapshot.with_table(table, contents)


def check_name(table: str) -> None:
    """The name is also a folder's."""
    if not re.fullmatch(r"\w+", table) or len(table.encode()) > 128:
        raise FootfallError(f"'{table}' cannot name a table. Use up to 128 letters, digits and underscores.")
