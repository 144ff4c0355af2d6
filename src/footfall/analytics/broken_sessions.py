"""Sessions that have lost a click, or in which one has been judged anew. They are made again from the stored hits."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from footfall.analytics.fragments import KEYS, inputs, join, owners
from footfall.base.frames import stack
from footfall.derived.arrays import Flags, Numbers, flags_of
from footfall.model.clicks import SESSION_KEY, judged_hits, page_views, route_changes
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, in_groups

_START, _END = pl.col("started_at"), pl.col("ended_at")


class BrokenSessions:
    def __init__(self, snapshot: Snapshot, fragments: Sequence[pl.DataFrame], doubted: pl.DataFrame, gap: int) -> None:
        """Those that hold a doubted `visitor_id` and `ts`, once the stored sessions and the fragments are joined."""
        self._doubted, self._visitors = doubted.unique().sort("ts"), doubted["visitor_id"].unique().implode()
        is_theirs = pl.col("visitor_id").is_in(self._visitors)
        theirs = [stack([each.select(KEYS) for each in fragments]).filter(is_theirs)] if fragments else []
        times = pl.concat([doubted["ts"], *(each[name] for each in theirs for name in ("started_at", "ended_at"))])
        low, high = times.dt.epoch().sort().gather([0, -1])
        files = [file for file in snapshot.tables["sessions"].files if file.overlaps(low, high)]
        stored = snapshot.scan("sessions", files).filter(is_theirs).select(KEYS).collect()
        joined = join(stack([stored, *theirs]), gap).rows().sort("started_at")
        self.sessions = joined.join_asof(
            self._doubted,
            left_on="started_at",
            right_on="ts",
            by="visitor_id",
            strategy="forward",
            check_sortedness=False,
        ).filter(pl.col("ts") <= _END)

    def include(self, fragments: pl.DataFrame) -> Flags:
        return self._hold(fragments, "started_at")

    def clicks(self, snapshot: Snapshot) -> Iterator[pl.DataFrame]:
        """Those that the sessions now have, and any at a doubted moment that was in no session."""
        spans = self.sessions.select(_START.dt.epoch(), _END.dt.epoch())
        moments = self._doubted["ts"].dt.epoch()
        starts, ends = (np.append(side, moments) for side in spans)
        hits = snapshot.tables["hits"]
        files = [file for file in hits.files if _reaches(file, starts, ends)]
        routed = route_changes(snapshot, (int(starts.min()), int(ends.max())))
        for group in list(in_groups(files, 4 * FULL_FILE_ROWS)) or [[]]:
            views = page_views(judged_hits(snapshot, group), routed).filter(pl.col("visitor_id").is_in(self._visitors))
            rows, routed = views.select(inputs(hits.schema)).collect(), routed.clear()
            keys = rows.select("visitor_id", "ts", session_cookie=SESSION_KEY)
            marked = keys.join(
                self._doubted.with_columns(is_doubted=True), ["visitor_id", "ts"], "left", maintain_order="left"
            )
            yield rows.filter(self._hold(keys, "ts") | flags_of(marked["is_doubted"]))

    def _hold(self, rows: pl.DataFrame, time: str) -> Flags:
        """Whether each row lies within one of these sessions, and has its owner."""
        spans = self.sessions.select(owners(self.sessions), _START, _END)
        theirs = pl.DataFrame([owners(rows), rows[time].alias("ts")]).with_row_index()
        theirs = theirs.filter(pl.col("owner").is_in(spans["owner"].implode())).sort("ts")
        found = theirs.join_asof(spans, left_on="ts", right_on="started_at", by="owner", check_sortedness=False)
        is_held = np.zeros(rows.height, np.bool_)
        is_held[found.filter(pl.col("ts") <= _END)["index"]] = True
        return is_held


def _reaches(file: DataFile, starts: Numbers, ends: Numbers) -> bool:
    return file.low is None or file.high is None or bool(((starts <= file.high) & (ends >= file.low)).any())
