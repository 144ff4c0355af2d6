"""The actions in a Delta log, as far as Footfall's tables use them.

A commit is a few lines of JSON. Reading and writing those here takes a hundredth of the library's time.
"""

import io
import re
from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl

APPLICATION = "footfall"
_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\.parquet)")


class _Fields(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Add(_Fields, frozen=True):
    path: str
    size: int
    stats: str
    modification_time: int = 0
    data_change: bool = True
    partition_values: Any = {}


class Remove(_Fields, frozen=True):
    path: str
    deletion_timestamp: int | None = None
    data_change: bool = True


class Metadata(_Fields, frozen=True):
    id: str
    schema_string: str
    created_time: int | None = None
    configuration: Any = {}
    partition_columns: tuple[str, ...] = ()
    format: Any = msgspec.field(default_factory=lambda: {"provider": "parquet", "options": {}})


class Protocol(_Fields, frozen=True):
    min_reader_version: int
    min_writer_version: int
    reader_features: Any = msgspec.UNSET

    @property
    def is_understood(self) -> bool:
        """Other features change what a log means: deletion vectors, for one, hide rows of a file."""
        return self.min_reader_version == 1 or (
            self.min_reader_version == 3 and set(self.reader_features or ()) <= {"timestampNtz"}
        )


class Txn(_Fields, frozen=True):
    app_id: str
    version: int


class CommitInfo(_Fields, frozen=True, omit_defaults=True):
    timestamp: int | None = None
    operation: str | None = None
    operation_parameters: dict[str, Any] | None = None
    note: str | None = msgspec.field(default=None, name=APPLICATION)


class Action(_Fields, frozen=True, omit_defaults=True):
    """One line of a commit. It has one of these."""

    commit_info: CommitInfo | None = None
    protocol: Protocol | None = None
    meta_data: Metadata | None = None
    add: Add | None = None
    remove: Remove | None = None
    txn: Txn | None = None


OLDEST_PROTOCOL = Protocol(1, 2)
_LINES = msgspec.json.Decoder(Action)


def commit_name(version: int) -> str:
    return f"{version:020}.json"


def checkpoint_name(version: int) -> str:
    return f"{version:020}.checkpoint.parquet"


def versions(names: Iterable[str]) -> tuple[int, int]:
    """Those of the latest commit and the latest checkpoint among a log's files, or -1.

    Other kinds of checkpoint are passed over. If commits before one are gone, the log is then found to have a gap.
    """
    latest = -1
    for name in sorted(names, reverse=True):
        if entry := _ENTRY.fullmatch(name):
            latest = max(latest, int(entry[1]))
            if entry[2] != "json":
                return latest, int(entry[1])
    return latest, -1


def encode(actions: Iterable[Action]) -> bytes:
    return msgspec.json.Encoder().encode_lines(actions)


def decode(commit: bytes) -> list[Action]:
    if not (actions := _LINES.decode_lines(commit)):
        raise ValueError("a commit is empty")
    return actions


def decode_checkpoint(checkpoint: bytes) -> list[Action]:
    """Without its removals, which are of files that it does not add."""
    rows = pl.read_parquet(io.BytesIO(checkpoint), columns=["protocol", "metaData", "add", "txn"])
    return msgspec.convert([{kind.name: each} for kind in rows for each in kind.drop_nulls()], list[Action])
