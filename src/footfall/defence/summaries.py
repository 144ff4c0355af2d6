"""What the default policies need to know of a run of hits. Each file is reduced once, and days are judged from that.

However hits are cut into files, the sums are the same.
"""

import datetime as dt
import functools
import zlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import polars.selectors as cs

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.defence import suspects
from footfall.defence.path_traits import BY_PATH, Trait
from footfall.defence.settings import LOGIN, defence_settings
from footfall.derived.arrays import Flags, Groups, Numbers, changes, days_of, flags_of
from footfall.derived.hit_arrays import Coded, HitArrays
from footfall.derived.periods import midnights_around
from footfall.enrich import probes
from footfall.enrich.addresses import ban_targets
from footfall.model.schema import HITS
from footfall.store.table import DataFile

USE = ("pages", "served", "browsed", "signed_in", "robots")  # counts of successful requests that are not suspect
_COLUMNS = ("ts", "peer", "forwarded_for", "visitor_id", "user_id", "kind", "critical", "site_salt", LOGIN)
_REFUSED = (400, 403, 404, 405, 406, 410, 444)


@dataclass(frozen=True)
class Summary:
    """Every frame has `day_start`."""

    days: pl.DataFrame  # each day's count of `critical` hits
    served: pl.DataFrame  # each `path` that was served, and that a probe might ask for
    use: pl.DataFrame  # `USE`, for each `ip` and `visitor_id`
    suspects: pl.DataFrame  # see `suspects.described`

    def estimated_size(self) -> int:
        return sum(int(frame.estimated_size()) for frame in vars(self).values())


def inputs(hits: pl.Schema) -> list[str]:
    return [name for name in (*_COLUMNS, *suspects.COLUMNS) if name in hits]


def summary_basis(settings: Settings, file: DataFile) -> tuple[bool, list[int]]:
    midnights = midnights_around(file.low or 0, file.high or 0, site_zone(settings))
    return bool(defence_settings(settings).defaults), midnights


def summarise(hits: HitArrays, settings: Settings) -> Summary:
    if not defence_settings(settings).defaults:
        return replace(of_no_hits(), days=_critical_by_day(hits, *days_of(hits.moments, site_zone(settings))))
    return _summarise(hits, site_zone(settings))


@functools.cache
def of_no_hits() -> Summary:
    return _summarise(HitArrays(HITS.to_frame()), dt.UTC)


def _summarise(hits: HitArrays, zone: dt.tzinfo) -> Summary:
    midnights, day = days_of(hits.moments, zone)
    requests = _Requests(hits)
    used = hits.by_visitor(requests.succeeded & ~requests.stands_out & hits.has("ip"))
    forwarded = _forwarded(hits)
    client = (hits.coded("ip").places, hits.coded("user_agent").places, hits.flags("is_bot"), forwarded.places)
    starts = np.flatnonzero(changes(*(each.take(used) for each in (hits.numbers("visitor_id"), day, *client))))
    users, suspected = used.take(starts), np.flatnonzero(requests.is_suspect & hits.has("ip"))
    rows = np.append(users, suspected)
    clients = _clients(hits, rows).with_columns(day_start=midnights.take(day.take(rows)))
    use = {name: np.add.reduceat(counts.take(used), starts, dtype=np.int32) for name, counts in requests.use().items()}
    who = {"is_bot": hits.flags("is_bot").take(users), "forwarded": forwarded.texts_at(users)}
    described = suspects.NONE
    if len(suspected):
        described = suspects.described(clients.slice(len(users)).hstack(requests.details(suspected)))
    return Summary(
        days=_critical_by_day(hits, midnights, day),
        served=_served(hits, np.flatnonzero(requests.succeeded & requests.has(Trait.PROBE)), midnights, day),
        use=clients.head(len(users)).hstack(pl.DataFrame(use | who)),
        suspects=described,
    )


