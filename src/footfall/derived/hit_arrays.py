"""A run of hits as arrays. Each is made once, however many modules summarise the run."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from footfall.base.frames import categorised, count_of
from footfall.base.kept import Kept
from footfall.derived.arrays import Flags, Numbers, flags_of, numbers_of, order_by
from footfall.model.clicks import IS_CLICK
from footfall.model.schema import HITS

_FEW_TEXTS = 256  # dropping the unused ones of so few would cost more than it saves


@dataclass(frozen=True)
class Coded:
    """A column of text as a dictionary. A row's place is that of its text, and for NULL the one past the last."""

    texts: pl.Series
    places: Numbers

    @classmethod
    def of(cls, column: pl.Series) -> "Coded":
        """A Categorical's dictionary may serve other columns and batches too, and so hold far more than is used."""
        column = column if isinstance(column.dtype, pl.Categorical) else categorised(column)[0]
        count = count_of(column)
        places = numbers_of(column, count).astype(np.intp)
        used, places = _renumbered(places, count) if count > _FEW_TEXTS else (np.arange(count), places)
        return cls(pl.Series(column.name, used.astype(np.uint32)).cat.to(column.dtype).cast(pl.String), places)

    def as_categorical(self) -> pl.Series:
        return replace(self, texts=categorised(self.texts)[0]).texts_at(np.arange(len(self.places)))

    def spread(self, values: Numbers, null: int = 0) -> Numbers:
        """From a value for each text to one for each row."""
        return np.append(values, values.dtype.type(null)).take(self.places)

    def where(self, test: Callable[[pl.Series], pl.Series]) -> Flags:
        """The rows whose text passes."""
        if len(self.texts) and (passed := flags_of(test(self.texts))).any():
            return self.spread(passed)
        return np.zeros(len(self.places), np.bool_)

    def texts_at(self, rows: Numbers) -> pl.Series:
        places = self.places.take(rows).astype(np.uint32)
        if not len(self.texts):
            return self.texts.clear(len(rows))
        has_nulls = len(places) and places.max() == len(self.texts)
        return (pl.concat([self.texts, self.texts.clear(1)]) if has_nulls else self.texts).gather(pl.Series(places))

    def only(self, kept: Flags) -> "Coded":
        """NULL in every other row."""
        return Coded(self.texts, np.where(kept, self.places, len(self.texts))) if len(self.texts) else self

    def at(self, rows: Numbers) -> "Coded":
        """Only these rows, and only their texts."""
        used, places = _renumbered(self.places.take(rows), len(self.texts))
        return Coded(self.texts if len(used) == len(self.texts) else self.texts.gather(used), places)


class HitArrays:
    """In `frame`, text may be String or Categorical, and columns of only NULLs may be missing."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self._columns = {column.name: column for column in frame if column.null_count() < frame.height}
        self._coded: dict[str, Coded] = {}
        self._listed: dict[str, Coded] = {}

    def __len__(self) -> int:
        return self.frame.height

    def __contains__(self, name: str) -> bool:
        """Whether any hit has a value in this column."""
        return name in self._columns

    def column(self, name: str) -> pl.Series:
        if name in self:
            return self._columns[name]
        dtype = HITS.get(name) or self.frame.schema.get(name, pl.String())
        return pl.Series(name, [None], dtype).new_from_index(0, len(self))

    def numbers(self, name: str, null: int = 0) -> Numbers:
        return numbers_of(self._columns[name], null) if name in self else np.full(len(self), null, np.int64)

    def flags(self, name: str) -> Flags:
        return flags_of(self._columns[name]) if name in self else np.zeros(len(self), np.bool_)

    def has(self, name: str) -> Flags:
        if name in self and self._columns[name].has_nulls():
            return self._columns[name].is_not_null().to_numpy()
        return np.full(len(self), name in self)

    def is_in(self, name: str, *values: str) -> Flags:
        if name in self and self._columns[name].dtype == pl.String:
            column = self._columns[name]
            return flags_of(column == values[0] if len(values) == 1 else column.is_in(values))
        coded = self.coded(name)
        found = [coded.places == place for place, text in enumerate(coded.texts.to_list()) if text in values]
        return functools.reduce(np.logical_or, found) if found else np.zeros(len(self), np.bool_)

    def coded(self, name: str) -> Coded:
        if name not in self._coded:
            column = self._columns.get(name)
            self._coded[name] = (
                Coded(pl.Series(name, dtype=pl.String), np.zeros(len(self), np.intp))
                if column is None
                else Coded.of(column)
            )
        return self._coded[name]

    def listed(self, name: str) -> Coded:
        """As `coded`, but texts may repeat. It suits a column whose texts seldom do."""
        if name not in self or self._columns[name].dtype != pl.String:
            return self.coded(name)
        if name not in self._listed:
            texts = self._columns[name].drop_nulls()
            places = np.full(len(self), len(texts))
            places[np.flatnonzero(self.has(name))] = np.arange(len(texts))
            self._listed[name] = Coded(texts, places)
        return self._listed[name]

    @Kept
    def moments(self) -> Numbers:
        """Microseconds since 1970."""
        return self.numbers("ts")

    @Kept
    def status(self) -> Numbers:
        """0 where it is not logged."""
        return self.numbers("status")

    @Kept
    def is_click(self) -> Flags:
        return flags_of(pl.DataFrame([self.column("kind"), self.column("status")]).select(IS_CLICK).to_series())

    @Kept
    def is_asset(self) -> Flags:
        return self.is_in("kind", "asset")

    @Kept
    def is_post(self) -> Flags:
        return self.is_in("method", "POST")

    @Kept
    def is_internal(self) -> Flags:
        return self.is_in("channel", "internal")

    def by_visitor(self, chosen: Flags) -> Numbers:
        """The chosen rows, with each visitor's side by side and in order of time."""
        return self._order.compress(chosen.take(self._order))

    @Kept
    def _order(self) -> Numbers:
        return order_by(self.numbers("visitor_id"), self.moments)[0]


def _renumbered(places: Numbers, count: int) -> tuple[Numbers, Numbers]:
    """The places below `count` that are used, and each row's place among them."""
    is_used = np.zeros(count + 1, np.bool_)
    is_used[places] = True
    if len(used := np.flatnonzero(is_used[:count])) == count:
        return used, places
    renumbered = np.empty(count + 1, np.intp)
    renumbered[used], renumbered[count] = np.arange(len(used)), len(used)
    return used, renumbered.take(places)
