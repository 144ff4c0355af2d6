"""The time until a line of an access log can be queried, when the log is followed and when it is posted over HTTP.

python benchmarks/live_logs.py LOG [--rate LINES_A_SECOND] [--seconds N] [--only follow|post]
"""

import argparse
import concurrent.futures
import itertools
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from live_watcher import Watcher
from measure import FOOTFALL, serving, verdict

from footfall import Warehouse
from footfall.web.keys import Keys

WRITES_A_SECOND, CLIENTS = 20, 40


def paced(options):
    """Runs of lines, each when it is due, with that time."""
    began = time.monotonic()
    with options.log.open("rb") as lines:
        for number in range(options.seconds * WRITES_A_SECOND):
            if not (run := list(itertools.islice(lines, options.rate // WRITES_A_SECOND))):
                raise SystemExit(f"{options.log} has too few lines for {options.seconds} s at this rate.")
            time.sleep(max((due := began + number / WRITES_A_SECOND) - time.monotonic(), 0))
            yield run, due


def follow(folder, options):
    (warehouse := Warehouse(folder)).configure(timezone="UTC")
    (log := folder.with_suffix(".log")).touch()
    (watcher := Watcher(warehouse)).start()
    with subprocess.Popen([*FOOTFALL, "-w", folder, "stream", log]) as stream, log.open("ab", buffering=0) as file:
        try:
            while warehouse.lag().is_empty():
                time.sleep(0.1)
            ticks = []
            for run, due in paced(options):
                file.write(b"".join(run))
                ticks.append((str(log), file.tell(), due, len(run)))
            while not watcher.has_seen({str(log): file.tell()}) and stream.poll() is None:
                time.sleep(0.1)
            return watcher.report(ticks, stream.pid)
        finally:
            stream.terminate()


def post(folder, options):
    (warehouse := Warehouse(folder)).configure(timezone="UTC")
    key = Keys(warehouse).create("benchmark", "write")

    def send(run, due):
        client.post("/api/ingest", content=b"".join(run), auth=key).raise_for_status()
        return time.monotonic() - due  # the answer comes once the lines are stored

    with serving(folder) as client, concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients:
        posts = [clients.submit(send, *each) for each in paced(options)]
        waits = np.array([each.result() for each in posts])
    print(f"  until stored: median {np.median(waits):.2f} s, longest {waits.max():.2f} s")
    return waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--rate", type=int, default=20_000)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--only", choices=["follow", "post"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for way in (follow, post):
            if options.only in (None, way.__name__):
                print(f"To {way.__name__} {options.rate:,} lines a second for {options.seconds} s:")
                waits = way(Path(scratch, way.__name__), options)
                verdict("99th percentile until queryable", np.quantile(waits, 0.99), at_most=1, unit=" s")


if __name__ == "__main__":
    main()
