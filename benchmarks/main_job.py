"""Times `footfall report` on a combined log, from an empty warehouse with default settings, beside GoAccess.

python benchmarks/main_job.py access.log [--geo GeoLite2-City.mmdb] [--target 10] [--analog]
"""

import argparse
import gzip
import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from measure import FOOTFALL, folder_bytes, median, run, verdict

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("log", type=Path)
parser.add_argument("--geo", type=Path, action="append", default=[], help="also time it with this place database")
parser.add_argument("--target", type=float, default=10, help="times GoAccess")
parser.add_argument("--analog", action="store_true", help="time Analog too, which may need many gigabytes")
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()
if missing := [name for name in ("goaccess", *["analog"] * arguments.analog) if not shutil.which(name)]:
    sys.exit(f"Install {' and '.join(missing)} first: scripts/services does it.")

with tempfile.TemporaryDirectory() as scratch:
    log, page, warehouse, small = arguments.log, f"{scratch}/r.html", f"{scratch}/w", Path(scratch, "small.log")
    if log.suffix == ".gz":  # which GoAccess may not read
        log = Path(scratch, log.stem)
        with gzip.open(arguments.log) as packed, log.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    with log.open("rb") as lines:
        small.write_bytes(b"".join(itertools.islice(lines, 10_000)))
    report = [*FOOTFALL, "-w", warehouse, "report", "-o", page]
    commands = {
        "GoAccess": ["goaccess", log, "--log-format=COMBINED", "--no-progress", "-o", page],
        **({"Analog": ["analog", "-G", "+CLOGFORMAT COMBINED", "+A", log, f"+O{page}"]} if arguments.analog else {}),
        "importing Polars and DuckDB": [sys.executable, "-c", "import polars, duckdb"],
        "Footfall on 10,000 lines": [*report, small],
        **({"Footfall with --geo": [*report, log, *(f"--geo={f}" for f in arguments.geo)]} if arguments.geo else {}),
        "Footfall": [*report, log],
    }
    runs = {name: [] for name in commands}
    # The programs take turns, so that a slow spell of the machine hits them all.
    for _, (name, command) in itertools.product(range(arguments.rounds), commands.items()):
        shutil.rmtree(warehouse, ignore_errors=True)
        runs[name].append(run(*command))
    share = folder_bytes(warehouse) / log.stat().st_size

costs = {name: median(each) for name, each in runs.items()}
for name, cost in costs.items():
    print(f"{name:<44}{cost.seconds:>9.2f} s {cost.megabytes:>6.0f} MB")
seconds = {name: cost.seconds for name, cost in costs.items()}
verdict("Faster than GoAccess", seconds["GoAccess"] / seconds["Footfall"], at_least=arguments.target)
if arguments.analog:
    verdict("Faster than Analog", seconds["Analog"] / seconds["Footfall"], at_least=2.5)
verdict("Peak memory", costs["Footfall"].megabytes, at_most=512, unit=" MB")
verdict("Warehouse against log", 100 * share, at_most=20, unit="%")
start_up = seconds["Footfall on 10,000 lines"] / seconds["importing Polars and DuckDB"]
verdict("10,000 lines against the imports alone", start_up, at_most=2.5)
if arguments.geo:
    verdict(
        "Added by the place database",
        100 * (seconds["Footfall with --geo"] / seconds["Footfall"] - 1),
        at_most=15,
        unit="%",
    )
