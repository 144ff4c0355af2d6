"""A stream as another process sees it: when each line could first be queried, and what was merged meanwhile."""

import bisect
import itertools
import threading
import time

import numpy as np
import polars as pl
import psutil

from footfall.model.schema import WAITING


def _positions(snapshot):
    return dict(snapshot.scan("reads").group_by("name").agg(pl.max("end")).collect().iter_rows())


class Watcher(threading.Thread):
    """While the stream runs, it only keeps each snapshot with its time, so that it takes little from the machine."""

    def __init__(self, warehouse):
        super().__init__(daemon=True)
        self._done, self._warehouse = threading.Event(), warehouse
        self._seen = [(time.monotonic(), warehouse.snapshot())]

    def run(self):
        while not self._done.wait(0.02):
            if (snapshot := self._warehouse.snapshot()).version != self._seen[-1][1].version:
                self._seen.append((time.monotonic(), snapshot))

    def has_seen(self, ends):
        """Whether these positions are stored, by their sources' names."""
        return ends.items() <= _positions(self._seen[-1][1]).items()

    def replaced(self, table):
        """The rows of the files that each commit removed."""
        files = [{file.name: file.rows for file in snapshot.tables[table].files} for _, snapshot in self._seen]
        gone = (sum(was[name] for name in was.keys() - now.keys()) for was, now in itertools.pairwise(files))
        return list(filter(None, gone))

    def report(self, ticks, process_id):
        """A tick is a source's name, a position, when the lines up to it were due, and their number."""
        self._done.set()
        stream, tables = psutil.Process(process_id), self._warehouse.snapshot().tables
        megabytes = sum(each.memory_info().rss for each in [stream, *stream.children()]) / 2**20
        for table in ("hits", "events"):
            if held := tables[table].files:
                merges, rows = self.replaced(table), tables[table].rows
                print(f"  {table}: {rows:,} rows in {len(held)} files, after {len(merges)} merges of {sum(merges):,}")
        waited = max(snapshot.tables[WAITING].rows for _, snapshot in self._seen)
        print(f"  sessions: {len(self.replaced(WAITING))} joins; at most {waited:,} fragments waited")
        print(f"  memory at the end: {megabytes:.0f} MB")
        stored = [(_positions(snapshot), at) for at, snapshot in self._seen]
        waits = [
            stored[bisect.bisect_left(stored, end, key=lambda each: each[0].get(name, 0))][1] - due
            for name, end, due, _ in ticks
        ]
        waits = np.repeat(waits, [count for *_, count in ticks])
        print(f"  until queryable: median {np.median(waits):.2f} s, longest {waits.max():.2f} s")
        return waits
