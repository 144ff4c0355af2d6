#!/usr/bin/env python3
"""A long history, against an earlier commit: the overview over HTTP, the report, and the memory of both.

    python benchmarks/history.py access.log FOLDER [--hits 20000000] [--against 699641c]

The log is imported again and again, each time after the last and with half of its clients at new addresses, until
there are enough hits. It must be in the combined format. Each version makes its own warehouse in FOLDER, and a second
run uses those that are there. No answer is cached. Each filter is the top row of a card.
"""

import argparse
import contextlib
import datetime as dt
import itertools
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import psutil
from measure import FOOTFALL, folder_bytes, run, serving, verdict

CLICKED = ("pages", "ips", "countries", "browsers", "channels")
DAY_FORMAT = "%d/%b/%Y"
LINES_AT_ONCE = 10_000_000  # in one import


def copies(log, hits):
    """Frames of lines."""
    parts = r"^(?<start>[0-9a-f]*[.:][0-9a-f]*[.:])(?<part>[0-9]+)(?<between>\S* [^\[]*\[)(?<day>[^:]+)(?<rest>.*)"
    text = pl.read_lines(log)["line"]
    lines = text.str.extract_groups(parts).struct.unnest().with_columns(line=text)
    lines = lines.with_columns(pl.col("day").str.to_date(DAY_FORMAT, strict=False), pl.col("part").cast(pl.Int64))
    # A few lines from a wrong clock must not spread the copies over years.
    length = lines["day"].quantile(0.999) - lines["day"].quantile(0.001) + dt.timedelta(days=1)
    moves = pl.struct("start", "part").hash() % 2 == 0
    for number in itertools.count():
        day = (pl.col("day") + dt.timedelta(days=number * length.days)).dt.to_string(DAY_FORMAT)
        part = pl.when(moves).then((pl.col("part") + 7 * number) % 256).otherwise("part")
        moved = pl.concat_str("start", part, "between", day, "rest")
        copy = lines.select(line=moved).drop_nulls() if number else lines.select("line")
        yield copy.head(hits)
        if (hits := hits - copy.height) <= 0:
            return


@contextlib.contextmanager
def version(source):
    """Commands run this code. None is the installed one."""
    earlier = dict(os.environ)
    os.environ.update({"PYTHONPATH": str(source)} if source else {})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(earlier)


def checked_out(commit, folder):
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
    run(FOOTFALL[0], "-m", "compileall", "-q", folder)
    return folder / "src"


def build(log, hits, sources):
    """`sources` has the code for each warehouse."""
    part, size, seconds = next(iter(sources)).with_name("part.log"), 0, dict.fromkeys(sources, 0.0)
    frames = copies(log, hits)
    for first in frames:
        with part.open("wb") as file:
            for frame in itertools.chain([first], itertools.islice(frames, LINES_AT_ONCE // first.height - 1)):
                frame.write_csv(file, include_header=False, quote_style="never")
        size += part.stat().st_size
        for warehouse, source in sources.items():
            with version(source):
                seconds[warehouse] += run(*FOOTFALL, "-w", warehouse, "ingest", part).seconds
        part.unlink()
    for warehouse in sources:
        share = folder_bytes(warehouse) / size
        print(f"{warehouse.name}: imported in {seconds[warehouse]:.0f} s, and {share:.0%} of the log's size")


def peak_megabytes():
    """Of the server, which is this process's only child."""
    [server] = psutil.Process().children()
    with contextlib.suppress(OSError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) / 1024
    return server.memory_info().rss / 2**20


def overviews(warehouse, runs):
    """The median seconds of each question, and the server's memory."""
    with serving(warehouse) as client:

        def ask(**chosen):
            began = time.perf_counter()
            figures = client.get("api/overview", params=chosen).raise_for_status().json()
            return time.perf_counter() - began, figures

        whole = ask()[1]
        last = dt.date.fromisoformat(whole["graph"]["end"][:10]) - dt.timedelta(days=1)
        questions = {"all": {}, "a day": {"period": str(last)}}
        for card in CLICKED:
            dimension, value = next(iter(whole["cards"][card][0].items()))
            questions[card] = {"filter": f"{dimension}={value or ''}"}
        seconds = {name: statistics.median(ask(**each)[0] for _ in range(runs)) for name, each in questions.items()}
        return seconds, peak_megabytes(), whole["totals"]["hits"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hits", type=int, default=20_000_000)
    parser.add_argument("--against", default="699641c", help="a commit, or '' for none")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--build", action="store_true", help="only make the warehouses")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    sources = {folder / "now": None}
    if arguments.against:
        sources[folder / arguments.against] = checked_out(arguments.against, folder / "code")
    missing = {warehouse: source for warehouse, source in sources.items() if not warehouse.exists()}
    if arguments.build:
        build(arguments.log, arguments.hits, missing)
        return
    if missing:
        # In a process of its own, since a command's peak memory counts that of the process which starts it.
        subprocess.run([sys.executable, __file__, *sys.argv[1:], "--build"], check=True)
    found = []
    for warehouse, source in sources.items():
        with version(source):
            seconds, megabytes, hits = overviews(warehouse, arguments.runs)
            report = run(*FOOTFALL, "-w", warehouse, "report", "-o", folder / "report.html")
        found.append(seconds | {"report": report.seconds})
        times = ", ".join(f"{name} {value:.2f} s" for name, value in found[-1].items())
        print(f"{warehouse.name}, {hits:,} hits: {times}. Server {megabytes:.0f} MB, report {report.megabytes:.0f} MB.")
        if source is None:
            verdict("The server's memory", megabytes, at_most=1000, unit=" MB")
            verdict("The report's memory", report.megabytes, at_most=600 if hits <= 10**7 else 1000, unit=" MB")
    if arguments.against:
        now, earlier = found
        verdict("The unfiltered overview", earlier["all"] / now["all"], at_least=10)
        for card in CLICKED:
            verdict(f"Filtered by the top of {card}", earlier[card] / now[card], at_least=3)
        for name in ("a day", "report"):
            print(f"{name.capitalize():<44}{earlier[name] / now[name]:>9.2f}x")


if __name__ == "__main__":
    main()
