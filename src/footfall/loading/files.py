"""Importing files: reading, processing and committing overlap, in bounded memory."""

import collections
import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

import polars as pl

from footfall import derived
from footfall.base.errors import FootfallError
from footfall.formats import LogFormat
from footfall.loading import ledger, rereading
from footfall.loading.batches import in_batches
from footfall.loading.loader import WORKERS, Loader, OvertakenError, StagedBatch
from footfall.loading.planning import Plan, Planner
from footfall.model.schema import LINE_COUNTS
from footfall.sources.batch import Batch, Piece, Stretch
from footfall.sources.content import Content
from footfall.sources.discovery import STANDARD_INPUT, LogPath

Progress = Callable[[int, int], None]  # bytes done, and in all (0 if that is not known)

_OPEN_FILES = 200
_COMMIT_SECONDS = 30
_HELD_BYTES = 200 << 20
_MOST_SETBACKS = 50  # each means that another import has read a part of the same log first


@dataclass
class Summary:
    """What one run read. `import_id` is None if it found nothing new."""

    import_id: int | None = None
    lines: int = 0
    stored: int = 0
    filtered: int = 0
    rejected: int = 0
    skipped: int = 0
    copies: int = 0  # lines that another log had brought already
    reread: int = 0  # lines of earlier imports whose rows were replaced
    recovered: int = 0  # those of them that had been rejected, and are hits now
    formats: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)  # names of files, as are the following
    unchanged: set[str] = field(default_factory=set)
    empty: set[str] = field(default_factory=set)
    passed_over: dict[str, str] = field(default_factory=dict)  # came with a folder or pattern, and are no logs
    damaged: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)


