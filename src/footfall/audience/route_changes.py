"""Page views that loaded no document: the referrer of a visitor's requests changes, with no page in between."""

import polars as pl

from footfall.audience.doubted_trails import doubted_steps
from footfall.audience.steps import SECOND, Role
from footfall.audience.trails import AFTER, MOMENT, Trails
from footfall.derived.arrays import Flags
from footfall.model.kinds import Reason

_IDLE = 1800 * SECOND  # after this long, a new referrer is more likely an old tab
_TABS_OPEN_WITHIN = 10 * SECOND
_LONGEST_BURST = 10 * SECOND
_FRAME_LOADS_WITHIN = 3 * SECOND
_PASSES = 4
_PLACE, _BURST, _SOURCE, _LOADS = pl.col("place"), pl.col("burst"), pl.col("from_path"), pl.col("loads")
T, TRAIL, ROLE = pl.col("t"), pl.col("trail"), pl.col("role")
IS_VIEW = ROLE == Role.VIEW


def route_changes(trails: Trails, is_poser: Flags, is_part: Flags) -> pl.DataFrame:
    """`visitor_id`, `t`, `from_url` and `reason` of the first request from each such page. With none, no columns.

    `is_part` marks the steps that are no views after all.
    """
    steps = doubted_steps(trails, is_poser, is_part)
    if steps.is_empty() or (steps := _with_own_referrers(_without_polls(steps))).is_empty():
        return pl.DataFrame()
    sightings = _with_outcomes(_sightings(steps))
    pause, by_next_page = T - pl.col("last_t_before"), pl.col("by_next_page")
    is_earlier = by_next_page | ~pl.col("is_outcome")
    # Many pages take the tracking parameters out of their own address.
    is_tidied = pl.col("loads_before") & (pl.col("path_before") == _PLACE)
    has_moved = (pl.col("place_before") != _PLACE) & (pause <= _IDLE) & ~is_tidied & ~_LOADS.any().over("burst")
    # Where every page is loaded each time, going back to an earlier referrer is a second tab.
    is_cached = pl.col("has_cache") & by_next_page & (pause >= _TABS_OPEN_WITHIN)
    reason = pl.when("is_routed").then(pl.lit(Reason.ROUTE_CHANGE.value)).otherwise(pl.lit(Reason.CACHED.value))
    views = sightings.filter(
        has_moved, pl.col("is_routed") | is_cached, "in_day", ~is_earlier | (pl.col("day_start") < T)
    )
    return views.select("visitor_id", "t", is_earlier=is_earlier, reason=reason, from_url="place")


def in_trail(key: str) -> pl.Expr:
    """One number for a key within its trail."""
    return TRAIL * 2**32 + pl.col(key)


def previous(column: pl.Expr) -> pl.Expr:
    return pl.when(TRAIL.shift() == TRAIL).then(column.shift())


def _without_polls(trails: pl.DataFrame) -> pl.DataFrame:
    """A tab in the background goes on calling at a steady pace, wherever the visitor is."""
    calls = trails.filter(ROLE > Role.ICON).unique(["trail", "t", "from_url"]).sort("trail", "from_url", "t")
    gap = pl.when(in_trail("from_url") == in_trail("from_url").shift()).then(T.diff())
    is_steady = pl.any_horizontal((gap - gap.shift(by)).abs() <= SECOND for by in (1, -1)) & (gap > MOMENT)
    polls = calls.filter(is_steady).select("trail", "t", "from_url", is_poll=True)
    marked = trails.join(polls, ["trail", "t", "from_url"], "left", maintain_order="left")
    return marked.remove(pl.col("is_poll") & (ROLE > Role.ICON))


