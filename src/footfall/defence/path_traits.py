"""What the default policies make of a path by itself."""

import numpy as np
import polars as pl

from footfall.derived.arrays import Numbers, flags_of
from footfall.derived.hit_arrays import Coded
from footfall.enrich import probes
from footfall.enrich.memo import Memo

_PATH, _KIND = pl.col("plain"), pl.col("probe")
_EVERYDAY = ["/", "/robots.txt", "/favicon.ico"]
_WORTH_SIFTING = 2000  # for fewer paths, compiling one more pattern takes longer than it saves


class Trait:
    """The bits of `traits`."""

    PROBE, KNOWN_PROBE, ALWAYS_SUSPECT, SELDOM_SERVED, ENDPOINT, HOME, ROBOTS, ROUTINE = (2**bit for bit in range(8))


def describe(paths: pl.Series) -> tuple[Coded, Numbers]:
    """Each path's kind of probe, and its traits. Most have neither, which one pattern shows."""
    notable = np.arange(len(paths))
    if len(paths) >= _WORTH_SIFTING:
        lower = paths.str.to_lowercase()
        notable = np.flatnonzero(flags_of(probes.may_be_notable(lower) | lower.is_in(_EVERYDAY)))
    found = _BY_PATH(paths.gather(notable))
    places = np.full(len(paths), len(notable))
    places[notable] = np.arange(len(notable))
    kinds = Coded(found["probe"], places)
    return kinds, kinds.spread(found["traits"].to_numpy())


def _describe_fully(paths: pl.Series) -> pl.DataFrame:
    rows = paths.to_frame("path").with_columns(plain=probes.plain_path(pl.col("path")))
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


_BY_PATH = Memo(_describe_fully)
