"""Derived tables are updated inside the transaction that changes `hits`.

While small commits follow each other, a module may put off work whose cost does not follow the change, for up to
`SETTLE_SECONDS`. It stores what it owes in the same transaction, so any later update can make it up.
"""

import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

from footfall.base.settings import Settings
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, Transaction, in_groups

if TYPE_CHECKING:
    from footfall.derived.hit_arrays import HitArrays

INPUTS = ("hits",)
STEP_ROWS = 2_500_000
SETTLE_SECONDS = 10
UNSETTLED = "derived.unsettled"  # a fact: some work may have been put off


class Summary(Protocol):
    """A frame, or anything else that can tell how many bytes it holds."""

    def estimated_size(self) -> float: ...


# A module's optional `summarise` reduces any run of hits to a `Summary` of what its update needs. It runs on each batch
# while that is in memory, and else on stored files.
Summariser = Callable[["HitArrays", Settings], Any]
Summaries = dict[tuple[Summariser, DataFile], tuple[Settings, Any]]


def fit_alike(summariser: Summariser, file: DataFile, made_with: Settings, settings: Settings) -> bool:
    """Whether a summary still holds. A module's optional `summary_basis` names all that a file's summary depends on."""
    basis = getattr(inspect.getmodule(summariser), "summary_basis", None)
    return made_with == settings or (basis is not None and basis(made_with, file) == basis(settings, file))


@dataclass
class Update:
    """`snapshot` has each input as it now is. Changes are told by file, so a rewritten row is both gone and new."""

    transaction: Transaction
    settings: Settings
    snapshot: Snapshot
    new: dict[str, list[DataFile]]
    gone: dict[str, list[DataFile]]
    ready: Summaries = field(default_factory=dict)
    may_wait: bool = False
    more_follow: bool = False  # this is one large step of several, and the last one settles what the others owe
    must_wait: bool = False  # put-off work is being done elsewhere: see `aside`

    def can_put_off(self, work: str, seconds: float = 0) -> bool:
        """If not, the caller does this work now. `seconds` allows a longer wait than usual."""
        facts = self.transaction.facts
        is_recent = abs(time.time() - float(facts.get(work, 0))) < max(seconds, SETTLE_SECONDS)
        if self.must_wait or (self.may_wait and is_recent):
            return True
        note_done(self.transaction, work)
        return False

    def snapshot_with(self, *tables: str) -> Snapshot:
        """The inputs, and these tables as earlier modules have left them."""
        updated = {table: self.transaction.snapshot.tables[table] for table in tables}
        return replace(self.snapshot, tables={**self.snapshot.tables, **updated})

    def added_and_removed(self, table: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows that earlier modules have added to their table in this update, and those taken from it."""
        before, now = self.snapshot, self.transaction.snapshot
        held, holds = (set(snapshot.tables[table].files) for snapshot in (before, now))
        new, gone = now.scan(table, holds - held).collect(), before.scan(table, held - holds).collect()
        if gone.is_empty() or new.is_empty():
            return new, gone
        added, removed = (a.join(b, a.columns, "anti", nulls_equal=True) for a, b in [(new, gone), (gone, new)])
        return added, removed

    def changed_rows(self, table: str) -> pl.DataFrame:
        return pl.concat(self.added_and_removed(table))

    def summaries(self, summariser: Summariser) -> list[pl.DataFrame]:
        """The summaries of the new hits."""
        from footfall.derived.hit_arrays import HitArrays  # it loads NumPy

        found = {
            file: rows
            for (made_by, file), (used, rows) in self.ready.items()
            if made_by is summariser and file in self.new["hits"] and fit_alike(summariser, file, used, self.settings)
        }
        unread = in_groups(set(self.new["hits"]) - found.keys(), FULL_FILE_ROWS // 2)
        runs = (HitArrays(self.snapshot.scan("hits", group).collect()) for group in unread)
        return [*found.values(), *(summariser(hits, self.settings) for hits in runs)]


class Derivation(Protocol):
    """A module that keeps some tables equal to what a rebuild would give, at a cost that follows the change."""

    @property
    def TABLES(self) -> tuple[str, ...]:
        """The first names the fact that holds the fingerprint."""

    def fingerprint(self, settings: Settings) -> str:
        """All that the tables depend on apart from the inputs. When it changes, they are rebuilt."""

    def update(self, update: Update) -> None: ...


Runner = Callable[[Sequence[Derivation], Update], None]


def note_done(transaction: Transaction, work: str) -> None:
    transaction.facts[work] = f"{time.time():.0f}"


def fact_of(module: Derivation) -> str:
    return f"derived.{module.TABLES[0]}"
