"""The blocklist on the cluster. Only verdicts and daily counts come back to the driver.

Policies are judged in slices of time. Everything else is reduced before it is shuffled by address. So one
address with half of all hits makes no task larger than the others.
"""

import contextlib
import functools
import zlib
from collections.abc import Iterable
from typing import Any, Self

import polars as pl

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.cluster import task_division
from footfall.cluster.spark import Cluster
from footfall.defence.days import with_day_before
from footfall.defence.judge import Judge
from footfall.defence.policies import policy_offences
from footfall.defence.served import SERVED, served_days
from footfall.defence.settings import defence_settings
from footfall.defence.strikes import find_strikes
from footfall.defence.summaries import Summary, inputs, of_no_hits, summarise
from footfall.derived import Update
from footfall.derived.hit_arrays import HitArrays
from footfall.derived.periods import MINUTE, Periods
from footfall.enrich.ranges import carrying_ranges
from footfall.model.schema import OFFENCES, STRIKES
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile, time_span

_DAY = 24 * 60 * MINUTE


class SparkJudge(Judge):
    def __init__(self, cluster: Cluster, update: Update) -> None:
        super().__init__(update)
        self._cluster, self._settings = cluster, carrying_ranges(update.settings)
        self._stored = update.snapshot.tables["hits"].files
        low, high = time_span(self.files) or (0, 0)
        self._count = task_division.count_for(file for file in self._stored if file.overlaps(low - _DAY, high + _DAY))
        self._splits: dict[frozenset[DataFile], Any] = {}
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._resources.__exit__(*failure)

    def changed(self) -> pl.DataFrame:
        splits = self._summarised(self.update.new["hits"], self.update.gone["hits"])
        return _changes(self._cluster.gather(_changes, self._count, *splits))

    def changed_minutes(self) -> Periods:
        return functools.reduce(Periods.widened_to, self._cluster.map(_minutes, self._tasks(self.files)))

    def policy_offences(self, name: str, periods: Periods) -> pl.DataFrame:
        window = defence_settings(self._settings).policies[name].window_minutes * MINUTE
        tasks = [
            (
                task_division.narrowed(self.update.snapshot, "hits", part.widened(before=window).files(self._stored)),
                part,
            )
            for part in periods.in_parts(self._stored)
        ]
        return _offences(self._cluster.map(functools.partial(_policy, self._settings, name), tasks))

    def strikes(self, days: Periods) -> tuple[pl.DataFrame, pl.Expr]:
        new = self.update.new["hits"]
        splits = self._summarised(
            new, set(with_day_before(days, site_zone(self._settings)).files(self._stored)) - set(new)
        )
        step = functools.partial(_strikes, days, self._settings)
        found = self._cluster.gather(step, self._count, *splits) if splits else []
        return pl.concat([STRIKES.to_frame(), *found]).sort("first_at", "ip"), pl.lit(True)

    def served(self, paths: pl.Series, files: Iterable[DataFile]) -> pl.DataFrame:
        found = self._cluster.map(functools.partial(_served, paths, self._settings), self._tasks(files))
        return pl.concat([SERVED.to_frame(), *found])

    def _summarised(self, *groups: Iterable[DataFile]) -> list[Any]:
        wanted = [files for files in map(frozenset, groups) if files]
        for files in wanted:
            if files not in self._splits:
                rows = self._cluster.split(functools.partial(_summary, self._settings, self._count), self._tasks(files))
                self._splits[files] = self._resources.enter_context(self._cluster.kept(rows))
        return [self._splits[files] for files in wanted]

    def _tasks(self, files: Iterable[DataFile]) -> list[Snapshot]:
        return task_division.in_tasks(self.update.snapshot, "hits", files)


def _summary(settings: Settings, count: int, snapshot: Snapshot) -> pl.DataFrame:
    """Its rows go by address."""
    columns = inputs(snapshot.tables["hits"].schema)
    runs = (HitArrays(hits.select(columns).collect()) for hits in task_division.in_batches(snapshot))
    tables = (table for hits in runs for table in vars(summarise(hits, settings)).items())
    summary: pl.DataFrame = pl.concat((rows.with_columns(table=pl.lit(name)) for name, rows in tables), how="diagonal")
    summary = summary.filter(pl.col("table") != "served")  # `served` reads the files
    # Polars' own hash may differ from one machine to the next.
    places = {ip: zlib.crc32(ip.encode()) % count for ip in summary["ip"].drop_nulls().unique()}
    return summary.with_columns(share=pl.col("ip").replace_strict(places, default=0, return_dtype=pl.Int64))


def _as_summary(rows: pl.DataFrame) -> Summary:
    tables = vars(of_no_hits()).items()
    return Summary(**{name: rows.filter(table=name).select(empty.columns) for name, empty in tables})


def _changes(frames: list[pl.DataFrame]) -> pl.DataFrame:
    counts = [frame.select("day_start", "critical").drop_nulls().cast(pl.Int64) for frame in frames]
    empty = pl.DataFrame(schema=dict.fromkeys(["day_start", "critical"], pl.Int64))
    return pl.concat([empty, *counts]).group_by("day_start").sum()


def _minutes(snapshot: Snapshot) -> Periods:
    return Periods.around(snapshot.scan("hits").select(pl.col("ts").dt.epoch()).collect().to_series())


def _policy(settings: Settings, name: str, task: tuple[Snapshot, Periods]) -> pl.DataFrame:
    return policy_offences(task[0], settings, name, task[1])


def _offences(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([OFFENCES.to_frame(), *frames]).sort("first_at", "ip")


def _strikes(days: Periods, settings: Settings, frames: list[pl.DataFrame]) -> pl.DataFrame:
    return find_strikes([_as_summary(pl.concat(frames))], days, settings)


def _served(paths: pl.Series, settings: Settings, snapshot: Snapshot) -> pl.DataFrame:
    return served_days(snapshot, snapshot.tables["hits"].files, paths, site_zone(settings))
