"""Undo, erasure and compaction, each as a whole change to a warehouse."""

import contextlib
from collections.abc import Iterator

import polars as pl

from footfall.analytics import site_census, summaries
from footfall.base.errors import UsageError
from footfall.loading import erasure, removal, status
from footfall.loading import undo as undoing
from footfall.loading.site_settings import settle_after_removal
from footfall.store.transaction import Transaction
from footfall.workspace import Workspace, derivations


def undo(workspace: Workspace, import_id: int | None) -> pl.DataFrame:
    with _changing(workspace) as transaction:
        return undoing.undo(transaction, workspace.settings, import_id)


def erase(
    workspace: Workspace, ip: str | None, visitor: int | None, device: str | None, user: str | None
) -> dict[str, int]:
    if [ip, visitor, device, user].count(None) != 3:
        raise UsageError("Name exactly one address, visitor, device or user to erase.")
    workspace.snapshot()
    key = workspace.mask_key()
    with _changing(workspace) as transaction:
        return erasure.erase(transaction, workspace.settings, key, ip, visitor, device, user)


def compact(workspace: Workspace, now: bool) -> pl.DataFrame:
    with _changing(workspace) as transaction:
        removal.expire(transaction, workspace.settings)
    with workspace.writer() as writer:
        for table in workspace.snapshot().tables:
            with writer.transaction() as transaction:
                if table in transaction.snapshot.tables:
                    transaction.merge(table, transaction.snapshot.tables[table].files)
        with writer.transaction() as transaction:
            site_census.store(transaction)
            summaries.drop_outdated(transaction)
        summaries.catch_up(writer, workspace.settings)
        writer.sweep(ignore_grace=now)
    return status.tables(workspace.snapshot())


@contextlib.contextmanager
def _changing(workspace: Workspace) -> Iterator[Transaction]:
    workspace.snapshot()
    with workspace.writer() as writer:
        with writer.transaction() as transaction:
            yield transaction
            settle_after_removal(workspace, transaction)
            derivations.refresh(transaction, workspace.settings)
        summaries.catch_up(writer, workspace.settings)
