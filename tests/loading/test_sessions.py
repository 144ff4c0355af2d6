import itertools
import random

import polars as pl
import pytest
from plain_model import assert_holds, sessions, traffic, write
from services import wait_until


@pytest.mark.parametrize("with_cookies", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_sessions_clicks_and_first_hits_equal_the_model(warehouse, tmp_path, seed, with_cookies):
    rng = random.Random(seed)
    hits = traffic(rng, 400, with_cookies=with_cookies, addresses=2)
    for end in [*sorted(rng.sample(range(5, 400), 4)), 400]:
        warehouse.ingest(write(tmp_path / "access.log", hits[:end], with_cookies=with_cookies))
    assert_holds(warehouse, hits)
    places = warehouse.sql("SELECT path, csvp, entry_path FROM clicks JOIN sessions USING (session_id)").rows()
    assert sorted(places) == sorted((c.path, n, s[0].path) for s in sessions(hits) for n, c in enumerate(s, 1))
    earliest = {}
    for hit in sorted(hits, key=lambda hit: hit.ts):
        earliest.setdefault(hit.visitor, hit.path)
    assert sorted(warehouse.sql("SELECT path FROM first_hits")["path"]) == sorted(earliest.values())


@pytest.mark.parametrize("with_cookies", [False, True])
def test_any_arrival_order_gives_the_same_sessions(warehouse, tmp_path, with_cookies, monkeypatch):
    monkeypatch.setattr("footfall.analytics.fragments._MANY_ROWS", -1000)  # as in a large import
    monkeypatch.setattr("footfall.analytics.sessions.SMALL_FILE_ROWS", 1)
    rng = random.Random(7)
    hits = list({hit.ts: hit for hit in traffic(rng, 500, with_cookies=with_cookies, addresses=1)}.values())
    rng.shuffle(hits)
    for part in range(5):
        warehouse.ingest(write(tmp_path / f"{part}.log", hits[part::5], with_cookies=with_cookies))
    assert_holds(warehouse, hits)


def test_a_clickstream_line_is_named_by_its_cookies(warehouse, tmp_path):
    (tmp_path / "click.log").write_text(
        '192.0.2.9 - - [11/Dec/2013:10:00:32 +0800] "GET /__utm.gif" 200 35 "-" "Mozilla/5.0 (Windows NT 6.1)" '
        '"lb=1;uuid=sid1;userId=099;st=1" 1482 352 - fly.example.com 794\n' * 2
    )
    warehouse.ingest(tmp_path / "click.log")
    clicks = warehouse.sql("SELECT session_id, csvp, user_id, epoch_ms(ts), url FROM clicks ORDER BY csvp").rows()
    assert clicks == [("sid1|1", n, "099", 1386727232000, "fly.example.com/__utm.gif") for n in (1, 2)]


def test_a_changed_gap_rebuilds_the_sessions(warehouse, log, hits):
    warehouse.ingest(log)
    with (warehouse.path / "footfall.toml").open("a") as settings:
        settings.write("[sessions]\ngap_minutes = 100000\n")
    warehouse.compact()
    assert warehouse.sql("FROM sessions").height == len({hit.visitor for hit in hits if hit.is_click})


def test_a_changed_gap_keeps_the_verdicts_on_pages(warehouse, tmp_path):
    line = '203.0.113.1 - - [10/Mar/2025:07:30:{} +0000] "GET {} HTTP/1.1" 200 9000 "{}" '
    line += '"Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"\n'
    home = "https://shop.example/"
    (tmp_path / "a.log").write_text(line.format("00", "/", "-") + line.format("01", "/cart/count", home))
    warehouse.ingest(tmp_path / "a.log", site=["shop.example"])
    with (warehouse.path / "footfall.toml").open("a") as settings:
        settings.write("[sessions]\ngap_minutes = 31\n")
    warehouse.compact()
    assert warehouse.sql("SELECT page_views, exit_path FROM sessions").rows() == [(1, "/")]


def test_suspects_count_404s_by_the_sites_own_day(warehouse, tmp_path):
    line = '203.0.113.{} - - [10/Mar/2025:{}:30:00 +0800] "GET /x HTTP/1.1" 404 1\n'.format
    (tmp_path / "a.log").write_text(line(1, "07") * 6 + line(1, "09") * 5 + line(2, "09") * 10)
    warehouse.ingest(tmp_path / "a.log")
    assert warehouse.sql("SELECT day::TEXT, ip, times FROM suspects").rows() == [("2025-03-10", "203.0.113.1", 11)]


@pytest.mark.parametrize("with_cookies", [False, True])
def test_taking_imports_back_splits_the_sessions_they_joined(warehouse, tmp_path, with_cookies):
    rng = random.Random(8)
    hits = sorted({hit.ts: hit for hit in traffic(rng, 400, with_cookies=with_cookies, addresses=1)}.values())
    parts = [hits[::2], hits[101:141:2], hits[201:203:2], hits[1:61:2]]
    for number, part in enumerate(parts):
        warehouse.ingest(write(tmp_path / f"{number}.log", part, with_cookies=with_cookies))
    for number in (2, 1, 0):
        warehouse.undo(number + 1)
        parts[number] = []
        assert_holds(warehouse, [hit for part in parts for hit in part])


@pytest.mark.parametrize("with_cookies", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_readers_join_the_fragments_that_quick_commits_leave(warehouse, monkeypatch, seed, with_cookies):
    monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 1000)
    rng = random.Random(seed)
    hits = traffic(rng, 300, with_cookies=with_cookies, addresses=3)
    stored = set()
    for start, end in itertools.pairwise([0, *sorted(rng.sample(range(20, 300), 10)), 300]):
        warehouse.receive("".join(hit.line(with_cookies) for hit in hits[start:end]).encode())
        assert_holds(warehouse, hits[:end])
        assert warehouse.query(["sessions"], bots=True).item() == len(sessions(hits[:end]))
        stored.add(warehouse.snapshot().tables["sessions"].files)
    assert len(stored) == 1

    device = "d1" if with_cookies else None
    warehouse.erase(**{"device": device} if device else {"ip": "203.0.113.1"})
    kept = [hit for hit in hits if (hit.device != device if device else hit.ip != "203.0.113.1")]
    assert_holds(warehouse, kept)
    assert warehouse.sql("FROM session_fragments").is_empty()


def test_other_delta_readers_see_every_session_once_a_stream_has_ended(warehouse, tmp_path, hits, monkeypatch):
    monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 1000)
    log = write(tmp_path / "access.log", hits[:40])
    with warehouse.follow(log):
        wait_until(lambda: warehouse.imports()["lines"].sum() == 40)
        with log.open("a") as file:
            file.writelines(hit.line() for hit in hits[40:])
        wait_until(lambda: warehouse.imports()["lines"].sum() == len(hits))
        assert pl.read_delta(warehouse.path / "tables" / "sessions").height == len(sessions(hits[:40]))
    assert pl.read_delta(warehouse.path / "tables" / "sessions").height == len(sessions(hits))
