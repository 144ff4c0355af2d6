"""Whether a hit comes from the crawler that its agent names, by the ranges that the crawler's operator publishes."""

import collections
import datetime as dt
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from footfall.base.settings import Settings
from footfall.enrich.addresses import Networks, Proxies, numbers
from footfall.enrich.memo import Memo
from footfall.enrich.ranges import known_ranges

# The purposes for which a bot's name is a claim to be somebody's crawler. Anyone may run a tool.
CRAWLER_PURPOSES = ("search", "training", "assistant", "preview", "seo", "monitor", "feed")
_VERIFIED, _FAKE, _UNCHECKED = range(3)
_STATUSES = pl.Series("crawler_status", ["verified", "fake", "unchecked"], pl.Categorical(pl.Categories("crawler")))


class Operator(NamedTuple):
    bots: str  # a pattern for `bot_name`, in any case
    lists: Sequence[str] = ()
    # For so many days around a list's date, an address outside it is a fake's. Rented addresses change sooner.
    complete_days: int = 0
    domains: Sequence[str] = ()  # in which its addresses have their names


_GOOGLE, _OPENAI = ("googlebot", "google-special", "google-fetchers"), ("gptbot", "oai-searchbot", "chatgpt-user")
OPERATORS = (
    Operator(
        "^(Googlebot|GoogleOther|Google-InspectionTool|(AdsBot|Storebot|Mediapartners|APIs)-Google)",
        _GOOGLE,
        730,
        ("googlebot.com", "google.com"),
    ),
    Operator("Google", _GOOGLE),
    Operator("^bingbot", ("bingbot",), 730, ("search.msn.com",)),
    Operator("^(msnbot|BingPreview|adidxbot)", ("bingbot",), 0, ("search.msn.com",)),
    Operator("^Applebot", ("applebot",), 365, ("applebot.apple.com",)),
    Operator("^DuckDuckBot", ("duckduckbot",), 30),
    Operator("^(GPTBot|OAI-SearchBot)", _OPENAI, 180),
    Operator("^ChatGPT-User", _OPENAI, 30),
    Operator("^Perplexity", ("perplexitybot", "perplexity-user"), 180),
    Operator("^CCBot", ("ccbot",), 180),
    Operator("^Ahrefs", ("ahrefs",), 30),
    Operator("^Amazonbot", domains=("crawl.amazonbot.amazon",)),
    Operator("^Baidu", domains=("baidu.com", "baidu.jp")),
    Operator("^Yandex", domains=("yandex.ru", "yandex.net", "yandex.com")),
    Operator("^Sogou", domains=("sogou.com",)),
    Operator("^Yisou", domains=("sm.cn",)),
    Operator("^Petal", domains=("petalsearch.com", "aspiegel.com")),
    Operator("Slurp", domains=("crawl.yahoo.net",)),
    Operator("^Yeti", domains=("naver.com",)),
    Operator("^Seznam", domains=("seznam.cz",)),
    Operator("^Mojeek", domains=("mojeek.com",)),
)


@functools.lru_cache(maxsize=4096)
def operator_of(bot_name: str) -> Operator | None:
    return next((each for each in OPERATORS if re.search(each.bots, bot_name, re.IGNORECASE)), None)


class CrawlerCheck:
    """Adds `crawler_status`: `verified`, `fake` or `unchecked` for a named bot, and NULL for anyone else."""

    def __init__(self, settings: Settings) -> None:
        self._ranges = known_ranges(settings)
        self._proxies = Proxies(settings.site.trusted_proxies, self._ranges)
        self._by_address = functools.cache(self._memo_of)

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        codes = rows.select(pl.when(pl.col("bot_name").is_not_null()).then(pl.lit(_UNCHECKED, pl.UInt8))).to_series()
        bots = rows.select("ts", "ip", "bot_name").with_row_index().drop_nulls()
        names: dict[Operator, list[str]] = collections.defaultdict(list)
        for name in bots["bot_name"].unique():
            if (operator := operator_of(name)) and operator.lists:
                names[operator].append(name)
        for operator, its_names in names.items():
            own = bots.filter(pl.col("bot_name").is_in(its_names))
            codes.scatter(own["index"], self._codes(operator, own))
        return rows.with_columns(_STATUSES.gather(codes))

    def _codes(self, operator: Operator, hits: pl.DataFrame) -> pl.Series:
        place = self._by_address(operator.lists)(hits["ip"].cast(pl.String))
        date, days = min(self._ranges[each].date for each in operator.lists), dt.timedelta(operator.complete_days)
        is_complete = hits["ts"].dt.date().is_between(date - days, date + days) & bool(days)
        code = pl.when("inside").then(_VERIFIED).when(pl.col("far") & is_complete).then(_FAKE).otherwise(_UNCHECKED)
        return place.select(code).to_series()

    def _memo_of(self, lists: Sequence[str]) -> Memo:
        cidrs = [cidr for name in lists for cidr in self._ranges[name].ranges]
        exact, near = Networks(cidrs), Networks(set(map(_neighbourhood, cidrs)))

        def place(ips: pl.Series) -> pl.DataFrame:
            # A proxy's address says nothing about the client, and operators move about within their networks.
            numbered = numbers(ips)
            is_far = numbered.is_not_null() & ~self._proxies.is_proxy(numbered) & ~near.contains(numbered)
            return pl.DataFrame({"inside": exact.contains(numbered), "far": is_far})

        return Memo(place)


def _neighbourhood(cidr: str) -> str:
    address, _, length = cidr.partition("/")
    return f"{address}/{min(int(length), 48 if ':' in address else 19)}"


def with_dns_verdicts(hits: pl.LazyFrame, decisions: pl.LazyFrame) -> pl.LazyFrame:
    """A DNS check, made after the hits were stored, has the last word on `crawler_status`."""
    checked = decisions.filter(pl.col("action").is_in(["verified", "refuted"])).collect()
    if checked.is_empty():
        return hits
    verdicts = dict(
        checked.sort("decided_at").select("target", pl.col("action").replace("refuted", "fake")).iter_rows()
    )
    status = pl.col("crawler_status")
    verdict = pl.col("ip").replace_strict(verdicts, default=None, return_dtype=pl.String)
    return hits.with_columns(crawler_status=pl.coalesce(pl.when(status != "verified").then(verdict), status))
