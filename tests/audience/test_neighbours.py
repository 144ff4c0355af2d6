"""What the requests around a hit say of it."""

import collections
import random

import polars as pl
import pytest
from visits import CASES, HOME, Request, by, load, mixed_visits, page, seen


def test_each_visit_counts_as_a_tracker_would(tmp_path):
    # Each has a day of its own, since routes are learnt from the whole day.
    requests = [
        each._replace(second=each.second + 86_400 * day)
        for day, (visit, _) in enumerate(CASES.values())
        for each in by(day, visit)
    ]
    warehouse = load(tmp_path / "w", requests)
    found = dict(warehouse.sql("SELECT ip, list(page ORDER BY ts) FROM clicks WHERE NOT is_bot GROUP BY ip").rows())
    assert {name: found.get(f"192.0.2.{day}") for day, name in enumerate(CASES)} == {
        name: pages for name, (_, pages) in CASES.items()
    }
    assert len(seen(warehouse)) == sum(len(pages) for _, pages in CASES.values())


def test_a_route_that_comes_with_pages_is_no_page_for_anyone(tmp_path):
    visits = [by(n, [*page(0, f"/item/{n}"), Request(1, f"/picture/{n}", f"/item/{n}")]) for n in range(1, 11)]
    late = by(20, [*page(0, "/item/20"), Request(45, "/picture/20", "/item/20")]) + by(21, [Request(0, "/picture/3")])
    warehouse = load(tmp_path / "w", [each for visit in visits for each in visit] + late)
    assert sorted(seen(warehouse)) == sorted(f"/item/{n}" for n in [*range(1, 11), 20])


def test_a_site_without_referrers_still_has_parts(tmp_path):
    visits = [by(n, [Request(0, f"/{'abcdef'[n]}"), Request(1, "/basket/size")]) for n in range(6)]
    assert sorted(seen(load(tmp_path / "w", [each for visit in visits for each in visit]))) == [
        f"/{c}" for c in "abcdef"
    ]


def test_a_site_that_sends_only_its_origin_keeps_its_pages(tmp_path):
    visit = [*page(0, "/shop/1", "https://www.google.com/"), *page(30, "/basket", "/"), *page(60, "/paid", "/")]
    bare = [each._replace(referrer="/") if each.referrer.startswith("/") else each for each in visit]
    assert len(seen(load(tmp_path / "w", [each for n in range(9) for each in by(n, bare)]))) == 27


def test_a_host_that_only_answers_calls_has_no_pages(tmp_path):
    calls = [Request(20 * n, url, "https://app.example/") for n, url in enumerate(["/me", "/orders/7", "/me", "/cart"])]
    from_apps = by(50, [Request(0, "/me"), Request(30, "/orders/8")], agent="okhttp/4.12.0")
    requests = [each for n in range(9) for each in by(n, calls[n % 4 :] + calls[: n % 4])] + from_apps
    requests = [each._replace(second=20 * (number % 4)) for number, each in enumerate(requests)]
    assert load(tmp_path / "w", requests).query(["page_views", "clients"]).row(0) == (0, 10)


def test_pages_from_the_cache_count_where_the_site_lets_them_be_cached(tmp_path):
    tabs = CASES["links opened in tabs"][0]
    revalidated = [Request(0, "/a", status=304, ip=f"198.51.100.{n}") for n in range(2)]
    assert sorted(seen(load(tmp_path / "w", tabs + revalidated))) == ["/a"] * 4 + ["/b", "/c"]


def test_a_document_header_is_not_overruled(tmp_path):
    requests = [Request(0, "/a", dest="document"), Request(0, "/b", "/a", dest="document")]
    assert seen(load(tmp_path / "w", requests, headers=True)) == ["/a", "/b"]


def everything(warehouse):
    tables = {
        "hits": "ts, ip, path, kind, kind_reason",
        "clicks": "ts, ip, page, kind_reason, is_bot",
        "sessions": "ip, started_at, ended_at, page_views, is_bot",
    }
    found = {
        name: warehouse.sql(f"SELECT {columns} FROM {name} ORDER BY ALL").rows() for name, columns in tables.items()
    }
    by_query = warehouse.query("hits", ["kind", "kind_reason", "is_bot"]).sort("kind_reason", "is_bot").rows()
    by_sql = warehouse.sql("SELECT kind, kind_reason, is_bot, count(*) FROM judged_hits GROUP BY ALL ORDER BY 2, 3")
    assert by_query == by_sql.rows()
    return found


@pytest.mark.parametrize("seed", range(3))
def test_neither_batches_nor_order_nor_undo_change_a_verdict(tmp_path, seed):
    rng = random.Random(seed)
    requests = sorted(mixed_visits(rng), key=lambda each: each.second)
    settings = '[site]\nhosts = ["shop.example"]'
    whole = everything(load(tmp_path / "whole", requests, settings=settings))
    assert len({row[-1] for row in whole["hits"]}) > 5
    rng.shuffle(requests)
    extra = mixed_visits(rng)
    warehouse = load(tmp_path / "parts", requests[0::3], extra, requests[1::3], requests[2::3], settings=settings)
    warehouse.undo(2)
    assert everything(warehouse) == whole


@pytest.mark.parametrize("seed", range(2))
def test_an_erasure_leaves_what_a_log_without_that_address_gives(tmp_path, seed):
    requests = sorted(mixed_visits(random.Random(seed)), key=lambda each: each.second)
    settings = '[site]\nhosts = ["shop.example"]'
    warehouse = load(tmp_path / "erased", requests, settings=settings)
    erased = [ip for ip, _ in collections.Counter(each.ip for each in requests).most_common(2)]
    for ip in erased:
        warehouse.erase(ip=ip)
    others = [each for each in requests if each.ip not in erased]
    assert everything(warehouse) == everything(load(tmp_path / "others", others, settings=settings))
    warehouse.compact(now=True)
    stored = pl.concat(pl.read_parquet(file, columns=["ip"]) for file in warehouse.path.glob("tables/hits/*.parquet"))
    assert stored.height == len(others)


def test_a_visitors_last_page_does_not_depend_on_other_visitors(tmp_path):
    # Each ends with two pages in one second. Half begin at one of those, and half at the other.
    ending = [Request(30, "/a.js", "/a"), Request(30, "/b.js", "/b"), Request(20, "/c.js", "/c")]
    visits = [by(n, [*page(0, "/start"), *ending]) for n in range(1, 21)]
    visits += [by(n, [*page(0, "/" + "ab"[n % 2]), Request(20, "/c.js", "/c")]) for n in range(21, 61)]
    warehouse = load(tmp_path / "w", [each for visit in visits for each in visit])
    assert warehouse.sql("SELECT DISTINCT exit_path FROM sessions WHERE entry_path = '/start'").height == 1


def test_a_large_day_in_a_stream_settles_later(tmp_path, monkeypatch):
    monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 1000)
    monkeypatch.setattr("footfall.audience.derivation._LARGE_DAY_HITS", 1)
    warehouse = load(tmp_path / "w")
    for requests in (HOME, [Request(1, "/cart/count", "/")]):
        warehouse.receive("".join(each.line() for each in requests).encode())
    assert seen(warehouse) == ["/", "/cart/count"]
    warehouse.compact()
    assert seen(warehouse) == ["/"]
