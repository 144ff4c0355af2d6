"""Whatever has happened to a warehouse, its summaries give what a scan of single rows gives."""

import datetime as dt
import os
import random
import shutil

import polars as pl
import pytest
from parquet_text import stored_text
from summarised import BLOG, CRAWLER_IP, FORMAT, POSER_IP, SHOP, History, day_name, day_of_lines, shrink, single_rows

from footfall import Warehouse
from footfall.analytics import summaries
from footfall.analytics.summaries import scanning
from footfall.derived import Update

FILTERS = [
    *("browser=Firefox", "country=CN", "is_bot=true", "bot_name!=", "ip=8.114.114.0", f"ip={POSER_IP}", f"site={BLOG}"),
    *("page=/p/0", "page=/one", "path~/p/", "status=404", "kind=asset", f"host~{SHOP}", "site!=" + SHOP),
    *("channel=direct", "channel=search", "entry_page=/start", "utm_source=mail", "method=POST", "crawler_status=fake"),
]
PERIODS = ["all", "all", day_name(2), f"{day_name(0)}..{day_name(3)}", f"{day_name(1)} 13:30..{day_name(9)}"]
METRICS = ["visitors", "page_views", "sessions", "bounce_rate", "duration", "hits", "ips", "bytes", "clients"]
METRICS += ["downloads", "errors", "error_rate", "views_per_session", "human_hits", "mean_ms", "max_ms", "total_ms"]
METRICS += ["p50_ms", "p99_ms"]
DIMENSIONS = ["hour", "day", "week", "month", "page", "path", "status", "ip", "site", "browser", "channel", "exit_page"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    shrink(monkeypatch)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch)
        (history := History(tmp_path_factory.mktemp("built") / "warehouse", 1)).add(0, 1, 2, 3, 4)
    return history.warehouse


@pytest.fixture
def history(built, tmp_path):
    history = History(tmp_path / "warehouse", 2)
    shutil.copytree(built.path, history.warehouse.path, dirs_exist_ok=True)
    return history


def assert_as_a_scan(warehouse, chance, questions=2):
    def same(method, *arguments, **options):
        found = getattr(warehouse, method)(*arguments, **options)
        with single_rows():
            expected = getattr(warehouse, method)(*arguments, **options)
        if method == "query":
            found, expected = ((each.schema, each.rows()) for each in (found, expected))
        elif method == "overview":
            found["period"].pop("now"), expected["period"].pop("now")
        assert found == expected, (method, arguments, options)

    same("report")
    for _ in range(questions):
        chosen = {"filters": chance.sample(FILTERS, chance.choice([0, 1, 1, 1, 2])), "period": chance.choice(PERIODS)}
        same("overview", bots=chance.random() < 0.3, metric=chance.choice([None, None, "ips"]), **chosen)
        metrics, by = chance.sample(METRICS, chance.choice([1, 2, 3])), chance.sample(DIMENSIONS, chance.randrange(3))
        same("query", metrics, by, limit=chance.choice([None, 4]), **chosen)
    same("overview", filters=[chance.choice(["channel=direct", "page=/p/0"])])


def hits_read(warehouse, monkeypatch, **options):
    """How many hits are in the files that an overview asks for rows of."""
    read, scan = [], scanning.scan_hits
    with monkeypatch.context() as patch:
        patch.setattr(
            scanning, "scan_hits", lambda rows, files, wanted: read.extend(files) or scan(rows, files, wanted)
        )
        warehouse.overview(**options)
    return sum(file.rows for file in set(read))


def test_the_history_has_what_could_go_wrong(built):
    rows = {name: table.rows for name, table in built.snapshot().tables.items()}
    assert all(rows[name] for name in ("posers", "verdicts", "route_changes", "summary_rows"))
    assert built.sql('SELECT DISTINCT "table", is_large FROM summary_blocks').height == 3
    assert built.sites().height == 2


def test_any_question(built):
    assert_as_a_scan(built, random.Random(3), questions=30)


@pytest.mark.parametrize("chosen", ["browser=Firefox", "channel=direct", "page=/p/0", f"site={BLOG}"])
def test_a_filtered_report(built, chosen):
    found = built.report(filters=chosen)
    with single_rows():
        assert found == built.report(filters=chosen)


def test_an_overview_does_not_read_the_hits(built, monkeypatch):
    assert hits_read(built, monkeypatch) == 0
    assert hits_read(built, monkeypatch, filters="method=POST") == built.snapshot().tables["hits"].rows


def refute_the_crawler(history):
    decision = {"decided_at": dt.datetime.now(dt.UTC), "action": "refuted", "target": CRAWLER_IP, "name": "x.example"}
    with history.warehouse.writer() as writer, writer.transaction() as transaction:
        transaction.append("decisions", pl.DataFrame([decision]))
    assert history.warehouse.crawlers()["fake_hits"].sum()


