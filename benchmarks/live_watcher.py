"""A stream as another process sees it: when each line could first be queried, and what was merged meanwhile."""

import bisect
import collections
import threading
import time

import numpy as np
import polars as pl
import psutil

from footfall.model.schema import WAITING


class Watcher(threading.Thread):
    def __init__(self, warehouse):
        super().__init__(daemon=True)
        self.replaced = collections.defaultdict(list)  # by table, the rows of the files that each commit removed
        self._done, self._warehouse = threading.Event(), warehouse
        self._seen = collections.defaultdict(lambda: [(0, 0.0)])  # by a source's name, each position and its time
        self._most_waiting = 0

    def run(self):
        last = self._warehouse.snapshot()
        while not self._done.wait(0.02):
            if (snapshot := self._warehouse.snapshot()).version != last.version:
                now = time.monotonic()
                for name, end in snapshot.scan("reads").group_by("name").agg(pl.max("end")).collect().iter_rows():
                    self._seen[name].append((end, now))
                for table in ("hits", "events", WAITING):
                    kept = {file.name for file in snapshot.tables[table].files}
                    if rows := sum(file.rows for file in last.tables[table].files if file.name not in kept):
                        self.replaced[table].append(rows)
                self._most_waiting = max(self._most_waiting, snapshot.tables[WAITING].rows)
                last = snapshot

    def has_seen(self, name, end):
        return self._seen[name][-1][0] >= end

    def report(self, ticks, process_id):
        """A tick is a source's name, a position, when the lines up to it were due, and their number."""
        self._done.set()
        stream, tables = psutil.Process(process_id), self._warehouse.snapshot().tables
        megabytes = sum(each.memory_info().rss for each in [stream, *stream.children()]) / 2**20
        for table in ("hits", "events"):
            if held := tables[table].files:
                merges, rows = self.replaced[table], tables[table].rows
                print(f"  {table}: {rows:,} rows in {len(held)} files, after {len(merges)} merges of {sum(merges):,}")
        print(f"  sessions: {len(self.replaced[WAITING])} joins; at most {self._most_waiting:,} fragments waited")
        print(f"  memory at the end: {megabytes:.0f} MB")
        seen = self._seen
        waits = [seen[name][bisect.bisect_left(seen[name], (end,))][1] - due for name, end, due, _ in ticks]
        waits = np.repeat(waits, [count for *_, count in ticks])
        print(f"  until queryable: median {np.median(waits):.2f} s, longest {waits.max():.2f} s")
        return waits
