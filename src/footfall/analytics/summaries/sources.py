"""Where each summary of some rows can come from: as it is stored, through the links, or from a scan."""

import collections
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import polars as pl

from footfall.analytics.filters import all_of
from footfall.analytics.period_tables import PeriodTables
from footfall.analytics.rows import Rows
from footfall.analytics.site_snapshot import SiteSnapshot
from footfall.analytics.summaries import blocks, scanning
from footfall.analytics.summaries.blocks import Block
from footfall.analytics.summaries.catalogue import (
    LINKED_COLUMNS,
    OF_404S,
    PATHS,
    PRESENCE,
    SITE,
    TIMES,
    VIEWERS,
    VISITS,
    Choice,
    Summary,
    Table,
    Way,
    usable_summaries,
)
from footfall.analytics.summaries.tally import Tally
from footfall.base.parallel import side_by_side
from footfall.store.table import DataFile, time_span

if TYPE_CHECKING:
    from footfall.analytics.summaries.links import Linked

T = TypeVar("T")


class Cover:
    """The blocks that lie within a period, none twice, and the files that they leave."""

    def __init__(self, tables: PeriodTables, table: Table, held: Iterable[Block]) -> None:
        left = {file.name: file for file in (tables.hit_files if table == "hits" else tables.session_files)}
        own = {file.name for file in tables.snapshot.tables[table].files}  # one site's hits are in only some files
        held = [each for each in held if each.table == table]
        self.files: dict[Block, list[DataFile]] = {}
        for block in (each for each in held if not each.is_large or table == "sessions"):
            if (names := block.sources & own) and names <= left.keys():
                low, high = time_span(left[name] for name in names) or (tables.start, tables.end)
                if not tables.is_part or (tables.start <= low and high < tables.end):
                    self.files[block] = [left.pop(name) for name in sorted(names)]
        self.rest = tuple(left.values())
        self.small, self.loose = list(self.files), list(self.files)  # a loose one is in no large one
        self.large: dict[Block, list[Block]] = {}
        for block in (each for each in held if each.is_large and table == "hits"):
            parts = [each for each in self.loose if each.sources <= block.sources]
            if parts and block.sources & own == {file.name for each in parts for file in self.files[each]}:
                self.large[block], self.loose = parts, [each for each in self.loose if each not in parts]

    def holding(self, summary: Summary) -> list[Block]:
        return [*self.large, *self.loose] if "large" in summary.kept_in else self.small


