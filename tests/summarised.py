"""A small history that is summarised as a long one would be, and the same questions put to single rows."""

import contextlib
import datetime as dt
import random

import pytest
from visits import BROWSER, CASES, Request

from footfall import Warehouse
from footfall.analytics import answers, summaries
from footfall.analytics.summaries import (
    aggregating,
    building,
    links,
    reading,
    scanning,
    sources,
    tally,
    upkeep,
    viewers,
)

FORMAT = (
    '$host $remote_addr - - [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" '
    '"$http_cookie" $request_time'
)
SHOP, BLOG = "shop.example", "blog.example"
CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Safari/537.36"
)
CRAWLER = "Mozilla/5.0 (compatible; Baiduspider/2.0; +http://www.baidu.com/search/spider.html)"
CRAWLER_IP, POSER_IP = "198.51.100.7", "203.0.113.9"
_DAY, _FIRST_DAY = 86_400, 24  # 26 March; Berlin's clocks go forward on the 29th
_SOURCES = [None, None, "https://www.google.com/", "https://t.co/x", "https://news.example/a"]


def shrink(patch):
    """Every size at which the way of working changes."""
    sizes = {
        summaries: {"KEPT_FROM": 100},
        upkeep: {"SMALL_BLOCK": 800, "LEAST_FILE": 20, "LARGE_BLOCK": {"hits": 1700, "sessions": 1000}},
        scanning: {"PIECE_HITS": 700, "BATCH_ROWS": 300, "MOST_CLICKS_HELD": 300},
        tally: {"WORTH_GROUPING": 50, "FOLD_AT": 400},
        viewers: {"TOP_PAGES": 6, "TOP_PAGES_OF_A_SITE": 2},
        reading: {"SPARE_PAGES": -14, "MOST_ROWS_HELD": 200},
        links: {"FEW_HITS": 60},
        aggregating: {"PASS_ROWS": 500},
        building: {"PASS_ROWS": 300},
        answers: {"_STREAM_FROM": 200, "_MOST_TIMES_HELD": 200},
    }
    for module, values in sizes.items():
        for name, value in values.items():
            patch.setattr(module, name, value)


@contextlib.contextmanager
def single_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "usable_summaries", lambda schema: [])
        patch.setattr(answers, "_MOST_TIMES_HELD", 10**9)
        yield


def _visit(chance):
    if chance.random() < 0.5:
        return chance.choice(list(CASES.values()))[0]
    requests, second, referrer = [], 0, chance.choice(_SOURCES)
    for _ in range(chance.choice([1, 2, 5])):
        url = f"/p/{int(30 * chance.random() ** 2)}" + chance.choice(["", "", "?utm_source=mail&utm_campaign=spring"])
        requests += [Request(second, url, referrer, chance.choice([200] * 6 + [302, 404, 500]))]
        requests += [Request(second + 1, chance.choice(["/s.css", "/a.png", "/a.png", "/f.zip", "/.env"]), url)]
        second, referrer = second + chance.choice([40, 900, 1799, 1801]), url
    return requests


def day_of_lines(chance, day):
    """People, some with cookies or across midnight; a crawler, a poser, and a monitor whose session never ends."""
    start, found = (_FIRST_DAY + day) * _DAY - _DAY // 2, []

    def add(requests, at, host, cookie="-", **fields):
        for each in requests:
            each = each._replace(second=start + at + each.second, size=chance.choice([0, 900, 70_000, 2**33]), **fields)
            duration = chance.choice(["-", "0.25", "1.5", str(chance.randrange(99) / 8)])
            found.append((each.second, f'{host} {each.line()[:-1].replace(SHOP, host)} "{cookie}" {duration}\n'))

    for _ in range(45):
        person = int(40 * chance.random() ** 2)
        cookie = f"uuid=d{person}" + (f";st={chance.randrange(3)}" if person % 2 else "") if person % 3 == 0 else "-"
        ip = f"{(8, 114, 133)[chance.randrange(3) if cookie != '-' else person % 5 % 3]}.114.114.{person}"
        at = chance.choice([chance.randrange(_DAY), chance.randrange(_DAY), _DAY - chance.randrange(100)])
        add(
            _visit(chance),
            at,
            chance.choice([SHOP, SHOP, BLOG]),
            cookie,
            ip=ip,
            agent=(BROWSER, CHROME)[person % 4 == 1],
        )
    crawled = [
        Request(9 * n, f"/p/{n}" + "?sort=1" * (n % 3 == 0), status=(200, 200, 404)[n % 5 % 3]) for n in range(20)
    ]
    add(crawled, 5000, SHOP, ip=CRAWLER_IP, agent=CRAWLER)
    add([Request(2 * n, f"/p/{n}") for n in range(40)], 9000, SHOP, ip=POSER_IP)
    add([Request(1700 * n, "/") for n in range(51)], 0, BLOG, ip="198.51.100.8", agent="UptimeRobot/2.0")
    return [line for _, line in sorted(found, key=lambda each: each[0])]


class History:
    def __init__(self, folder, seed, settings=""):
        folder.mkdir()
        self.chance, self.warehouse, self._logs = random.Random(seed), Warehouse(folder), 0
        self.set(f'[site]\ntimezone = "Europe/Berlin"\n{settings}')

    def set(self, settings):
        (self.warehouse.path / "footfall.toml").write_text(settings)

    def log(self, lines):
        self._logs += 1
        (log := self.warehouse.path.with_suffix(f".{self._logs}.log")).write_text("".join(lines))
        return log

    def add(self, *days):
        for day in days:
            self.warehouse.ingest(self.log(day_of_lines(self.chance, day)), format=FORMAT)


def day_name(day):
    return str(dt.date(2026, 3, 2) + dt.timedelta(_FIRST_DAY + day))
