"""What 10,000 small batches do to a stream and its warehouse, against the same lines imported at once.

    python benchmarks/live_endurance.py LOG [--batches N] [--lines N]

One process follows the log as it grows by `--lines` at a time. Another follows only the last batches, on top of an
import of the rest. Times are CPU times, since a long run is seldom alone on its machine.
"""

import argparse
import concurrent.futures
import itertools
import multiprocessing
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil
from measure import FOOTFALL, run, verdict

from footfall import Warehouse
from footfall.live.following import Follower
from footfall.live.upkeep import upkeep_for
from footfall.loading.loader import start_import

MEASURED_BATCHES = 200
QUERIES = (
    "SELECT path, count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "SELECT count(*), sum(page_views) FROM sessions",
    "SELECT day, count(*) FROM daily_actives GROUP BY 1 ORDER BY 1",
)
# Replaced files stay for 15 minutes by default, which would hide whether others build up.
SETTINGS = "[store]\ngrace_minutes = 0.5\n"


def follow(folder, source, imported, batches, size):
    """Import the first batches at once and stream the others. Gives the last batches' mean time, and the memory."""
    folder.mkdir()
    (folder / "footfall.toml").write_text(SETTINGS)
    warehouse, log, times = Warehouse(folder), folder.with_suffix(".log"), []
    with source.open("rb") as lines, log.open("wb", buffering=0) as growing:
        for _ in range(imported):
            growing.write(b"".join(itertools.islice(lines, size)))
        run(*FOOTFALL, "-w", folder, "ingest", log)
        with start_import(warehouse) as loader:
            # The stream's own tasks, stepped by hand: waiting for their threads would add its own CPU time.
            follower = Follower(loader, [str(log)], None, "utf-8", 0, threading.Event())
            upkeep = upkeep_for(warehouse, loader.writer)
            for number in range(imported + 1, batches + 1):
                if not growing.write(b"".join(itertools.islice(lines, size))):
                    raise SystemExit(f"{source} has too few lines for {batches} batches of {size}.")
                began = time.process_time()
                follower.step()
                if number % 40 == 0:
                    for task in upkeep:
                        task.step()
                times.append(time.process_time() - began)
                megabytes = psutil.Process().memory_info().rss / 2**20
                if number % 500 == 0 and not imported:
                    batch = 1000 * statistics.mean(times[-500:])
                    print(f"{number:>6} batches: {batch:.0f} ms, {megabytes:.0f} MB, {files(folder)}", flush=True)
            for task in upkeep:
                task.close()
    return statistics.mean(times[-MEASURED_BATCHES:]), megabytes


def files(folder):
    used = sum(len(table.files) for table in Warehouse(folder).snapshot().tables.values())
    return f"{used} files in use, {sum(1 for _ in folder.rglob('*.*'))} on disk"


def query(folder):
    """The answers and the best time, opening the warehouse anew as a command does."""
    times = []
    for _ in range(5):
        began, warehouse = time.process_time(), Warehouse(folder)
        answers = [warehouse.sql(text).rows() for text in QUERIES]
        times.append(time.process_time() - began)
    return answers, min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--batches", type=int, default=10_000)
    parser.add_argument("--lines", type=int, default=100)
    options = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, imported in (("streamed", 0), ("imported", options.batches - MEASURED_BATCHES)):
            folder = Path(scratch, name)
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                batch, memory = pool.submit(
                    follow, folder, options.log, imported, options.batches, options.lines
                ).result()
            print(f"{name}: {1000 * batch:.0f} ms a batch, {memory:.0f} MB, {files(folder)}", flush=True)
            results[name] = (batch, memory)
        whole = Path(scratch, "whole")
        run(*FOOTFALL, "-w", whole, "ingest", Path(scratch, "streamed.log"))
        (answers, slow), (expected, quick) = query(Path(scratch, "streamed")), query(whole)
    assert answers == expected
    print(f"queries: {1000 * slow:.0f} ms streamed, {1000 * quick:.0f} ms imported at once")
    verdict("Batch time, against the import", results["streamed"][0] / results["imported"][0], at_most=1.5)
    verdict("Memory, against the import", results["streamed"][1] / results["imported"][1], at_most=1.5)
    verdict("Query time, against the import", slow / quick, at_most=1.5)


if __name__ == "__main__":
    main()
