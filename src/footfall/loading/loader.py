"""One import: batches go through the pipeline into staged files, which commit together with their positions."""

import contextlib
import dataclasses
import datetime as dt
import functools
import itertools
import json
import logging
import threading
from collections.abc import Iterable, Iterator, Sequence

import polars as pl
from filelock import FileLock, Timeout

from footfall import derived
from footfall.analytics import summaries
from footfall.base.errors import FootfallError
from footfall.base.parallel import CORES, both
from footfall.derived import aside
from footfall.enrich.masking import Masker, MaskSettings, key_file
from footfall.loading import cdn_trust, copies, erasure, ledger, removal, site_arrangement, unplaced
from footfall.loading.server_logs import ServerLogs
from footfall.model.schema import FED_TABLES, READS
from footfall.model.sites import are_apart
from footfall.pipeline import Output, Pipeline
from footfall.rules.watch import RuleWatcher
from footfall.sources.batch import Batch, Stretch
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.store import LEDGER
from footfall.store.transaction import SMALL_FILE_ROWS, Transaction
from footfall.store.writer import Writer
from footfall.workspace import Workspace, derivations

HOSTS_FACT = "own_hosts"
WORKERS = min(max(CORES, 2), 8)  # batches that are staged at once
_BULK_ROWS = 200_000  # a commit this large gains nothing by putting work off
_log = logging.getLogger("footfall")


class OvertakenError(FootfallError):
    """Another writer has moved a source's position. Nothing was committed: read the position again, and go on."""


@dataclasses.dataclass(frozen=True)
class StagedBatch:
    stretches: list[Stretch]
    files: list[Staged]
    reads: pl.DataFrame  # its rows for the ledger
    summaries: derived.Summaries
    notes: tuple[str, ...] = ()  # for the operator, such as a layout that was inferred


def guessed_hosts(snapshot: Snapshot) -> list[str]:
    hosts: list[str] = json.loads(snapshot.facts.get(HOSTS_FACT, "[]"))
    return hosts


def stage_output(stager: Stager, batch: Batch, output: Output, masker: Masker, import_id: int) -> StagedBatch:
    """The processed batch as staged files, with no summaries yet. A cluster's executors call this too."""
    stamps = {"import_id": pl.lit(import_id, pl.Int32), "read_at": pl.lit(dt.datetime.now(dt.UTC))}
    files = []
    for table, rows in output.tables.items():
        if not rows.is_empty():
            wanted = stager.declared[table].schema
            files.append(stager.stage(table, rows.with_columns(**{n: v for n, v in stamps.items() if n in wanted})))
    stretches = [piece.stretch for piece in batch.pieces]
    reads = pl.DataFrame([vars(stretch) for stretch in stretches], infer_schema_length=None).hstack(output.counts)
    reads = reads.with_columns(masker.text(reads["name"]), **stamps)
    reads = reads.select(reads.get_column(name, default=pl.lit(None)).alias(name) for name in READS).cast(READS)
    return StagedBatch(stretches, files, reads, {}, output.notes)