class FileImport:
    def __init__(self, planner: Planner, progress: Progress | None = None) -> None:
        self.planner = planner
        self.loader: Loader = planner.loader
        self.summary = Summary()
        self._prefixes: list[LogPath] = []
        self._progress = progress or (lambda done, total: None)
        self._done = self._total = 0
        self._archives: dict[Stretch, str] = {}

    def run(self, logs: Sequence[LogPath]) -> Summary:
        self._total = sum(log.size for log in logs)
        self._read_all(logs)
        if self.summary.copies and self._prefixes:
            # `a` is the start of a stored `cat a b`. It goes on record as `b` did, so that `undo` treats both alike.
            self._read_all(list(self._prefixes), reads_prefixes=True)
        if self._archives:
            with self.loader.writer.transaction() as transaction:
                ledger.note_archives(transaction, self._archives)
        self.summary.unchanged -= self.summary.read
        return self.summary

    def _read_all(self, logs: Sequence[LogPath], reads_prefixes: bool = False) -> None:
        setbacks = 0
        while logs:
            self.planner.catch_up(reads_prefixes)
            later: list[LogPath] = []
            done_before = self._done
            try:
                self._load(in_batches(self._pieces(logs, later)))
                logs = later
            except OvertakenError:
                setbacks += 1
                is_piped = any(log.path == STANDARD_INPUT or not os.path.isfile(log.path) for log in logs)  # noqa: PTH113
                if is_piped or setbacks == _MOST_SETBACKS:
                    raise
                self._done = done_before

    def _load(self, batches: Iterator[Batch]) -> None:
        running: collections.deque[Future[StagedBatch]] = collections.deque()
        ready: list[StagedBatch] = []
        committed_at = time.monotonic()
        with ThreadPoolExecutor(WORKERS) as pool, contextlib.closing(batches):  # type: ignore[type-var]
            for batch in batches:
                running.append(pool.submit(self.loader.stage, replace(batch, is_read_once=True), self.loader.pipeline))
                # Memory follows the batches in hand, so the next is read only when a worker is free.
                if len(busy := [future for future in running if not future.done()]) == WORKERS:
                    wait(busy, return_when=FIRST_COMPLETED)
                while running and running[0].done():
                    ready.append(running.popleft().result())
                if _is_enough(ready) or (ready and time.monotonic() - committed_at > _COMMIT_SECONDS):
                    self._commit(ready)
                    ready, committed_at = [], time.monotonic()
            self._commit(ready + [future.result() for future in running])

    def _commit(self, batches: list[StagedBatch]) -> None:
        if not batches:
            return
        copies = self.loader.commit(batches)
        reads = pl.concat(batch.reads for batch in batches)
        for name in LINE_COUNTS:
            setattr(self.summary, name, getattr(self.summary, name) + reads[name].sum())
        self.summary.stored, self.summary.copies = max(self.summary.stored - copies, 0), self.summary.copies + copies
        self.summary.import_id = self.loader.import_id
        self.summary.read |= {stretch.name for batch in batches for stretch in batch.stretches}

    def _pieces(self, logs: Sequence[LogPath], later: list[LogPath]) -> Iterator[tuple[LogFormat, Piece]]:
        """A file that may be a copy of another in this round goes to `later`, when the ledger can tell."""
        claimed: set[str | None] = set()
        for first in range(0, len(logs), _OPEN_FILES):
            with contextlib.ExitStack() as stack:
                # They stay open from the plan to the last line, so a rotation in between changes nothing.
                opened = dict(self._open(logs[first : first + _OPEN_FILES], stack))
                for log, plan in zip(opened, self.planner.plan(list(opened.values())), strict=True):
                    marks = {plan.head, plan.source}
                    if plan.has_news and not plan.problem and not plan.content.is_pipe:
                        if marks & claimed:
                            later.append(log)
                            continue
                        claimed |= marks
                    yield from self._follow(log, plan)
                    self._done += log.size

    def _open(self, logs: Sequence[LogPath], stack: contextlib.ExitStack) -> Iterator[tuple[LogPath, Content]]:
        for log in logs:
            try:
                yield log, stack.enter_context(contextlib.closing(log.open(self.planner.encoding)))
            except FileNotFoundError:
                self._refuse(log, f"{log.name} has gone since it was listed.")
            except OSError as error:
                self.summary.failed[log.name] = f"Cannot read {log.name}: {error.strerror}. Check its permissions."
            except FootfallError as error:
                self._refuse(log, str(error))

    def _follow(self, log: LogPath, plan: Plan) -> Iterator[tuple[LogFormat, Piece]]:
        content = plan.content
        if plan.problem:
            self._refuse(log, f"{log.name} {plan.problem}")
            return
        if plan.known:
            again = rereading.read_again(self.planner, plan)
            if again.problem:
                self._refuse(log, f"{log.name} {again.problem}")
                return
            self.summary.reread += again.lines
            self.summary.recovered += again.recovered
        if plan.is_prefix and not content.is_pipe:
            self._prefixes.append(log)
        if plan.has_news:
            yield from self._read(log, plan)
        elif plan.known:
            self.summary.unchanged.add(log.name)
            if plan.archive and plan.is_whole_source and not plan.known.last.archive and not content.damage:
                self._archives[plan.known.last] = plan.archive
        elif content.damage:
            self._refuse(log, f"{log.name} {content.damage} before its first line. Fetch it again.")
            return
        else:
            self.summary.empty.add(log.name)
        if content.damage:
            self.summary.damaged[log.name] = content.damage
        content.close()

    def _read(self, log: LogPath, plan: Plan) -> Iterator[tuple[LogFormat, Piece]]:
        for log_format, piece in self.planner.pieces(plan):
            self.summary.formats.add(log_format.name)
            self._progress(self._done + plan.content.disk_position(piece.stretch.end), self._total)
            yield log_format, piece

    def _refuse(self, log: LogPath, message: str) -> None:
        (self.summary.failed if log.is_named else self.summary.passed_over)[log.name] = message


def _is_enough(batches: list[StagedBatch]) -> bool:
    """Until their commit, batches hold their summaries, which are large where most hits are from new visitors."""
    rows = sum(file.rows for batch in batches for staged in batch.files for file in staged.files)
    held = sum(summary.estimated_size() for batch in batches for _, summary in batch.summaries.values())
    return rows > 0.9 * derived.STEP_ROWS or held > _HELD_BYTES
