"""The sum of logged sizes, which a damaged or forged line must not spoil."""

import polars as pl

_LARGEST_RESPONSE = 2**45  # 35 TB
_LARGEST_SUM = 2**62
_SIZE = pl.col("bytes")

# Integers wrap round in silence. Floats are exact up to 9 PB, and can be held to a ceiling beyond that.
SENT = pl.when(_SIZE.is_between(0, _LARGEST_RESPONSE)).then(_SIZE.cast(pl.Float64)).otherwise(0.0)


def total_bytes(sent: pl.Expr) -> pl.Expr:
    return as_whole(sent.sum())


def as_whole(total: pl.Expr) -> pl.Expr:
    return total.clip(upper_bound=_LARGEST_SUM).cast(pl.Int64)