def expire_two_days(history):
    days = (dt.datetime.now(dt.UTC).date() - dt.date.fromisoformat(day_name(2))).days
    history.set(f'[site]\ntimezone = "Europe/Berlin"\n[store]\nretention_days = {days}')
    history.warehouse.compact()


def late_assets(history):
    """They show the poser to be a person, in files that come long after its own."""
    lines = [line for line in day_of_lines(history.chance, 1) if POSER_IP in line]
    assets = [line.replace("GET /p/", "GET /i/").replace(" HTTP", ".png HTTP") for line in lines]
    history.warehouse.ingest(history.log(assets), format=FORMAT)


CHANGES = {
    "more days": lambda history: history.add(5, 6),
    "late data": lambda history: history.add(1),
    "later verdicts": late_assets,
    "a DNS check": refute_the_crawler,
    "undo": lambda history: history.warehouse.undo(2),
    "erasure": lambda history: history.warehouse.erase(ip="8.114.114.0"),
    "retention": expire_two_days,
    "compaction": lambda history: history.warehouse.compact(),
    "a half-hour zone": lambda history: history.warehouse.configure(timezone="Asia/Kolkata"),
    "a zone written by hand": lambda history: history.set('[site]\ntimezone = "-09:30"'),
    "a site's own zone": lambda history: history.set(f'[sites."{BLOG}"]\ntimezone = "Asia/Kathmandu"'),
    "another gap": lambda history: history.set('[site]\ntimezone = "Europe/Berlin"\n[sessions]\ngap_minutes = 10'),
    "reprocessing": lambda history: history.warehouse.reprocess(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change(history, monkeypatch, change):
    """First as if the writer had died before it made new summaries."""
    with monkeypatch.context() as patch:
        patch.setattr(summaries, "KEPT_FROM", 10**9)
        CHANGES[change](history)
        assert_as_a_scan(history.warehouse, random.Random(change), questions=1)
    history.add(7)
    assert hits_read(history.warehouse, monkeypatch) < 100
    assert_as_a_scan(history.warehouse, random.Random(change * 2), questions=1)


def test_while_a_stream_has_put_work_off(history, monkeypatch):
    monkeypatch.setattr(Update, "can_put_off", lambda *_: True)
    crawled = [line for line in day_of_lines(history.chance, 4) if CRAWLER_IP in line or "UptimeRobot" in line]
    history.warehouse.ingest(history.log(crawled), format=FORMAT)
    assert history.warehouse.snapshot().tables["session_fragments"].rows
    assert_as_a_scan(history.warehouse, random.Random(4))


def summary_files(warehouse):
    return [stored_text(path) for path in warehouse.snapshot().paths("summary_rows")]


def test_erased_and_masked_values_leave_with_their_hits(history, monkeypatch):
    warehouse = history.warehouse
    assert any(POSER_IP in text for text in summary_files(warehouse))
    monkeypatch.setattr(summaries, "KEPT_FROM", 10**9)  # none is made again
    warehouse.erase(ip=POSER_IP)
    assert not any(POSER_IP in text for text in summary_files(warehouse))
    monkeypatch.setattr(summaries, "KEPT_FROM", 100)
    history.set('[site]\ntimezone = "Europe/Berlin"\n[mask]\naddresses = "hashed"')
    warehouse.reprocess()
    assert (texts := summary_files(warehouse))
    assert not any(CRAWLER_IP in text for text in texts)


def without_summaries(history):
    with history.warehouse.writer() as writer, writer.transaction() as transaction:
        for table in summaries.TABLES:
            transaction.drop(table)
    return Warehouse(history.warehouse.path)


def test_a_warehouse_without_them_gains_them_at_the_first_question(history, monkeypatch):
    expected = history.warehouse.query("hits").item()
    warehouse = without_summaries(history)
    assert warehouse.query("hits").item() == expected
    assert hits_read(warehouse, monkeypatch) == 0


def test_one_that_cannot_be_written_to_still_answers(history):
    warehouse = without_summaries(history)
    shutil.rmtree(warehouse.path / "tables" / "summary_rows")
    (warehouse.path / "tables" / "summary_rows").touch()  # permissions would not stop root
    assert_as_a_scan(warehouse, random.Random(5), questions=0)


def test_damaged_summaries_are_made_again_and_a_backup_has_them(history, tmp_path, monkeypatch):
    warehouse = history.warehouse
    expected = warehouse.report()["cards"]
    warehouse.backup(tmp_path / "copy")
    os.truncate(warehouse.snapshot().paths("summary_rows")[0], 10)
    assert "Nothing is lost" in warehouse.check(repair=True)["outcome"].item()
    for each in (warehouse, Warehouse(tmp_path / "copy")):
        assert each.report()["cards"] == expected
        assert hits_read(each, monkeypatch) == 0
        assert each.check().is_empty()


def test_a_rule_may_take_the_name_of_a_key(history):
    (history.warehouse.path / "rules.toml").write_text('[[label]]\nwhen.path = "^/p/1"\nset = { linked_from = true }')
    history.warehouse.reprocess()
    assert_as_a_scan(history.warehouse, random.Random(6))
