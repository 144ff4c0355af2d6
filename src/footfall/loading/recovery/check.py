"""Verifying a warehouse, and mending it in one transaction."""

import datetime as dt
from pathlib import Path

import polars as pl

from footfall import derived
from footfall.analytics import site_census, summaries
from footfall.base.errors import FootfallError
from footfall.enrich.masking import key_file
from footfall.loading import erasure
from footfall.loading.recovery import other_files, stretches
from footfall.loading.recovery.other_files import Finding
from footfall.model.schema import FED_TABLES
from footfall.store.salvage import Salvage
from footfall.store.store import LEDGER, Store, StoreSettings
from footfall.store.transaction import Transaction
from footfall.store.writer import DAMAGED, Writer
from footfall.workspace import Workspace, derivations

_SCHEMA = pl.Schema({"place": pl.String, "problem": pl.String, "mended": pl.Boolean, "outcome": pl.String})


def check(workspace: Workspace, repair: bool) -> pl.DataFrame:
    if not workspace.exists:
        workspace.snapshot()  # says that there is none
    aside = workspace.path / DAMAGED / f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S.%f}"
    findings = other_files.check_settings(workspace.path, aside if repair else None)
    if all(finding.mended for finding in findings):  # they say where the tables are
        findings += _check_tables(workspace, aside if repair else None)
    findings += other_files.check_state(workspace.path, aside if repair else None)
    return pl.DataFrame(findings, _SCHEMA, orient="row")


def _check_tables(workspace: Workspace, aside: Path | None) -> list[Finding]:
    store = Store(workspace.path, workspace.store.declared)
    salvage, findings = Salvage(store), []
    if salvage.faults:
        # A writer at work can look like damage, so faults count only if they are there while writers wait.
        writer = Writer(store, workspace.settings.section("store", StoreSettings))
        with writer.exclusive():
            salvage = Salvage(store)
            if aside and salvage.faults:
                _mend(workspace, Transaction(writer, salvage.snapshot), salvage, aside)
        findings = [Finding(*fault, bool(aside), _outcome(salvage, fault[0].split("/")[1])) for fault in salvage.faults]
    if key_file.FACT in salvage.facts:
        try:
            key_file.load(workspace.path, salvage.facts)
        except (FootfallError, UnicodeError) as error:
            cause = str(error) if isinstance(error, FootfallError) else "It is not text."
            findings.append(
                Finding(key_file.FILE_NAME, "is not the warehouse's key", False, f"No log can be added. {cause}")
            )
    return findings


def _mend(workspace: Workspace, transaction: Transaction, salvage: Salvage, aside: Path) -> None:
    settings = workspace.settings
    stretches.drop_superseded_files(transaction, salvage.guessed)
    if salvage.doubted & {LEDGER, *FED_TABLES}:
        if transaction.snapshot.tables[erasure.TABLE].files:  # a table that was put back may be from before
            erasure.keep_out(transaction, settings, key_file.load(workspace.path, salvage.facts), everywhere=True)
        stretches.reconcile(transaction, settings, salvage.doubted)
    if salvage.doubted & {LEDGER, *derived.INPUTS, *_derived_tables()}:
        for module in derivations.MODULES:
            transaction.facts.pop(derived.fact_of(module), None)
        for table in _derived_tables():
            transaction.recreate(table, transaction.stager.declared[table].schema)
    derivations.refresh(transaction, settings)
    salvage.commit(transaction.snapshot, transaction.facts, aside)


def _derived_tables() -> list[str]:
    return [site_census.TABLE, *summaries.TABLES, *(table for module in derivations.MODULES for table in module.TABLES)]


def _outcome(salvage: Salvage, table: str) -> str:
    """What a repair does, or has done."""
    if table not in salvage.doubted:
        return "Its log is written again from its files. Nothing is lost."
    if table in _derived_tables():
        return "It is built again from the hits. Nothing is lost."
    if table == LEDGER:
        return "The rows stay. Ingest the logs again to restore the record of what was read."
    if table == erasure.TABLE:
        return "The record of who was erased may be short. Run `erase` for each again before you ingest old logs."
    if table in FED_TABLES and table != "receipts":
        return "The lost lines count as unread. Ingest the logs again to bring them back."
    return f"What can be read stays, and rows may be lost. Only a backup, or whatever filled {table}, has them."
