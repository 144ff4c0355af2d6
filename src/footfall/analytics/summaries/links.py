"""Summaries of the hits that pass a filter, without reading the hits.

In a small block, each hit adds to one row of `paths` and to one of `presence`. The block's links say to which, and
hold the hit's size. So a test of either summary's rows picks hits, and those give the other summary new weights.

Links come in the order of `presence`, whose counts tell where each row's end. Each byte of a number is stored apart,
which takes half the room of a column of numbers and half the time to read.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from footfall.analytics.summaries import blocks
from footfall.analytics.summaries.blocks import Block
from footfall.analytics.summaries.catalogue import CLICKS, LINKS, PATHS, PRESENCE, SITE, VIEWERS, Summary
from footfall.analytics.summaries.hashed_rows import HashedRows
from footfall.analytics.summaries.tally import tally
from footfall.analytics.summaries.viewers import among
from footfall.base.kept import Kept
from footfall.model.clicks import IS_CLICK
from footfall.model.sites import believed_site
from footfall.store.snapshot import Snapshot

Numbers = NDArray[np.signedinteger[Any]]
FEW_HITS = 30_000


class LinkedBatch(NamedTuple):
    sides: dict[Summary, tuple[pl.DataFrame, Numbers]]  # each summary, and each hit's row in it
    sizes: Numbers


class Linker:
    """Makes a block's `paths`, `presence` and links from its hits, a batch at a time."""

    def __init__(self, columns: dict[Summary, list[str]]) -> None:
        self._columns = columns

    def batch(self, hits: HashedRows) -> LinkedBatch:
        sides = {summary: hits.sums_and_places(self._keys(summary), summary.weights) for summary in self._columns}
        return LinkedBatch(dict(sides), hits.rows["_bytes"].cast(pl.Int64).to_numpy())

    def finish(self, batches: Sequence[LinkedBatch]) -> Iterator[tuple[Summary, pl.DataFrame]]:
        places = {}
        for summary in self._columns:
            rows, places[summary] = self._joined(summary, [batch.sides.pop(summary) for batch in batches])
            yield summary, rows
        order = np.sort(places[PRESENCE].astype(np.int64) << 32 | np.arange(len(places[PRESENCE]))) & 0xFFFFFFFF
        sizes = np.concatenate([batch.sizes for batch in batches])
        planes = {"_path_rows": _planes(places[PATHS][order]), "_sizes": _planes(sizes[order])}
        yield LINKS, pl.concat([pl.DataFrame({name: each}) for name, each in planes.items()], how="diagonal")

    def _keys(self, summary: Summary) -> list[str]:
        return [name for name in self._columns[summary] if name not in summary.weights]

    def _joined(self, summary: Summary, parts: list[tuple[pl.DataFrame, Numbers]]) -> tuple[pl.DataFrame, Numbers]:
        """The summary in the order of its sites, and each hit's row in it."""
        frames, places = zip(*parts, strict=True)
        rows, moved = HashedRows(pl.concat(frames)).sums_and_places(self._keys(summary), summary.weights)
        if rows[SITE].n_unique() > 1:
            order = rows.select(pl.arg_sort_by(SITE, maintain_order=True)).to_series()
            rows, moved = rows[order], order.arg_sort().to_numpy().astype(np.int32)[moved]
        starts = np.cumsum([0, *map(len, frames)])
        return rows, np.concatenate([moved[start:][each] for start, each in zip(starts, places, strict=False)])


def _planes(numbers: Numbers) -> list[bytes]:
    """The highest byte of each first."""
    shifts = range(0, max(int(numbers.max()).bit_length(), 1), 8)
    return [(numbers >> shift).astype(np.uint8).tobytes() for shift in reversed(shifts)]


def _from_planes(planes: Sequence[NDArray[np.uint8]]) -> Numbers:
    numbers: Numbers = planes[0].astype(np.int32 if len(planes) < 4 else np.int64)
    for plane in planes[1:]:
        numbers <<= 8
        numbers |= plane
    return numbers


