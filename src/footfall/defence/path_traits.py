"""What the default policies make of a path by itself."""

import polars as pl

from footfall.enrich import probes
from footfall.enrich.memo import Memo

_PATH, _KIND = pl.col("plain"), pl.col("probe")
_EVERYDAY = ["/", "/robots.txt", "/favicon.ico"]
_WORTH_SIFTING = 2000  # for fewer paths, compiling one more pattern takes longer than it saves


class Trait:
    """The bits of `traits`."""

    PROBE, KNOWN_PROBE, ALWAYS_SUSPECT, SELDOM_SERVED, ENDPOINT, HOME, ROBOTS, ROUTINE = (2**bit for bit in range(8))


def _describe(paths: pl.Series) -> pl.DataFrame:
    """`probe` and `traits`. Most paths have neither, which one pattern shows."""
    rows = paths.to_frame("path").with_columns(plain=probes.plain_path(pl.col("path")))
    if len(paths) < _WORTH_SIFTING:
        return _describe_fully(rows)
    is_notable = rows.select(probes.may_be_notable(_PATH) | _PATH.is_in(_EVERYDAY)).to_series()
    places = pl.select(pl.when(is_notable).then(is_notable.cum_sum() - 1)).to_series()
    return _describe_fully(rows.filter(is_notable)).gather(places).with_columns(pl.col("traits").fill_null(0))


def _describe_fully(rows: pl.DataFrame) -> pl.DataFrame:
    is_entrance = probes.matches(pl.col("path").str.to_lowercase(), "entrances")
    is_endpoint = probes.matches(_PATH, "login", "endpoints") & ~probes.matches(_PATH, "login", "polls")
    traits = {
        Trait.PROBE: _KIND.is_not_null(),
        Trait.KNOWN_PROBE: _KIND.is_in(probes.KNOWN_PROBES),
        Trait.ALWAYS_SUSPECT: _KIND.is_in(["attack", "secret", "exploit"]),
        Trait.SELDOM_SERVED: (_KIND == "software") & is_entrance & ~probes.matches(_PATH, "except", "often_served"),
        Trait.ENDPOINT: is_endpoint & _KIND.ne_missing("exploit"),
        Trait.HOME: _PATH == "/",
        Trait.ROBOTS: _PATH == "/robots.txt",
        Trait.ROUTINE: probes.matches(_PATH, "login", "preludes") | _PATH.is_in(["/robots.txt", "/favicon.ico"]),
    }
    bits = pl.sum_horizontal(test.cast(pl.UInt8) * bit for bit, test in traits.items())
    return rows.with_columns(probe=probes.probe_kind(_PATH)).select("probe", traits=bits.cast(pl.UInt8))


BY_PATH = Memo(_describe)
