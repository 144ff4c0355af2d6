"""Applying today's settings and rules to stored hits, as far as the stored columns allow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import polars.selectors as cs

from footfall.loading.loader import WORKERS, Loader
from footfall.loading.remasking import mask_other_tables, masked_hits
from footfall.model import schema
from footfall.pipeline import Pipeline
from footfall.rules.history import irreplaceable
from footfall.store.staging import Staged
from footfall.store.store import LEDGER
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, Transaction, in_groups

# What is worked out again, by the stored column that it follows from. Without that, the stored value stays.
_FOLLOWS = {
    "ip": ("ip", "country", "province", "city", "isp", "cdn", "cdn_trusted"),
    "user_agent": ("user_agent", "browser", "os", "device"),
}
_ALWAYS = (
    "kind",
    "kind_reason",
    "is_bot",
    "bot_class",
    "bot_purpose",
    "bot_name",
    "channel",
    "referrer_name",
    "crawler_status",
)


def reprocess(loader: Loader, progress: Callable[[int, int], None] | None) -> tuple[int, int]:
    pipeline, rules = loader.pipeline, loader.rules.current()
    keep = irreplaceable(loader.workspace.path)
    kept = dropped = 0

    def redo(files: list[DataFile]) -> tuple[Staged, pl.DataFrame]:
        """The files' hits as they are now to be, and those that filters drop."""
        rows, filtered = enriched_again(pipeline, transaction.before.scan("hits", files).collect()), pl.DataFrame()
        if rules is None:
            rows = rows.drop({"critical", "rules_version", *schema.rule_columns(rows.schema)} - keep)
        else:
            applied = rules.reapply(rows, pipeline.masker, keep)
            rows, filtered = applied.rows, applied.dropped
        return loader.writer.stage("hits", masked_hits(pipeline, rows), hits.schema), filtered

    with loader.transaction() as transaction, ThreadPoolExecutor(WORKERS) as pool:
        hits = transaction.snapshot.tables["hits"]
        transaction.remove("hits", hits.files)
        for staged, filtered in pool.map(redo, in_groups(hits.files, FULL_FILE_ROWS // 2)):
            transaction.add(staged)
            kept += sum(file.rows for file in staged.files)
            dropped += _count_as_filtered(transaction, filtered)
            if progress:
                progress(kept + dropped, hits.rows)
        mask_other_tables(transaction, pipeline, rules)
    return kept, dropped


def follow_site_settings(loader: Loader) -> int:
    """Work out again what follows from the site's databases, hosts and proxies. Rules do not run, so no hit is lost."""
    names = (*_FOLLOWS["ip"], "visitor_id", "channel", "referrer_name")

    def redo(files: pl.LazyFrame) -> pl.LazyFrame:
        stored = files.collect()
        return stored.with_columns(enriched_again(loader.pipeline, stored).select(names)).lazy()

    with loader.transaction() as transaction:
        hits = transaction.snapshot.tables["hits"]
        transaction.rewrite("hits", hits.files, redo)
    return hits.rows


def enriched_again(pipeline: Pipeline, stored: pl.DataFrame) -> pl.DataFrame:
    """Stored hits, with today's places, clients, kinds and visitors. `masked_hits` makes them fit to store."""
    fresh = pipeline.enriched(stored.with_columns(peer=pl.coalesce("peer", "ip"))).cast({cs.categorical(): pl.String})
    is_known = {name: stored[name].is_not_null() for name in _FOLLOWS}
    is_known["ip"] = (is_known["ip"] | fresh["ip"].is_not_null()) & pipeline.masker.keeps_addresses
    columns = [
        fresh[name].zip_with(is_known[basis], stored[name]) for basis, names in _FOLLOWS.items() for name in names
    ]
    # A visitor follows from masked text, so new masks can make another, whom later imports must find again.
    differs = {name: fresh[name].ne_missing(stored[name]) for name in ("ip", "user_agent", "device_id")}
    has_moved = differs["device_id"] | (is_known["ip"] & (differs["ip"] | differs["user_agent"]))
    return stored.with_columns(
        *columns, *fresh.select(_ALWAYS), fresh["visitor_id"].zip_with(has_moved, stored["visitor_id"])
    )


def _count_as_filtered(transaction: Transaction, dropped: pl.DataFrame) -> int:
    """Move hits that a new filter drops from `stored` to `filtered`, in the stretches that they came from."""
    if dropped.is_empty():
        return 0
    reads = transaction.snapshot.scan(LEDGER).collect()
    stretches = reads.filter(pl.col("lines") > 0).select("source", "start", "import_id").sort("start")
    placed = dropped.sort("position").join_asof(
        stretches, left_on="position", right_on="start", by="source", check_sortedness=False
    )
    transaction.append("filtered", placed.group_by("source", "import_id", "rule", position="start").len("hits"))
    moved = pl.when(pl.col("lines") > 0).then("len").fill_null(0)
    reads = reads.join(placed.group_by("source", "start").len(), ["source", "start"], how="left")
    reads = reads.with_columns(stored=pl.col("stored") - moved, filtered=pl.col("filtered") + moved).drop("len")
    transaction.remove(LEDGER, transaction.snapshot.tables[LEDGER].files)
    transaction.append(LEDGER, reads)
    return dropped.height