def _ranges(ends: Numbers, lengths: Numbers) -> Numbers:
    """All numbers in these ranges, in order. `np.repeat` would keep other threads waiting."""
    steps = np.ones(lengths.sum(), np.intp)
    starts = ends - lengths
    steps[np.cumsum(lengths) - lengths] = starts - np.concatenate([[1], ends[:-1]]) + 1
    return np.cumsum(steps, out=steps)


class Linked:
    """The hits of one block whose rows in `paths` and in `presence` pass these tests. A part is read when needed."""

    def __init__(self, snapshot: Snapshot, block: Block, tests: dict[Summary, list[pl.Expr]]) -> None:
        self._scans = {each: blocks.whole_rows(snapshot, [block], each)[0] for each in (PATHS, PRESENCE, LINKS)}
        self._site = believed_site(snapshot)
        self._columns: dict[tuple[Summary, str], pl.Series] = {}
        self._passing = {side: self._test(side, pl.all_horizontal(own)) for side, own in tests.items() if own}

    def summed(self, summary: Summary, columns: Collection[str]) -> pl.DataFrame | None:
        """These columns of a summary, or None if it has no rows. A key may come more than once."""
        if not self._may_pass:
            return None
        keys, weights = (
            [name for name in columns if (name in summary.weights) == is_weight] for is_weight in (False, True)
        )
        for side in (PATHS, PRESENCE) if summary.rows is None and not summary.is_of_clicks else ():
            if set(keys) <= {SITE, *side.keys}:
                return self._reweighted(side, keys, weights)
        found = self._gathered(keys, weights, IS_CLICK if summary.is_of_clicks else summary.rows)
        return tally(found, weights) if found is not None and found.height >= FEW_HITS else found

    def viewers(self, most_pages: int) -> tuple[pl.DataFrame | None, pl.Series | None]:
        """Those of the top pages, and which pages these are. With few hits, those of all pages, and None."""
        if not self._may_pass or len(self._rows(PATHS)) < FEW_HITS:
            return self.summed(VIEWERS, VIEWERS.keys), None
        views = np.bincount(self._rows(PATHS), minlength=len(self._is_click)) * self._is_click
        pages, is_bot = self._read(PATHS, ["page", "is_bot"])
        orders = (views, views * ~is_bot.to_numpy())
        top = pages.gather(
            np.concatenate([np.argpartition(-each, min(most_pages, len(each) - 1))[:most_pages] for each in orders])
        )
        return self._gathered(VIEWERS.keys, [], IS_CLICK & among(top.unique())), top

    @property
    def _may_pass(self) -> bool:
        return all(passing.any() for passing in self._passing.values())

    def _gathered(self, keys: Sequence[str], weights: Sequence[str], test: pl.Expr | None) -> pl.DataFrame | None:
        """A row for each hit whose row of `paths` passes this test too."""
        chosen: Numbers | slice = slice(None)
        if test is not None:
            if not (passing := self._test(PATHS, test)).any():
                return None
            chosen = np.flatnonzero(passing.take(self._rows(PATHS), mode="wrap"))
        of_presence = [name for name in keys if name in PRESENCE.keys]
        sides = {PATHS: [name for name in keys if name not in of_presence], PRESENCE: of_presence}
        found = [c.gather(self._rows(side)[chosen]) for side, names in sides.items() for c in self._read(side, names)]
        return pl.DataFrame([*found, *(_as_weight(name, self._weight(name, chosen)) for name in weights)])

    def _reweighted(self, side: Summary, keys: list[str], weights: list[str]) -> pl.DataFrame:
        if self._passing.keys() <= {side}:
            rows = pl.DataFrame(self._read(side, [*keys, *weights]))
            return rows.filter(pl.Series(self._passing[side])) if self._passing else rows
        if len(places := self._rows(side)) < FEW_HITS:
            found = [column.gather(places) for column in self._read(side, keys)]
            return pl.DataFrame([*found, *(_as_weight(name, self._weight(name)) for name in weights)])
        columns = self._read(side, keys)
        counts = np.bincount(places, minlength=(height := len(columns[0]) if columns else 0))
        is_left = counts > 0
        sums = {
            name: counts if name == "_count" else np.bincount(places, self._weight(name), height) for name in weights
        }
        mask = pl.Series(is_left)
        kept = [column.filter(mask) for column in columns]
        return pl.DataFrame([*kept, *(_as_weight(name, values[is_left]) for name, values in sums.items())])

    def _weight(self, name: str, chosen: slice | Numbers = slice(None)) -> NDArray[Any]:
        if name == CLICKS:
            return self._is_click[self._rows(PATHS)[chosen]]
        return self._sizes[chosen] if name == "_bytes" else np.ones(len(self._rows(PATHS)[chosen]), np.int64)

    def _rows(self, side: Summary) -> Numbers:
        """Where each hit that passes is in this summary."""
        return self._picked[1] if side is PATHS else self._presence_rows

    @Kept
    def _picked(self) -> tuple[Numbers | slice, Numbers]:
        """The links that pass, and their rows of `paths`."""
        planes = self._planes("_path_rows")
        picked: Numbers | slice = slice(None)
        if PRESENCE in self._passing:
            rows = np.flatnonzero(self._passing[PRESENCE])
            picked = _ranges(self._ends[rows], self._counts[rows])
        paths = _from_planes([plane[picked] for plane in planes])
        if PATHS in self._passing:
            passing = np.flatnonzero(self._passing[PATHS].take(paths, mode="wrap"))
            picked, paths = passing if isinstance(picked, slice) else picked[passing], paths[passing]
        return picked, paths.astype(np.intp)

    @Kept
    def _presence_rows(self) -> Numbers:
        picked = self._picked[0]
        if not isinstance(picked, slice) and len(picked) < len(self._counts) // 4:
            return np.searchsorted(self._ends, picked, "right")
        opens = np.zeros(self._ends[-1], np.int32)
        opens[self._ends[:-1]] = 1
        return np.cumsum(opens, out=opens)[picked]

    @Kept
    def _ends(self) -> Numbers:
        """Where the links of each row of `presence` end."""
        return np.cumsum(self._counts)

    @Kept
    def _sizes(self) -> Numbers:
        return _from_planes([plane[self._picked[0]] for plane in self._planes("_sizes")])

    @Kept
    def _is_click(self) -> NDArray[np.bool_]:
        return self._test(PATHS, IS_CLICK)

    @Kept
    def _counts(self) -> Numbers:
        return self._read(PRESENCE, ["_count"])[0].to_numpy()

    def _planes(self, name: str) -> list[NDArray[np.uint8]]:
        stored = self._scans[LINKS].select(name).collect().to_series().drop_nulls()
        return [np.frombuffer(plane, np.uint8) for plane in stored]

    def _test(self, side: Summary, test: pl.Expr) -> NDArray[np.bool_]:
        names = dict.fromkeys(SITE if name == "site" else name for name in test.meta.root_names())
        rows = pl.DataFrame(self._read(side, list(names) or ["_count"]))
        rows = rows.with_columns(site=self._site) if SITE in names else rows
        return rows.with_columns(_passes=test.fill_null(False))["_passes"].to_numpy()

    def _read(self, side: Summary, names: Sequence[str]) -> list[pl.Series]:
        if unread := [name for name in names if (side, name) not in self._columns]:
            self._columns |= {(side, column.name): column for column in self._scans[side].select(unread).collect()}
        return [self._columns[side, name] for name in names]


def _as_weight(name: str, values: NDArray[Any]) -> pl.Series:
    return pl.Series(name, values.astype(np.float64 if name == "_bytes" else np.int64, copy=False))