class Sources:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._tables = rows, rows.tables
        self._groups = [group for group in rows.other_filters if group]
        self._names = {each.dimension for group in self._groups for each in group}
        # A goal or a route needs the whole period at once.
        is_plain = not rows.goal_filters and "route" not in self._names
        snapshot = self._tables.snapshot
        self.summaries = usable_summaries(snapshot.tables["hits"].schema) if is_plain else []
        self.is_of_a_small_site = isinstance(snapshot, SiteSnapshot) and snapshot.is_small  # links are of all sites
        self._held = blocks.holding(snapshot, self._tables.settings) if is_plain else []
        self.stored: dict[Table, Cover] = {
            "hits": Cover(self._tables, "hits", self._held),
            "sessions": Cover(self._tables, "sessions", self._held),
        }
        kinds = {rows.dimensions[name].of for name in self._names}
        # With several groups of filters, each narrows the sessions by itself.
        self._asks_for_a_click = "hit" in kinds and len(self._groups) == 1
        self._of_sessions = {name for name in self._names if rows.dimensions[name].of == "session"}

    @functools.cached_property
    def linked(self) -> Cover:
        if not (self._asks_for_a_click or self._of_sessions):
            return self.stored["hits"]
        small = blocks.with_current_visits(self._tables.snapshot, self._tables.settings, self.stored["hits"].small)
        return Cover(self._tables, "hits", small)

    @functools.cached_property
    def with_route_changes(self) -> Rows:
        """Rows that are only good for those, but quick to give them."""
        if not self._of_sessions:
            return self._rows
        changes = self._tables.route_changes
        theirs = pl.col("visitor_id").is_in(changes.select("visitor_id").collect().to_series().implode())
        sessions = self._tables.sessions(self._tables.session_files).filter(theirs)
        return self._rows.within(changes, scanning.held_if_tested(self._rows, sessions))

    def way(self, summary: Summary, columns: Iterable[str]) -> Way:
        cover, columns, site = self.stored[summary.table], set(columns), set(self._tables.site)
        zone = str(self._rows.span.start.tzinfo)
        if not cover.small or (columns.intersection(TIMES) and any(block.zone != zone for block in cover.small)):
            return Way.SCANNED
        if summary.only and not any(block.files.get(summary.name) for block in cover.small):
            return Way.STORED  # no filter can find what is not there
        is_tested_anyway = summary is PRESENCE and self._names and not self.is_of_a_small_site  # to follow the links
        if summary in (VIEWERS, VISITS):
            if summary is VIEWERS and not self._names:
                return Way.STORED
        elif self._names <= {*summary.keys, *site} and not is_tested_anyway:
            return Way.STORED
        tested = {*PATHS.keys, *PRESENCE.keys, *site, *(self._of_sessions if len(self._groups) == 1 else ())}
        found = LINKED_COLUMNS | (set(OF_404S) if summary.only == "status=404" else set())
        picks_by_path = summary.rows is None or set(summary.rows.meta.root_names()) <= set(PATHS.keys)
        is_linked = summary.table == "hits" and picks_by_path and not self.is_of_a_small_site
        return Way.LINKED if is_linked and self._names <= tested and columns <= found else Way.SCANNED

    def visits_choice(self) -> Choice | None:
        """Where sessions count by their clicks, those are found along with the summaries of hits."""
        return Choice(VISITS, self.way(VISITS, VISITS.keys)) if self._asks_for_a_click else None

    def by_files_left(self, wanted: Mapping[Choice, Tally]) -> dict[tuple[DataFile, ...], dict[Choice, Tally]]:
        found: dict[tuple[DataFile, ...], dict[Choice, Tally]] = collections.defaultdict(dict)
        for choice, tally in wanted.items():
            if choice.way is Way.SCANNED:
                files = tuple(self._tables.hit_files if choice.summary.table == "hits" else self._tables.session_files)
            else:
                files = (self.linked if choice.way is Way.LINKED else self.stored[choice.summary.table]).rest
            found[files][choice] = tally
        return found

    def follow_links(self, small: Sequence[Block], work: "Callable[[Linked], T]", *of_paths: pl.Expr) -> list[T]:
        """Some work on each block's hits that pass the filters, and these further tests."""
        if not small:
            return []
        from footfall.analytics.summaries.links import Linked  # it loads NumPy

        visits = self._visits if self._of_sessions else None

        def follow(block: Block) -> T:
            return work(Linked(self._tables.snapshot, block, self._tests(block, visits, of_paths)))

        return side_by_side(follow, small)

    @functools.cached_property
    def _visits(self) -> pl.DataFrame:
        """The sessions that pass the filters."""
        return self._rows.candidates.select("_visit", "started_at", "ended_at").collect()

    def _tests(
        self, block: Block, visits: pl.DataFrame | None, of_paths: Sequence[pl.Expr]
    ) -> dict[Summary, list[pl.Expr]]:
        rows, snapshot = self._rows, self._tables.snapshot
        tests = {PATHS: list(of_paths), PRESENCE: []}
        for group in self._groups:
            of_presence = [each for each in group if each.dimension in ("site", *PRESENCE.keys)]
            of_path = [each for each in group if each not in of_presence and each.dimension not in self._of_sessions]
            tests[PRESENCE] += all_of(of_presence, rows.schema)
            tests[PATHS] += all_of(of_path, rows.schema)
        if visits is not None:
            near = visits.filter(scanning.is_near(rows, self.stored["hits"].files[block]))
            tests[PRESENCE].append(scanning.VISIT_OF_A_ROW.is_in(near["_visit"].implode()))
        if isinstance(snapshot, SiteSnapshot):
            tests[PRESENCE].append(pl.col(SITE) == snapshot.site)
        return tests
