"""Ordering, grouping and matching rows that are held as NumPy arrays.

`take` and `compress` stand in for indexing throughout, since a mask as an index takes five times as long.
"""

import datetime as dt
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from footfall.derived.periods import midnights_around

Flags = NDArray[np.bool_]
Numbers = NDArray[Any]
Array = TypeVar("Array", bound=Numbers)
_SCATTER = 0x5851F42D4C957F2D  # any large odd number


def flags_of(values: pl.Series) -> Flags:
    """NULL is false."""
    return (values.fill_null(False) if values.has_nulls() else values).to_numpy()


def numbers_of(values: pl.Series, null: int = 0) -> Numbers:
    values = values.to_physical()
    return (values.fill_null(null) if values.has_nulls() else values).to_numpy()


def as_bits(flags: Mapping[Any, Flags]) -> NDArray[np.uint16]:
    """One number for each row, from the rows that have each bit."""
    first, *others = (values * np.uint16(bit) for bit, values in flags.items())
    for other in others:
        first |= other
    return first


def first_that_holds(tests: list[Flags]) -> NDArray[np.uint8]:
    """For each row, how many tests come before the first that it passes."""
    count, has_failed = np.zeros(len(tests[0]), np.uint8), np.ones(len(tests[0]), np.bool_)
    for test in tests:
        has_failed &= ~test
        count += has_failed
    return count


def preceding(values: Array) -> Array:
    """Each row's value from the row before. The first gets 0."""
    moved = np.zeros_like(values)
    moved[1:] = values[:-1]
    return moved


def succeeding(values: Array) -> Array:
    moved = np.zeros_like(values)
    moved[:-1] = values[1:]
    return moved


def changes(*columns: Numbers) -> Flags:
    """The first row, and each that differs from the one before it."""
    differs = np.zeros(len(columns[0]), np.bool_)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def run_lengths(starts: Numbers, rows: int) -> Numbers:
    return np.diff(starts, append=rows)


def run_numbers(opens: Flags) -> Numbers:
    starts = np.flatnonzero(opens)
    return np.repeat(np.arange(len(starts)), run_lengths(starts, len(opens)))


def order_by(owners: Numbers, *keys: Numbers) -> tuple[Numbers, Flags]:
    """The rows with each owner's side by side, by the keys and then as they came; and where each owner begins.

    Owners come in no useful order. Sorting plain numbers is several times as quick as `argsort`, so each row's number
    rides in the low bits of its owner's. Logs are nearly in order, which leaves little for the keys to do.
    """
    bits = len(owners).bit_length()
    tagged = owners.astype(np.int64, copy=False) * _SCATTER & -(1 << bits)
    tagged |= np.arange(len(owners))
    tagged.sort()
    order = tagged & ((1 << bits) - 1)
    opens = changes(owners.take(order))
    if np.count_nonzero(opens) != np.count_nonzero(changes(tagged >> bits)):  # two owners have the same high bits
        order = np.argsort(owners, kind="stable")
        opens = changes(owners.take(order))
    if keys:
        _sort_within_runs(order, opens, [key.take(order) for key in keys])
    return order, opens


def _sort_within_runs(order: Numbers, opens: Flags, keys: list[Numbers]) -> None:
    is_early = np.zeros(max(len(order) - 1, 0), np.bool_)
    for key in reversed(keys):
        is_early = (key[1:] < key[:-1]) | (is_early & (key[1:] == key[:-1]))
    if not len(early := np.flatnonzero(is_early & ~opens[1:])):
        return
    runs = run_numbers(opens)
    is_mixed = np.zeros(runs[-1] + 1, np.bool_)
    is_mixed[runs.take(early)] = True
    rows = np.flatnonzero(is_mixed.take(runs))
    runs, keys = runs.take(rows), [key.take(rows) for key in keys]
    low = int(keys[0].min())
    span = int(keys[0].max()) - low + 1
    if len(keys) == 1 and span * len(is_mixed) < 2**63:
        better = np.argsort(runs * span + (keys[0] - low), kind="stable")
    else:
        better = np.lexsort([*reversed(keys), runs])
    order[rows] = order.take(rows.take(better))


class Groups:
    """The rows that agree in every key, of all rows or of some. The first key should tell most of them apart."""

    def __init__(self, *keys: Numbers, rows: Numbers | None = None) -> None:
        self._height = len(keys[0])
        order, opens = order_by(*(key if rows is None else key.take(rows) for key in keys))
        self._order = order if rows is None else rows.take(order)
        if len(keys) > 1:
            opens |= changes(*(key.take(self._order) for key in keys[1:]))
        self._starts = np.flatnonzero(opens)
        self.sizes = run_lengths(self._starts, len(opens))
        self.firsts, self.lasts = self._order.take(self._starts), self._order.take(self._starts + self.sizes - 1)

    def count(self, flags: Flags) -> Numbers:
        return np.add.reduceat(flags.take(self._order), self._starts, dtype=np.int32)

    def share(self, flags: Flags) -> Numbers:
        return self.count(flags) / self.sizes

    def spread(self, values: Numbers) -> Numbers:
        """For each row its group's value, or 0 if it has no group."""
        spread = np.zeros(self._height, values.dtype)
        if values.any():
            spread[self._order] = np.repeat(values, self.sizes)
        return spread


def is_among(keys: Numbers, pool: Numbers) -> Flags:
    """Quick where the keys are roughly in order."""
    if not len(pool):
        return np.zeros(len(keys), np.bool_)
    pool = np.sort(pool)
    found: Flags = pool.take(np.searchsorted(pool, keys), mode="clip") == keys
    return found


def first_match(keys: Numbers, pool: Numbers) -> Numbers:
    """For each key, its first place in the pool, or else the place past the last."""
    if not len(pool):
        return np.zeros(len(keys), np.intp)
    order = np.argsort(pool, kind="stable")
    places = order.take(np.searchsorted(pool.take(order), keys), mode="clip")
    return np.where(pool.take(places) == keys, places, len(pool))


def days_of(moments: Numbers, zone: dt.tzinfo) -> tuple[Numbers, Numbers]:
    """The microseconds at which local days began, and each moment's place among them."""
    midnights = np.array(
        midnights_around(int(moments.min()), int(moments.max()), zone) if len(moments) else [], np.int64
    )
    return midnights, np.searchsorted(midnights[1:], moments, side="right")
