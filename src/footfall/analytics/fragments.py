"""A fragment is part of a session, and a click is the smallest one.

Joining fragments gives the same sessions however the clicks were split.
"""

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from footfall.base.settings import Settings, gap_of
from footfall.derived.hit_arrays import HitArrays
from footfall.model import schema
from footfall.model.clicks import IS_CLICK, SESSION_KEY

OWNER = ("visitor_id", "session_cookie")
_ENTRY = ("started_at", "entry_source", "entry_position")
_EXIT = ("ended_at", "exit_source", "exit_position")
_OPTIONAL = ("session_cookie", "entry_page", "exit_page", *schema.ATTRIBUTES)


def inputs(hits: pl.Schema) -> list[str]:
    """The columns that `summarise` reads."""
    own = ("ts", "visitor_id", "session_cookie", "kind", "status", "path", "page_name", "source", "position")
    return [*own, *schema.ATTRIBUTES, *schema.rule_columns(hits)]


summary_basis = gap_of


def summarise(arrays: HitArrays, settings: Settings) -> pl.DataFrame:
    """The fragments that these hits make by themselves."""
    hits = arrays.frame
    needed = [name for name in ("status", "path", "page_name", "device_id", "session_cookie") if name not in hits]
    hits = hits.with_columns(pl.lit(None, schema.HITS[name]).alias(name) for name in needed)
    clicks = hits.select(
        *(name for name in (*schema.ATTRIBUTES, *schema.rule_columns(hits.schema)) if name in hits),
        "visitor_id",
        session_cookie=SESSION_KEY,
        **{
            name: pl.col(column)
            for side in (_ENTRY, _EXIT)
            for name, column in zip(side, ("ts", "source", "position"), strict=True)
        },
        entry_path="path",
        exit_path="path",
        entry_page="page_name",
        exit_page="page_name",
        page_views=pl.lit(1, pl.Int64),
    )
    fragments = join(lean(clicks), gap_of(settings), among=hits.select(IS_CLICK.arg_true()).to_series())
    # As a Categorical, this would keep all the batch's referrers in memory.
    return fragments.cast({cs.by_name("referrer", require_all=False) & cs.categorical(): pl.String})


def lean(fragments: pl.DataFrame) -> pl.DataFrame:
    """Most logs leave half the attributes NULL. As text, each of those would still take 16 bytes a row."""
    unused = [name for name in _OPTIONAL if name in fragments and fragments[name].null_count() == fragments.height]
    return fragments.with_columns(pl.lit(None).alias(name) for name in unused)


def join(fragments: pl.DataFrame, gap: int, among: pl.Series | None = None) -> pl.DataFrame:
    """Join fragments that share a session cookie or lie within `gap` microseconds. `among` picks single clicks.

    With starts and ends each in order, a session opens wherever the nth start comes too long after the end before it.
    """
    keys = fragments.select(*OWNER, *_ENTRY, *(_EXIT if among is None else ()), "page_views").with_row_index()
    keys = keys if among is None else keys.gather(among)
    by_start = _sorted(keys, _ENTRY)
    by_end = _sorted(keys, _EXIT) if among is None else by_start.rename({"started_at": "ended_at"})
    visitor, cookie = map(pl.col, OWNER)
    is_late = pl.col("started_at").cast(pl.Int64) - by_end["ended_at"].cast(pl.Int64).shift() > gap
    opens = visitor.ne_missing(visitor.shift()) | cookie.ne_missing(cookie.shift()) | (cookie.is_null() & is_late)
    first = by_start.select(opens.arg_true()).to_series()
    last = (first.shift(-1).fill_null(keys.height) - 1).cast(pl.UInt32)
    views_so_far = by_start["page_views"].cum_sum().gather(last)
    spans = pl.DataFrame(
        {
            "entry": by_start["index"].gather(first),
            "exit": by_end["index"].gather(last),
            "page_views": views_so_far - views_so_far.shift().fill_null(0),
        }
    )
    spans = spans[np.argsort(spans["entry"].to_numpy())]
    exits = fragments.select(*_EXIT, "exit_path", "exit_page").gather(spans["exit"])
    return fragments.drop(exits.columns).gather(spans["entry"]).with_columns(*exits, spans["page_views"])


def _sorted(keys: pl.DataFrame, side: tuple[str, str, str]) -> pl.DataFrame:
    moment, source, position = side
    columns = [*_ranks(keys["session_cookie"]), keys[moment], *_ranks(keys[source]), keys[position]]
    order = np.arange(keys.height, dtype=np.uint32)
    for column in [*reversed(columns), keys["visitor_id"]]:
        order = order[_stable_order(column.to_physical().to_numpy()[order])]
    return keys.select("index", *OWNER, moment, "page_views")[order]


def _stable_order(values: NDArray[np.int64]) -> NDArray[np.integer]:
    """NumPy's stable sort is quick only on long runs. Elsewhere two of its unstable sorts take less time."""
    if 16 * np.count_nonzero(values[1:] < values[:-1]) < len(values):
        return np.argsort(values, kind="stable")
    places = np.argsort(values)
    ranks = np.cumsum(np.diff(values[places], prepend=0) != 0)
    return np.sort(ranks << 32 | places).astype(np.uint32)


def _ranks(texts: pl.Series) -> list[pl.Series]:
    """A column of numbers in the order of the texts, or none if those are all the same, as they mostly are."""
    distinct = texts.unique().sort()
    return [texts.replace_strict(distinct, pl.int_range(len(distinct), eager=True))] if len(distinct) > 1 else []
