"""Adding up the weights of rows with equal keys."""

import threading
from collections.abc import Collection
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from footfall.analytics.summaries.hashed_rows import HashedRows

WORTH_GROUPING = 20_000  # fewer rows are as quick to use as they are
FOLD_AT = 1_200_000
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
        self._schema = schema
        self._parts: list[pl.DataFrame] = []
        self._is_by_time = "_day" in self._keys or "_hour" in self._keys  # batches have few of those in common
        self._fold_at, self._batches = FOLD_AT, 0
        self._mutex = threading.Lock()

    def add(self, batch: Batch) -> None:
        self._batches += 1
        self.extend(batch.hashed.sums(self._keys, self._weights) if batch.rows.height >= WORTH_GROUPING else batch.rows)

    def extend(self, rows: pl.DataFrame | None) -> None:
        """For rows that have few keys in common."""
        with self._mutex:
            self._parts += [] if rows is None or rows.is_empty() else [self._lean(rows)]
            if not self._is_by_time and sum(part.height for part in self._parts) > self._fold_at:
                self._fold_at = max(FOLD_AT, 2 * self.folded().height)

    def rows(self) -> pl.DataFrame:
        """A key may come more than once."""
        if not self._parts:
            return self._schema.to_frame()
        rows = pl.concat(self._parts, how="diagonal")
        absent = {name: pl.lit(None, dtype) for name, dtype in self._schema.items() if name not in rows}
        return (rows.with_columns(**absent) if absent else rows)[self.columns]

    def _lean(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Most logs leave several keys NULL. As text, each would still take 16 bytes a row."""
        nulls = rows[self.columns].null_count().row(0, named=True)
        return rows[[name for name in self.columns if nulls[name] < rows.height] or self.columns]

    def settled(self) -> pl.DataFrame:
        """The rows, added up once more if that will spare those who group them time."""
        is_worth_it = not self._is_by_time and self._batches > _FEW_PARTS and self.rows().height >= WORTH_GROUPING
        return self.folded() if is_worth_it else self.rows()

    def folded(self) -> pl.DataFrame:
        if self._parts:
            self._parts = [tally(pl.concat(self._parts, how="diagonal"), self._weights)]
        return self.rows()
