"""Storing a Kafka topic. Reading, processing and committing overlap."""

import collections
import contextlib
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

import polars as pl

from footfall.base.errors import FootfallError
from footfall.live.batching import Batcher
from footfall.live.tasks import Status, Task
from footfall.loading import ledger
from footfall.loading.loader import WORKERS, Loader, OvertakenError, StagedBatch
from footfall.sources.batch import Piece
from footfall.sources.chunks import CHUNK_BYTES
from footfall.sources.kafka import TopicReader

_STAGERS = WORKERS
_BACKLOG_COMMIT_SECONDS = 3  # while catching up, fewer commits leave more time for rows
_log = logging.getLogger("footfall")


class Consuming(Task):
    interval = 0

    def __init__(self, loader: Loader, reader: TopicReader, format: str | None, seconds: float) -> None:
        self.status = Status(f"topic {reader.topic}", "source", "messages")
        self._loader, self._reader, self._seconds = loader, reader, seconds
        self._is_ours = pl.col("source").str.starts_with(f"{reader.topic}/")
        self._batcher = Batcher(loader, format, self._is_ours)
        self._stagers, self._committer = ThreadPoolExecutor(_STAGERS), ThreadPoolExecutor(1)
        self._unformatted: list[Piece] = []
        self._staging: collections.deque[tuple[float, Future[StagedBatch]]] = collections.deque()
        self._commits: collections.deque[Future[list[StagedBatch]]] = collections.deque()
        self._last_stage: collections.deque[Future[StagedBatch]] = collections.deque(maxlen=_STAGERS)
        self._flushed_at, self._has_failed, self._lacked_format = 0.0, False, False

    def step(self) -> bool:
        try:
            self._advance()
        except OvertakenError:
            self._reader.is_adrift = True  # the partition's last reader finished its batch after handing it over
        except Exception:
            self._reader.is_adrift = True
            raise
        if self._unformatted and (self._reader.has_ended or self._held_bytes() > CHUNK_BYTES):
            self._reader.is_adrift = True
            raise FootfallError(self._no_format())
        return not self._reader.has_ended

    def close(self) -> None:
        with self._stagers, self._committer, contextlib.closing(self._reader), contextlib.suppress(OvertakenError):
            self._settle()

    def _advance(self) -> None:
        pieces = self._reader.read(self._seconds)
        began, staging = time.monotonic(), self._stage(pieces)
        is_confirmed = False
        try:
            is_confirmed = not self._reader.is_adrift and self._reader.confirm(bool(pieces))  # meanwhile
        finally:
            if staging and is_confirmed:
                self._staging.append((began, staging))
            elif staging and not staging.exception():
                self._loader.discard([staging.result()])
        if self._reader.is_adrift:
            self._unformatted = []
            self._settle()
            notices = self._reader.resume(ledger.resume_points(self._loader.workspace.snapshot(), self._is_ours))
            if staging := self._stage(notices):
                self._staging.append((time.monotonic(), staging))
        if not self._reader.is_full or time.monotonic() - self._flushed_at > _BACKLOG_COMMIT_SECONDS:
            self._flush()
        while self._commits and (self._commits[0].done() or len(self._commits) > 2):
            self._acknowledge()
        self.status.behind = self._reader.behind()

    def _stage(self, pieces: list[Piece]) -> Future[StagedBatch] | None:
        """Lines in no known format wait for more, since rejecting a whole topic would use up its offsets."""
        if not pieces:
            return None
        self._loader.reload()
        self._unformatted += pieces
        if not (batch := self._batcher.batch(self._unformatted)):
            if not self._lacked_format:
                _log.warning("%s", self._no_format())
            self._lacked_format, self.status.problem = True, self._no_format()
            return None
        if self._lacked_format:
            self._lacked_format, self.status.problem = False, None
        self._unformatted = []
        if len(self._last_stage) == _STAGERS:
            wait([self._last_stage[0]])
        self._last_stage.append(self._stagers.submit(self._loader.stage, replace(batch, is_read_once=True)))
        return self._last_stage[-1]

    def _flush(self) -> None:
        """Ask for a commit, unless one is waiting for its turn already."""
        if self._staging and all(commit.running() or commit.done() for commit in self._commits):
            self._flushed_at = time.monotonic()
            self._commits.append(self._committer.submit(self._commit))

    def _commit(self) -> list[StagedBatch]:
        """The oldest batch, and those after it that are ready too."""
        if not self._staging:
            return []
        began, oldest = self._staging.popleft()
        wait([oldest])
        taken = [oldest]
        while self._staging and self._staging[0][1].done():
            taken.append(self._staging.popleft()[1])
        batches = [future.result() for future in taken if not future.exception()]
        # A source that the ledger does not know yet may start anywhere, so nothing may commit after a failure.
        had_failed, self._has_failed = self._has_failed, True
        if had_failed or len(batches) < len(taken):
            self._loader.discard(batches)
            for future in taken:
                future.result()
            return []
        self._loader.commit(batches, more_follow=self._reader.is_full or bool(self._staging))
        self._has_failed = False
        self.status.count_batch(began)
        return batches

    def _acknowledge(self) -> None:
        # Data first, offsets after: a crash in between leaves the group behind the warehouse, which is harmless.
        batches = self._commits.popleft().result()
        self._reader.acknowledge([stretch for batch in batches for stretch in batch.stretches])

    def _settle(self) -> None:
        """Commit all that was read."""
        wait(self._last_stage)
        while self._staging or self._commits:
            self._flush()
            if self._commits:
                self._acknowledge()
        self._has_failed = False

    def _held_bytes(self) -> int:
        return sum(len(piece.lines.text) for piece in self._unformatted)

    def _no_format(self) -> str:
        return (
            f"The topic {self._reader.topic} is in no format that Footfall knows. {self._batcher.hint} "
            "Name its format under [live.kafka.formats]."
        )
