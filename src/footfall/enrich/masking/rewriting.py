"""Vectorised ways to rewrite parts of a text column."""

from collections.abc import Callable

import polars as pl

from footfall.base.frames import repeats

Rewrite = Callable[[pl.Series], pl.Series]

# Unicode reserves these noncharacters for a program's own use.
CUT, ROW, NAME, END = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
MARKS = f"[{CUT}{ROW}{NAME}{END}]"


def where(values: pl.Series, chosen: pl.Series, rewrite: Rewrite) -> pl.Series:
    """Rewrite the chosen rows only."""
    rows = chosen.arg_true()
    if rows.is_empty():
        return values
    if len(rows) == len(values):
        return rewrite(values)
    before = values.gather(rows)
    after = rewrite(before)
    return values if after is before or after.equals(before) else values.clone().scatter(rows, after)


def per_distinct(values: pl.Series, rewrite: Rewrite) -> pl.Series:
    """Rewrite each distinct value once, where that pays."""
    if not repeats(values):
        sparse = 2 * values.null_count() > len(values)
        return where(values, values.is_not_null(), rewrite) if sparse else rewrite(values)
    distinct = values.unique()
    rewritten = rewrite(distinct)
    changed = rewritten.ne_missing(distinct)
    return values.replace(distinct.filter(changed), rewritten.filter(changed)) if changed.any() else values


def matching(values: pl.Series, pattern: str, rewrite: Rewrite) -> pl.Series:
    return where(values, values.str.contains(pattern), rewrite)


def substitute(values: pl.Series, pattern: str, rewrite: Rewrite, template: str = f"{CUT}$0{CUT}") -> pl.Series:
    """Rewrite every match, or the part of it that `template` puts between two CUTs. `values` holds no NULL."""
    pieces = values.str.replace_all(pattern, template).str.join(ROW).str.split(CUT)[0]
    if len(pieces) > 1:
        pieces.scatter(pl.int_range(1, len(pieces), 2, eager=True), rewrite(pieces.gather_every(2, offset=1)))
    return pieces.str.join("").str.split(ROW)[0]  # type: ignore[no-any-return]
