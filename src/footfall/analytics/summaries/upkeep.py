"""Which summaries are stored, and when.

A block leaves in the transaction that removes any of its sources, so an erased value does not live on in it. New
blocks are made afterwards and off the commit lock, since readers do without them meanwhile.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from footfall.analytics.summaries import blocks
from footfall.analytics.summaries.blocks import Block, Plan
from footfall.analytics.summaries.catalogue import Table
from footfall.base.errors import FootfallError
from footfall.base.settings import Settings
from footfall.model.schema import SUMMARY_BLOCKS, SUMMARY_ROWS
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, SMALL_FILE_ROWS, Transaction, in_groups, in_runs
from footfall.store.writer import Writer

SMALL_BLOCK = 2_000_000  # hits
LARGE_BLOCK: dict[Table, int] = {"hits": 32_000_000, "sessions": 2_500_000}
LEAST_FILE = SMALL_FILE_ROWS  # a smaller one is soon merged away
_LEAST_SHARE = 8  # a block is made, or made again, when it gains this part of its size
_MOST_UNDERSIZED = 4
_DAY = 86_400_000_000
_log = logging.getLogger("footfall")


def drop_outdated(transaction: Transaction) -> None:
    listed = blocks.listed(transaction.snapshot)
    if len(kept := blocks.intact(transaction.snapshot, listed)) < len(listed):
        _keep_only(transaction, kept)


def lacking_hits(snapshot: Snapshot, settings: Settings) -> int:
    return sum(_size(plan.sources) for plan in _small_plans(snapshot, blocks.holding(snapshot, settings), False))


def in_steps(writer: Writer, settings: Settings, is_live: bool, run: Callable[..., Any]) -> Iterator[None]:
    stager = Stager(writer.storage, writer.declared, writer.id)  # it can go to another process
    try:
        for planner in (_small_plans, _large_plans):
            snapshot = writer.store.snapshot()
            for plan in planner(snapshot, _current(snapshot, settings), is_live):
                from footfall.analytics.summaries import building  # it loads NumPy

                _store(writer, settings, plan, *run(building.stage, stager, snapshot, settings, plan))
                yield
    except (FootfallError, OSError) as error:
        _log.warning("The summaries could not be stored, so questions will take longer. %s", error)


def _current(snapshot: Snapshot, settings: Settings) -> list[Block]:
    held = blocks.holding(snapshot, settings)
    small = blocks.with_current_visits(snapshot, settings, (each for each in held if not each.is_large))

    def is_whole(large: Block) -> bool:
        """Readers take a large block of hits only in place of small ones."""
        parts = (each.sources for each in small if each.sources <= large.sources)
        return large.table == "sessions" or large.sources == frozenset().union(*parts)

    return [*small, *(each for each in held if each.is_large and is_whole(each))]


def _small_plans(snapshot: Snapshot, held: Sequence[Block], is_live: bool) -> list[Plan]:
    small = [each for each in held if each.table == "hits" and not each.is_large]
    in_large = {name for each in held if each.is_large for name in each.sources}
    undersized = [each for each in small if 2 * _rows(snapshot, each) < SMALL_BLOCK and not each.sources <= in_large]
    dissolved = undersized if len(undersized) >= _MOST_UNDERSIZED else []
    covered = {name for each in small if each not in dissolved for name in each.sources}
    files = [file for file in snapshot.tables["hits"].files if file.name not in covered and file.rows >= LEAST_FILE]
    if is_live:
        files = [file for file in files if file.rows >= FULL_FILE_ROWS // 2 and _is_settled([file])]
    if _LEAST_SHARE * sum(file.rows for file in files) < SMALL_BLOCK:
        return []
    return [Plan("hits", False, group, replaces=_among(dissolved, group)) for group in in_groups(files, SMALL_BLOCK)]


def _large_plans(snapshot: Snapshot, held: Sequence[Block], is_live: bool) -> list[Plan]:
    small = {each: blocks.sources_of(snapshot, each) for each in held if not each.is_large}
    least = FULL_FILE_ROWS // 2 if is_live else LEAST_FILE
    units: dict[Table, list[list[DataFile]]] = {
        "hits": list(small.values()),
        "sessions": [[file] for file in snapshot.tables["sessions"].files if file.rows >= least],
    }
    plans = []
    for table, most in LARGE_BLOCK.items():
        large = [each for each in held if each.is_large and each.table == table]
        growing = [each for each in large if 4 * _rows(snapshot, each) < 3 * most]
        done = {name for each in large if each not in growing for name in each.sources}
        free = [unit for unit in units[table] if _is_settled(unit) and done.isdisjoint(file.name for file in unit)]
        for run in in_runs(sorted(free, key=lambda unit: unit[0].low or 0), _size, most):
            files = [file for unit in run for file in unit]
            earlier = _among(growing, files)
            is_worth_it = _size(files) * _LEAST_SHARE > sum(_rows(snapshot, e) for e in earlier) * (_LEAST_SHARE + 1)
            if is_worth_it and (len(run) > 1 or table == "sessions"):
                plans.append(Plan(table, True, files, _among(small, files), earlier))
    return plans


def _is_settled(files: Sequence[DataFile]) -> bool:
    """The next import may judge today's visitors again."""
    return all((file.high or 0) < time.time_ns() // 1000 - _DAY for file in files)


def _size(files: Sequence[DataFile]) -> int:
    return sum(file.rows for file in files)


def _rows(snapshot: Snapshot, block: Block) -> int:
    return _size(blocks.sources_of(snapshot, block))


def _among(some: Collection[Block], files: Sequence[DataFile]) -> list[Block]:
    return [each for each in some if not each.sources.isdisjoint(file.name for file in files)]


def _store(writer: Writer, settings: Settings, plan: Plan, block: Block, staged: list[Staged]) -> None:
    """If another writer has changed what the block rests on, or has made it first, nothing changes."""
    with writer.transaction() as transaction:
        others = [each for each in _current(transaction.snapshot, settings) if each not in plan.replaces]
        rivals = _among([each for each in others if each.is_large == block.is_large], plan.sources)
        for each in staged:
            transaction.add(each)
        is_new = not rivals and blocks.intact(transaction.snapshot, [block])
        _keep_only(transaction, [*others, block] if is_new else blocks.holding(transaction.before, settings))


def _keep_only(transaction: Transaction, kept: Sequence[Block]) -> None:
    tables, used = transaction.snapshot.tables, {name for each in kept for name in each.file_names}
    transaction.remove(SUMMARY_ROWS, [file for file in tables[SUMMARY_ROWS].files if file.name not in used])
    transaction.remove(SUMMARY_BLOCKS, tables[SUMMARY_BLOCKS].files)
    transaction.append(SUMMARY_BLOCKS, blocks.as_rows(kept))
