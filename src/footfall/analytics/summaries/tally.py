"""Adding up the weights of rows with equal keys."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from footfall.analytics.summaries.grouping import Grouping

WORTH_GROUPING = 20_000  # fewer rows are as quick to use as they are
FOLD_AT = 1_200_000


def grouping(rows: pl.DataFrame) -> "Grouping":
    from footfall.analytics.summaries.grouping import Grouping  # a small warehouse never loads NumPy

    return Grouping(rows)


def tally(rows: pl.DataFrame, weights: Collection[str]) -> pl.DataFrame:
    """One row for each value of the other columns."""
    keys = [name for name in rows.columns if name not in weights]
    return grouping(rows).sums(keys, [name for name in rows.columns if name in weights])[rows.columns]


class Tally:
    """Takes rows a batch at a time, in memory that follows the number of keys."""

    def __init__(self, schema: pl.Schema, weights: Collection[str]) -> None:
        self.columns = schema.names()
        self._weights = [name for name in schema if name in weights]
        self._keys = [name for name in schema if name not in weights]
        self._parts = [schema.to_frame()]
        self._fold_at = FOLD_AT

    def add(self, rows: "pl.DataFrame | Grouping") -> None:
        if isinstance(rows, pl.DataFrame) and rows.height >= WORTH_GROUPING:
            rows = grouping(rows)
        added = rows if isinstance(rows, pl.DataFrame) else rows.sums(self._keys, self._weights)
        self.extend(added)

    def extend(self, rows: pl.DataFrame | None) -> None:
        """For rows that have few keys in common."""
        self._parts += [] if rows is None else [rows[self.columns]]
        if sum(part.height for part in self._parts) > self._fold_at:
            self._fold_at = max(FOLD_AT, 3 * self.folded().height)

    def rows(self) -> pl.DataFrame:
        """A key may come more than once."""
        return pl.concat(self._parts)

    def folded(self) -> pl.DataFrame:
        self._parts = [tally(self.rows(), self._weights)]
        return self._parts[0]
