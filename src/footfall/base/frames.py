"""Frames whose text may be String or any Categorical, and whose columns of only NULLs may be missing."""

import collections
from collections.abc import Callable, Sequence

import polars as pl
import polars.selectors as cs

_SAMPLE_ROWS = 2048


def text_column(rows: pl.DataFrame, name: str) -> pl.Series:
    if name in rows:
        return rows[name].cast(pl.String)
    return pl.Series(name, dtype=pl.String).extend_constant(None, rows.height)


def categorised(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The values as a Categorical of their own, and its distinct texts in the order of their numbers."""
    coded = values.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    return coded, texts_of(coded, 0, count_of(coded))


def with_dictionary(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """As `categorised`, but a Categorical stays as it is. Some of its texts may be those of no value."""
    if isinstance(values.dtype, pl.Categorical):
        return values, texts_of(values, 0, count_of(values))
    return categorised(values)


def per_category(values: pl.Series, rewrite: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The values as a Categorical, with each distinct one rewritten once. No other thread may use their type."""
    coded, texts = with_dictionary(values)
    return with_texts(coded, texts, rewrite(texts))


def with_texts(coded: pl.Series, texts: pl.Series, rewritten: pl.Series) -> pl.Series:
    """A Categorical with each of its texts replaced. No other thread may use its type, which gains the new ones.

    Numbering a new text is costly, so only those that change get a new number.
    """
    if (changed := rewritten.ne_missing(texts).arg_true()).is_empty():
        return coded
    numbers = pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
    numbers.scatter(changed, rewritten.gather(changed).cast(coded.dtype).to_physical())
    return numbers.gather(coded.to_physical()).cat.to(coded.dtype).alias(coded.name)


def repeats(values: pl.Series) -> bool:
    """Whether a sample shows that enough values repeat to pay for finding the distinct ones."""
    sample = values.head(_SAMPLE_ROWS).drop_nulls()
    return sample.n_unique() < 0.8 * len(sample)


def for_each_distinct(texts: pl.Series, describe: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """`describe` gives a row for each text, and one of NULLs for NULL."""
    if len(texts) < _SAMPLE_ROWS or not repeats(texts):
        return describe(texts)
    coded, distinct = categorised(texts)
    return describe(distinct).gather(coded.to_physical())


def run_starts(values: pl.Series) -> pl.Series:
    """Whether each value differs from the one before it."""
    starts = values.ne_missing(values.shift())
    return starts.scatter(0, True) if len(starts) else starts


def distinct_of(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct texts, and each value's place among them. A Categorical's are found without hashing its text."""
    coded = values if isinstance(values.dtype, pl.Categorical) else categorised(values)[0]
    distinct = coded.drop_nulls().unique()
    places = pl.repeat(None, count_of(distinct), dtype=pl.UInt32, eager=True)
    places.scatter(distinct.to_physical(), pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    return distinct.cast(pl.String), places.gather(coded.to_physical())


def count_of(coded: pl.Series) -> int:
    """One more than a Categorical's highest number."""
    highest = coded.to_physical().max()
    return highest + 1 if isinstance(highest, int) else 0


def texts_of(coded: pl.Series, first: int, end: int) -> pl.Series:
    """What these numbers of a Categorical stand for."""
    return pl.int_range(first, end, dtype=pl.UInt32, eager=True).cat.to(coded.dtype).cast(pl.String).alias(coded.name)


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """All rows and all columns. A column stays Categorical where every frame with rows has the same one."""
    filled = [frame for frame in frames if frame.height]
    types: dict[str, set[pl.DataType]] = collections.defaultdict(set)
    for frame in filled:
        for name, dtype in frame.schema.items():
            types[name] |= {dtype} - {pl.Null()}
    mixed = {
        name for name, found in types.items() if len(found) > 1 and any(isinstance(t, pl.Categorical) for t in found)
    }
    alike = [frame.cast(dict.fromkeys(mixed.intersection(frame.columns), pl.String)) for frame in filled]
    empty = [frame.drop(*types, strict=False) for frame in frames if not frame.height]
    return pl.concat([*empty, *alike], how="diagonal_relaxed", rechunk=True)


def latest(rows: pl.LazyFrame, count: int) -> pl.LazyFrame:
    """The newest rows by `ts`, and all that tie with the last. Finding that time first spares reading every column."""
    since = rows.select(pl.col("ts").top_k(max(count, 1)).min()).collect().item()
    return rows.filter(pl.col("ts") >= since if since else False)


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists and structs as JSON text."""
    return frame.with_columns(
        pl.when(column.is_not_null())
        .then(pl.struct(v=column).struct.json_encode().str.slice(len('{"v":')).str.strip_suffix("}"))
        .alias(column.name)
        for column in frame.select(cs.nested())
    )
