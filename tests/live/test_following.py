import gzip
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import app_traffic
import httpx
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from prometheus_client.parser import text_string_to_metric_families
from services import free_port, wait_until

from footfall import Warehouse

EXAMPLES = Path(__file__).parents[2] / "examples"
RECORDS = list(app_traffic.events(600, 50))
LINES = [line + b"\n" for line in app_traffic.lines(RECORDS)]


@pytest.fixture(autouse=True)
def quick(add_settings, monkeypatch):
    monkeypatch.setattr("footfall.live.following.SETTLE_SECONDS", 1000)  # only `age` makes a file still
    add_settings("[live]\nbatch_seconds = 0.02")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs" / "app.log"


def append(path, *lines):
    with path.open("ab") as file:
        file.write(b"".join(lines))


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def rotate(log, how):
    """As logrotate does it."""
    for number in range(30, 0, -1):
        for older in log.parent.glob(f"{log.name}.{number}*"):
            if older.name.removesuffix(".gz") == f"{log.name}.{number}":
                older.rename(older.with_name(older.name.replace(f".{number}", f".{number + 1}")))
    copy = log.with_name(f"{log.name}.1")
    if how == "copytruncate":
        shutil.copy(log, copy)
        log.write_bytes(b"")
    else:
        log.rename(copy)
        log.touch()
    if how == "compress":
        copy.with_name(f"{copy.name}.gz").write_bytes(gzip.compress(copy.read_bytes()))
        copy.unlink()


def test_a_half_written_line_is_waited_for(warehouse, log, stored, check_exact):
    with warehouse.follow(log):  # before the file is there
        append(log, LINES[0][:30])
        time.sleep(0.3)
        append(log, LINES[0][30:], LINES[1], LINES[2][:-5])
        stored(2)
        append(log, LINES[2][-5:])
        stored(3)
        assert warehouse.lag()["problem"].to_list() == [None]
    check_exact(RECORDS[:3])
    assert warehouse.sql("FROM rejects").is_empty()


def test_a_last_line_without_a_newline_counts_once_the_file_is_still(warehouse, log, stored, check_exact):
    append(log, LINES[0], LINES[1][:-1])
    with warehouse.follow(log):
        stored(1)
        age(log, 2000)
        stored(2)
        append(log, b"\n", LINES[2])
        stored(3)
    check_exact(RECORDS[:3])


@pytest.mark.parametrize(("seed", "named"), [(1, "app.log"), (2, "."), (3, "*.log")])
def test_random_rotations_lose_and_double_nothing(warehouse, log, stored, check_exact, seed, named):
    chance = random.Random(seed)
    with warehouse.follow(log.parent / named):
        for start in range(0, len(LINES), 25):
            append(log, *LINES[start : start + 25])
            time.sleep(chance.choice([0, 0, 0.02, 0.2]))
            if chance.random() < 0.5:
                rotate(log, chance.choice(["rename", "copytruncate", "compress"]))
        stored(len(LINES))
    warehouse.catch_up(log.parent / named)
    check_exact(RECORDS)


def test_a_copy_taken_before_the_last_lines_were_read_adds_nothing(warehouse, log, check_exact):
    append(log, *LINES[:100])
    warehouse.catch_up(log)
    append(log.with_name("app.log.1"), *LINES[:60], LINES[60][:20])
    log.write_bytes(b"".join(LINES[100:120]))
    warehouse.catch_up(log)
    check_exact(RECORDS[:120])


def test_a_log_trimmed_in_place_counts_its_lines_once(warehouse, log, check_exact):
    append(log, *LINES[:300])
    warehouse.catch_up(log)
    log.write_bytes(b"".join(LINES[200:400]))
    warehouse.catch_up(log)
    check_exact(RECORDS[:400])


def test_a_file_is_read_to_its_end_after_it_is_deleted(warehouse, log, stored, check_exact):
    append(log, *LINES[:5])
    with warehouse.follow(log), log.open("ab", buffering=0) as server:
        stored(5)
        log.unlink()
        append(log, *LINES[10:15])
        server.write(b"".join(LINES[5:10]))
        stored(15)
    check_exact(RECORDS[:15])


