"""Applying today's settings and rules to stored hits, as far as the stored columns allow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from footfall.derived import STEP_ROWS, Summaries
from footfall.loading.loader import WORKERS, Loader, StagedBatch
from footfall.loading.remasking import mask_other_tables, masked_hits
from footfall.model import schema
from footfall.pipeline import Pipeline
from footfall.rules.history import irreplaceable
from footfall.store.staging import Staged
from footfall.store.store import LEDGER
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, Transaction, in_groups
from footfall.workspace import derivations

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


@dataclass(frozen=True)
class _Redone:
    staged: Staged
    filtered: pl.DataFrame  # the hits that filters now drop
    summaries: Summaries = field(default_factory=dict)


def reprocess(loader: Loader, progress: Callable[[int, int], None] | None) -> tuple[int, int]:
    pipeline, rules = loader.pipeline, loader.rules.current()
    keep = irreplaceable(loader.workspace.path)
    kept = dropped = 0

    def redo(files: list[DataFile]) -> _Redone | None:
        """None if the files' hits are to stay as they are."""
        stored = transaction.before.scan("hits", files).collect()
        rows, filtered = enriched_again(pipeline, stored), pl.DataFrame()
        if rules is None:
            rows = rows.drop({"critical", "rules_version", *schema.rule_columns(rows.schema)} - keep)
        else:
            applied = rules.reapply(rows, pipeline.masker, keep)
            rows, filtered = applied.rows, applied.dropped
        if _is_alike(rows := masked_hits(pipeline, rows), stored):
            return None
        staged = loader.writer.stage("hits", rows, hits.schema)
        # Summaries wait in memory for the commit, so later files are read again instead.
        if staged.files and files[0] in earliest:
            return _Redone(staged, filtered, derivations.summarise(rows, pipeline.settings)(staged.files[0]))
        return _Redone(staged, filtered)

    batches: list[StagedBatch] = []
    with loader.transaction(batches) as transaction, ThreadPoolExecutor(WORKERS) as pool:
        hits = transaction.snapshot.tables["hits"]
        groups = list(in_groups(hits.files, FULL_FILE_ROWS // 2))
        earliest = set(next(in_groups(hits.files, STEP_ROWS), []))
        for files, redone in zip(groups, pool.map(redo, groups), strict=True):
            if redone:
                transaction.remove("hits", files)
                transaction.add(redone.staged)
                batches.append(StagedBatch([], [], pl.DataFrame(), redone.summaries))
                dropped += _count_as_filtered(transaction, redone.filtered)
            kept += sum(file.rows for file in (redone.staged.files if redone else files))
            if progress:
                progress(kept + dropped, hits.rows)
        mask_other_tables(transaction, pipeline, rules)
    return kept, dropped


def _is_alike(rows: pl.DataFrame, stored: pl.DataFrame) -> bool:
    """A column that the rows lack would be stored as NULL."""
    if rows.height != stored.height or not set(rows.columns) <= set(stored.columns):
        return False
    # What a rule or a setting changes is mostly in the last columns.
    return all(
        rows[old.name].cast(old.dtype).equals(old) if old.name in rows else not old.count()
        for old in reversed(stored.get_columns())
    )


def follow_site_settings(loader: Loader) -> int:
    """Work out again what follows from the site's databases, hosts and proxies. Rules do not run, so no hit is lost."""
    names = (*_FOLLOWS["ip"], "visitor_id", "channel", "referrer_name")

    def redo(files: pl.LazyFrame) -> pl.LazyFrame:
        stored = files.collect()
        return stored.with_columns(enriched_again(loader.pipeline, stored).select(names)).cast(stored.schema).lazy()

    with loader.transaction() as transaction:
        hits = transaction.snapshot.tables["hits"]
        transaction.rewrite("hits", hits.files, redo)
    return hits.rows


def enriched_again(pipeline: Pipeline, stored: pl.DataFrame) -> pl.DataFrame:
    """Stored hits, with today's places, clients, kinds and visitors. Text may now be Categorical.

    `masked_hits` makes them fit to store.
    """
    fresh = pipeline.enriched(stored.with_columns(peer=pl.coalesce("peer", "ip")))
    is_known = {name: stored[name].is_not_null() for name in _FOLLOWS}
    is_known["ip"] = (is_known["ip"] | fresh["ip"].is_not_null()) & pipeline.masker.keeps_addresses
    columns = [
        _where(is_known[basis], fresh[name], stored[name]) for basis, names in _FOLLOWS.items() for name in names
    ]
    # A visitor follows from masked text, so new masks can make another, whom later imports must find again.
    differs = {name: fresh[name].cast(pl.String).ne_missing(stored[name]) for name in ("ip", "user_agent", "device_id")}
    has_moved = differs["device_id"] | (is_known["ip"] & (differs["ip"] | differs["user_agent"]))
    columns += [fresh["visitor_id"].zip_with(has_moved, stored["visitor_id"]), *fresh.select(_ALWAYS)]
    return stored.with_columns(*columns, fresh["referrer"])


def _where(is_known: pl.Series, fresh: pl.Series, stored: pl.Series) -> pl.Series:
    """Mostly all of a column is fresh. It then stays a Categorical, which needs no masking and is quicker to write."""
    if fresh.filter(~is_known).cast(stored.dtype).equals(stored.filter(~is_known)):
        return fresh
    return fresh.cast(stored.dtype).zip_with(is_known, stored)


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
