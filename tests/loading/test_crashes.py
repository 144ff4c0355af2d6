"""Whatever stops an import, running it again gives the tables of an undisturbed run."""

import itertools
import random
import shutil
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from plain_model import assert_holds, traffic, write
from services import unavailable

from footfall import Warehouse

COMMAND = [sys.executable, "-m", "footfall"]
# Kills the process just after its nth write of a file or a Delta commit.
DYING = """
import itertools, os, signal, sys
from footfall.cli import main
from footfall.store import parquet, table

steps, fatal = itertools.count(), int(sys.argv.pop(1))
def deadly(function):
    def wrapper(*arguments):
        result = function(*arguments)
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return wrapper
parquet.write, parquet.copy, table.Table.apply = map(deadly, (parquet.write, parquet.copy, table.Table.apply))
main()
"""


def assert_sound(warehouse, hits):
    assert_holds(warehouse, hits)
    assert warehouse.status()["stored"].sum() == len(hits)
    assert pl.read_delta(warehouse.path / "tables" / "hits").height == len(hits)
    used = {file.name for table in warehouse.snapshot().tables.values() for file in table.files}
    assert {path.name for path in warehouse.path.glob("tables/*/*") if path.is_file()} == used
    assert not list(warehouse.path.glob("locks/writer-*"))


@pytest.fixture
def begun(warehouse, tmp_path):
    """A warehouse that has read the start of a log, up to the middle of a line."""
    hits = traffic(random.Random(5), 200)
    text = write(tmp_path / "access.log", hits).read_text() + "junk\n"
    (tmp_path / "access.log").write_text(text[:9000])
    warehouse.path.mkdir()
    (warehouse.path / "footfall.toml").write_text("[store]\ngrace_minutes = 0\n")
    warehouse.ingest(tmp_path / "access.log")
    (tmp_path / "access.log").write_text(text)
    return hits


@pytest.mark.parametrize("command", ["ingest", "undo"])
def test_a_kill_at_every_step(warehouse, tmp_path, begun, command):
    log = tmp_path / "access.log"
    if command == "undo":
        warehouse.ingest(log)
        warehouse.compact()
    counts = set()
    for step in itertools.count():
        copy = Warehouse(shutil.copytree(warehouse.path, tmp_path / str(step)))
        arguments = [str(step), "-w", copy.path, command, *([log] if command == "ingest" else [])]
        code = subprocess.run([sys.executable, "-c", DYING, *arguments], capture_output=True).returncode
        # Even before any recovery, a reader sees all of the change or none of it.
        stored, views, clicks = copy.sql(
            "SELECT (SELECT count(*) FROM hits), (SELECT sum(page_views) FROM sessions), (SELECT count(*) FROM clicks)"
        ).row(0)
        assert (stored, views) == (copy.status()["stored"].sum(), clicks)
        assert copy.backup(tmp_path / f"backup-{step}").hits == stored
        assert copy.check().is_empty()
        counts.add(stored)
        copy.ingest(log)
        assert_sound(copy, begun)
        if code != -signal.SIGKILL:
            break
    assert (code, len(counts)) == (0, 2)
    assert step >= 6


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    hits = traffic(random.Random(6), 30_000, addresses=200)
    return write(tmp_path_factory.mktemp("large") / "access.log", hits), hits


def test_kills_at_random_moments(warehouse, large):
    log, hits = large
    warehouse.path.mkdir()
    (warehouse.path / "footfall.toml").write_text("[store]\ngrace_minutes = 0\n")
    rng = random.Random(0)
    for _ in range(6):
        with subprocess.Popen([*COMMAND, "-w", warehouse.path, "ingest", log], stderr=subprocess.DEVNULL) as process:
            time.sleep(rng.uniform(0.25, 0.7))
            process.kill()
    warehouse.ingest(log)
    assert_sound(warehouse, hits)


def test_racing_imports(warehouse, large):
    log, hits = large
    racers = [subprocess.Popen([*COMMAND, "-w", warehouse.path, "ingest", log]) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert_sound(warehouse, hits)


@pytest.mark.parametrize("kilobytes", [8, 200, 800])
def test_a_full_disk(warehouse, large, tmp_path, kilobytes):
    log, hits = large
    (disk := tmp_path / "disk").mkdir()
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={kilobytes}k small '{disk}'"
    if not shutil.which("unshare") or subprocess.run([*namespace, mount], capture_output=True).returncode:
        unavailable("a small file system cannot be mounted here")
    script = f"{mount}; \"$@\"; code=$?; cp -a '{disk}/w' '{warehouse.path}'; exit $code"
    done = subprocess.run([*namespace, script, "sh", *COMMAND, "-w", disk / "w", "ingest", log], capture_output=True)
    assert done.returncode == 1
    assert b"No space left" in done.stderr and b"Traceback" not in done.stderr
    warehouse.ingest(log)
    assert_sound(warehouse, hits)
