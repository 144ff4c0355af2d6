"""Posers are judged by their own site's days, whichever zone the figures are shown in."""

from dataclasses import replace

import polars as pl

from footfall.analytics.periods import Span, bucket_number, local_clock
from footfall.base.settings import Settings
from footfall.model.sites import CLAIM, Sites


def clocks(times: pl.Expr, span: Span, settings: Settings) -> dict[str, pl.Expr]:
    shown = clock = local_clock(times, span)
    for zone, names in Sites(settings).own_zones().items():
        there = replace(span, start=span.start.astimezone(zone), end=span.end.astimezone(zone))
        clock = pl.when(CLAIM.is_in(names)).then(local_clock(times, there)).otherwise(clock)
    buckets = {f"_{interval}": bucket_number(shown, interval) for interval in ("hour", "day")}
    return {"_clock": shown, **buckets, "_judged_day": bucket_number(clock, "day")}
