"""Storing lines that are posted over HTTP. Posts that arrive during a commit share the next one."""

import atexit
import codecs
import contextlib
import datetime as dt
import hashlib
import re
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import msgspec
import polars as pl

from footfall.base.errors import FootfallError, UsageError
from footfall.formats.lines import Lines
from footfall.live.batching import Batcher
from footfall.live.settings import MAX_POST_BYTES
from footfall.live.tasks import running
from footfall.live.upkeep import is_busy_site, upkeep_for
from footfall.loading import ledger
from footfall.loading.loader import Loader, StagedBatch, start_import
from footfall.model.schema import LINE_COUNTS
from footfall.sources.batch import Batch, Piece, Stretch
from footfall.sources.messages import one_line_each, piece_of
from footfall.store.transaction import Transaction
from footfall.workspace import Workspace

Counts = dict[str, int]
_MOST_LINES = 300_000
_MOST_BATCHERS = 256
_QUIET_SECONDS = 60  # then the import ends, so that it can be undone
_NOTHING = {name: 0 for name in LINE_COUNTS if name != "copies"}  # only files are compared


@dataclass(eq=False)
class _Post:
    piece: Piece  # its positions count from 0 until it is stored
    key: str | None
    format: str | None
    outcome: Future[Counts] = field(default_factory=Future)


class Inbox:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._waiting: list[_Post] = []
        self._turn = threading.Lock()
        self._import = contextlib.ExitStack()
        self._loader: Loader | None = None
        self._batchers: dict[tuple[str, str | None], Batcher] = {}
        self._has_upkeep = False
        self._closing: threading.Timer | None = None

    def receive(self, body: bytes, source: str, key: str | None, format: str | None) -> Counts:
        if len(body) > MAX_POST_BYTES:
            raise FootfallError(f"The post is larger than {MAX_POST_BYTES >> 20} MiB. Send it in parts.")
        if not re.fullmatch(r"[\w.-]{1,64}", source):
            raise UsageError("A source's name has up to 64 letters, digits, dots, dashes and underscores.")
        if not (lines := _as_lines(body)).text.strip():
            return _NOTHING | {"repeated": False}
        if (count := lines.count) > _MOST_LINES:
            raise FootfallError(f"The post has more than {_MOST_LINES:,} lines. Send it in parts.")
        stretch = Stretch(f"http:{source}", f"posts to {source}", 0, count, "")
        post = _Post(piece_of(stretch, lines, pl.int_range(count, eager=True), "utf-8"), key or None, format)
        self._waiting.append(post)
        with self._turn:
            if not post.outcome.done():
                self._store([self._waiting.pop(0) for _ in range(len(self._waiting))])
        return post.outcome.result()

    def _close(self) -> None:
        # Everything is committed by now, and what cannot be tidied up is left to the next writer.
        with self._turn, contextlib.suppress(OSError, FootfallError):
            self._loader, self._batchers, self._has_upkeep = None, {}, False
            self._import.close()

    def _store(self, posts: list[_Post]) -> None:
        try:
            loader = self._loader = self._loader or self._import.enter_context(start_import(self._workspace))
            loader.reload()
            if not self._has_upkeep and is_busy_site(self._workspace.snapshot()):
                self._start_upkeep(loader)
            batches = {post: batch for post in posts if (batch := self._formatted(loader, post))}
            staged: list[StagedBatch] = []
            # Positions and keys are looked up under the commit lock, so that several servers can share a source.
            with loader.transaction(staged) as transaction:
                outcomes = _add(loader, transaction, batches, staged)
            for post in batches:
                post.outcome.set_result(outcomes.get(post, _NOTHING) | {"repeated": post not in outcomes})
        except BaseException as error:
            for post in posts:
                if not post.outcome.done():
                    post.outcome.set_exception(error)
        if self._closing:
            self._closing.cancel()
        self._closing = threading.Timer(_QUIET_SECONDS, self._close)
        self._closing.daemon = True
        self._closing.start()

    def _start_upkeep(self, loader: Loader) -> None:
        """As a stream has. Its threads must end before the interpreter does."""
        upkeep = self._import.enter_context(contextlib.ExitStack())
        upkeep.enter_context(running(upkeep_for(self._workspace, loader.writer), threading.Event()))
        atexit.register(upkeep.close)
        self._import.callback(atexit.unregister, upkeep.close)
        self._has_upkeep = True

    def _formatted(self, loader: Loader, post: _Post) -> Batch | None:
        source = post.piece.stretch.source
        try:
            if len(self._batchers) > _MOST_BATCHERS:
                self._batchers.clear()
            if not (batcher := self._batchers.get((source, post.format))):
                batcher = self._batchers[source, post.format] = Batcher(loader, post.format, pl.col("source") == source)
            if batch := batcher.batch([post.piece]):
                return batch
            raise FootfallError(f"The post is in no format that Footfall knows. {batcher.hint} Name its format.")
        except FootfallError as error:
            post.outcome.set_exception(error)
            return None


def _add(
    loader: Loader, transaction: Transaction, batches: dict[_Post, Batch], staged: list[StagedBatch]
) -> dict[_Post, Counts]:
    """Stage and add the posts whose keys are new."""
    keys = {post: _digest(loader.key, post) for post in batches if post.key}
    receipts = transaction.snapshot.scan("receipts").select("key").filter(pl.col("key").is_in(list(keys.values())))
    used = set(receipts.collect().to_series()) if keys else set()
    held = ledger.positions(transaction.snapshot, {post.piece.stretch.source for post in batches})
    ends = {source: position.resume for source, position in held.items()}
    joined: list[Batch] = []
    placed: dict[_Post, Stretch] = {}
    for post, batch in batches.items():
        if keys.get(post) in used:
            continue
        used |= {keys[post]} if post in keys else set()
        [piece] = batch.pieces
        start = ends.get(piece.stretch.source, 0)
        ends[piece.stretch.source] = start + piece.stretch.end
        placed[post] = replace(piece.stretch, start=start, end=start + piece.stretch.end)
        if not joined or joined[-1].pieces[-1].stretch.next_format_spec != batch.format.spec:
            joined.append(Batch(batch.format, []))
        joined[-1].pieces.append(replace(piece, stretch=placed[post], positions=piece.positions + start))
    if not placed:
        return {}
    staged += [loader.stage(batch) for batch in joined]
    loader.add(transaction, staged)
    stamps = {"import_id": loader.import_id, "read_at": dt.datetime.now(dt.UTC)}
    if rows := [
        {"source": s.source, "position": s.start, "key": keys[p], **stamps} for p, s in placed.items() if p.key
    ]:
        transaction.append("receipts", pl.DataFrame(rows))
    return dict(zip(placed, pl.concat(batch.reads for batch in staged).select(*_NOTHING).to_dicts(), strict=True))


def _digest(mask_key: bytes, post: _Post) -> str:
    """Keyed, because a client may build its key from a user's id."""
    text = f"{post.piece.stretch.source} {post.key}".encode(errors="backslashreplace")
    return hashlib.blake2s(text, key=mask_key, person=b"receipt", digest_size=16).hexdigest()


def _as_lines(body: bytes) -> Lines:
    """A JSON array gives a line for each item, and an object that is spread over lines gives one."""
    body = body.removeprefix(codecs.BOM_UTF8)
    with contextlib.suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        whole = bytes(msgspec.json.decode(body, type=msgspec.Raw))
        items = msgspec.json.decode(whole, type=list[msgspec.Raw]) if whole.startswith(b"[") else [whole]
        return one_line_each(list(map(bytes, items)))
    return Lines(body.removesuffix(b"\n") + b"\n")