class _Requests:
    """What each hit's path, query and status say of it."""

    def __init__(self, hits: HitArrays) -> None:
        self._hits, status, queries = hits, hits.status, hits.listed("query")
        self._by_path = BY_PATH(hits.coded("path").texts)
        self._traits = hits.coded("path").spread(self._by_path["traits"].to_numpy(), null=Trait.ROUTINE)
        self.succeeded = ((status >= 200) & (status <= 299)) | (status == 304)
        self._has_attack = queries.where(probes.is_attack)
        is_labelled = hits.coded(LOGIN).where(lambda labels: labels == "true")
        self._is_login = self.has(Trait.ENDPOINT) | queries.where(probes.names_a_login) | is_labelled
        self._is_attempt = self._is_login & hits.is_post
        is_refused = np.logical_or.reduce([status == each for each in _REFUSED])
        self.stands_out = (
            self._is_attempt
            | self._has_attack
            | hits.is_in("method", "CONNECT")
            | self.has(Trait.ALWAYS_SUSPECT)
            | (is_refused & self.has(Trait.PROBE))
        )
        self.is_suspect = self.stands_out | (self.has(Trait.SELDOM_SERVED) & (status >= 200) & (status <= 399))

    def has(self, trait: int) -> Flags:
        found: Flags = self._traits & trait != 0
        return found

    def use(self) -> dict[str, Flags]:
        hits, is_home = self._hits, self.has(Trait.HOME)
        is_routine = self.has(Trait.ROUTINE) | self._is_login
        # A scanner gets the home page and the icon too, and a site that answers everything with 200 gives it more.
        is_telling = ~is_routine & ~self.has(Trait.KNOWN_PROBE)
        is_other = hits.has("kind") & ~hits.is_asset
        is_linked = (hits.is_asset & hits.has("referrer")) | (~hits.is_asset & hits.is_internal & ~is_home)
        return {
            "pages": is_other & ~is_routine,
            "served": is_telling & ~is_home,
            "browsed": is_telling & is_linked & hits.has("is_bot") & ~hits.flags("is_bot"),
            "signed_in": hits.has("user_id") | (hits.status == 201) | (hits.status == 207),
            "robots": self.has(Trait.ROBOTS),
        }

    def details(self, rows: Numbers) -> pl.DataFrame:
        """What `suspects.described` needs of these hits, apart from who sent them on which day."""
        hits = self._hits
        own = pl.DataFrame([hits.column(name) for name in suspects.COLUMNS if name != "ip"]).gather(rows)
        flags = {
            "is_attempt": self._is_attempt,
            "has_attack": self._has_attack,
            "is_always_suspect": self.has(Trait.ALWAYS_SUSPECT),
        }
        found = pl.DataFrame({name: values.take(rows) for name, values in (flags | {"t": hits.moments}).items()})
        kinds = replace(hits.coded("path"), texts=self._by_path["probe"])
        return own.hstack([*found, kinds.texts_at(rows)]).cast({cs.categorical(): pl.String})


def _critical_by_day(hits: HitArrays, midnights: Numbers, day: Numbers) -> pl.DataFrame:
    days = np.unique(day.compress(changes(day)))
    critical = np.bincount(day.compress(hits.flags("critical")), minlength=len(midnights))
    return pl.DataFrame({"day_start": midnights.take(days), "critical": critical.take(days)})


def _served(hits: HitArrays, rows: Numbers, midnights: Numbers, day: Numbers) -> pl.DataFrame:
    paths = hits.coded("path")
    rows = Groups(day << 32 | paths.places, rows=rows).firsts
    return pl.DataFrame({"path": paths.texts_at(rows), "day_start": midnights.take(day.take(rows))})


def _forwarded(hits: HitArrays) -> Coded:
    """Whom a peer says that it forwards for, where it was not believed."""
    claimed = hits.coded("forwarded_for")
    if "forwarded_for" not in hits:
        return claimed
    is_own = flags_of(hits.column("peer").cast(pl.String) == hits.column("ip").cast(pl.String))
    return claimed.only(is_own)


def _clients(hits: HitArrays, rows: Numbers) -> pl.DataFrame:
    """`ip` and `visitor_id`. A ban covers all sites, and within a /64 only the agent tells visitors apart."""
    visitors = hits.numbers("visitor_id").take(rows) ^ hits.numbers("site_salt").take(rows)
    addresses = hits.coded("ip")
    is_ipv6 = addresses.where(lambda ips: ips.cast(pl.Binary).bin.contains(b":"))
    if len(ipv6 := np.flatnonzero(is_ipv6.take(rows))):
        agents = hits.coded("user_agent").at(rows.take(ipv6))
        visitors[ipv6] = agents.spread(
            np.array([zlib.crc32(agent.encode()) for agent in agents.texts.to_list()], np.int64)
        )
        addresses = replace(addresses, texts=ban_targets(addresses.texts))
    return pl.DataFrame({"ip": addresses.texts_at(rows), "visitor_id": visitors})
