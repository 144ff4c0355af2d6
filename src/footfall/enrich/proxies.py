"""The client behind each request's chain of proxies, and its place."""

import functools

import polars as pl

from footfall.base.frames import text_column
from footfall.base.settings import Settings
from footfall.enrich import addresses, probes
from footfall.enrich.masking import Masker
from footfall.enrich.memo import Memo
from footfall.enrich.places import Places
from footfall.enrich.ranges import CDNS, known_ranges

_PORT = r"^([\d.]+|\[.*\]):\d+$"
_SUCCEEDED = pl.col("status").is_null() | (pl.col("status") < 300) | (pl.col("status") == 304)
_MARK = "\x00"  # comes between a chain and the CDN to trust. A chain ends in its peer, so no header can add one.
_FEWEST_CLIENTS = 10


class Locator:
    """Gives `ip` and its place. `peer` and `forwarded_for` are kept where there is a chain.

    A CDN that the operator has not named is believed as `cdn_trusted` says. Where that is not given, it is believed if
    it carries most of these rows. The commit then corrects that guess by whole days.
    """

    def __init__(self, settings: Settings, masker: Masker, places: Places) -> None:
        self._masker, self._places = masker, places
        named, ranges = settings.site.trusted_proxies, known_ranges(settings)
        self._proxies = addresses.Proxies(named, ranges)
        self._with_cdn = functools.cache(lambda cdn: addresses.Proxies((*named, cdn), ranges))
        self._by_chain = Memo(self._describe)

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        chains = text_column(rows, "peer")
        if chains.head(1).str.contains(_PORT).any():
            chains = chains.str.replace(_PORT, "${1}")  # with their ports, no two peers would be the same
        if "forwarded_for" in rows:
            chains = rows.select(pl.concat_str("forwarded_for", chains, separator=",", ignore_nulls=True)).to_series()
        found = self._by_chain(chains)
        if not found["cdn"].count():
            return found.with_columns(cdn_trusted=pl.lit(None, pl.Boolean))
        is_trusted = _trusted(rows.with_columns(found["cdn"]))
        if is_trusted.any():
            cdn = pl.when(is_trusted).then(found["cdn"].cast(pl.String))
            marked = pl.select(pl.concat_str(chains, cdn, separator=_MARK, ignore_nulls=True)).to_series()
            found = self._by_chain(marked.zip_with(chains.is_not_null(), chains)).with_columns(found["cdn"])
        return found.with_columns(cdn_trusted=is_trusted)

    def _clients(self, marked: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The chains without their marks, and their clients."""
        if not marked.str.contains(_MARK, literal=True).any():
            return marked, self._proxies.client(marked)
        cdns = marked.str.extract(f"{_MARK}({'|'.join(CDNS)})$")
        chains = marked.str.strip_suffix(_MARK + cdns.fill_null(""))
        ips = chains.clear(len(chains))
        for cdn in cdns.unique():
            places = cdns.eq_missing(cdn).arg_true()
            ips.scatter(places, (self._with_cdn(cdn) if cdn else self._proxies).client(chains.gather(places)))
        return chains, ips

    def _describe(self, marked: pl.Series) -> pl.DataFrame:
        chains, ips = self._clients(marked)
        described = self._places.locate(ips).with_columns(ip=self._masker.text(ips))
        if not chains.str.contains(",", literal=True).any():
            return described.with_columns(**dict.fromkeys(("forwarded_for", "peer", "cdn"), pl.lit(None, pl.String)))
        hops = chains.str.extract_groups(r"(?s)^(.*),\s*([^,]*)$").struct.rename_fields(["forwarded_for", "peer"])
        forwarded_for, peer = hops.struct.unnest()
        return described.with_columns(
            self._masker.text(forwarded_for),
            peer=self._masker.text(addresses.clean(peer)),
            cdn=pl.when(forwarded_for.is_not_null()).then(self._proxies.cdn_of(ips)),
        )


def is_traffic(hits: pl.DataFrame) -> pl.Series:
    """The requests by which a CDN's share is measured. Whoever rents one to forge an address sends probes or logins."""
    counts = hits.select(_SUCCEEDED).to_series() if "status" in hits else pl.repeat(True, hits.height, eager=True)
    posts = (text_column(hits, "method") == "POST").arg_true()
    paths = text_column(hits, "path").gather(posts).to_frame("path")
    logins = paths.select(probes.matches(probes.plain_path(pl.col("path")), "login", "endpoints")).to_series()
    return counts.scatter(posts.filter(logins), False).alias("traffic")


def _trusted(rows: pl.DataFrame) -> pl.Series:
    """NULL for a hit that came through no CDN."""
    given = rows["cdn_trusted"] if "cdn_trusted" in rows else pl.lit(None, pl.Boolean)
    carries_most = 2 * pl.col("traffic").sum().over("cdn") > pl.col("traffic").sum()
    verdict = pl.when(pl.col("cdn").is_not_null()).then(pl.coalesce(given, carries_most))
    return rows.select("cdn", is_traffic(rows)).select(verdict).to_series()


def unnamed_proxy_notices(hits: pl.LazyFrame) -> list[str]:
    """What to tell the operator, if peers that are taken for clients forward the successful requests of many."""
    forwarded = hits.filter(pl.col("peer") == pl.col("ip"), pl.col("cdn").is_null(), _SUCCEEDED)
    peers = forwarded.group_by("peer").agg(clients=pl.col("forwarded_for").n_unique())
    busy = peers.filter(pl.col("clients") >= _FEWEST_CLIENTS).sort("clients", "peer", descending=[True, False])
    found = busy.collect()["peer"]
    options = [f"--trusted-proxy {ip}" for ip in found.filter(addresses.numbers(found).is_not_null()).head(3)]
    notice = (
        "Many visitors are counted at the address of a proxy that is not trusted. If the proxy is yours, name it or "
        f"its whole range: footfall reprocess {' '.join(options)}"
    )
    return [notice] if options else []
