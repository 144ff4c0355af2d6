"""A fragment is part of a session, and a click is the smallest one.

Joining fragments gives the same sessions however the clicks were split.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import polars.selectors as cs

from footfall.base.frames import stack
from footfall.base.settings import Settings, gap_of
from footfall.derived.arrays import Flags, Numbers, changes, numbers_of, order_by, preceding, run_lengths
from footfall.derived.hit_arrays import Coded, HitArrays
from footfall.model import schema
from footfall.store.table import DataFile

OWNER = ("visitor_id", "session_cookie")
_ENTRY = ("started_at", "entry_source", "entry_position")
_EXIT = ("ended_at", "exit_source", "exit_position")
KEYS = (*OWNER, *_ENTRY, *_EXIT, "page_views")  # all that `join` goes by
_MANY_ROWS = 20_000
_OPTIONAL = ("session_cookie", "entry_page", "exit_page", *schema.ATTRIBUTES)


def inputs(hits: pl.Schema) -> list[str]:
    """The columns that `summarise` reads."""
    own = ("ts", "visitor_id", "session_cookie", "kind", "status", "path", "page_name", "source", "position")
    return [*own, *schema.ATTRIBUTES, *schema.rule_columns(hits)]


def summary_basis(settings: Settings, file: DataFile) -> int:
    return gap_of(settings)


def summarise(hits: HitArrays, settings: Settings) -> pl.DataFrame:
    """The fragments that these hits make by themselves. Clicks whose order is in doubt are left for `join`."""
    clicks = hits.by_visitor(hits.is_click)
    times, positions = hits.moments.take(clicks), hits.numbers("position").take(clicks)
    cookies = _session_cookies(hits)
    pauses, cookie = times - preceding(times), cookies.places.take(clicks)
    is_after = (positions > preceding(positions)) & ~changes(hits.coded("source").places.take(clicks))
    opens = changes(hits.numbers("visitor_id").take(clicks), cookie) | ((pauses == 0) & ~is_after)
    opens |= (pauses > gap_of(settings)) & (cookie == len(cookies.texts))
    starts = np.flatnonzero(opens)
    counts = run_lengths(starts, len(clicks))
    order = np.argsort(clicks.take(starts))
    first, last = clicks.take(starts).take(order), clicks.take(starts + counts - 1).take(order)

    taken = [name for name in (*schema.ATTRIBUTES, *schema.rule_columns(hits.frame.schema)) if name in hits.frame]
    own = ("ts", "source", "position", "path", "page_name")
    entries = (*_ENTRY, "entry_path", "entry_page")
    exits = (*_EXIT, "exit_path", "exit_page")
    columns = [
        *_gathered(hits, first, {name: name for name in (*taken, "visitor_id")} | dict(zip(own, entries, strict=True))),
        *_gathered(hits, last, dict(zip(own, exits, strict=True))),
        cookies.texts_at(first).alias("session_cookie") if len(cookies.texts) else _nulls("session_cookie", len(first)),
        pl.Series("page_views", counts.take(order)),
    ]
    return pl.DataFrame(columns)


def _session_cookies(hits: HitArrays) -> Coded:
    """As `SESSION_KEY`: a session cookie counts only beside a device id."""
    return hits.coded("session_cookie").only(hits.has("device_id"))


def _gathered(hits: HitArrays, rows: Numbers, names: dict[str, str]) -> pl.DataFrame:
    """An optional column of only NULLs is left out."""
    columns = [hits.column(name).alias(new) for name, new in names.items() if name in hits or new not in _OPTIONAL]
    # As a Categorical, each of these would keep all the batch's texts in memory.
    texts = {names.get("path"), names.get("referrer")}
    found = pl.DataFrame(columns)[pl.Series(rows.astype(np.uint32))]
    return pl.DataFrame([column.cast(pl.String) if column.name in texts else column for column in found])


def _nulls(name: str, count: int) -> pl.Series:
    return pl.Series(name, [None]).new_from_index(0, count)


def lean(fragments: pl.DataFrame) -> pl.DataFrame:
    """Most logs leave half the attributes NULL. As text, each of those would still take 16 bytes a row."""
    unused = [name for name in _OPTIONAL if name in fragments and fragments[name].null_count() == fragments.height]
    return pl.DataFrame([_nulls(each.name, len(each)) if each.name in unused else each for each in fragments])


def stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """As `stack`. But a few stored rows do not turn many fresh ones' Categoricals into text, four times the size."""
    fresh = [part for part in parts if _is_coded(part)]
    stored = [part for part in parts if not _is_coded(part)]
    if not any(map(len, stored)) or sum(map(len, fresh)) < _MANY_ROWS + sum(map(len, stored)):
        return stack(parts)
    many, few = stack(fresh), stack(stored)
    # Each column gets a type of its own, since other threads may be using the batches' types.
    shared = many.select(cs.categorical() & cs.by_name(few.columns, require_all=False))
    copies = [Coded.of(column).as_categorical().alias(column.name) for column in shared if column.count()]
    return stack([few.cast({copy.name: copy.dtype for copy in copies}), many.with_columns(copies)])


