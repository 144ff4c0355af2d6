"""Shows how `footfall report LOG` scales with its cores, and which phases are serial. Needs Linux.

python benchmarks/cores.py access.log
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PHASES = ("starting", "reading and staging", "deriving and committing", "reporting")
JOB = """
import json, sys, time
marks = [(float(sys.argv[3]), 0)]
def mark():
    marks.append((time.time(), time.process_time()))
from footfall.cli import process_settings
process_settings.tune()
from footfall import Warehouse
from footfall.loading.loader import Loader
import footfall.loading.ingest, footfall.report.figures
commit, commits = Loader.commit, []
def timed_commit(*arguments, **keywords):
    began = time.time(), time.process_time()
    try:
        return commit(*arguments, **keywords)
    finally:
        commits.append((time.time() - began[0], time.process_time() - began[1]))
Loader.commit = timed_commit
mark()
warehouse = Warehouse(sys.argv[2] + "/w")
warehouse.ingest(sys.argv[1])
marks.append(tuple(now - sum(spent) for now, spent in zip((time.time(), time.process_time()), zip(*commits))))
mark()
warehouse.report(sys.argv[2] + "/r.html")
mark()
print(json.dumps([[b - a for a, b in zip(*pair)] for pair in zip(marks, marks[1:])]))
"""


def phases(log, cores):
    """The wall time and the processor time of each phase."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", JOB, log, scratch, str(time.time())]
        return json.loads(subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, cores)))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("log", type=Path)
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()
usable = sorted(os.sched_getaffinity(0))
counts = sorted({*(2**power for power in range(len(usable).bit_length())), len(usable)})
runs = {count: [] for count in counts}
for _ in range(arguments.rounds):
    for count in counts:
        runs[count].append(phases(arguments.log, usable[:count]))

middle = {
    count: sorted(each, key=lambda run: sum(wall for wall, _ in run))[len(each) // 2] for count, each in runs.items()
}
for count, run in middle.items():
    print(f"{count} of {len(usable)} cores{'seconds':>24}{'cores busy':>12}{'against one core':>18}")
    whole, alone = ([sum(times) for times in zip(*each, strict=True)] for each in (run, middle[1]))
    for name, (wall, busy), (serial, _) in zip((*PHASES, "all"), [*run, whole], [*middle[1], alone], strict=True):
        print(f"  {name:<26}{wall:>8.2f}{busy / wall:>12.2f}{serial / wall:>17.2f}x")
