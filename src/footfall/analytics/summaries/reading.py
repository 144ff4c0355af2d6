"""Several questions about the same rows, answered from stored summaries and one pass over what those leave."""

import collections
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from footfall.analytics.filters import all_of
from footfall.analytics.rows import Rows
from footfall.analytics.summaries import blocks, scanning
from footfall.analytics.summaries.catalogue import CLICKS, PATHS, SITE, VIEWERS, WORKED_OUT, Choice, Need, Summary, Way
from footfall.analytics.summaries.sources import Sources
from footfall.analytics.summaries.tally import Tally
from footfall.analytics.summaries.viewers import IS_LEFT_OUT, among
from footfall.base.parallel import both, side_by_side
from footfall.model.clicks import IS_CLICK
from footfall.store.table import DataFile

if TYPE_CHECKING:
    from footfall.analytics.summaries.links import Linked

MOST_ROWS_HELD = 1_500_000
SPARE_PAGES = 20  # a part of history ranks its pages differently
_Viewed = tuple[pl.DataFrame | None, pl.Series | None]  # as `Linked.viewers` gives them


class Summed(NamedTuple):
    rows: pl.LazyFrame
    size: int  # about so many rows, or fewer


class Reading:
    """Say what is wanted first. `read` then serves it all, after which any thread may `get` it."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self._tables, self._sources = rows, rows.tables, Sources(rows)
        self._options: dict[Need, dict[Summary, frozenset[str]]] = {}
        self._waiting: list[Need] = []
        self._chosen: dict[Need, Choice] = {}
        self._fresh: dict[Choice, pl.DataFrame] = {}  # what is not stored as it is
        self._gathered: set[Choice] = set()  # for these, that holds the stored rows too
        self._viewers: Choice | None = None
        self._scanned_viewers: list[tuple[pl.DataFrame, list[DataFile]]] | None = None
        self._linked_viewers: dict[blocks.Block, _Viewed] = {}
        self._top_pages = 0
        self._mutex = threading.Lock()

    @property
    def route_changes(self) -> pl.LazyFrame:
        is_narrowed = self._sources.summaries and self._tables.has_route_changes
        return (self._sources.with_route_changes if is_narrowed else self.rows).route_changes

    def can_answer(self, need: Need) -> bool:
        return bool(self._able(need))

    def want(self, needs: Iterable[Need]) -> None:
        with self._mutex:
            self._waiting += [need for need in needs if need not in self._chosen and self.can_answer(need)]

    def want_viewers(self, pages: int) -> bool:
        """Of so many top pages. False if `viewers` cannot be asked for."""
        self._top_pages = max(self._top_pages, pages)
        if self._sources.summaries:
            self._viewers = Choice(VIEWERS, self._sources.way(VIEWERS, VIEWERS.keys))
        return self._viewers is not None

    def read(self) -> None:
        with self._mutex:
            columns: dict[Choice, set[str]] = collections.defaultdict(set)
            able, self._waiting = {need: self._able(need) for need in self._waiting}, []
            for need in sorted(able, key=lambda need: len(able[need])):
                choice = self._chosen[need] = self._choose(able[need], columns)
                held = set(self._fresh[choice].columns if choice in self._fresh else ())
                if not able[need][choice.summary] <= held:
                    columns[choice] |= able[need][choice.summary] | held
            if self._viewers and self._scanned_viewers is None:
                columns[self._viewers], self._scanned_viewers = set(VIEWERS.keys), []
            if columns:
                self._make({choice: sorted(names) for choice, names in columns.items()})

    def get(self, need: Need) -> Summed:
        """The rows have the need's columns. Where no summary has them, they are single hits or sessions."""
        if not self.can_answer(need):
            rows = self.rows.where(need.filters).frame(need.of, [])
            return Summed(rows if need.of == "sessions" else rows.with_columns(**WORKED_OUT), self.rows.size)
        self.want([need])
        self.read()
        choice, tables = self._chosen[need], self._tables
        columns = sorted(self._able(need)[choice.summary])
        rows, size = self._fresh[choice].lazy().select(columns), self._fresh[choice].height
        if choice.way is Way.STORED and choice not in self._gathered and (stored := self._stored(choice.summary)).size:
            rows, size = pl.concat([stored.rows.select(columns), *([rows] if size else [])]), size + stored.size
        if need.of == "clicks":
            rows = rows.filter(pl.col(CLICKS) > 0).with_columns(_count=CLICKS)
        rows = rows.with_columns(**tables.site) if SITE in columns else rows
        if filters := choice.summary.to_apply(need):
            rows = rows.filter(all_of(filters, self.rows.schema))
        if need.of == "clicks" and tables.has_route_changes:
            changes = self.route_changes.filter(True, *all_of(need.filters, self.rows.schema))
            rows = pl.concat(each.select(sorted(need.columns)) for each in (rows, changes))
        return Summed(rows, size)

    def viewers(self, pages: pl.Series) -> Summed:
        """The views of these pages, of which one may stand for all by the same visitor."""
        self.read()
        assert self._viewers is not None
        sources, found = self._sources, Tally(scanning.schema_of(VIEWERS.keys), ())

        def left_out_of(rows: pl.LazyFrame) -> pl.Series:
            kept = rows.filter(among(pages)).select(VIEWERS.keys).collect()
            found.extend(kept.remove(IS_LEFT_OUT))
            return kept.filter(IS_LEFT_OUT)["page"]

        def scan(files: list[DataFile], some: pl.Series) -> None:
            left_out_of(scanning.Piece(self.rows, files).hits(files).filter(among(some)).filter(IS_CLICK))

        def follow(small: Sequence[blocks.Block], some: pl.Series) -> None:
            if small and sources.is_of_a_small_site:
                scan([file for block in small for file in sources.stored["hits"].files[block]], some)
                return
            sources.follow_links(small, lambda hits: found.extend(hits.summed(VIEWERS, VIEWERS.keys)), among(some))

        for clicks, files in self._scanned_viewers or ():
            if len(missing := left_out_of(clicks.lazy())):
                scan(files, missing)
        if self._viewers.way is Way.LINKED:
            short = []
            for block, (viewed, listed) in self._linked_viewers.items():
                if listed is not None and not pages.is_in(listed.implode(), nulls_equal=True).all():
                    short.append(block)
                elif viewed is not None:
                    left_out_of(viewed.lazy())
            follow(short, pages)
        elif self._viewers.way is Way.STORED:
            follow(sources.stored["hits"].loose, pages)
            for large, small in sources.stored["hits"].large.items():
                if len(missing := left_out_of(blocks.stored_rows(self._tables.snapshot, [large], VIEWERS)[0])):
                    follow(small, missing)
        if self._tables.has_route_changes:
            left_out_of(self.route_changes)
        return Summed(found.rows().lazy(), found.rows().height)

    def _able(self, need: Need) -> dict[Summary, frozenset[str]]:
        """The summaries that can answer, each with the columns that it takes."""
        if need not in self._options:
            names = {*need.columns, *(each.dimension for each in need.filters)}
            summaries = self._sources.summaries if self._tables.site or "site" not in names else []
            self._options[need] = {each: found for each in summaries if (found := each.columns_for(need)) is not None}
        return self._options[need]

    def _choose(self, able: Mapping[Summary, frozenset[str]], planned: Collection[Choice]) -> Choice:
        """The smallest of those at hand, or else of those that are quickest to get."""

        def cost(choice: Choice) -> tuple[int, bool]:
            is_at_hand = choice in self._fresh and able[choice.summary] <= {*self._fresh[choice].columns}
            is_shared = choice in planned and (choice.way is Way.SCANNED or choice == (PATHS, Way.LINKED))
            return 0 if is_at_hand else choice.way, not is_shared

        return min((Choice(each, self._sources.way(each, columns)) for each, columns in able.items()), key=cost)

    def _make(self, columns: Mapping[Choice, list[str]]) -> None:
        tallies = {
            choice: Tally(scanning.schema_of(names), choice.summary.weights) for choice, names in columns.items()
        }
        of_hits = {choice: tally for choice, tally in tallies.items() if choice.summary.table == "hits"}
        of_sessions = {choice: tally for choice, tally in tallies.items() if choice not in of_hits}
        if of_sessions and (choice := self._sources.visits_choice()):
            self._add_hits(of_hits | {choice: (visits := Tally(scanning.schema_of(choice.summary.keys), ()))})
            sessions = scanning.with_these_visits(self.rows, visits.rows())
            scanning.scan_sessions([sessions], of_sessions)
        elif any(choice.way is Way.LINKED for choice in of_hits):
            both(lambda: self._add_hits(of_hits), lambda: self._add_sessions(of_sessions))
        else:  # a scan keeps every core busy, and needs much memory
            self._add_hits(of_hits)
            self._add_sessions(of_sessions)
        self._fresh |= dict(zip(tallies, side_by_side(self._finished, tallies.items()), strict=True))

    def _finished(self, made: tuple[Choice, Tally]) -> pl.DataFrame:
        """Stored rows are filtered once for all questions, if they are few enough to hold."""
        choice, tally = made
        if choice.way is Way.STORED and choice.summary is not VIEWERS and any(self.rows.other_filters):
            stored = self._stored(choice.summary)
            if 0 < stored.size <= MOST_ROWS_HELD:
                self._gathered.add(choice)
                return pl.concat([stored.rows.select(tally.columns).collect(), tally.settled()])
        return tally.settled()

    def _add_hits(self, wanted: dict[Choice, Tally]) -> None:
        for files, here in self._sources.by_files_left(wanted).items():
            viewed = scanning.scan_hits(self.rows, files, here)
            self._scanned_viewers = viewed if self._viewers in here else self._scanned_viewers
        linked = {choice.summary: tally for choice, tally in wanted.items() if choice.way is Way.LINKED}
        small, with_viewers = self._sources.linked.small if linked else [], linked.pop(VIEWERS, None) is not None

        def work(hits: "Linked") -> _Viewed:
            for summary, tally in linked.items():
                tally.extend(hits.summed(summary, tally.columns))
            return hits.viewers(2 * self._top_pages + SPARE_PAGES) if with_viewers else (None, None)

        found = self._sources.follow_links(small, work)
        self._linked_viewers |= dict(zip(small, found, strict=True)) if with_viewers else {}

    def _add_sessions(self, wanted: dict[Choice, Tally]) -> None:
        for files, here in self._sources.by_files_left(wanted).items():
            scanning.scan_sessions(scanning.session_parts(self.rows, files), here)

    def _stored(self, summary: Summary) -> Summed:
        tables = self._tables
        rows, size = blocks.stored_rows(tables.snapshot, self._sources.stored[summary.table].holding(summary), summary)
        rows = tables.with_dns_verdicts(rows) if "crawler_status" in summary.keys else rows
        for group in filter(None, self.rows.other_filters) if size else ():
            rows = rows.with_columns(**tables.site).filter(all_of(group, self.rows.schema))
        return Summed(rows, size)