def _is_coded(fragments: pl.DataFrame) -> bool:
    return any(isinstance(dtype, pl.Categorical) for dtype in fragments.dtypes)


def owners(fragments: pl.DataFrame) -> pl.Series:
    """One number for a visitor and its session cookie, if it has one. It never leaves the process."""
    visitors, cookies = fragments["visitor_id"], fragments["session_cookie"]
    if cookies.null_count() < len(cookies):
        visitors = visitors ^ cookies.cast(pl.String).hash().reinterpret(signed=True) * cookies.is_not_null()
    return visitors.alias("owner")


@dataclass(frozen=True)
class Joined:
    """Sessions, as the rows of the fragments that open and close each. Wide columns are copied only by `rows`."""

    fragments: pl.DataFrame
    entries: Numbers
    exits: Numbers
    page_views: Numbers

    def rows(self, chosen: Flags | None = None) -> pl.DataFrame:
        own = (self.entries, self.exits, self.page_views)
        entries, exits, views = own if chosen is None else (each.compress(chosen) for each in own)
        closing = self.fragments.select(cs.by_name(*_EXIT, "exit_path", "exit_page", require_all=False))
        opening = self.fragments.drop(*closing.columns, "page_views")
        return opening.gather(entries).hstack([*closing.gather(exits), pl.Series("page_views", views)])


def join(fragments: pl.DataFrame, gap: int, left_out: Flags | None = None) -> Joined:
    """Join fragments that share a session cookie or lie within `gap` microseconds.

    With starts and ends each in order, a session opens wherever the nth start comes too long after the end before it.
    """
    rows = np.arange(fragments.height) if left_out is None else np.flatnonzero(~left_out)
    owner = numbers_of(owners(fragments)).take(rows)
    starts, ends = ([key.take(rows) for key in _sort_keys(fragments, *side)] for side in (_ENTRY, _EXIT))
    (by_start, opens), (by_end, _) = order_by(owner, *starts), order_by(owner, *ends)
    is_late = starts[0].take(by_start) - preceding(ends[0].take(by_end)) > gap
    by_start, by_end = rows.take(by_start), rows.take(by_end)
    first = np.flatnonzero(opens | (is_late & fragments["session_cookie"].is_null().to_numpy().take(by_start)))
    # Sessions keep the order of their first fragments.
    views, exits = np.zeros((2, fragments.height), np.int64)
    entries = by_start.take(first)
    views[entries] = np.add.reduceat(numbers_of(fragments["page_views"]).take(by_start), first)
    exits[entries] = by_end.take(first + run_lengths(first, len(rows)) - 1)
    entries.sort()
    return Joined(fragments, entries, exits.take(entries), views.take(entries))


def _sort_keys(fragments: pl.DataFrame, moment: str, source: str, position: str) -> list[Numbers]:
    """Mostly there is one source, which then takes no part."""
    sources = fragments[source].unique().sort()
    ranks = [fragments[source].replace_strict(sources, range(len(sources)))] if len(sources) > 1 else []
    return [numbers_of(each) for each in (fragments[moment], *ranks, fragments[position])]
