import datetime as dt
import json

import app_traffic
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footfall import formats
from footfall.formats.lines import Lines

TS = 1_616_332_258_000
COMMON = {"mid": "mid_15", "uid": "26", "ar": "23", "ch": "web", "ba": "Xiaomi", "md": "Mi 9", "os": "Android 11.0"}


@pytest.fixture
def ingest(warehouse, tmp_path):
    def run(*records, **options):
        lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
        (tmp_path / "app.log").write_text("".join(f"{line}\n" for line in lines))
        return warehouse.ingest(tmp_path / "app.log", **options)

    return run


def test_a_line_gives_a_row_for_each_event_and_keeps_its_page_despite_an_error(warehouse, ingest):
    summary = ingest(
        {
            "common": COMMON | {"is_new": "1", "vc": "v2"},
            "page": {"page_id": "good_detail", "last_page_id": "", "item": 7, "during_time": "120"},
            "displays": [{"display_type": "query", "item": "1", "order": 1}, {"item": "2", "order": 2, "pos_id": 4}],
            "actions": [{"action_id": "cart_add", "ts": TS + 500}, {"action_id": "favor_add"}],
            "err": {"error_code": 2001, "msg": "timeout"},
            "ts": TS,
        },
        {"common": {"mid": "mid_16"}, "start": {"entry": "icon", "loading_time": 9}, "ts": TS},
    )
    assert (summary.formats, summary.stored, summary.skipped) == ({"app"}, 2, 0)
    events = warehouse.sql("FROM events ORDER BY position, type, nth")
    assert events.select("type", "nth", "item", pl.col("ts").dt.epoch("ms") - TS).rows() == [
        ("action", 0, None, 500),
        ("action", 1, None, 0),
        ("display", 0, "1", 0),
        ("display", 1, "2", 0),
        ("error", 0, None, 0),
        ("page", 0, "7", 0),
        ("start", 0, None, 0),
    ]
    page = events.filter(type="page").row(0, named=True)
    wanted = {"page_id": "good_detail", "last_page_id": None, "during_time": 120, "province_id": "23", "is_new": True}
    wanted |= {"app_channel": "web", "brand": "Xiaomi", "os": "Android", "os_version": "11.0", "app_version": "v2"}
    assert {name: page[name] for name in wanted} == wanted
    assert events.filter(type="error").select("error_code", "error_message").rows() == [("2001", "timeout")]
    assert events.filter(type="start").select("entry", "loading_time", "user_id").rows() == [("icon", 9, None)]
    clicks = warehouse.sql("SELECT path, device_id, user_id, visitor_id, os, is_bot FROM clicks")
    assert clicks.rows() == [("good_detail", "mid_15", "26", page["visitor_id"], "Android", False)]


def test_pages_make_sessions(warehouse, ingest):
    minutes = {"home": 0, "cart": 5, "mine": 50}
    ingest(*({"common": COMMON, "page": {"page_id": p}, "ts": TS + 60_000 * m} for p, m in minutes.items()))
    sessions = warehouse.sql("SELECT entry_path, exit_path, page_views FROM sessions ORDER BY started_at")
    assert sessions.rows() == [("home", "cart", 2), ("mine", "mine", 1)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"common": {"mid": "a"}, "page"', "not valid JSON"),
        ('{"common": {"mid": "a"}', "not valid JSON"),
        ({"common": COMMON, "page": {"page_id": "home"}}, "no time"),
        ({"common": COMMON, "page": {"page_id": "home"}, "ts": 10**18}, "no time"),
        ({"common": COMMON, "page": {"page_id": "home"}, "ts": TS // 1000}, "looks like seconds"),
        ({"common": {"mid": ""}, "page": {"page_id": "home"}, "ts": TS}, "no device"),
        ({"common": COMMON, "displays": [], "page": {}, "ts": TS}, "no page_id"),
        ("[" * 200_000 + "]" * 200_000, "no time"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_line_costs_only_itself(warehouse, ingest, line, reason):
    good = {"common": COMMON, "page": {"page_id": "home"}, "ts": TS}
    summary = ingest(good, line, "", good)
    assert (summary.stored, summary.rejected, summary.skipped) == (2, 1, 1)
    assert reason in warehouse.sql("SELECT reason FROM rejects").item()


def test_personal_values_are_masked_and_can_be_erased(warehouse, ingest):
    phone = "13812345678"
    ingest(
        {
            "common": {"mid": phone, "uid": phone, "md": f"{phone}'s phone"},
            "page": {"page_id": "search", "item": f"order {phone}", "last_page_id": phone},
            "displays": [{"item": phone}],
            "err": {"msg": f"no user {phone}"},
            "ts": TS,
        }
    )
    for table in ("hits", "events", "sessions", "daily_actives"):
        assert phone not in warehouse.sql(f"FROM {table}").write_json()
    visitor = warehouse.sql("SELECT visitor_id FROM hits").item()
    warehouse.reprocess()
    assert warehouse.sql("SELECT visitor_id FROM hits").item() == visitor
    assert warehouse.erase(user=phone) == {"hits": 1, "events": 3}


def test_a_rule_that_drops_a_page_drops_its_events(warehouse, ingest):
    (warehouse.path / "rules.toml").write_text('[[filter]]\nname = "debug"\nwhen.path = "^debug"\n')
    pages = [{"common": COMMON, "page": {"page_id": p}, "displays": [{"item": p}], "ts": TS} for p in ("debug", "home")]
    summary = ingest(*pages, {"common": COMMON, "start": {}, "ts": TS})
    assert (summary.stored, summary.filtered) == (2, 1)
    assert warehouse.sql("SELECT page_id FROM events ORDER BY 1")["page_id"].to_list() == ["home", "home", None]


def test_generated_traffic_is_stored_whole(ingest, check_exact):
    records = list(app_traffic.events(3000, 200))
    ingest(*records)
    check_exact(records)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["mid", "page_id", "item", "ts", "order", "os"]), inner, max_size=3)
    ),
    max_leaves=5,
)
KEYS = st.sampled_from(["common", "page", "start", "displays", "actions", "err", "ts"])


@given(st.lists(st.tuples(st.dictionaries(KEYS, VALUES, max_size=3), st.integers(0, 400)), min_size=1, max_size=6))
def test_any_line_is_a_row_or_a_reject(cases):
    good = {"common": {"mid": "a"}, "page": {"page_id": "home"}, "ts": TS}
    texts = [json.dumps(good)] + [json.dumps(good | changes)[: length + 1] for changes, length in cases]
    parsed = formats.resolve("app").parse(Lines("".join(f"{text}\n" for text in texts).encode()), "UTC")
    assert sorted([*parsed.rows["line"], *parsed.rejects["line"]]) == list(range(len(texts)))
    assert parsed.rows.select("line", "ts").row(0) == (0, dt.datetime.fromtimestamp(TS / 1000, dt.UTC))
