"""Merging and settling beside a stream's commits must give what one import of the same lines gives."""

import contextlib
import os
import random
import subprocess
import sys
import threading

import app_traffic
import psutil
import pytest
from services import wait_until
from visits import load, mixed_visits

from footfall.base.errors import FootfallError
from footfall.live import upkeep
from footfall.live.background import Background
from footfall.live.following import Follower
from footfall.loading.loader import start_import

RECORDS = list(app_traffic.events(600, 40))
LINES = [line + b"\n" for line in app_traffic.lines(RECORDS)]
SETTINGS = '[site]\nhosts = ["shop.example"]'
ANSWERS = (
    "SELECT ts, ip, path, kind, kind_reason FROM hits",
    "SELECT ts, ip, page, kind_reason, is_bot FROM clicks",
    "SELECT ip, started_at, ended_at, page_views, is_bot FROM sessions",
)


@pytest.fixture
def tune(monkeypatch):
    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setattr(upkeep, name, value)

    return set_all


@pytest.fixture
def busy(monkeypatch, tune):
    """Every site counts as busy, every day as large, and all work as due."""
    tune(_BUSY_DAY_ROWS=0, _TINY_FILE_ROWS=1, _MERGE_AT=3)
    monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 0)
    monkeypatch.setattr("footfall.audience.derivation._LONGEST_WAIT", 0)


def append(log, *lines):
    with log.open("ab") as file:
        file.writelines(lines)


def answers(warehouse):
    return [warehouse.sql(f"{select} ORDER BY ALL").rows() for select in ANSWERS]


def background_processes():
    return [child for child in psutil.Process().children() if Background.__module__ in child.cmdline()]


@pytest.mark.parametrize("is_busy", [False, True])
def test_files_are_merged_while_streaming(warehouse, tmp_path, stored, check_exact, tune, monkeypatch, is_busy):
    tune(_TINY_FILE_ROWS=1, _MERGE_AT=3, _BUSY_DAY_ROWS=0 if is_busy else 1000, _JOIN_AT=0)
    monkeypatch.setattr(upkeep.Upkeep, "interval", 0.01)
    with warehouse.follow(log := tmp_path / "app.log"):
        for end in range(50, len(LINES) + 1, 50):
            append(log, *LINES[end - 50 : end])
            stored(end)
        wait_until(lambda: len(warehouse.snapshot().tables["events"].files) < 3)
        assert [child.nice() > os.nice(0) or child.nice() == 19 for child in background_processes()] == [True] * is_busy
    assert not background_processes()
    check_exact(RECORDS)


def test_posts_to_a_busy_site_are_merged_too(warehouse, check_exact, busy, monkeypatch):
    monkeypatch.setattr("footfall.live.http_ingest._QUIET_SECONDS", 1000)
    for end in range(100, len(LINES) + 1, 100):
        warehouse.receive(b"".join(LINES[end - 100 : end]))
    wait_until(lambda: len(warehouse.snapshot().tables["events"].files) < 3)
    monkeypatch.setattr("footfall.live.http_ingest._QUIET_SECONDS", 0)
    warehouse.receive(LINES[0])
    wait_until(lambda: not any(warehouse.path.glob("locks/writer-*")))
    assert not background_processes()
    check_exact([*RECORDS, RECORDS[0]])


def test_a_program_that_posts_to_a_busy_site_ends_cleanly(warehouse, tmp_path, check_exact):
    append(tmp_path / "app.log", *LINES)
    program = """if True:
        import footfall.live.upkeep
        footfall.live.upkeep._BUSY_DAY_ROWS = 0
        warehouse, lines = footfall.Warehouse(), open("app.log", "rb").readlines()
        for start in range(0, len(lines), 200):
            warehouse.receive(b"".join(lines[start : start + 200]))
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    check_exact(RECORDS)


def test_merging_stops_giving_way_when_files_pile_up(warehouse, tmp_path, busy, tune, monkeypatch):
    tune(_URGENT_AT=4)
    monkeypatch.delattr(Background, "run")
    for end in range(50, 201, 50):
        append(log := tmp_path / "app.log", *LINES[end - 50 : end])
        warehouse.ingest(log)
    with contextlib.closing(upkeep.Upkeep(warehouse)) as task:
        task.step()
    assert len(warehouse.snapshot().tables["events"].files) == 1


@pytest.mark.parametrize("seed", range(6))
def test_whatever_overtakes_the_work_the_answers_are_those_of_one_import(tmp_path, busy, monkeypatch, seed):
    rng = random.Random(seed)
    requests = mixed_visits(rng)
    rng.shuffle(requests) if seed % 2 else requests.sort(key=lambda each: each.second)
    parts = [requests[at : at + len(requests) // 10] for at in range(0, len(requests), len(requests) // 10)]
    warehouse, log, erased = load(tmp_path / "w", settings=SETTINGS), tmp_path / "access.log", []

    def stream_more():
        if parts:
            append(log, *(each.line().encode() for each in parts.pop(0)))
            follower.step()

    def erase():
        if not parts:
            erased.append(rng.choice(requests).ip)
            warehouse.erase(ip=erased[-1])

    def overtaken(_, function, *arguments):
        result = function(*arguments)
        rng.choice([stream_more] * 5 + [erase, warehouse.compact])()
        return result

    monkeypatch.setattr(Background, "run", overtaken)
    with start_import(warehouse) as loader, contextlib.closing(upkeep.Upkeep(warehouse)) as task:
        log.touch()
        follower = Follower(loader, [str(log)], None, "utf-8", 0, threading.Event())
        while parts:
            monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 1000)
            monkeypatch.setattr("footfall.audience.derivation._LARGE_DAY_HITS", 1)
            stream_more()
            monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 0)
            task.step()
        for _ in range(5):
            task.step()
        found = answers(warehouse)  # before the end of the stream could make up for anything
        assert not warehouse.snapshot().tables["session_fragments"].files
        follower.close()
    whole = load(tmp_path / "whole", [each for each in requests if each.ip not in erased], settings=SETTINGS)
    assert found == answers(whole)


@pytest.mark.parametrize("who_dies", ["the background", "the stream"])
def test_work_that_dies_is_made_up_by_the_next_writer(tmp_path, busy, tune, monkeypatch, who_dies):
    tune(_BUSY_DAY_ROWS=10**6)  # so that the posts start no upkeep of their own
    requests = mixed_visits(random.Random(1))
    warehouse = load(tmp_path / "w", settings=SETTINGS)
    monkeypatch.setattr("footfall.derived.SETTLE_SECONDS", 1000)
    monkeypatch.setattr("footfall.audience.derivation._LARGE_DAY_HITS", 1)
    for part in (requests[::2], requests[1::2]):
        warehouse.receive("".join(each.line() for each in part).encode())
    tune(_BUSY_DAY_ROWS=0)
    run, error = Background.run, FootfallError if who_dies == "the background" else SystemExit
    monkeypatch.setattr(
        Background, "run", lambda own, *_: run(own, os._exit, 1) if error is FootfallError else sys.exit()
    )
    with contextlib.closing(upkeep.Upkeep(warehouse)) as task, pytest.raises(error):
        task.step()
    expected = answers(load(tmp_path / "whole", requests, settings=SETTINGS))
    assert answers(warehouse) != expected
    warehouse.compact()
    assert answers(warehouse) == expected
