"""An executor's share of an import: line-aligned parts of files, through the pipeline, into staged files."""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from footfall.base.errors import FootfallError
from footfall.base.settings import Settings
from footfall.cluster import executor
from footfall.cluster.file_exchange import Remote
from footfall.formats import LogFormat
from footfall.formats.lines import Lines
from footfall.loading.batches import in_batches
from footfall.loading.loader import StagedBatch, stage_output
from footfall.loading.planning import Plan, pieces_between
from footfall.pipeline import Pipeline
from footfall.sources import chunks
from footfall.sources.batch import Piece
from footfall.sources.content import Content
from footfall.sources.discovery import LogPath
from footfall.sources.identity import Recogniser

if TYPE_CHECKING:
    from footfall.rules.engine import Rules

_MAY_BE_HEADER = r"#[A-Za-z-]+:"


@dataclass(frozen=True)
class Part:
    log: LogPath
    name: str
    source: str
    head: str | None
    archive: str | None
    format: LogFormat  # in force at `start`
    format_name: str
    encoding: str
    hosts: tuple[str, ...]  # those known to be the site's own when the file was planned
    start: int
    stop: int | None  # None for the file's last part
    size: int  # of its lines, roughly


@dataclass
class Outcome:
    batches: list[StagedBatch] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)
    damaged: dict[str, str] = field(default_factory=dict)


@dataclass
class Reader:
    """All that the driver's own import would use."""

    remote: Remote
    settings: Settings
    key: bytes
    places: Sequence[str]  # shared files
    rules: "Rules | None"
    import_id: int
    encoding: str | None
    label: str | None
    _pipelines: dict[tuple[str, ...], Pipeline] = field(default_factory=dict)

    def stage(self, parts: Sequence[Part]) -> Outcome:
        outcome, stager, pipeline = Outcome(), self.remote.stager(), self._pipeline(parts[0].hosts)
        pieces = (piece for part in parts for piece in self._pieces(part, outcome))
        for batch in in_batches(pieces):
            output = pipeline.process(batch, self.rules)
            outcome.batches.append(stage_output(stager, batch, output, pipeline.masker, self.import_id))
        return outcome

    def headers(self, part: Part) -> Lines:
        """The few lines that may change the format in force, each at its last place."""
        found = []
        with self._opened(part) as content:
            for chunk in chunks.read_chunks(content, part.start, part.stop):
                if b"#" in chunk.raw.text:
                    lines = chunks.split(chunk, content.encoding)[0].series
                    found += lines.filter(lines.str.contains(_MAY_BE_HEADER)).to_list()
        return Lines("".join(f"{line}\n" for line in reversed(dict.fromkeys(reversed(found)))).encode())

    def _pieces(self, part: Part, outcome: Outcome) -> Iterator[tuple[LogFormat, Piece]]:
        reached = part.start
        with self._opened(part) as content:
            plan = Plan(content, part.head, part.archive, source=part.source)
            plan.format, plan.format_name = part.format, part.format_name
            for log_format, piece in pieces_between(plan, self._recogniser, part.start, part.stop):
                outcome.formats.add(log_format.name)
                reached = piece.stretch.start if piece.stretch.provisional else piece.stretch.end
                yield log_format, piece
            if content.damage:
                outcome.damaged[part.name] = content.damage
        if part.stop not in (None, reached):
            raise _changed(part)

    @contextlib.contextmanager
    def _opened(self, part: Part) -> Iterator[Content]:
        try:
            content = part.log.open(self.encoding)
        except (FileNotFoundError, PermissionError) as error:
            raise FootfallError(
                f"An executor cannot open {part.log.name}. "
                "Put the logs in a bucket, or at one path on every machine, and run the command again."
            ) from error
        with contextlib.closing(content):
            content.name, content.encoding = part.name, part.encoding
            if part.head not in (None, self._recogniser.head(content)):
                raise _changed(part)
            yield content

    @functools.cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self.key, self.label)

    def _pipeline(self, hosts: tuple[str, ...]) -> Pipeline:
        if hosts not in self._pipelines:
            # Only the driver's place databases count, not those that this machine happens to have.
            os.environ["FOOTFALL_GEO_DIR"] = str(executor.scratch())
            settings = self.settings.changed("site", geo=[str(self.remote.fetch(name)) for name in self.places])
            self._pipelines = {hosts: Pipeline(settings, self.key, hosts)}
        return self._pipelines[hosts]


def _changed(part: Part) -> FootfallError:
    return FootfallError(f"{part.name} was rotated or replaced while it was read. Run the command again.")