def _with_own_referrers(trails: pl.DataFrame) -> pl.DataFrame:
    """`from_url` only where it is the site's own page. `is_routed` marks trails that name one that never loaded."""
    loaded = pl.col("loaded")
    first_loads = trails.filter(_LOADS).group_by(key=in_trail("path")).agg(loaded=T.min())
    trails = trails.with_columns(key=in_trail("from_path")).join(first_loads, "key", "left", maintain_order="left")
    # Every site has a `/`, and a strict referrer policy names nothing else.
    proof = trails.filter(loaded.is_not_null(), ~pl.col("from_home") | (~_LOADS & (loaded <= T)))
    is_own = in_trail("from_origin").is_in(proof.select(in_trail("from_origin")).to_series().implode())
    names_pages = (is_own & ~pl.col("from_home")).any().over("trail")
    trails = trails.with_columns(from_url=pl.when(is_own & names_pages & ~_is_from_frame(trails)).then("from_url"))
    # A slow document is logged after its assets.
    is_unloaded = pl.col("from_url").is_not_null() & (loaded.is_null() | (loaded > T + AFTER))
    # A tab that was open before the first page is no route.
    is_found_later = T.min().over("key") >= pl.when(_LOADS).then(T).min().over("trail")
    is_routed = (is_unloaded & ~_LOADS & is_found_later).any().over("trail")
    # Referrers say where a visitor was only if its assets name their pages.
    is_telling = pl.col("from_url").filter(ROLE == Role.ASSET).drop_nulls().n_unique().over("trail") > 1
    trails = trails.with_columns(is_routed=is_routed, has_cache=pl.col("site_is_cached") & is_telling)
    return trails.filter(pl.col("is_routed") | pl.col("has_cache"))


def _is_from_frame(trails: pl.DataFrame) -> pl.Expr:
    """A frame fetches its assets at once. A prefetched page does so only when it is shown."""
    parts = trails.filter(pl.col("is_part") | (ROLE == Role.FRAME)).select("role", key=in_trail("url"), fetched=T)
    first_named = trails.group_by(key=in_trail("from_url")).agg(T.min())
    is_frame = (ROLE == Role.FRAME) | (T - pl.col("fetched")).is_between(-MOMENT, _FRAME_LOADS_WITHIN)
    frames = parts.join(first_named, "key").filter(is_frame)["key"]
    return in_trail("from_url").is_in(frames.implode()) & (pl.col("loaded").is_null())


def _sightings(trails: pl.DataFrame) -> pl.DataFrame:
    """The places at which each burst of requests shows the visitor. A document shows where it was clicked, too."""
    rows = trails.filter(_LOADS | pl.col("from_url").is_not_null())
    rows = rows.with_columns(burst=(T - previous(T) > SECOND).fill_null(True).cum_sum())
    rows = rows.with_columns(
        burst=2 * pl.struct("burst", slot=(T - T.min().over("burst")) // _LONGEST_BURST).rle_id() + 1
    )
    rows = rows.with_columns(last_t=T.max().over("burst"), rank=_LOADS.cast(pl.UInt8) + (_LOADS & IS_VIEW))
    shared = ("trail", "visitor_id", "day_start", "t", "in_day", "is_routed", "has_cache")
    seen = rows.select(
        *(*shared, "burst", "last_t", "loads", "rank", "path"),
        place=pl.when(_LOADS).then("url").otherwise("from_url"),
        by_next_page=False,
    )
    # A reload sends the referrer of the first load again.
    last_place = pl.when(_LOADS).then("path").otherwise(_SOURCE)
    clicks = rows.filter(_LOADS, IS_VIEW, previous(_BURST) != _BURST, previous(last_place) != pl.col("path"))
    clicked_on = clicks.drop_nulls("from_url").select(
        *shared, burst=_BURST - 1, last_t=T, loads=False, rank=pl.lit(0, pl.UInt8), place="from_url", by_next_page=True
    )
    both = pl.concat([seen, clicked_on], how="diagonal").sort("burst", "place", -pl.col("rank").cast(pl.Int8), "t")
    return both.unique(["burst", "place"], keep="first", maintain_order=True).with_columns(_BURST.rle_id())


def _with_outcomes(sightings: pl.DataFrame) -> pl.DataFrame:
    """Which place each burst ends at, and what the burst before ended at.

    While a route changes, requests name the old page and the new in any order. So a burst ends at a place that is not
    where the one before ended. Each pass settles one more of a run of those.
    """
    here, then = (pl.struct(TRAIL, burst=_BURST.cast(pl.Int64) + by, place=_PLACE) for by in (0, 1))
    sightings = sightings.with_columns(goes_on=then.is_in(here.implode()), place_before=pl.lit(None, pl.UInt32))
    for _ in range(_PASSES):
        ranked = sightings.sort("burst", "rank", _PLACE.ne_missing(pl.col("place_before")), "goes_on", "t", "place")
        ranked = ranked.with_columns(is_outcome=_BURST.ne_missing(_BURST.shift(-1)))
        before = ranked.filter("is_outcome").select(
            previous(pl.col(name)).alias(f"{name}_before") for name in ("place", "path", "loads", "last_t")
        )
        sightings = ranked.with_columns(before.gather(ranked["burst"]))
    return sightings
