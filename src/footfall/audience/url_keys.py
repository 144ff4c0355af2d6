"""Numbers that stand for URLs and their parts. They are Polars' own hashes, which never leave a process. 0 is none."""

import numpy as np
import polars as pl

from footfall.derived.arrays import Numbers, flags_of, numbers_of
from footfall.enrich.kinds import is_document_name

_SCHEME, _ALL = len("https://"), 2**31


def keys_of(texts: pl.Series) -> Numbers:
    keys = (texts.cast(pl.Binary).hash().to_numpy() >> 32).astype(np.uint32)
    return keys * texts.is_not_null().to_numpy() if texts.has_nulls() else keys


def query_keys(queries: pl.Series) -> Numbers:
    """A URL's key is that of its path, XOR this."""
    keys: Numbers = keys_of(queries) * flags_of(queries != "")
    return keys


def query_shapes(queries: pl.Series) -> Numbers:
    """One script may give pages and data, told apart by their first parameter and by how many there are."""
    query = queries.cast(pl.Binary).bin
    first_names = query.head(query.find(b"=").fill_null(0))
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
    url = urls.cast(pl.Binary).bin
    slash = url.slice(_SCHEME).bin.find(b"/") + _SCHEME
    rest = url.slice(slash)
    if slash.has_nulls():
        rest = rest.fill_null(b"/")
    mark = rest.bin.find(b"?")
    origins, paths, queries = (
        url.head(slash.fill_null(_ALL)),
        rest.bin.head(mark.fill_null(_ALL)),
        rest.bin.slice(mark + 1),
    )
    return origins, slash.is_not_null(), paths.cast(pl.String).alias("path"), queries.cast(pl.String).alias("query")