def test_rotations_during_a_stop_are_made_up_but_older_copies_are_left_alone(warehouse, log, check_exact):
    append(log, *LINES[100:])
    rotate(log, "compress")
    age(log.with_name("app.log.1.gz"), 86_400)
    append(log, *LINES[:10])
    warehouse.catch_up(log)
    for start in (10, 20):
        append(log, *LINES[start : start + 10])
        rotate(log, "compress")
    warehouse.catch_up(log)
    check_exact(RECORDS[:30])


ROTATIONS = {
    "extension kept": "app.{n}.log",
    "Caddy": "app-2026-03-0{n}T10-00-00.000.log.gz",
    "log4j": "app-{n}.log",
    "olddir": "old/app.log.{n}",
    "olddir elsewhere": "../archive/app.log-2026030{n}.gz",
    "a script's own": "saved{n}.txt",
}


@pytest.mark.parametrize("name", ROTATIONS)
def test_any_rotation_is_followed_and_no_neighbour_is_read(warehouse, log, stored, check_exact, name):
    def truncate(number):
        (copy := log.parent / ROTATIONS[name].format(n=number)).parent.mkdir(exist_ok=True)
        draft = log.with_name(".draft")
        draft.write_bytes(gzip.compress(log.read_bytes()) if copy.suffix == ".gz" else log.read_bytes())
        draft.rename(copy)
        log.write_bytes(b"")

    append(log, *LINES[:10])
    warehouse.catch_up(log)
    for other in ("app.8080.log", "other.log.1", "site2/app.log", "site2/app.log.1", "../site3/app.log.1"):
        (log.parent / other).parent.mkdir(exist_ok=True)
        append(log.parent / other, *LINES[500:510])
    for number in (1, 2):  # while no stream runs
        append(log, *LINES[10 * number : 10 * number + 10])
        truncate(number)
    with warehouse.follow(log):
        stored(30)
        for number in (3, 4, 5):
            append(log, *LINES[10 * number : 10 * number + 10])
            truncate(number)
        stored(60)
    check_exact(RECORDS[:60])


def test_a_removed_log_is_a_problem_for_as_long_as_it_is_gone(warehouse, log, stored, monkeypatch):
    monkeypatch.setattr("footfall.live.following._ABSENT_SECONDS", 0)
    append(log, LINES[0])
    with warehouse.follow(log):
        stored(1)
        log.unlink()
        assert "There is no file at" in wait_until(lambda: warehouse.lag()["problem"].max())
        append(log, LINES[1])
        wait_until(lambda: warehouse.lag()["problem"].to_list() == [None])


