"""What the default policies make of a path by itself."""

import numpy as np
import polars as pl

from footfall.derived.arrays import as_bits, flags_of
from footfall.enrich.memo import Memo
from footfall.enrich.probes import KNOWN_PROBES, holds, plain_path, probe_kinds


class Trait:
    """The bits of `traits`."""

    PROBE, KNOWN_PROBE, ALWAYS_SUSPECT, SELDOM_SERVED, ENDPOINT, HOME, ROBOTS, ROUTINE = (2**bit for bit in range(8))


def _describe(paths: pl.Series) -> pl.DataFrame:
    plain = plain_path(paths)
    kinds = probe_kinds(plain)
    is_entrance = holds(paths.str.to_lowercase(), "entrances", among=kinds.eq_missing("software"))
    is_endpoint = holds(plain, "login", "endpoints")
    traits = {
        Trait.PROBE: kinds.is_not_null(),
        Trait.KNOWN_PROBE: kinds.is_in(KNOWN_PROBES),
        Trait.ALWAYS_SUSPECT: kinds.is_in(["attack", "secret", "exploit"]),
        Trait.SELDOM_SERVED: is_entrance & ~holds(plain, "except", "often_served", among=is_entrance),
        Trait.ENDPOINT: is_endpoint & ~holds(plain, "login", "polls", among=is_endpoint) & kinds.ne_missing("exploit"),
        Trait.HOME: plain == "/",
        Trait.ROBOTS: plain == "/robots.txt",
        Trait.ROUTINE: holds(plain, "login", "preludes") | plain.is_in(["/robots.txt", "/favicon.ico"]),
    }
    bits = as_bits({trait: flags_of(test) for trait, test in traits.items()})
    return pl.DataFrame({"probe": kinds, "traits": bits.astype(np.uint8)})


BY_PATH = Memo(_describe)
