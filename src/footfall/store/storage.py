"""Where the tables' files are: in the warehouse's folder, or in a bucket."""

import contextlib
import errno
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from footfall.base import objects
from footfall.base.parallel import side_by_side
from footfall.store.delta_log import commit_name

# No table can have these names.
WORK = "work-files"
_REPLACED = "replaced-files"
LOG = "_delta_log"
_FOREIGN_SECONDS = 7 * 86_400
_LARGE_BYTES = 1 << 20
_REQUESTS_AT_ONCE = 8


def writer_of(name: str) -> str:
    return name.partition(".")[0].rpartition("-")[2]


def delete_expired(paths: Iterable[str], ignore_grace: bool = False) -> None:
    for path in map(Path, paths):
        with contextlib.suppress(FileNotFoundError):
            if ignore_grace or path.stat().st_mtime <= time.time():
                path.unlink()


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot sync a folder
            raise
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Storage:
    """A folder. Every file is first written under `root`, and then published."""

    root: Path

    @property
    def options(self) -> dict[str, str] | None:
        """What Polars and Delta need to open a location."""
        return None

    def location(self, *parts: str) -> str:
        return str(self.root.joinpath(*parts))

    def has_log(self, table: str) -> bool:
        return any(name.endswith(".json") for name in self.names(table, LOG))

    def names(self, *folder: str) -> list[str]:
        """The files in a table's folder, or in its log."""
        try:
            return [entry.name for entry in os.scandir(self.location(*folder)) if entry.is_file()]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def table_names(self) -> list[str]:
        return sorted(path.name for path in self.root.glob("*/") if path.name != WORK)

    def commit_mark(self, table: str, version: int) -> object:
        """Changes if this commit's file is removed or replaced."""
        with contextlib.suppress(FileNotFoundError):
            return os.stat(self.commit_path(table, version)).st_mtime_ns  # noqa: PTH116
        return None

    def commit_path(self, table: str, version: int) -> str:
        return f"{self.root}/{table}/{LOG}/{commit_name(version)}"

    def read_log(self, table: str, names: Sequence[str]) -> Iterator[bytes]:
        return (Path(f"{self.root}/{table}/{LOG}/{name}").read_bytes() for name in names)

    def draft_commit(self, table: str, content: bytes) -> str:
        """Write a file in the table's log that readers pass over. The Delta library names its own drafts so."""
        (log := self.root / table / LOG).mkdir(parents=True, exist_ok=True)
        (draft := log / f"_draft#{secrets.randbits(32)}").write_bytes(content)
        return str(draft)

    def link_commit(self, draft: str, table: str, version: int) -> None:
        """A link never replaces a file, so of two writers only one succeeds."""
        os.link(draft, self.commit_path(table, version))
        Path(draft).unlink()

    def sync(self, paths: Iterable[str]) -> None:
        """Wait until these files and folders would outlast a power cut. Asked at once, a disk does them together."""
        side_by_side(_sync, paths)

    @contextlib.contextmanager
    def local(self, table: str, name: str) -> Iterator[Path]:
        """The file on this machine. It does not exist there if it is missing."""
        yield self.root / table / name

    def set_aside(self, table: str, name: str, folder: Path) -> None:
        (target := folder / table / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(self.root / table / name, target)

    def publish(self, path: Path) -> None:
        """Start a large file on its way to the disk, so that the commit has less to wait for."""
        if hasattr(os, "posix_fadvise") and path.stat().st_size > _LARGE_BYTES:
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # unwritten pages stay in the cache

    def fetch(self, table: str, name: str, target: Path) -> None:
        shutil.copyfile(self.root / table / name, target)

    def delete(self, table: str, name: str) -> None:
        (self.root / table / name).unlink()

    def retire(self, table: str, names: Iterable[str], grace: float) -> None:
        """A removed file's modification time becomes the time when it may go."""
        expiry = time.time() + grace
        for name in names:
            os.utime(self.root / table / name, (expiry, expiry))

    def data_files(self) -> dict[str, str]:
        """The path of each under `root`, by its name."""
        return {
            name: f"{folder}/{name}"
            for folder in self.root.glob("*/")
            for name in Storage(self.root).names(folder.name)
            if ".parquet" in name
        }

    def sweep(self, is_wanted: Callable[[str], bool], ended: Collection[str], grace: float | None) -> None:
        """Delete unwanted files; with a `grace`, only once it is over. `ended` are ids of this folder's writers."""
        delete_expired((path for name, path in self.data_files().items() if not is_wanted(name)), grace is None)
        # A commit is written under such a name and then linked into place.
        for path in self.root.glob("*/_delta_log/*#*"):
            path.unlink()


@dataclass(frozen=True)
class Bucket(Storage):
    url: str

    def __post_init__(self) -> None:
        objects.options(self.url)  # refuses a server that cannot hold tables, before anything is written

    @property
    def options(self) -> dict[str, str]:
        return objects.options(self.url)

    def location(self, *parts: str) -> str:
        return "/".join([self.url, *parts])

    def names(self, *folder: str) -> list[str]:
        return [entry.base_name for entry in objects.listing(self.location(*folder), False)]

    def table_names(self) -> list[str]:
        paths = (entry.path.removeprefix(objects.key_of(self.url) + "/") for entry in objects.listing(self.url))
        return sorted({path.partition("/")[0] for path in paths if "/" in path} - {WORK, _REPLACED})

    def commit_mark(self, table: str, version: int) -> None:
        """Asking would cost every reader a request."""

    def read_log(self, table: str, names: Sequence[str]) -> Iterator[bytes]:
        def read(name: str) -> bytes:
            with objects.filesystem().open_input_stream(self._key(table, f"{LOG}/{name}"), compression=None) as file:
                return bytes(file.read())

        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return pool.map(read, names)

    def sync(self, paths: Iterable[str]) -> None:
        """An object is durable once it is written."""

    @contextlib.contextmanager
    def local(self, table: str, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="footfall-") as folder:
            with contextlib.suppress(FileNotFoundError):
                self.fetch(table, name, Path(folder, Path(name).name))
            yield Path(folder, Path(name).name)

    def set_aside(self, table: str, name: str, folder: Path) -> None:
        (target := folder / table / name).parent.mkdir(parents=True, exist_ok=True)
        self.fetch(table, name, target)
        self.delete(table, name)

    def publish(self, path: Path) -> None:
        target = objects.filesystem().open_output_stream(self._key(path.parent.name, path.name), compression=None)
        with target, path.open("rb") as source:
            shutil.copyfileobj(source, target, 8 << 20)
        path.unlink()

    def fetch(self, table: str, name: str, target: Path) -> None:
        with objects.open_object(self.location(table, name)) as source, target.open("wb") as file:
            shutil.copyfileobj(source, file, 8 << 20)

    def delete(self, table: str, name: str) -> None:
        objects.filesystem().delete_file(self._key(table, name))

    def retire(self, table: str, names: Iterable[str], grace: float) -> None:
        """An object's time cannot be set, so an empty object of the same name records when it was removed."""
        for name in names:
            objects.filesystem().open_output_stream(self._key(_REPLACED, name), compression=None).close()

    def sweep(self, is_wanted: Callable[[str], bool], ended: Collection[str], grace: float | None) -> None:
        super().sweep(is_wanted, ended, None)
        prefix = objects.key_of(self.url) + "/"
        found = [
            (*parts, time.time() - entry.mtime.timestamp())
            for entry in objects.listing(self.url)
            if len(parts := entry.path.removeprefix(prefix).split("/")) == 2 and entry.extension == "parquet"
        ]
        retired = {name: age for table, name, age in found if table == _REPLACED}
        # Marks go last, so that a crash leaves no file without its mark.
        for table, name, age in sorted(found, key=lambda entry: entry[0] == _REPLACED):
            if name in retired:
                is_due = not grace or retired[name] >= grace
            else:
                # A writer that this folder does not know may be at work on another machine.
                is_due = writer_of(name) in ended or age > _FOREIGN_SECONDS
            if is_due and not is_wanted(name):
                self.delete(table, name)

    def _key(self, table: str, name: str) -> str:
        return objects.key_of(self.location(table, name))
