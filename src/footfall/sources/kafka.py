"""Reading one Kafka topic as a member of a consumer group. A source is one partition of a topic with one id."""

import collections
import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient

from footfall.base.errors import FootfallError, UsageError
from footfall.formats.lines import Lines
from footfall.sources.batch import Piece, Stretch
from footfall.sources.chunks import CHUNK_BYTES, LINE_LIMIT
from footfall.sources.messages import notice, one_line_each, piece_of

_SLICE = 500  # messages taken at a time, few enough to stay in the processor's cache
_BATCH_MESSAGES = 200_000
_AMPLE_MESSAGES = 32_768  # once it has caught up, a larger batch would add more delay than it saves work
_FILLING_SECONDS = 1
_PATIENCE = 10  # seconds for one question to the brokers
_CHECK_SECONDS = 5
_GLANCE_SECONDS = 0.05  # the library waits out its time even if partitions are assigned meanwhile
_NO_ID = "A" * 22  # what brokers before 2.8 give every topic
_DEFAULTS = {
    "session.timeout.ms": 10_000,
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
    "queued.min.messages": 30_000,
    "max.partition.fetch.bytes": 4 << 20,  # with the usual 1 MiB, a backlog takes too many round trips
    "topic.metadata.refresh.interval.ms": 5_000,  # the library would notice an added partition after five minutes
}
# The warehouse decides where reading starts, so these are not the operator's to change.
_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "enable.partition.eof": True,  # the only sign of offsets that markers and aborted transactions have taken
    "group.protocol": "classic",
    "partition.assignment.strategy": "range",
}
_log = logging.getLogger("footfall")


