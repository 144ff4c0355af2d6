"""Bringing stored hits up to date by themselves: after an upgrade of Footfall, and after a change to `[pages]`."""

import contextlib
import logging

import polars as pl
import polars.selectors as cs

from footfall.analytics import summaries
from footfall.base.errors import FootfallError
from footfall.base.settings import Settings
from footfall.enrich.pages import NAMED_BY, naming
from footfall.formats.fields import SOURCES
from footfall.loading.loader import Loader, start_import
from footfall.loading.remasking import mask_other_tables, masked_hits
from footfall.loading.reprocessing import enriched_again
from footfall.loading.zone_upgrade import recover_log_zone
from footfall.model import schema
from footfall.model.kinds import Reason
from footfall.store.transaction import Transaction
from footfall.workspace import Workspace

_OLD_FACTS = (schema.FORMAT_1_FACT, "footfall.defence.derivation", "defence.unjudged_days")
_ADDED_SINCE = ("kind_reason", "page_name", "bot_purpose", "crawler_status", "cdn", *schema.FETCH_COLUMNS)
_log = logging.getLogger("footfall")


def from_format_1(workspace: Workspace) -> None:
    """One transaction, so a failure leaves the warehouse as it was. No hit is dropped."""
    with start_import(workspace) as loader, loader.transaction() as transaction:
        if schema.FORMAT_1_FACT not in transaction.facts:  # another process got here first
            return
        hits = transaction.snapshot.tables["hits"]
        _log.warning(
            "Upgrading %s: its %s hits are counted again. This happens once.", workspace.path, f"{hits.rows:,}"
        )
        _free_taken_names(transaction, workspace)
        recover_log_zone(transaction, workspace.settings)
        for name in _OLD_FACTS:
            transaction.facts.pop(name, None)
        transaction.facts[NAMED_BY] = naming(workspace.settings)
        transaction.rewrite("hits", hits.files, lambda stored: _as_of_today(loader, stored.collect()).lazy())
        mask_other_tables(transaction, loader.pipeline, loader.rules.current())


def rename_pages(workspace: Workspace) -> None:
    with start_import(workspace) as loader, loader.transaction() as transaction:
        if _is_named_otherwise(transaction, loader.settings):
            transaction.facts[NAMED_BY] = naming(loader.settings)
            files = transaction.snapshot.tables["hits"].files
            transaction.rewrite("hits", files, lambda stored: loader.pipeline.name_pages(stored.collect()).lazy())


def add_summaries(workspace: Workspace) -> None:
    """Questions can be answered without them, so a warehouse that cannot be written to is left as it is."""
    with contextlib.suppress(FootfallError, OSError), workspace.writer() as writer:
        _log.warning("Summarising the hits in %s, so that later questions are quick.", workspace.path)
        summaries.catch_up(writer, workspace.settings)


def _free_taken_names(transaction: Transaction, workspace: Workspace) -> None:
    """A script's table may have a name that Footfall has since taken. It moves, with all its rows."""
    for name in schema.TABLES:
        if (partitions := transaction.facts.pop(schema.SCRIPT_TABLE_FACT + name, None)) is None:
            continue
        moved, columns = f"{name}_saved", workspace.store.stored_schema(name)
        while moved in transaction.snapshot.tables:
            moved += "_saved"
        transaction.facts[schema.SCRIPT_TABLE_FACT + moved] = partitions
        transaction.recreate(moved, columns)
        for file in transaction.snapshot.tables[name].files:
            rows = transaction.snapshot.scan(name, [file]).select(columns.names())
            transaction.add(transaction.stager.restage(moved, rows))
        transaction.recreate(name, schema.TABLES[name].schema)
        _log.warning("Your table %s is now called %s, since Footfall has one of that name.", name, moved)


def _is_named_otherwise(transaction: Transaction, settings: Settings) -> bool:
    return transaction.facts.get(NAMED_BY, "") != naming(settings)


def _as_of_today(loader: Loader, stored: pl.DataFrame) -> pl.DataFrame:
    # A rule's column may have a name that Footfall has since taken.
    labels = [stored[name].alias(f"{name}_label") for name in _ADDED_SINCE if stored[name].count()]
    stored = stored.with_columns(*labels, *(_header(name, stored) for name in schema.FETCH_COLUMNS))
    rows = enriched_again(loader.pipeline, stored)
    # Format 1 took every such request for a page, so only a rule can have said otherwise.
    was_ruled = (pl.col("kind") == "page") & (stored["kind"] != "page") & (pl.col("kind_reason") != Reason.HTML.value)
    was_ruled &= pl.col("rules_version").is_not_null() & (pl.col("kind_reason") != Reason.DOCUMENT.value)
    rows = rows.with_columns(
        kind=pl.when(was_ruled).then(stored["kind"]).otherwise("kind"),
        kind_reason=pl.when(was_ruled).then(pl.lit(Reason.RULE.value)).otherwise("kind_reason"),
    )
    if rules := loader.rules.current():
        rows = rows.with_columns(rules.kinds(rows, loader.pipeline.masker))
    return masked_hits(loader.pipeline, rows).cast({cs.categorical(): pl.String})


def _header(name: str, stored: pl.DataFrame) -> pl.Expr:
    """Format 1 kept these headers as fields that it did not know."""
    variables = (schema.EXTRA_PREFIX + variable for variable in SOURCES[name])
    texts = (pl.col(column).str.strip_chars("-").replace("", None) for column in variables if column in stored)
    return pl.coalesce(*texts, pl.lit(None, pl.String)).alias(name)
