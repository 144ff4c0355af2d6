"""Summaries: hits and sessions added up by a few columns, from which most queries can be answered exactly.

A summary's row has the same columns as the rows that it stands for, and their `weights`. So a metric is defined once,
and summaries of any files can be put together. Those of a long history are stored, by blocks of files. Those of the
remaining files are made for each reading, in one pass.
"""

import collections
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any

from footfall.base.settings import Settings
from footfall.model.schema import SUMMARY_BLOCKS, SUMMARY_ROWS
from footfall.store.snapshot import Snapshot
from footfall.store.transaction import Transaction
from footfall.store.writer import LOCKS, Writer

TABLES = (SUMMARY_ROWS, SUMMARY_BLOCKS)
KEPT_FROM = 2_500_000  # hits; fewer are read about as quickly as their summaries would be


def drop_outdated(transaction: Transaction) -> None:
    """Call after a transaction's last change to `hits` and `sessions`, so that no erased value lives on."""
    if transaction.snapshot.tables[SUMMARY_ROWS].files:
        from footfall.analytics.summaries import upkeep

        upkeep.drop_outdated(transaction)


def catch_up(writer: Writer, settings: Settings) -> None:
    """Store those that are due."""
    collections.deque(in_steps(writer, settings, False, operator.call), 0)


def in_steps(writer: Writer, settings: Settings, is_live: bool, run: Callable[..., Any]) -> Iterator[None]:
    """Stores a block at each step, and `run` calls what builds it. `is_live` leaves alone what a stream may change."""
    if writer.store.snapshot().tables["hits"].rows > KEPT_FROM:
        from footfall.analytics.summaries import upkeep

        yield from upkeep.in_steps(writer, settings, is_live, run)


def lacking_hits(snapshot: Snapshot, settings: Settings) -> int:
    """How many hits lack summaries, if a reader should make up for that: after an upgrade, or a change of zone.

    A running writer sees to them itself, and files of another user would lock the owner out.
    """
    folder = settings.folder
    if snapshot.tables["hits"].rows <= KEPT_FROM or any((folder / LOCKS).glob("writer-*")):
        return 0
    if not os.access(folder, os.W_OK) or (hasattr(os, "geteuid") and folder.stat().st_uid != os.geteuid()):
        return 0
    from footfall.analytics.summaries import upkeep

    return lacking if (lacking := upkeep.lacking_hits(snapshot, settings)) > KEPT_FROM else 0
