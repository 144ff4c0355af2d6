"""Each site's figures equal those of a warehouse that holds only that site."""

import json

import pytest
from site_traffic import BLOG, FORMAT, RIVAL, SHOP, by_site, in_time_order, load, traffic

from footfall.analytics import site_snapshot

TOKYO = f'[sites."{SHOP}"]\ntimezone = "Asia/Tokyo"\n'


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    return traffic(tmp_path_factory.mktemp("traffic"))


def figures(warehouse, **chosen):
    report = warehouse.report(**chosen)
    cards = {name: rows for name, rows in report["cards"].items() if rows}
    return {
        **{name: report[name] for name in ("totals", "trends", "period", "timezone")},
        "cards": cards,
        "with_bots": report["with_bots"]["totals"],
        "posers": report["defence"].get("posers"),
        "stages": [stage["count"] for stage in report["explain"]["stages"]],
        "retention": warehouse.retention(**chosen).rows(),
        "a day": warehouse.query(["visitors", "sessions", "hits"], "channel", period="2026-03-04", **chosen).rows(),
    }


def rounded(value):
    return json.loads(json.dumps(value, default=str), parse_float=lambda text: round(float(text), 6))


@pytest.fixture(scope="module")
def alone(lines, tmp_path_factory):
    found = {}
    for site, zone in ((SHOP, "Asia/Tokyo"), (BLOG, "UTC")):
        warehouse = load(tmp_path_factory.mktemp("alone") / "warehouse")
        (log := warehouse.path.with_suffix(".log")).write_text("".join(lines[site]))
        warehouse.ingest(log, format=FORMAT, timezone=zone)
        found[site] = rounded(figures(warehouse)), warehouse.actives().rows()
    return found


def check(warehouse, alone):
    listed = {row["site"]: row for row in warehouse.sites().to_dicts()}
    for site, (expected, actives) in alone.items():
        assert rounded(figures(warehouse, filters=f"site={site}")) == expected
        assert warehouse.site(site).actives().rows() == actives
        totals = expected["totals"]
        assert by_site(warehouse, "visitors")[site] == totals["visitors"] > 0
        assert (
            warehouse.sql("SELECT count(*) FROM sessions WHERE site = ? AND NOT is_bot", [site]).item()
            == totals["sessions"]
        )
        assert [listed[site][name] for name in ("visitors", "hits", "errors")] == [
            totals[name] for name in ("visitors", "hits", "errors")
        ]


def test_sites_in_one_log(lines, alone, tmp_path):
    warehouse = load(tmp_path / "all", in_time_order(*lines.values()), settings=TOKYO)
    check(warehouse, alone)
    day = warehouse.sites("2026-03-04").filter(site=SHOP).row(0, named=True)
    hours = warehouse.query(["visitors", "hits"], "hour", filters=f"site={SHOP}", period="2026-03-04")
    assert (day["interval"], len(day["trend"]), day["hits"]) == ("hour", 24, hours["hits"].sum())


def test_sites_that_arrive_in_any_order_and_get_a_zone_later(lines, alone, tmp_path, monkeypatch):
    monkeypatch.setattr(site_snapshot, "SMALL_SITE_HITS", 0)  # as for large sites
    rest = in_time_order(lines[SHOP][500:], lines[BLOG], lines[RIVAL][:300])
    parts = [rest[len(rest) // 2 :], rest[: len(rest) // 2]]
    warehouse = load(tmp_path / "all", lines[SHOP][:500], *parts)
    with (warehouse.path / "footfall.toml").open("a") as file:
        file.write(TOKYO)
    check(warehouse, alone)
