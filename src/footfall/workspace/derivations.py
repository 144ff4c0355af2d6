"""Bringing every derived table up to date with a transaction's hits."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from footfall.analytics import sessions, summaries
from footfall.audience import derivation as audience
from footfall.base.parallel import both, side_by_side
from footfall.base.settings import Settings
from footfall.defence import derivation as defence
from footfall.derived import (
    INPUTS,
    STEP_ROWS,
    UNSETTLED,
    Derivation,
    Runner,
    Summaries,
    Update,
    aside,
    fact_of,
    landmarks,
)
from footfall.derived.hit_arrays import HitArrays
from footfall.derived.thinning import exact_change
from footfall.enrich.pages import NAMED_BY, naming
from footfall.store.staging import Staged
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, SMALL_FILE_ROWS, Transaction, in_groups
from footfall.workspace.log_zone import follow_log_zone, with_zone_of

# In order: each module sees the tables of those before it, updated, in `update.transaction.snapshot`.
MODULES: tuple[Derivation, ...] = (defence, audience, sessions)


def summarise(hits: pl.DataFrame, settings: Settings) -> Callable[[DataFile], Summaries]:
    """Every module's summary of the hits, once it is known which file they were staged as."""
    return _summaries(MODULES, HitArrays(hits), settings, may_change_zone=hits.height >= SMALL_FILE_ROWS)


def _summaries(
    modules: Sequence[Derivation], hits: HitArrays, settings: Settings, may_change_zone: bool = False
) -> Callable[[DataFile], Summaries]:
    times = landmarks.summarise(hits, settings)
    if may_change_zone:  # should the zone turn out to have summer time, this spares reading them again
        settings = with_zone_of(times.lazy(), settings)
    summarisers = (getattr(module, "summarise", None) for module in modules)
    found = {summariser: summariser(hits, settings) for summariser in summarisers if summariser}
    found[landmarks.summarise] = times
    return lambda file: {(made_by, file): (settings, summary) for made_by, summary in found.items()}


def refresh(
    transaction: Transaction,
    settings: Settings,
    ready: Summaries | None = None,
    runner: Runner | None = None,
    may_wait: bool = False,
) -> None:
    """Call once, after the transaction's last change to the inputs. A `runner` does the updates elsewhere."""
    settings = follow_log_zone(transaction, settings, ready or {})
    with exact_change(transaction) as (new, gone):
        _refresh(transaction, settings, {"hits": new}, {"hits": gone}, ready or {}, runner, may_wait)
    summaries.drop_outdated(transaction)


def _refresh(
    transaction: Transaction,
    settings: Settings,
    new: dict[str, list[DataFile]],
    gone: dict[str, list[DataFile]],
    ready: Summaries,
    runner: Runner | None,
    may_wait: bool,
) -> None:
    def run(modules: list[Derivation], new: dict[str, list[DataFile]], gone: dict[str, list[DataFile]]) -> None:
        if modules and (is_settling or any([*new.values(), *gone.values()])):
            update = Update(transaction, settings, transaction.snapshot, new, gone, ready, may_wait, more_follow)
            (runner or _in_steps)(modules, replace(update, must_wait=must_wait))

    is_settling = not may_wait and bool(transaction.facts.pop(UNSETTLED, None))
    # An import commits about a step at a time, and settles when it ends.
    more_follow = bool(ready) and sum(file.rows for file in new["hits"]) > 0.9 * STEP_ROWS
    if may_wait and any([*new.values(), *gone.values()]):
        transaction.facts[UNSETTLED] = "yes"
    # Taking many rows back costs more than starting again.
    rebuild = sum(file.rows for file in gone["hits"]) > max(transaction.before.tables["hits"].rows // 4, FULL_FILE_ROWS)
    is_first = not any(transaction.before.tables[table].files for table in INPUTS)
    if is_first:
        transaction.facts[NAMED_BY] = naming(settings)
    current: list[Derivation] = []
    stale: list[Derivation] = []
    fingerprints = {fact_of(module): module.fingerprint(settings) for module in MODULES}
    outdated = {name for name, fingerprint in fingerprints.items() if transaction.facts.get(name) != fingerprint}
    if fact_of(sessions) in outdated:
        outdated.add(fact_of(audience))  # sessions learn of verdicts only as those are made
    for module in MODULES:
        is_stale = rebuild or fact_of(module) in outdated or bool(stale)
        (stale if is_stale and not is_first else current).append(module)
    transaction.facts |= fingerprints
    must_wait = aside.gives_way(transaction, may_wait and not stale and not any(gone.values()))
    run(current, new, gone)
    if stale:
        for table in (table for module in stale for table in module.TABLES):
            transaction.recreate(table, transaction.stager.declared[table].schema)
        everything = {table: list(transaction.snapshot.tables[table].files) for table in INPUTS}
        run(stale, everything, {table: [] for table in INPUTS})


def _in_steps(modules: Sequence[Derivation], whole: Update) -> None:
    """Show the new files in steps of bounded size, as if each step were a commit of its own."""
    steps = list(in_groups((file for files in whole.new.values() for file in files), STEP_ROWS)) or [[]]
    unseen, gone = {file for step in steps for file in step}, whole.gone
    for step in steps:
        unseen -= set(step)
        new = {table: [file for file in step if file in files] for table, files in whole.new.items()}
        snapshot = whole.transaction.snapshot
        for table in INPUTS:
            contents = snapshot.tables[table]
            snapshot = snapshot.with_table(table, contents.only(file for file in contents.files if file not in unseen))
        update = replace(whole, snapshot=snapshot, new=new, gone=gone, more_follow=whole.more_follow or bool(unseen))
        _update_each(modules, replace(update, ready=update.ready | _read_once(modules, update)))
        gone = {table: [] for table in INPUTS}


def _read_once(modules: Sequence[Derivation], update: Update) -> Summaries:
    """The summaries of the larger new files that have none, from one reading for all modules."""

    def read(file: DataFile) -> Summaries:
        return _summaries(modules, HitArrays(update.snapshot.scan("hits", [file]).collect()), update.settings)(file)

    unread = (file for file in update.new["hits"] if (landmarks.summarise, file) not in update.ready)
    found = side_by_side(read, (file for file in unread if file.rows >= SMALL_FILE_ROWS))
    return {key: summary for each in found for key, summary in each.items()}


def _update_each(modules: Sequence[Derivation], update: Update) -> None:
    """The others go by the blocklist only where a policy of indicators can fire. Else it is updated beside them."""

    def update_others() -> None:
        for module in modules:
            if module is not defence:
                module.update(update)

    if defence not in modules:
        update_others()
    elif defence.indicators_may_fire(judge := defence.Judge(update)):
        defence.update(update, judge)
        update_others()
    else:
        transaction = update.transaction
        apart = Transaction(transaction.stager, replace(transaction.snapshot, facts=transaction.facts))
        update_defence = functools.partial(defence.update, replace(update, transaction=apart), judge)
        both(update_others, update_defence)
        for table in defence.TABLES:
            transaction.remove(table, apart.removed(table))
            transaction.add(Staged(table, apart.snapshot.tables[table].schema, tuple(apart.added(table))))