class Client:
    """What every Kafka client needs: its options, and the last error that the library reported in the background."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._brokers = options["bootstrap.servers"]
        self._options = {"log_level": 0, **options, "error_cb": self._note}
        self._cause = ""

    def open(self, kind: Callable[[dict[str, Any]], Any], defaults: Mapping[str, Any], fixed: Mapping[str, Any]) -> Any:
        try:
            return kind({**defaults, **self._options, **fixed})
        except KafkaException as error:
            raise UsageError(f"Kafka's client refuses [live.kafka] options: {error.args[0].str()}") from error

    def failure(self, error: KafkaError) -> FootfallError:
        cause, self._cause = self._cause or error.str(), ""
        return FootfallError(f"Kafka at {self._brokers} failed: {cause}. Check the brokers and [live.kafka].")

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:  # it follows the error that names the cause
            self._cause = error.str()


class _Arrivals:
    """One partition's messages. Each run of them is joined at once, while it is still in the processor's cache."""

    def __init__(self) -> None:
        self._runs: list[Lines] = []
        self.offsets = [np.empty(0, np.int64)]

    def add(self, messages: list[Any]) -> int:
        """Returns their size."""
        values: list[Any] = list(map(Message.value, messages))
        self._runs.append(run := one_line_each(values if all(values) else [value or b"" for value in values]))
        first, last = messages[0].offset(), messages[-1].offset()
        has_gaps = last - first >= len(messages)
        self.offsets.append(np.array(list(map(Message.offset, messages))) if has_gaps else np.arange(first, last + 1))
        return len(run.text)

    @property
    def may_be_too_long(self) -> bool:
        return any(len(run.text) > LINE_LIMIT for run in self._runs)

    def lines(self) -> Lines:
        return Lines.join(self._runs)


class TopicReader:
    """While `is_adrift`, it gives nothing: commit what it gave before, then `resume` from the warehouse's positions."""

    def __init__(self, topic: str, group: str, options: Mapping[str, Any], encoding: str | None, to_end: bool) -> None:
        self.topic, self._encoding = topic, encoding or "utf-8"
        self.is_adrift = True
        self.is_full = False  # whether the last read stopped for its size
        self._client = Client(options)
        self._admin = self._client.open(AdminClient, {}, {})
        self._consumer = self._client.open(Consumer, _DEFAULTS, _FIXED | {"group.id": group})
        self._partitions: list[int] | None = None  # None outside the group
        self._sources: dict[int, str] = {}
        self._next: dict[int, int] = {}
        self._stored: dict[int, int] = {}
        self._most_messages = _BATCH_MESSAGES // 20  # the first batch is small, so that work on it starts at once
        self._to_end = to_end
        self._ends: dict[int, int] = {}  # where each partition last had no more to give
        self._topic_id, self._checked_at = "", -float(_CHECK_SECONDS)
        self._consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._revoked)

    @property
    def has_ended(self) -> bool:
        return self._to_end and not self.is_adrift and self._ends.keys() >= self._sources.keys()

    def behind(self) -> int:
        return sum(max(self._end_of(partition) - stored, 0) for partition, stored in self._stored.items())

    def resume(self, positions: Mapping[str, int]) -> list[Piece]:
        """Go on from these positions of the topic's sources. Returns a notice for each gap."""
        self._topic_id = self._current_id()
        if self._partitions is None:
            return []
        self._sources, self._next, self._ends = {}, {}, {}
        notices = [found for partition in self._partitions if (found := self._place(partition, positions))]
        self._consumer.assign([TopicPartition(self.topic, *place) for place in self._next.items()])
        self._stored, self.is_adrift = dict(self._next), False
        self.acknowledge([])
        for found in notices:
            _log.warning("%s: %s.", found.stretch.name, found.refused[0])
        return notices

    def read(self, seconds: float) -> list[Piece]:
        """What arrives in this time, or a full batch. While the topic is far ahead, the batch is filled.

        Call `confirm` before storing any of it.
        """
        arrived: dict[Any, _Arrivals] = collections.defaultdict(_Arrivals)
        if self._partitions is None:
            self._await_partitions(seconds)
            return []
        size = count = 0
        deadline, self.is_full = time.monotonic() + seconds, False
        while not (self.is_full or self.has_ended):
            if (left := deadline - time.monotonic()) <= 0:
                if not count or left < -_FILLING_SECONDS or self._unread() - count < _BATCH_MESSAGES:
                    break
                left = _GLANCE_SECONDS
            messages = self._without_errors(self._consumer.consume(_SLICE, min(left, _GLANCE_SECONDS)))
            if self.is_adrift:
                return []
            for partition, run in itertools.groupby(messages, Message.partition):
                alike = list(run)
                size, count = size + arrived[partition].add(alike), count + len(alike)
            self.is_full = size >= CHUNK_BYTES or count >= self._most_messages
            if count >= _AMPLE_MESSAGES and self._unread() <= count:
                break
        if count:
            self._most_messages = _BATCH_MESSAGES
        passed = (partition for partition, end in self._ends.items() if end > self._next.get(partition, end))
        moved = {*arrived, *passed}
        return [self._piece(partition, arrived[partition]) for partition in sorted(moved)]

    def confirm(self, has_read: bool) -> bool:
        """Offsets start again in a topic that is made anew, so messages count only if its id is still the same."""
        if (has_read or time.monotonic() - self._checked_at > _CHECK_SECONDS) and self._current_id() != self._topic_id:
            self.is_adrift = True
        return not self.is_adrift

    def acknowledge(self, stretches: list[Stretch]) -> None:
        """After the warehouse has committed. The group's offsets are only for lag tools, so a failure does no harm."""
        ends = {stretch.source: stretch.end for stretch in stretches}
        self._stored |= {partition: ends[source] for partition, source in self._sources.items() if source in ends}
        if places := [TopicPartition(self.topic, *place) for place in self._stored.items()]:
            with contextlib.suppress(KafkaException):
                self._consumer.commit(offsets=places, asynchronous=True)

    def close(self) -> None:
        self._consumer.close()

    def _await_partitions(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._partitions is None and time.monotonic() < deadline:
            self._without_errors(self._consumer.consume(1, _GLANCE_SECONDS / 5))  # `resume` sets where to read

    def _unread(self) -> int:
        return sum(self._high_watermark(partition) - start for partition, start in self._next.items())

    def _end_of(self, partition: int) -> int:
        """The high watermark counts an open transaction's messages, which nobody can read yet."""
        if self._ends.get(partition) == self._next[partition]:
            return self._next[partition]
        return self._high_watermark(partition)

    def _high_watermark(self, partition: int) -> int:
        _, high = self._consumer.get_watermark_offsets(TopicPartition(self.topic, partition), cached=True)
        return int(high)

    def _place(self, partition: int, positions: Mapping[str, int]) -> Piece | None:
        try:
            low, high = self._consumer.get_watermark_offsets(TopicPartition(self.topic, partition), _PATIENCE)
        except KafkaException as error:
            raise self._client.failure(error.args[0]) from error
        name = f"{self.topic}/{partition}"
        # A partition whose end moved back has other messages at old offsets. From there on it is another source.
        lives = (f"{name}@{self._topic_id}{f'#{life}' if life else ''}" for life in itertools.count())
        source = next(lives)
        while (following := next(lives)) in positions:
            source = following
        start = resume = positions.get(source, low)
        reason = None
        if resume < low:
            reason, resume = f"offsets {start} to {low - 1} were deleted before they were read", low
        elif resume > high:
            reason = f"the partition's end moved back from {resume} to {high}, so messages may be missing"
            source, resume = following, low if self._topic_id == _NO_ID else high
            start = resume - 1
        elif source not in positions and any(known.startswith(f"{name}@") for known in positions):
            reason, start = "the topic was made anew, and what was unread in the old one is lost", low - 1
        self._sources[partition], self._next[partition] = source, resume
        return notice(Stretch(source, name, start, resume, ""), reason) if reason else None

    def _piece(self, partition: int, arrived: _Arrivals) -> Piece:
        """It has no lines if only markers and aborted messages were passed, but the position moves all the same."""
        name, start = f"{self.topic}/{partition}", self._next[partition]
        offsets = np.concatenate(arrived.offsets)
        self._next[partition] = end = max(int(offsets[-1]) + 1 if len(offsets) else 0, self._ends.get(partition, 0))
        stretch = Stretch(self._sources[partition], name, start, end, "")
        return piece_of(stretch, arrived.lines(), pl.Series(offsets), self._encoding, arrived.may_be_too_long)

    def _without_errors(self, messages: list[Any]) -> list[Any]:
        if not any(map(Message.error, messages)):
            return messages
        for message, error in ((message, message.error()) for message in messages if message.error()):
            if error.code() == KafkaError._PARTITION_EOF:
                self._ends[message.partition()] = message.offset()
            elif error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.UNKNOWN_TOPIC_OR_PART):
                self.is_adrift = True
            else:
                raise self._client.failure(error)
        return [message for message in messages if not message.error()]

    def _current_id(self) -> str:
        asked = self._admin.describe_topics(TopicCollection([self.topic]), request_timeout=_PATIENCE)
        try:
            topic_id = str(asked[self.topic].result().topic_id)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise FootfallError(f"Kafka has no topic '{self.topic}'. Create it, or correct its name.") from error
            self._admin.poll(0)
            raise self._client.failure(error.args[0]) from error
        self._checked_at = time.monotonic()
        return topic_id

    def _assigned(self, _: object, partitions: list[TopicPartition]) -> None:
        self._partitions, self.is_adrift = [each.partition for each in partitions], True

    def _revoked(self, *_: object) -> None:
        self._partitions, self.is_adrift = None, True
