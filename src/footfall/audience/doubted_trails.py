"""The few trails in which to look for route changes. Most go from one loaded page to the next, and can hold none."""

import numpy as np
import polars as pl

from footfall.audience.steps import Role, Sign
from footfall.audience.trails import AFTER, Trails
from footfall.derived.arrays import Flags, Numbers

_CACHED_SHARE = 0.01


def doubted_steps(trails: Trails, is_poser: Flags, is_part: Flags) -> pl.DataFrame:
    """Their steps, with NULL for a missing key. `loads` marks the documents that were shown."""
    is_failed = trails.role == Role.FAILED
    loads = (trails.is_view & ~is_part) | (is_failed & trails.is_named)
    is_kept = loads | ~is_failed
    last_load, has_loaded = trails.latest_earlier(loads)
    from_last_load = has_loaded & (trails.path.take(last_load) == trails.from_path)
    is_elsewhere = is_kept & ~is_poser & (trails.from_path != 0) & ~from_last_load
    is_doubted = np.zeros(len(trails.firsts), np.bool_)
    if (is_cached := _site_is_cached(trails, is_poser)).any():
        is_doubted = is_cached & (trails.count(is_elsewhere) > 0) & _assets_name_several_pages(trails)
    is_doubted[trails.trail.take(_from_unloaded(trails, np.flatnonzero(is_elsewhere & ~loads), loads))] = True
    if not is_doubted.any():
        return pl.DataFrame()
    rows = np.flatnonzero(is_kept & trails.for_steps(is_doubted))
    trail = trails.trail.take(rows)
    of_trails = {"visitor_id": trails.visitor_id, "day_start": trails.day_start, "site_is_cached": is_cached}
    of_steps = {"t": trails.t, "role": trails.role, "in_day": trails.in_day, "loads": loads, "is_part": is_part}
    keys = {name: getattr(trails, name) for name in ("url", "path", "from_url", "from_path", "from_origin")}
    steps = pl.DataFrame(
        {"trail": trail, "from_home": trails.has(Sign.FROM_HOME).take(rows)}
        | {name: values.take(trail) for name, values in of_trails.items()}
        | {name: values.take(rows) for name, values in (of_steps | keys).items()}
    )
    return steps.with_columns(pl.when(pl.col(name) != 0).then(name) for name in keys)


def _site_is_cached(trails: Trails, is_poser: Flags) -> Flags:
    """For each trail, whether browsers keep its site's pages: they ask whether some have changed."""
    is_view = trails.is_view & ~is_poser
    views, checked = (
        np.bincount(trails.site_day, trails.count(chosen))
        for chosen in (is_view, is_view & trails.has(Sign.UNMODIFIED))
    )
    is_cached: Flags = (checked / views.clip(1) >= _CACHED_SHARE) & (checked > 1)
    return is_cached.take(trails.site_day)


def _assets_name_several_pages(trails: Trails) -> Flags:
    pages = trails.from_url * (trails.role == Role.ASSET)
    # Less one, the 0 of every other step wraps around to the highest number.
    return np.minimum.reduceat(pages - 1, trails.firsts).astype(np.int64) + 1 < np.maximum.reduceat(
        pages, trails.firsts
    )


def _from_unloaded(trails: Trails, rows: Numbers, loads: Flags) -> Numbers:
    """Those of the rows whose referrer the trail had not loaded. A slow document is logged after its assets."""
    is_wanted = np.zeros(len(trails.firsts), np.bool_)
    is_wanted[trails.trail.take(rows)] = True
    if not len(loaded := np.flatnonzero(loads & trails.for_steps(is_wanted))):
        return rows
    paths, referrers = trails.in_trail(trails.path, loaded), trails.in_trail(trails.from_path, rows)
    order = np.argsort(paths, kind="stable")
    first = order.take(np.searchsorted(paths.take(order), referrers), mode="clip")
    is_late = trails.t.take(loaded.take(first)) > trails.t.take(rows) + AFTER
    return rows.compress((paths.take(first) != referrers) | is_late)