def test_streaming_a_log_gives_the_tables_that_importing_it_gives(warehouse, log, tmp_path, stored, monkeypatch):
    monkeypatch.setenv("FOOTFALL_MASK_KEY", "one key for both")
    made = tmp_path / "made"
    subprocess.run([sys.executable, EXAMPLES / "traffic.py", "airline", made, "--visitors", "40"], check=True)
    lines = max(made.iterdir(), key=lambda path: path.stat().st_size).read_bytes().splitlines(keepends=True)
    lines.insert(len(lines) // 2, b"not a log line\n")
    imported = Warehouse(tmp_path / "imported")
    for each in (warehouse, imported):
        each.path.mkdir(exist_ok=True)
        for name in ("footfall.toml", "rules.toml"):
            shutil.copy(EXAMPLES / "airline" / name, each.path)
    cuts = [0, *sorted(random.Random(1).sample(range(1, len(lines)), 8)), len(lines)]
    with warehouse.follow(log):
        for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
            append(log, *lines[start:end])
            stored(end)
    imported.ingest(log)
    queries = [f"FROM {table}" for table in ("hits", "sessions", "clicks", "daily_actives", "blocklist", "link_stats")]
    queries += ["SELECT * EXCLUDE (read_at) FROM rejects", "SELECT rule, sum(hits) FROM filtered GROUP BY rule"]
    for query in queries:
        streamed, whole = (each.sql(f"{query} ORDER BY ALL") for each in (warehouse, imported))
        assert whole.height, query
        assert_frame_equal(streamed, whole)


def test_an_idle_stream_writes_nothing(warehouse, log, stored):
    def files():
        found = (path for path in warehouse.path.rglob("*") if path.is_file() and path.parent.name != "locks")
        return {path: path.stat().st_mtime_ns for path in found if path.suffix != ".lock"}

    append(log, *LINES)
    with warehouse.stream(log):
        stored(len(LINES))
        wait_until(lambda: 'footfall_batch_seconds_count{task="files"} 1.0' in warehouse.metrics())
        wait_until(lambda: warehouse.lag()["behind"].sum() == 0)
        before = files()
        time.sleep(2.5)
        assert files() == before


def test_sigterm_finishes_the_batch(stream, log, check_exact):
    append(log, *LINES)
    process = stream(log, dying=("footfall.loading.loader:Loader.stage", 1, "terminate"))
    assert process.wait(120) == 0
    process.says("gained 600 lines")
    check_exact(RECORDS)


def test_two_streams_on_one_log_store_it_once(warehouse, stream, log, stored, check_exact):
    both = [stream(log), stream(log)]
    for process in both:
        process.says("Streaming into")
    for start in range(0, len(LINES), 60):
        append(log, *LINES[start : start + 60])
        time.sleep(0.05)
    both[0].send_signal(signal.SIGKILL)
    stored(len(LINES))
    both[1].finish()
    check_exact(RECORDS)


def test_metrics_count_lines_rejects_lag_and_batch_time(warehouse, stream, log, stored):
    def samples():
        text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {sample.name: sample.value for sample in found}

    port = free_port()
    append(log, *LINES[:9], b"poison\n")
    process = stream(log, "--metrics-port", port).says("Streaming into")
    stored(10)
    wait_until(lambda: samples()["footfall_batch_seconds_count"] == 1 and samples()["footfall_lag"] == 0)
    found = samples()
    assert [found[f"footfall_{name}"] for name in ("lines_total", "rejects_total", "lag", "up")] == [10, 1, 0, 1]
    assert found["footfall_batch_seconds_sum"] > 0
    assert warehouse.lag().rows() == [("files", "source", 0, "bytes", None)]
    process.kill()
    process.wait()
    assert warehouse.lag().is_empty()


def test_a_file_that_is_no_log_is_shown_and_holds_up_no_other(warehouse, log, stored):
    other = log.with_name("notes.txt")
    other.write_text("hello\n")
    append(log, *LINES[:3])
    with warehouse.follow([other, log]):
        stored(3)
        problem = wait_until(lambda: warehouse.lag().select(pl.col("problem").max()).item())
    assert "notes.txt is in no format" in problem


@pytest.mark.parametrize(
    ("arguments", "settings", "code", "message"),
    [
        ([], "", 2, "nothing to stream"),
        (["s3://logs/a.log", "--once"], "", 2, "cannot be followed"),
        (["-"], "", 2, "cannot be followed"),
        (["missing.log", "--once"], "", 1, "There is no file"),
        (["a.log", "--format", "combine"], "", 2, "Did you mean 'combined'"),
        ([], "[live.redis]\nurl = 'localhost'", 2, "redis://"),
        ([], "[live.redis]\nurl = 'redis://'\nban_prefix = 'footfall:'", 2, "must not overlap"),
        ([], "[live.kafka]\nbrokers = ''", 2, "name the topics"),
        ([], "[live.search]\nurl = '${NO_SUCH_VARIABLE}'", 2, "NO_SUCH_VARIABLE"),
        ([], "[live.kafka]\nbrokers = ''\ntopics = ['a']\nroutes = [{topic = 'a'}]", 2, "both read and written"),
        ([], "[live.kafka]\nbrokers = ''\ntopics = ['a']\noptions.sasl.user = 'a'", 2, "sasl.user"),
    ],
)
def test_mistakes_are_named(footfall, add_settings, arguments, settings, code, message):
    add_settings(settings)
    assert message in footfall("stream", *arguments, code=code).stderr
