"""Which durations are response times. That of a connection which is meant to stay open says nothing of speed."""

from collections.abc import Iterable

import polars as pl

from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile

_TRANSPORT = "transport=(?:web[sS]ockets?|polling|longPolling|serverSentEvents)"  # of Socket.IO and SignalR
_IS_LONG_LIVED = pl.any_horizontal(
    pl.col("status") == 101,
    pl.col("method") == "CONNECT",
    pl.col("fetch_mode") == "websocket",
    pl.col("response_type").str.starts_with("text/event-stream"),
    pl.col("query").str.contains(_TRANSPORT),
)
LATENCY = pl.when(~_IS_LONG_LIVED.fill_null(False)).then("duration_ms")
LATENCY_SQL = (
    "CASE WHEN status = 101 OR method = 'CONNECT' OR fetch_mode = 'websocket' "
    f"OR starts_with(response_type, 'text/event-stream') OR regexp_matches(query, '{_TRANSPORT}') "
    "THEN NULL ELSE duration_ms END"
)


def has_durations(snapshot: Snapshot, files: Iterable[DataFile] | None = None) -> bool:
    """Files without any are remembered, since finding that out opens each."""
    stored = snapshot.tables["hits"].files
    without: set[DataFile] = snapshot.cache.get(__name__, set()).intersection(stored)
    unread = [file for file in (stored if files is None else files) if file not in without]
    if unread and snapshot.scan("hits", unread).select("duration_ms").drop_nulls().head(1).collect().height:
        return True
    snapshot.cache[__name__] = without.union(unread)
    return False
