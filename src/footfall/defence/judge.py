"""Every reading of hits that an update needs. A runner that spreads the work over a cluster overrides these."""

from collections.abc import Iterable
from functools import cached_property

import polars as pl

from footfall.base.zones import site_zone
from footfall.defence.days import with_day_before
from footfall.defence.policies import policy_offences
from footfall.defence.served import remember_served, served_days
from footfall.defence.strikes import find_strikes
from footfall.defence.summaries import Summary, inputs, summarise
from footfall.derived import Update
from footfall.derived.landmarks import landmarks
from footfall.derived.periods import Periods
from footfall.derived.summaries import FileSummaries
from footfall.enrich.addresses import BAN_TARGET
from footfall.store.table import DataFile


class Judge:
    def __init__(self, update: Update) -> None:
        self.update = update
        self.files = update.new["hits"] + update.gone["hits"]

    def changed(self) -> pl.DataFrame:
        """`day_start` of each day with a new or gone hit, and how many of those are `critical`."""
        return pl.concat(summary.days for summary in self._summaries.of(self.files))

    def changed_minutes(self) -> Periods:
        return Periods.around_all(landmarks(self.update.snapshot, self.files, self.update.ready))

    def policy_offences(self, name: str, periods: Periods) -> pl.DataFrame:
        return policy_offences(self.update.snapshot, self.update.settings, name, periods)

    def strikes(self, days: Periods) -> tuple[pl.DataFrame, pl.Expr]:
        """The strikes on these days that may have changed, and the test for the stored ones that they replace."""
        settings, stored = self.update.settings, self.update.snapshot.tables["hits"].files
        new = {file: self._summaries.of([file])[0].served for file in self.update.new["hits"]}
        remember_served(self.update.snapshot, new, site_zone(settings))
        files = with_day_before(days, site_zone(settings)).files(stored)
        if set(files) <= set(self.files) and not self.update.gone["hits"]:
            return find_strikes(self._summaries.of(files), days, settings), pl.lit(True)
        ips = pl.concat(
            rows["ip"] for each in self._summaries.of(self.files) for rows in (each.use, each.suspects)
        ).unique()
        # A stream will need the whole day again at its next commit.
        is_theirs = BAN_TARGET.is_in(ips.implode())
        summaries = self._summaries.of(files) if self.update.may_wait else self._summaries.of_some(files, is_theirs)
        return find_strikes(summaries, days, settings, ips), pl.col("ip").is_in(ips.implode())

    def finish(self) -> None:
        if not self.update.may_wait:
            self._summaries.forget_all_but(days=2)

    def served(self, paths: pl.Series, files: Iterable[DataFile]) -> pl.DataFrame:
        return served_days(self.update.snapshot, files, paths, site_zone(self.update.settings))

    @cached_property
    def _summaries(self) -> FileSummaries[Summary]:
        snapshot = self.update.snapshot
        columns = inputs(snapshot.tables["hits"].schema)
        return FileSummaries(snapshot, self.update.settings, summarise, columns, self.update.ready)
