"""Several questions about the same rows, answered from stored summaries and one pass over what those leave."""

import collections
import functools
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from footfall.analytics.filters import all_of
from footfall.analytics.rows import Rows
from footfall.analytics.summaries import blocks, scanning
from footfall.analytics.summaries.blocks import Block, Cover
from footfall.analytics.summaries.catalogue import CLICKS, SITE, SUMMARIES, TIMES, WORKED_OUT, Need, Summary, Table
from footfall.analytics.summaries.viewers import IS_LEFT_OUT, VIEWERS
from footfall.enrich.crawler_identity import with_dns_verdicts
from footfall.model.clicks import IS_CLICK
from footfall.model.schema import SUMMARY_ROWS, TABLES, rule_columns
from footfall.store.table import DataFile


class Summed(NamedTuple):
    rows: pl.LazyFrame
    size: int  # about so many rows, or fewer


class _Choice(NamedTuple):
    summary: Summary
    is_stored: bool  # whether blocks can stand in for their files


def usable_summaries(hits: pl.Schema) -> list[Summary]:
    """A rule's column may have taken the name of a key, with any type."""
    taken = set(rule_columns(hits)) - {"page"}
    return [summary for summary in SUMMARIES if taken.isdisjoint(summary.keys)]


class Reading:
    """Say what is wanted first. `read` then serves it all, after which any thread may `get` it."""

    def __init__(self, rows: Rows, stored: Sequence[Block] | None = None) -> None:
        self.rows, self._tables = rows, rows.tables
        self._filters = [each for group in rows.other_filters for each in group]
        # These filters need the whole period at once.
        is_plain = not rows.goal_filters and all(each.dimension != "route" for each in self._filters)
        self._summaries = usable_summaries(self._tables.snapshot.tables["hits"].schema) if is_plain else []
        if stored is None:
            stored = blocks.holding(self._tables.snapshot, self._tables.settings) if is_plain else []
        tables: tuple[Table, ...] = ("hits", "sessions")
        self._covers = {table: Cover(self._tables, table, stored) for table in tables}
        self._options: dict[Need, dict[Summary, frozenset[str]]] = {}
        self._waiting: list[Need] = []
        self._viewer_columns: Sequence[str] = ()
        self._chosen: dict[Need, _Choice] = {}
        self._fresh: dict[_Choice, pl.DataFrame] = {}  # of the files that no block stands in for
        self._mutex = threading.Lock()
        self._viewers: list[tuple[pl.LazyFrame, list[DataFile]]] | None = None

    def can_answer(self, need: Need) -> bool:
        return bool(self._able(need))

    def want(self, needs: Iterable[Need]) -> None:
        with self._mutex:
            self._waiting += [need for need in needs if need not in self._chosen and self.can_answer(need)]

    def want_viewers(self, columns: Sequence[str] = VIEWERS.keys) -> bool:
        """False if `viewers` cannot be asked for."""
        self._viewer_columns = columns if self._summaries else ()
        return bool(self._viewer_columns)

    def get(self, need: Need) -> Summed:
        """The rows have the need's columns. Where no summary has them, they are single hits or sessions."""
        if not self.can_answer(need):
            rows = self.rows.where(need.filters).frame(need.of, [])
            return Summed(rows if need.of == "sessions" else rows.with_columns(**WORKED_OUT), self.rows.size)
        self.want([need])
        self.read()
        return self._summed(need, choice := self._chosen[need], self._fresh[choice])

    def viewers(self, is_wanted: pl.Expr) -> Summed:
        """The page views that pass a test of the page, of which any with the same visitor may stand for the others."""
        self.read()
        columns, parts = self._viewer_columns, self._viewers or []
        kept = pl.collect_all(rows.filter(is_wanted).select(columns) for rows, _ in parts)
        found = [rows.lazy().remove(IS_LEFT_OUT) for rows in kept]
        for rows, (_, files) in zip(kept, parts, strict=True):
            if len(pages := rows.filter(IS_LEFT_OUT)["page"]):
                is_missing = pl.col("page").is_in(pages.implode(), nulls_equal=True)
                found.append(scanning.of_piece(self.rows, files).hits.filter(is_missing).filter(is_wanted, IS_CLICK))
        found += [self.rows.route_changes.filter(is_wanted)] if self._tables.has_route_changes else []
        empty = pl.LazyFrame(schema={name: TABLES[SUMMARY_ROWS].schema[name] for name in columns})
        return Summed(pl.concat(rows.select(columns) for rows in [empty, *found]), sum(rows.height for rows in kept))

    def _able(self, need: Need) -> dict[Summary, frozenset[str]]:
        """The summaries that can answer, each with the columns that it takes."""
        if need not in self._options:
            names = {*need.columns, *(each.dimension for each in need.filters)}
            summaries = self._summaries if self._tables.site or "site" not in names else []
            self._options[need] = {each: found for each in summaries if (found := each.columns_for(need)) is not None}
        return self._options[need]

    def _is_stored(self, summary: Summary, columns: Iterable[str]) -> bool:
        held = {*summary.keys, *self._tables.site}
        stored = self._covers[summary.table].blocks
        zone = str(self.rows.span.start.tzinfo)
        has_times = set(columns).isdisjoint(TIMES) or all(block.zone == zone for block in stored)
        return bool(stored) and has_times and all(each.dimension in held for each in self._filters)

    def read(self) -> None:
        with self._mutex:
            columns: dict[_Choice, set[str]] = collections.defaultdict(set)
            able, self._waiting = {need: self._able(need) for need in self._waiting}, []
            for need in sorted(able, key=lambda need: len(able[need])):
                choice = self._chosen[need] = self._choose(able[need], columns)
                held = set(self._fresh[choice].columns if choice in self._fresh else ())
                if not able[need][choice.summary] <= held:
                    columns[choice] |= able[need][choice.summary] | held
            if self._viewer_columns and self._viewers is None:
                columns[_Choice(VIEWERS, not self._filters and self._is_stored(VIEWERS, ()))] = {*self._viewer_columns}
            if columns:
                self._fresh |= self._scan({choice: sorted(names) for choice, names in columns.items()})

    def _choose(self, able: Mapping[Summary, frozenset[str]], planned: Collection[_Choice]) -> _Choice:
        """The smallest of those at hand, or else of those that are stored, or else of those that are made anyway."""

        def cost(choice: _Choice) -> int:
            if choice in self._fresh and able[choice.summary] <= {*self._fresh[choice].columns}:
                return 0
            return 1 if choice.is_stored else 2 if choice in planned else 3

        return min((_Choice(each, self._is_stored(each, columns)) for each, columns in able.items()), key=cost)

    def _scan(self, columns: dict[_Choice, list[str]]) -> dict[_Choice, pl.DataFrame]:
        def wanted(table: Table, is_stored: bool) -> scanning.Wanted:
            return {
                c.summary: names for c, names in columns.items() if (c.summary.table, c.is_stored) == (table, is_stored)
            }

        rows, fresh, visits = self.rows, {}, None
        for is_stored in (True, False):
            hits, sessions = self._covers["hits"], self._covers["sessions"]
            of_hits, of_sessions = wanted("hits", is_stored), wanted("sessions", is_stored)
            with_visits = bool(of_sessions) and self._asks_for_a_click
            scans = [scanning.scan_hits(rows, hits.rest if is_stored else hits.files, of_hits, with_visits)]
            if VIEWERS in of_hits:
                self._viewers = [(clicks.lazy(), files) for clicks, files in scans[0].viewers]
                for block, files in hits.blocks.items() if is_stored else ():
                    self._viewers.append((blocks.stored_rows(self._tables.snapshot, [block], VIEWERS)[0], files))
            if of_sessions:
                files = sessions.rest if is_stored else sessions.files
                if with_visits:
                    visits = self._with_these_visits(scans[0].visits)
                else:
                    visits = rows.of_files(hits.files, files).sessions if is_stored else rows.sessions
                scans.append(scanning.scan_sessions(visits, files, of_sessions))
            fresh |= {_Choice(each, is_stored): tally.rows() for scan in scans for each, tally in scan.tallies.items()}
        return fresh

    @functools.cached_property
    def _asks_for_a_click(self) -> bool:
        """Whether sessions count by their clicks, which the pass over the hits then finds on its way."""
        is_one_group = sum(map(bool, self.rows.other_filters)) == 1
        return is_one_group and any(self.rows.dimensions[each.dimension].of == "hit" for each in self._filters)

    def _with_these_visits(self, visits: list[pl.DataFrame]) -> pl.LazyFrame:
        visits = [*visits, scanning.visits_of(self.rows, self.rows.route_changes)]
        return self.rows.candidates.filter(pl.col(c.name).is_in(c.implode()) for c in pl.concat(visits))

    def _summed(self, need: Need, choice: _Choice, fresh: pl.DataFrame) -> Summed:
        summary, tables = choice.summary, self._tables
        columns = sorted(self._able(need)[summary])
        rows, size = fresh.lazy().select(columns), fresh.height
        if choice.is_stored:
            stored, most = blocks.stored_rows(tables.snapshot, self._covers[summary.table].blocks, summary)
            stored = with_dns_verdicts(stored, tables.decisions) if "crawler_status" in summary.keys else stored
            for group in filter(None, self.rows.other_filters):
                stored = stored.with_columns(**tables.site).filter(all_of(group, self.rows.schema))
            rows = pl.concat([stored.select(columns), rows]) if fresh.height else stored.select(columns)
            size += most
        if need.of == "clicks":
            rows = rows.filter(pl.col(CLICKS) > 0).with_columns(_count=CLICKS)
        rows = rows.with_columns(**tables.site) if SITE in columns else rows
        if filters := summary.to_apply(need):
            rows = rows.filter(all_of(filters, self.rows.schema))
        if need.of == "clicks" and tables.has_route_changes:
            changes = self.rows.where(need.filters).route_changes
            rows = pl.concat(each.select(sorted(need.columns)) for each in (rows, changes))
        return Summed(rows, size)
