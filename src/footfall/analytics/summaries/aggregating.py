"""Grouping the rows of a summary. A large one is taken in several passes, so that memory does not follow history."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from footfall.analytics.summaries.tally import Batch, Tally, tally
from footfall.analytics.weights import WEIGHTS
from footfall.model.latency import LATENCY
from footfall.model.sizes import as_whole

PASS_ROWS = 2_500_000
_BATCH_ROWS = 500_000
_ONE_AT_A_TIME = threading.Lock()  # of those that need several passes
Values = Mapping[str, pl.Expr]


def grouped(rows: pl.LazyFrame, by: Sequence[str], values: Values) -> pl.LazyFrame:
    return rows.group_by(by).agg(**values) if by else rows.select(**values)


def sums(rows: pl.LazyFrame, size: int, by: Sequence[str], amounts: Values) -> pl.DataFrame:
    """Whole numbers."""
    rows = rows.select(*by, **{name: amount.cast(pl.Float64).fill_null(0) for name, amount in amounts.items()})
    return _by_passes(
        rows, size, pl.struct(by), lambda part: tally(part.collect(), amounts).with_columns(as_whole(pl.col(*amounts)))
    )


def in_parts(rows: pl.LazyFrame, size: int, by: Sequence[str], values: Values) -> pl.DataFrame:
    if not by:
        return grouped(rows, by, values).collect()
    return _by_passes(rows, size, pl.struct(by), lambda part: grouped(part, by, values).collect())


def distinct_counts(rows: pl.LazyFrame, size: int, by: Sequence[str], values: Values) -> pl.DataFrame:
    """On any row, those of the `values` that are not NULL must be equal."""
    counts = _by_passes(
        rows.select(*by, **values),
        size,
        pl.coalesce(*values),
        lambda part: Batch(part.collect()).hashed.distinct_counts(by, list(values)),
    )
    if by and size <= PASS_ROWS:
        return counts
    return grouped(counts.lazy(), by, {name: pl.sum(name) for name in values}).collect()


def _by_passes(
    rows: pl.LazyFrame, size: int, key: pl.Expr, work: Callable[[pl.LazyFrame], pl.DataFrame]
) -> pl.DataFrame:
    with _ONE_AT_A_TIME if size > PASS_ROWS else contextlib.nullcontext():
        return pl.concat(map(work, in_passes(rows, size, key)))


def in_passes(rows: pl.LazyFrame, size: int, key: pl.Expr, most: int | None = None) -> Iterator[pl.LazyFrame]:
    """Rows with the same key come in the same pass."""
    passes = math.ceil(size / (most or PASS_ROWS))
    return (rows.filter(key.hash() % passes == number) for number in range(passes)) if passes > 1 else iter([rows])


def with_percentiles(
    rows: pl.LazyFrame, by: Sequence[str], values: Values, shares: Mapping[str, float]
) -> pl.DataFrame:
    """Of single hits, in memory that follows the number of distinct response times and not of hits."""
    read = dict.fromkeys([*by, "_timed", *(name for value in values.values() for name in value.meta.root_names())])
    rows = rows.select(*read, _latency=LATENCY)
    counted = Tally(rows.collect_schema(), WEIGHTS)
    for batch in rows.collect_batches(chunk_size=_BATCH_ROWS):
        counted.add(Batch(batch))
    so_far = pl.col("_timed").cum_sum()
    percentiles = {
        name: pl.col("_latency").filter(so_far >= (pl.sum("_timed") * share).ceil()).first()
        for name, share in shares.items()
    }
    ordered = counted.rows().sort("_latency", nulls_last=True)
    return grouped(ordered.lazy(), by, {**values, **percentiles}).collect(engine="in-memory")
