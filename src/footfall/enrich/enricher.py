"""The columns that follow from a hit's address, agent, cookies and referrer."""

import hashlib
import struct
from collections.abc import Sequence

import polars as pl

from footfall.base.frames import categorised, text_column, with_texts
from footfall.base.settings import SessionSettings, Settings
from footfall.enrich.channels import with_campaign_channels
from footfall.enrich.clients import describe_agents
from footfall.enrich.crawler_identity import CrawlerCheck
from footfall.enrich.kinds import SHAPE_COLUMNS, classify, is_app, path_shapes
from footfall.enrich.masking import Masker
from footfall.enrich.memo import Memo
from footfall.enrich.places import Places
from footfall.enrich.proxies import Locator
from footfall.enrich.referrers import describe_referrers, origins_of
from footfall.enrich.sites import SitePlacer
from footfall.model.sites import CLIENT, SALT

_CLIENT = ("ip", "user_agent", "agent_digest")
_ORIGIN = " origin"
MASKED = " masked "  # begins the name of a column that is to replace another, once rules have seen that one


class Enricher:
    """Each step adds columns to a frame. What they add is masked already, once per distinct value.

    `locate` and the `describe_` steps need no other step, and give only their own columns.
    """

    def __init__(
        self, settings: Settings, key: bytes, masker: Masker, hosts: Sequence[str], sites_apart: bool | None = None
    ) -> None:
        self._masker = masker
        self.place_on_site = SitePlacer(settings, masker, sites_apart)
        self._cookie_names = settings.section("sessions", SessionSettings)
        self.locate = Locator(settings, masker, Places(settings.geo_files))
        self.check_crawlers = CrawlerCheck(settings)
        self._keyed = hashlib.blake2s(key=key, person=b"visitor", digest_size=8)
        self._by_path = Memo(self._describe_paths)
        self._by_agent = Memo(self._describe_agents)
        self._by_cookie = Memo(self._describe_cookies)
        self._by_identity = Memo(lambda identities: self._digests(identities).to_frame("visitor_id"))
        self._by_device = Memo(self._describe_devices)
        self._by_origin = Memo(lambda origins: self._describe_origins(origins, hosts))
        self._by_foreign_origin = Memo(lambda origins: self._describe_origins(origins, ()))

    def describe_path(self, rows: pl.DataFrame) -> pl.DataFrame:
        coded, paths = categorised(text_column(rows, "path"))
        described = self._by_path(paths)
        masked = with_texts(coded, paths, described["masked"].cast(pl.String).fill_null(paths))
        return described.select(SHAPE_COLUMNS).gather(coded.to_physical()).with_columns(masked.alias(MASKED + "path"))

    def describe_client(self, rows: pl.DataFrame) -> pl.DataFrame:
        described = self._by_agent(text_column(rows, "user_agent"))
        # A missing agent is no evidence: some proxies log a dash for every one.
        return described.with_columns(pl.col("is_bot").fill_null(False))

    def describe_referrer(self, rows: pl.DataFrame) -> pl.DataFrame:
        # Too many are new for a memo to pay, but a page's assets share theirs.
        coded, referrers = categorised(text_column(rows, "referrer"))
        origins = categorised(origins_of(referrers.extend_constant(None, 1)))[0]  # the last stands for none
        described = origins.gather(coded.to_physical().fill_null(len(referrers))).to_frame(_ORIGIN)
        return described.with_columns(coded) if "referrer" in rows else described

    def classify_request(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(classify(rows, rows.select(SHAPE_COLUMNS))).drop(SHAPE_COLUMNS)

    def read_cookies(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "cookie" not in rows:
            return rows
        found = self._by_cookie(rows["cookie"])
        return rows.with_columns(pl.coalesce(c.cast(pl.String), c.name) if c.name in rows else c for c in found)

    def identify(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = self._with_clients(rows)
        return rows.with_columns(visitor_id=CLIENT) if "site_salt" in rows else rows  # mixing in and out are the same

    def _with_clients(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "device_id" not in rows or not rows["device_id"].count():
            return rows.with_columns(self._by_address_and_agent(rows))
        devices, ids = self._by_device(rows["device_id"].cast(pl.String))
        if len(others := ids.is_null().arg_true()):
            ids = ids.scatter(others, self._by_address_and_agent(rows.select(_CLIENT).gather(others)))
        return rows.with_columns(devices, ids)

    def _by_address_and_agent(self, rows: pl.DataFrame) -> pl.Series:
        identity = pl.concat_str(pl.col("ip", "agent_digest").cast(pl.String).fill_null(""), separator=" ")
        # Spelling out only the batch's distinct pairs takes a third of the time.
        ip, agent = (pl.col(name).to_physical().cast(pl.Int64).fill_null(-1) for name in ("ip", "user_agent"))
        pairs = rows.select(ip * 2**32 + agent).to_series()
        firsts = pairs.arg_unique()
        distinct = rows.select("ip", "agent_digest").gather(firsts)
        ids = self._by_identity(distinct.select(identity).to_series()).to_series()
        return pairs.replace_strict(pairs.gather(firsts), ids).alias("visitor_id")

    def classify_referrer(self, rows: pl.DataFrame) -> pl.DataFrame:
        origins = (rows if _ORIGIN in rows else self.describe_referrer(rows))[_ORIGIN]
        rows, described = rows.drop(_ORIGIN, strict=False), self._by_origin(origins)
        if "host" not in rows or rows["host"].null_count() == rows.height:
            return rows.with_columns(described.drop("referrer_host"))
        site, origin = (column.cast(pl.String).str.strip_prefix("www.") for column in (rows["host"], described[:, 0]))
        channel = pl.when(site == origin).then(pl.lit("internal")).otherwise(described["channel"])
        rows = rows.with_columns(described["referrer_name"], channel=channel)
        if "site_salt" not in rows or not rows["site_salt"].count():
            return rows
        # The hosts that were guessed for the warehouse are those of all its sites.
        foreign = self._by_foreign_origin(origins)
        is_own = self.place_on_site.refers_to_itself(rows["host"], foreign["referrer_host"])
        apart: dict[str, pl.Expr | pl.Series] = {
            "channel": pl.when(is_own).then(pl.lit("internal")).otherwise(foreign["channel"].cast(pl.String)),
            "referrer_name": foreign["referrer_name"].cast(pl.String),
        }
        return rows.with_columns(
            pl.when(SALT.is_null()).then(pl.col(name).cast(pl.String)).otherwise(value) for name, value in apart.items()
        )

    def read_campaign(self, rows: pl.DataFrame) -> pl.DataFrame:
        return with_campaign_channels(rows, self._masker)

    def _describe_paths(self, paths: pl.Series) -> pl.DataFrame:
        masked = self._masker.text(paths)
        return path_shapes(paths).with_columns(masked=masked.set(masked == paths, None))

    def _describe_agents(self, agents: pl.Series) -> pl.DataFrame:
        # The digest is of the masked agent, so that `reprocess` arrives at the same visitor from stored rows.
        masked = self._masker.text(agents)
        described = describe_agents(agents)
        return described.with_columns(
            self._masker.text(described["bot_name"]),
            is_app(agents),
            user_agent=masked,
            agent_digest=self._digests(masked),
        )

    def _describe_cookies(self, headers: pl.Series) -> pl.DataFrame:
        def value(names: str | tuple[str, ...]) -> pl.Series:
            found = [
                headers.str.extract(rf'(?:^|;[ +]*){pl.escape_regex(name)}="?([^;"]*)').replace(["", "-"], [None, None])
                for name in ([names] if isinstance(names, str) else names)
            ]
            return pl.select(pl.coalesce(*found, headers.clear(len(headers)))).to_series()

        names, masker = self._cookie_names, self._masker
        return pl.DataFrame(
            {
                "device_id": masker.text(value(names.device_cookie)),
                "user_id": masker.text(value(names.user_cookie)),
                "session_cookie": masker.text(value(names.session_cookie)),
                "login_cookie": masker.hashed(value(names.login_cookie)),
            }
        )

    def _describe_devices(self, devices: pl.Series) -> pl.DataFrame:
        masked = self._masker.text(devices)  # first, so that stored rows give the same visitor again
        return pl.DataFrame({"device_id": masked, "visitor_id": self._digests("\n" + masked)})

    def _describe_origins(self, origins: pl.Series, hosts: Sequence[str]) -> pl.DataFrame:
        described = describe_referrers(origins, hosts)
        is_direct = origins == ""
        return described.select(
            "referrer_host",
            channel=pl.when(is_direct).then(pl.lit("direct")).otherwise("channel"),
            referrer_name=pl.when(~is_direct).then(self._masker.text(described["referrer_name"])),
        )

    def _digests(self, values: pl.Series) -> pl.Series:
        digests, fresh = [], self._keyed.copy
        for value in values.cast(pl.Binary).to_list():
            digest = fresh()
            digest.update(value)
            digests.append(digest.digest())
        return pl.Series(struct.unpack(f"<{len(digests)}q", b"".join(digests)), dtype=pl.Int64)