class Loader:
    """`stage` may run in several threads at once. Batches of one source commit in order."""

    def __init__(
        self,
        workspace: Workspace,
        writer: Writer,
        import_id: int,
        servers: ServerLogs | None = None,
        log_host: str | None = None,
    ) -> None:
        self.workspace = workspace
        self.writer = writer
        self.import_id = import_id
        self.servers = servers  # what their configurations say of each file
        self.log_host = log_host
        self.sites_apart = are_apart(workspace.snapshot().facts)
        self.key = workspace.mask_key()
        self.settings = workspace.settings
        self.hosts = guessed_hosts(workspace.snapshot())
        self.rules = RuleWatcher(self.settings, _log.warning, lambda: workspace.snapshot().tables["hits"].schema)
        self.derive: derived.Runner | None = None  # a cluster sets it
        self._told: set[str] = set()
        self._pipeline: Pipeline | None = None
        self._has_committed = False  # most imports commit once, and should leave nothing for a second commit
        self._mutex = threading.Lock()

    @property
    def pipeline(self) -> Pipeline:
        with self._mutex:
            self._pipeline = self._pipeline or Pipeline(
                self.settings, self.key, self.hosts, self.sites_apart, self.log_host
            )
            return self._pipeline

    def reload(self, more_hosts: Sequence[str] = ()) -> None:
        """Take up changed settings, and hosts that were found to be the site's own, from the next batch."""
        settings, guesses = (
            self.workspace.settings,
            pl.Series(sorted(set(more_hosts) - set(self.hosts)), dtype=pl.String),
        )
        if len(guesses):
            masker = Masker(self.key, settings.section("mask", MaskSettings))
            guesses = guesses.filter(guesses == masker.text(guesses))  # they are stored and shown
        hosts = sorted([*self.hosts, *guesses])
        if (settings, hosts) != (self.settings, self.hosts):
            with self._mutex:
                self.settings, self.hosts, self._pipeline = settings, hosts, None

    def stage(self, batch: Batch, pipeline: Pipeline | None = None, import_id: int | None = None) -> StagedBatch:
        pipeline = pipeline or self.pipeline
        output = pipeline.process(batch, self.rules.current())
        write = functools.partial(
            stage_output, self.writer, batch, output, pipeline.masker, import_id or self.import_id
        )
        if (hits := output.tables["hits"]).is_empty():
            return write()
        staged, summaries_of = both(write, lambda: derivations.summarise(hits, pipeline.settings))
        [file] = (file for each in staged.files if each.table == "hits" for file in each.files)
        staged.summaries.update(summaries_of(file))
        return staged

    def commit(self, batches: Sequence[StagedBatch], more_follow: bool = False) -> int:
        """All or nothing. Raises `OvertakenError` unless each source goes on from where the ledger has it.

        Returns how many hits turned out to be copies.
        """
        logs = {stretch.source for batch in batches for stretch in batch.stretches if stretch.tail}
        with self.transaction(batches, more_follow) as transaction:
            self.add(transaction, batches)
            return copies.count_once(transaction, logs)

    @contextlib.contextmanager
    def transaction(self, batches: Sequence[StagedBatch] = (), more_follow: bool = False) -> Iterator[Transaction]:
        with self.writer.transaction() as transaction:
            key_file.check(self.key, transaction.facts)
            transaction.facts[key_file.FACT] = key_file.fingerprint(self.key)
            transaction.facts[HOSTS_FACT] = json.dumps(sorted({*self.hosts, *guessed_hosts(transaction.before)}))
            yield transaction
            self._tell(note for batch in batches for note in batch.notes)
            settings = self.workspace.settings
            erasure.keep_out(transaction, settings, self.key)
            if expired := removal.expire(transaction, settings):
                _log.warning("Removed %s hits that are older than retention_days.", f"{expired:,}")
            site_arrangement.settle(transaction, settings, self.key, self.hosts)
            if (apart := are_apart(transaction.facts)) != self.sites_apart:
                self.sites_apart, self._pipeline = apart, None
            cdn_trust.settle(transaction, settings, lambda: self.pipeline)
            ready = {key: summary for batch in batches for key, summary in batch.summaries.items()}
            is_small = sum(file.rows for file in transaction.added("hits")) < _BULK_ROWS
            is_streaming = is_small or more_follow or aside.CLAIM in transaction.facts
            may_wait, self._has_committed = is_streaming and self._has_committed and self.derive is None, True
            derivations.refresh(transaction, settings, ready, self.derive, may_wait)

    def _tell(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._told:
                self._told.add(note)
                _log.warning("%s", note)

    def settle(self) -> None:
        """Make up the work on derived tables that was put off, here or by a writer that died."""
        if derived.UNSETTLED in self.workspace.snapshot().facts:
            with self.writer.transaction() as transaction:
                derivations.refresh(transaction, self.workspace.settings)

    def add(self, transaction: Transaction, batches: Sequence[StagedBatch]) -> None:
        stretches = [stretch for batch in batches for stretch in batch.stretches]
        positions = ledger.positions(transaction.snapshot, {stretch.source for stretch in stretches})
        replaced = []
        for stretch in stretches:
            held = positions.get(stretch.source)
            # A file starts at 0; a topic starts at its earliest offset, whatever that is.
            held = held or ledger.Position(0 if stretch.tail else stretch.start)
            if stretch.start != held.resume or stretch.end <= (held.provisional_end or -1):
                self.discard(batches)
                raise OvertakenError(f"Another import read {stretch.name} at the same time. Run the command again.")
            if held.provisional_end is not None:
                replaced.append(stretch)
            positions[stretch.source] = (
                ledger.Position(stretch.start, stretch.end) if stretch.provisional else ledger.Position(stretch.end)
            )
        if replaced:
            _remove_provisional(transaction, replaced)
        reads = pl.concat(batch.reads for batch in batches)
        displaced = unplaced.make_room(transaction, reads)
        for staged in itertools.chain.from_iterable(batch.files for batch in batches):
            transaction.add(staged)
        transaction.append(LEDGER, reads)
        if displaced:
            unplaced.record(transaction, displaced)
        ledger.coalesce_if_grown(transaction)

    def discard(self, batches: Sequence[StagedBatch]) -> None:
        for staged in itertools.chain.from_iterable(batch.files for batch in batches):
            for file in staged.files:
                self.writer.discard(staged.table, file)


def _remove_provisional(transaction: Transaction, successors: list[Stretch]) -> None:
    starts = {stretch.source: stretch.start for stretch in successors}
    is_replaced = pl.col("position") == pl.col("source").replace_strict(starts, default=None, return_dtype=pl.Int64)
    is_theirs = pl.col("source").is_in(list(starts))
    reads = transaction.snapshot.scan(LEDGER).filter(is_theirs, "provisional")
    hits_left = reads.select(pl.sum("stored")).collect().item()
    # The hit is in a small file unless that has been merged, so the history seldom needs a search.
    for file in sorted(
        transaction.snapshot.tables["hits"].files, key=lambda f: (f.rows > SMALL_FILE_ROWS, -(f.high or 0))
    ):
        if hits_left > 0:
            hits_left -= transaction.delete("hits", is_theirs & is_replaced, [file])
    for table in set(FED_TABLES) - {"hits"}:
        transaction.delete(table, is_theirs & is_replaced)
    transaction.delete(LEDGER, is_theirs & pl.col("provisional"))


@contextlib.contextmanager
def start_import(
    workspace: Workspace, servers: ServerLogs | None = None, log_host: str | None = None
) -> Iterator[Loader]:
    """A loader with the next import number that no running import holds. An import that stores nothing uses none up."""
    with workspace.writer() as writer:
        with writer.exclusive():
            for import_id in itertools.count(ledger.last_import(workspace.snapshot()) + 1):
                claim = FileLock(removal.import_lock(workspace.path, import_id), thread_local=False)
                with contextlib.suppress(Timeout):
                    claim.acquire(blocking=False)
                    break
        try:
            yield (loader := Loader(workspace, writer, import_id, servers, log_host))
            loader.settle()
            summaries.catch_up(writer, workspace.settings)
        finally:
            with writer.exclusive():
                claim.release()
                removal.import_lock(workspace.path, import_id).unlink(missing_ok=True)
