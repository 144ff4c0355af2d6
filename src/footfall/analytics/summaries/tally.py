"""Adding up the weights of rows with equal keys."""

import threading
from collections.abc import Collection
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from footfall.analytics.summaries.hashed_rows import HashedRows

WORTH_GROUPING = 20_000  # fewer rows are as quick to use as they are
FOLD_AT = 600_000
_FEW_PARTS = 4


class Batch:
    """Rows that several tallies may take. Few rows are never hashed, and so do not load NumPy."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self._hashed: HashedRows | None = None

    @property
    def hashed(self) -> "HashedRows":
        from footfall.analytics.summaries.hashed_rows import HashedRows

        self._hashed = self._hashed or HashedRows(self.rows)
        return self._hashed


def tally(rows: pl.DataFrame, weights: Collection[str]) -> pl.DataFrame:
    """One row for each value of the other columns."""
    keys = [name for name in rows.columns if name not in weights]
    return Batch(rows).hashed.sums(keys, [name for name in rows.columns if name in weights])[rows.columns]


class Tally:
    """Takes rows a batch at a time and from any thread, in memory that follows the number of keys."""

    def __init__(self, schema: pl.Schema, weights: Collection[str]) -> None:
        self.columns = schema.names()
        self._weights = [name for name in schema if name in weights]
        self._keys = [name for name in schema if name not in weights]
        self._parts = [schema.to_frame()]
        self._is_by_time = "_day" in self._keys or "_hour" in self._keys  # batches have few of those in common
        self._fold_at = FOLD_AT
        self._mutex = threading.Lock()

    def add(self, batch: Batch) -> None:
        self.extend(batch.hashed.sums(self._keys, self._weights) if batch.rows.height >= WORTH_GROUPING else batch.rows)

    def extend(self, rows: pl.DataFrame | None) -> None:
        """For rows that have few keys in common."""
        with self._mutex:
            self._parts += [] if rows is None else [rows[self.columns]]
            if not self._is_by_time and sum(part.height for part in self._parts) > self._fold_at:
                self._fold_at = max(FOLD_AT, 3 * self.folded().height)

    def rows(self) -> pl.DataFrame:
        """A key may come more than once."""
        return pl.concat(self._parts)

    def settled(self) -> pl.DataFrame:
        """The rows, added up once more if that will spare those who group them time."""
        is_worth_it = not self._is_by_time and len(self._parts) > _FEW_PARTS and self.rows().height >= WORTH_GROUPING
        return self.folded() if is_worth_it else self.rows()

    def folded(self) -> pl.DataFrame:
        self._parts = [tally(self.rows(), self._weights)]
        return self._parts[0]
