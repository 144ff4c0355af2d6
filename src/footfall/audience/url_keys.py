"""Numbers that stand for URLs and their parts. They are Polars' own hashes, which never leave a process. 0 is none."""

import numpy as np
import polars as pl

from footfall.derived.arrays import Numbers, flags_of, numbers_of
from footfall.enrich.kinds import is_document_name

_SCHEME, _ALL = len("https://"), 2**31


def keys_of(texts: pl.Series) -> Numbers:
    keys: Numbers = (texts.cast(pl.Binary).hash().to_numpy() >> 32).astype(np.uint32)
    if texts.has_nulls():
        keys *= texts.is_not_null().to_numpy()
    return keys


def query_keys(queries: pl.Series) -> Numbers:
    """A URL's key is that of its path, XOR this."""
    keys: Numbers = keys_of(queries) * flags_of(queries != "")
    return keys


def query_shapes(queries: pl.Series) -> Numbers:
    """One script may give pages and data, told apart by their first parameter and by how many there are."""
    query = pl.lit(queries).cast(pl.Binary).bin
    first_names = pl.select(query.head(query.find(b"=").fill_null(0))).to_series()
    shapes: Numbers = keys_of(first_names) ^ numbers_of(queries.str.count_matches("&", literal=True))
    return shapes


class Referrers:
    """For each of these URLs. `url` and `path` are 0 where it is no page."""

    def __init__(self, urls: pl.Series) -> None:
        origins, has_path, paths, queries = split_urls(urls)
        is_page = flags_of(is_document_name(paths))
        self.origin = keys_of(origins)
        self.path = keys_of(paths) * is_page
        self.url = (self.path ^ query_keys(queries)) * is_page
        self.lacks_path = ~flags_of(has_path)
        self.is_home = flags_of(paths == "/") & flags_of(queries.is_null())


def split_urls(urls: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series, pl.Series]:
    """The origin, whether a path follows, the path and the query. Counting bytes is faster than a regex."""
    url, rest, slash, mark = pl.col("url").bin, pl.col("rest").bin, pl.col("slash"), pl.col("mark")
    origins, has_path, paths, queries = (
        urls.cast(pl.Binary)
        .to_frame("url")
        .lazy()
        .with_columns(slash=url.slice(_SCHEME).bin.find(b"/") + _SCHEME)
        .with_columns(rest=url.slice(slash).fill_null(b"/"))
        .with_columns(mark=rest.find(b"?"))
        .select(
            origin=url.head(slash.fill_null(_ALL)),
            has_path=slash.is_not_null(),
            path=rest.head(mark.fill_null(_ALL)).cast(pl.String),
            query=rest.slice(mark + 1).cast(pl.String),
        )
        .collect(engine="in-memory")
    )
    return origins, has_path, paths, queries
