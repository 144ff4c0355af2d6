"""Grouping many rows with NumPy, in a quarter of the time that Polars takes for several texts."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from footfall.analytics.weights import LONGEST

Numbers = NDArray[np.uint64]
Places = NDArray[np.intp]
# Keys are told apart by 64 bits, as visitors are. With a seed of its own, no log can be written to make two alike.
_SEED = secrets.randbits(63)
_FEW_GROUPS = 10_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class HashedRows:
    """Rows that may be grouped in several ways. Each column is hashed once."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self._hashes: dict[str, Numbers] = {}
        self._amounts: dict[str, NDArray[np.float64] | None] = {}

    def with_columns(self, columns: Sequence[pl.Series]) -> "HashedRows":
        changed = HashedRows(self.rows.with_columns(columns))
        changed._hashes = {n: each for n, each in self._hashes.items() if all(n != column.name for column in columns)}
        changed._amounts = self._amounts
        return changed

    def sums(self, keys: Sequence[str], weights: Sequence[str]) -> pl.DataFrame:
        """One row for each value of the keys."""
        return self._sums(keys, weights, _representatives(self._numbers(keys)))[0]

    def sums_and_places(self, keys: Sequence[str], weights: Sequence[str]) -> tuple[pl.DataFrame, NDArray[np.int32]]:
        """Also which of the sums each row is in."""
        sums, is_chosen = self._sums(keys, weights, places := _representatives(self._numbers(keys)))
        return sums, (np.cumsum(is_chosen, dtype=np.int32) - 1)[places]

    def _sums(
        self, keys: Sequence[str], weights: Sequence[str], places: Places
    ) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
        is_chosen = places == np.arange(len(places))
        chosen = np.flatnonzero(is_chosen)

        def added(weight: pl.Series) -> pl.Series:
            if weight.name == LONGEST:
                return weight.to_frame().group_by(place=pl.Series(places)).max().sort("place")[LONGEST]
            return pl.Series(weight.name, np.bincount(places, self._amount(weight))[chosen]).cast(weight.dtype)

        return pl.DataFrame([*self._keys(keys, is_chosen), *(added(self.rows[name]) for name in weights)]), is_chosen

    def distinct_counts(self, keys: Sequence[str], values: Sequence[str]) -> pl.DataFrame:
        """For each value of the keys, how many distinct values each of these columns has. NULL is no value."""
        numbers, rows = self._numbers(keys), np.arange(self.rows.height)
        places = _representatives(numbers) if keys else np.zeros(len(rows), np.intp)
        chosen = np.flatnonzero(is_chosen := places == rows)
        is_few = 0 < len(chosen) <= min(_FEW_GROUPS, len(rows) // 32)
        if is_few:
            numbered: NDArray[np.unsignedinteger[Any]]
            numbered = np.empty(len(rows), np.uint8 if len(chosen) <= 256 else np.uint16)
            numbered[chosen] = np.arange(len(chosen))
            groups = numbered.take(places, mode="wrap")

        def counted(values: pl.Series) -> pl.Series:
            there = values.is_not_null().to_numpy() if values.has_nulls() else slice(None)
            if is_few:
                counts = _distinct_in_each(groups[there], values.drop_nulls().to_numpy(), len(chosen))
            else:
                is_first = _representatives(numbers * _MIXER + self._hash(values.name)) == rows
                counts = np.bincount(places[there][is_first[there]], minlength=len(rows))[chosen]
            return pl.Series(values.name, counts, pl.UInt32)

        return pl.DataFrame([*self._keys(keys, is_chosen), *(counted(self.rows[name]) for name in values)])

    def _keys(self, keys: Sequence[str], is_chosen: NDArray[np.bool_]) -> list[pl.Series]:
        mask = pl.Series(is_chosen)
        return [self.rows[name].filter(mask) for name in keys]

    def _numbers(self, keys: Sequence[str]) -> Numbers:
        if len(keys) == 1:
            return self._hash(keys[0])
        numbers = np.zeros(self.rows.height, np.uint64)
        for name in keys:
            is_implied = name == "_day" and "_hour" in keys
            if not is_implied and self.rows[name].null_count() < self.rows.height:
                numbers *= _MIXER
                numbers += self._hash(name)
        return numbers

    def _amount(self, weight: pl.Series) -> NDArray[np.float64] | None:
        """None for a weight that is always 1."""
        if weight.name not in self._amounts:
            is_one = weight.name == "_count" and weight.max() == 1
            self._amounts[weight.name] = None if is_one else weight.to_numpy().astype(np.float64, copy=False)
        return self._amounts[weight.name]

    def _hash(self, name: str) -> Numbers:
        if name not in self._hashes:
            self._hashes[name] = self.rows[name].hash(_SEED + self.rows.get_column_index(name)).to_numpy()
        return self._hashes[name]


def _distinct_in_each(groups: NDArray[np.unsignedinteger[Any]], values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Sorting each group's values is several times as quick as looking all up in one large table."""
    is_in_order = bool((groups[1:] >= groups[:-1]).all())
    order = slice(None) if is_in_order else np.argsort(groups, kind="stable")
    edges = np.searchsorted(groups[order], np.arange(1, count, dtype=groups.dtype))
    parts = map(np.sort, np.split(values[order], edges))
    return np.array([len(part) and 1 + np.count_nonzero(part[1:] != part[:-1]) for part in parts], np.intp)


def _representatives(numbers: Numbers) -> Places:
    """For each row, the place of one row with the same number. Those that lose their slot in a table try another."""
    bits = max(len(numbers).bit_length(), 4)
    slots = (numbers >> np.uint64(64 - bits)).view(np.int64)
    table = np.empty(1 << bits, np.int32)
    table[slots] = np.arange(len(numbers), dtype=np.int32)
    places: Places = table.take(slots, mode="wrap").astype(np.intp)  # with this mode, NumPy checks no bounds
    if len(lost := np.flatnonzero(numbers.take(places, mode="wrap") != numbers)):
        places[lost] = lost[_representatives(numbers[lost] * _MIXER)]
    return places
