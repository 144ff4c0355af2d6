"""Placing hits on their sites: the site that each claims, its visitor there, and whether its referrer is internal."""

import polars as pl

from footfall.base.frames import text_column
from footfall.base.settings import Settings
from footfall.enrich.masking import Masker
from footfall.enrich.memo import Memo
from footfall.model.clicks import SUCCEEDED
from footfall.model.sites import CLAIM, SALT, Sites, bare, salts_of

_FAIR_SHARE = 0.1


class SitePlacer:
    """`apart` is None until the warehouse has decided. Each batch then guesses, and its commit mends a wrong guess."""

    def __init__(self, settings: Settings, masker: Masker, apart: bool | None) -> None:
        self._masker = masker
        self.sites = Sites(settings)
        self._apart = True if self.sites.must_be_apart else apart
        self._by_host = Memo(self._describe_hosts)
        self._named = tuple(host.removeprefix("www.") for host in settings.site.hosts)

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Stored rows keep their place."""
        if "site_salt" in rows or "host" not in rows or not rows["host"].count():
            return rows
        rows = rows.with_columns(self._by_host(text_column(rows, "host")))
        is_apart = _shows_several(rows) if self._apart is None else self._apart
        return rows if is_apart else rows.drop("site_salt")

    def places(self, hosts: pl.Series) -> pl.DataFrame:
        """`claimed_site` and `site_salt` as they should be for these hosts."""
        found = self._by_host(hosts.cast(pl.String))
        return found.select(CLAIM.cast(pl.String), site_salt=pl.when(bool(self._apart)).then(SALT))

    def refers_to_itself(self, hosts: pl.Series, origins: pl.Series) -> pl.Series:
        """A site has its subdomains, unless the settings make one a site of its own."""
        pairs = pl.DataFrame({"host": hosts, "origin": origins})
        distinct = pairs.unique()
        host, source = pl.col("host"), pl.col("source")
        named = distinct.cast(pl.String).select(
            bare(host),
            self.sites.claimed_by(distinct["host"].cast(pl.String)).cast(pl.String),
            source=bare(pl.col("origin")),
        )
        domain = host.str.replace(r"^(?:m|wap)\.(.*\.)", "${1}")
        is_within = pl.any_horizontal(_is_within(source, each) for each in (domain, CLAIM))
        for_all = [
            pl.any_horizontal(False, *(_is_within(each, pl.lit(n)) for n in self._named)) for each in (host, source)
        ]
        is_own = pl.coalesce(self.sites.configured_for(source) == CLAIM, is_within | pl.all_horizontal(for_all), False)
        verdicts = distinct.with_columns(named.select(is_own=is_own))
        return pairs.join(verdicts, ["host", "origin"], "left", maintain_order="left")["is_own"].fill_null(False)

    def _describe_hosts(self, hosts: pl.Series) -> pl.DataFrame:
        claims = self.sites.claimed_by(self._masker.text(hosts)).cast(pl.String)
        names = claims.drop_nulls().unique()
        salts = CLAIM.replace_strict(names, pl.Series(salts_of(names), dtype=pl.Int64), default=None)
        return claims.to_frame().with_columns(site_salt=salts.cast(pl.Int64))


def _is_within(host: pl.Expr, domain: pl.Expr) -> pl.Expr:
    return (host == domain) | host.str.ends_with("." + domain)


def _shows_several(rows: pl.DataFrame) -> bool:
    served = rows.filter(SUCCEEDED) if "status" in rows else rows
    counts = served["claimed_site"].drop_nulls().value_counts(sort=True)["count"]
    return counts.slice(1).sum() > _FAIR_SHARE * served.height
