"""Masking stored rows again, as today's settings and today's Footfall would mask them."""

from typing import TYPE_CHECKING

import polars as pl

from footfall.loading.erasure import underived_tables
from footfall.model.schema import EXTRA_PREFIX
from footfall.pipeline import Pipeline, add_campaign
from footfall.rules.documents import each_item
from footfall.store.store import LEDGER
from footfall.store.transaction import Transaction

if TYPE_CHECKING:
    from footfall.rules.engine import Rules

# Footfall's own ids and digests, and what the operator wrote. All other text came from outside.
_OWN_TEXT = {"file", "claimed_site", "source", "original_source", "key", "rule", "reason", "rules_version"}
_OWN_TABLES = {"decisions", "erasures"}
_MASKED_LAST = {"path", "query", "referrer"}  # by `Pipeline.mask`, and too varied to go through twice


def masked_hits(pipeline: Pipeline, hits: pl.DataFrame) -> pl.DataFrame:
    """Besides what an import masks last, the columns that it masks as it makes them."""
    names = [
        name for name in hits.columns if name not in _OWN_TEXT | _MASKED_LAST and not name.startswith(EXTRA_PREFIX)
    ]
    texts = [
        hits[name] for name in names if hits.schema[name] in (pl.String, pl.List(pl.String)) and hits[name].count()
    ]
    hits = hits.with_columns(each_item(text, pipeline.masker.text) for text in texts)
    return add_campaign(pipeline.mask(hits))


def masked_rows(pipeline: Pipeline, rules: "Rules | None", table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows of any table other than `hits`."""
    if table == "rejects":
        return rows.with_columns(line=pipeline.rejects.storable(rows["line"].fill_null(""), rules))
    names = ["name"] if table == LEDGER else [name for name in rows.columns if name not in _OWN_TEXT]
    masked = rows.with_columns(pipeline.masker.text(rows[name]) for name in names if rows.schema[name] == pl.String)
    if (
        "visitor_id" in rows
        and "device_id" in rows
        and len(moved := (masked["device_id"] != rows["device_id"]).arg_true())
    ):
        ids = pipeline.enricher.identify(masked.select("device_id", "site_salt").gather(moved))["visitor_id"]
        return masked.with_columns(masked["visitor_id"].scatter(moved, ids))
    return masked


def mask_other_tables(transaction: Transaction, pipeline: Pipeline, rules: "Rules | None") -> None:
    """Rewrites only the files that change. Derived tables follow from `hits`."""
    for table in sorted(set(underived_tables()) - _OWN_TABLES - {"hits"}):
        for file in transaction.snapshot.tables[table].files:
            stored = transaction.snapshot.scan(table, [file]).collect()
            if not (masked := masked_rows(pipeline, rules, table, stored)).equals(stored):
                transaction.remove(table, [file])
                transaction.append(table, masked)
