"""A report for each site."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from footfall.analytics.site_census import census, sites_with_hits
from footfall.analytics.site_snapshot import SMALL_SITE_HITS
from footfall.base.errors import FootfallError, UsageError
from footfall.base.parallel import side_by_side
from footfall.store.snapshot import Snapshot


def checked_folder(path: str | os.PathLike[str]) -> Path:
    """Refuse it before any long work starts."""
    folder = Path(path).expanduser()
    if folder.is_file() or (folder.suffix.lower() in (".html", ".htm", ".json") and not folder.is_dir()):
        raise UsageError(f"Each site's report goes into a folder, and '{folder}' is a file. Name one with -o DIR.")
    return folder


def write_each(
    snapshot: Snapshot, path: str | os.PathLike[str], write: Callable[[str, Path], dict[str, Any]]
) -> dict[Path, dict[str, Any]]:
    """Each file, named for its site, with its totals."""
    folder = checked_folder(path)
    if not (names := sites_with_hits(snapshot)):
        raise FootfallError("No line names a site. Give each log its host: footfall ingest LOG --log-host HOST")
    folder.mkdir(parents=True, exist_ok=True)
    targets = {name: folder / f"{name.replace(':', '_')}.html" for name in names}
    sizes = dict(census(snapshot).group_by("claimed_site").agg(pl.sum("hits")).rows())
    # A large site's report keeps every core busy, and a small one's does not.
    small = [name for name in names if sizes[name] <= SMALL_SITE_HITS]

    def totals(name: str) -> dict[str, Any]:
        found: dict[str, Any] = write(name, targets[name])["totals"]
        return found

    written = dict(zip(small, side_by_side(totals, small), strict=True))
    return {target: written[name] if name in written else totals(name) for name, target in targets.items()}
