"""The eight indicators, at each request, over the window (t - window, t].

Requests are put in order by address and time, and laid out on one line on which no step is longer than a window, and
the step to another address is exactly that. One search then finds each window's rows, and most indicators are the
difference between two running sums.
"""

import numpy as np
import polars as pl

from footfall.defence.settings import Policy
from footfall.derived.arrays import Flags, Numbers, changes, flags_of, numbers_of, order_by, preceding, succeeding
from footfall.derived.periods import MINUTE
from footfall.enrich.addresses import is_ipv4, numbers

_SECOND = 1_000_000


class Windows:
    """The window of row i is the rows from `starts[i]` up to `ends[i]`. Rows are sorted by `owners`, then `times`."""

    def __init__(self, owners: pl.Series, times: pl.Series, length: int) -> None:
        moments = numbers_of(times)
        steps = np.minimum(moments - preceding(moments), length)
        steps[changes(numbers_of(owners.rle_id()))] = length
        self.length, self.places = length, np.cumsum(steps)
        self.starts = np.searchsorted(self.places, self.places - length, side="right")
        self.ends = np.searchsorted(self.places, self.places, side="right")

    def count(self, enters: Numbers, leaves: Numbers | None = None) -> Numbers:
        """How many things are in each window, if each enters with one row and leaves with one, by default the same."""
        entered = _before(enters)
        left = entered if leaves is None else _before(leaves)
        counts: Numbers = entered.take(self.ends) - left.take(self.starts)
        return counts

    def distinct(self, values: pl.Series, among: Flags | None = None) -> Numbers:
        """A value enters with a row that has no twin within a window before it, and leaves with one with none after."""
        is_counted = flags_of(values.is_not_null())
        rows = np.flatnonzero(is_counted if among is None else is_counted & among)
        order, is_new = order_by(numbers_of(values.gather(rows).hash()))
        rows = rows.take(order)
        places = self.places.take(rows)
        is_apart = is_new | (places - preceding(places) >= self.length)
        return self.count(self._marks(rows.compress(is_apart)), self._marks(rows.compress(~succeeding(~is_apart))))

    def short_gaps(self, chosen: Flags, shorter_than: int) -> Numbers:
        """A gap between chosen rows enters with its later row and leaves with its earlier."""
        rows = np.flatnonzero(chosen)
        is_short = np.diff(self.places.take(rows)) < shorter_than
        return self.count(self._marks(rows[1:].compress(is_short)), self._marks(rows[:-1].compress(is_short)))

    def shortest_gap(self, chosen: Flags) -> pl.Series:
        """Two runs of 2^k gaps cover any longer run that is under twice that, so log n rounds answer every window."""
        least, first = np.diff(self.places.compress(chosen)), _before(chosen).take(self.starts)
        gaps, shortest, run = self.count(chosen) - 1, np.zeros(len(chosen), np.int64), 1
        while (gaps >= run).any():
            rows = np.flatnonzero((gaps >= run) & (gaps < 2 * run))
            earliest = first.take(rows)
            shortest[rows] = np.minimum(least.take(earliest), least.take(earliest + gaps.take(rows) - run))
            least, run = np.minimum(least[:-run], least[run:]), 2 * run
        return pl.Series(shortest).set(pl.Series(gaps < 1), None)

    def latest(self, values: pl.Series) -> pl.Series:
        """The last value in each window that is not NULL."""
        if not values.count():
            return values
        latest = values.forward_fill().gather(self.ends - 1)
        return latest.zip_with(pl.Series(self.count(flags_of(values.is_not_null())) > 0), values.clear(1))

    def _marks(self, rows: Numbers) -> Flags:
        marks = np.zeros(len(self.places), np.bool_)
        marks[rows] = True
        return marks


def _before(marks: Numbers) -> Numbers:
    """How many rows are marked before each row, and before the end."""
    return np.append(0, np.cumsum(marks))


def measure(hits: pl.LazyFrame, ips: pl.Series, policy: Policy) -> pl.DataFrame:
    """`ip`, `t`, `claim` and the policy's indicators, at each moment when one of `ips` made one of these requests."""
    fields = [name for name in policy.fields if name in hits.collect_schema()]
    critical = pl.col("critical").fill_null(False)
    counted = {
        "user_agents": pl.col("user_agent"),
        "login_cookies": pl.when(critical).then("login_cookie"),
        "distinct_values": pl.when(pl.any_horizontal(pl.col(fields).is_not_null())).then(pl.struct(fields).hash())
        if fields
        else pl.lit(None, pl.UInt64),
    }
    counted = {name: values for name, values in counted.items() if name in policy.indicators}
    claim = pl.when(pl.col("bot_class") == "search").then("bot_name")
    own = hits.filter(pl.col("ip").is_in(ips.implode()))
    rows = own.select("ip", critical, t=pl.col("ts").dt.epoch(), claim=claim, **counted).collect()
    owner = pl.col("ip").replace_strict(ips, pl.int_range(len(ips), eager=True), return_dtype=pl.Int64)
    rows = rows.with_columns(owner=owner).sort("owner", "t", "claim")
    length = policy.window_minutes * MINUTE
    windows = Windows(rows["owner"], rows["t"], length)
    is_critical = flags_of(rows["critical"])
    values: dict[str, Numbers | pl.Series] = {name: windows.distinct(rows[name]) for name in counted}
    values["requests"] = windows.ends - windows.starts
    values["critical_requests"] = windows.count(is_critical)
    if policy.shortest_gap:
        values["shortest_gap"] = (windows.shortest_gap(is_critical) / _SECOND).round(6)
    if policy.short_gaps:
        values["short_gaps"] = windows.short_gaps(is_critical, round(policy.short_gaps.seconds * _SECOND))
    moments = rows.select("ip", "t", claim=windows.latest(rows["claim"]), **values)
    moments = moments.filter(changes(windows.places))
    if policy.block_requests:
        moments = moments.join(_block_requests(hits, ips, length), on=["ip", "t"], maintain_order="left")
    return moments.select("ip", "t", "claim", *policy.indicators)


def _block_requests(hits: pl.LazyFrame, ips: pl.Series, length: int) -> pl.DataFrame:
    everyone = hits.select("ip", t=pl.col("ts").dt.epoch()).drop_nulls().collect()
    addresses = everyone.select(pl.col("ip").unique())
    numbered = numbers(addresses["ip"].str.strip_suffix("/64"))
    size = pl.when(is_ipv4(numbered)).then(pl.lit(2**16, pl.UInt128)).otherwise(pl.lit(2**80, pl.UInt128))
    # A host name is a block by itself.
    block = pl.when(numbered.is_null()).then(pl.col("ip").hash()).otherwise((pl.lit(numbered) // size).hash())
    addresses = addresses.with_columns(block=block, wanted=pl.col("ip").is_in(ips.implode()))
    rows = everyone.join(addresses.filter(pl.col("wanted").any().over("block")), on="ip").sort("block", "t")
    windows = Windows(rows["block"], rows["t"], length)
    counted = rows.with_columns(block_requests=windows.ends - windows.starts).filter("wanted")
    return counted.select("ip", "t", "block_requests").unique(["ip", "t"])
