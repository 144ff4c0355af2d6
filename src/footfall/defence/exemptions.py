"""Addresses that are never listed, and those that can never be exported."""

import itertools

import polars as pl

from footfall.base.settings import Settings
from footfall.defence.settings import defence_settings
from footfall.enrich.addresses import PRIVATE, Networks, named_ranges, networks_of, numbers
from footfall.enrich.masking import MaskSettings
from footfall.enrich.ranges import known_ranges

# No client has one of these: "this network", multicast and broadcast.
_UNROUTABLE = ("0.0.0.0/8", "224.0.0.0/3", "::/128", "ff00::/8")


def exempt_ranges(settings: Settings) -> tuple[str, ...]:
    """A CDN's edges are among them whether or not it is trusted."""
    ranges = known_ranges(settings)
    published = itertools.chain.from_iterable(each.ranges for each in ranges.values())
    proxies = named_ranges(settings.site.trusted_proxies, ranges)
    return (*_UNROUTABLE, *PRIVATE, *published, *proxies, *defence_settings(settings).allow)


def exempt_networks(settings: Settings) -> Networks:
    return networks_of(exempt_ranges(settings))


def keeps_addresses(settings: Settings) -> bool:
    return settings.section("mask", MaskSettings).addresses == "kept"


def bannable(ips: pl.Series, settings: Settings) -> pl.Series:
    """A host name, or a hashed or truncated address, cannot be banned."""
    # Hits stored while truncation was on outlive the setting, so whatever looks truncated counts as such.
    truncated = ips.str.contains(r"\.0$|^[^:]*(?::[^:]+){0,2}::$")
    return numbers(ips.str.strip_suffix("/64")).is_not_null() & ~truncated & keeps_addresses(settings)
