"""Keeping `log_timezone` equal to what the stored hits show, for a site whose operator has named no zone."""

import json

import polars as pl

from footfall.base import settings as settings_file
from footfall.base.log_offsets import Sighting, shows, sightings, zone_shown
from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.derived import Summaries
from footfall.derived.landmarks import landmarks
from footfall.store.snapshot import Snapshot
from footfall.store.transaction import Transaction

# A fact: sightings that stand in for hits which were stored without their offsets.
EARLIER_SIGHTINGS = "zone.earlier_sightings"
_CHECKED = "zone.checked"  # a fact: the zone that all stored hits are known to show


def follow_log_zone(transaction: Transaction, settings: Settings, ready: Summaries) -> Settings:
    """The settings for the derived tables. The zone is saved first: if the commit fails, it is at worst ahead."""
    site, snapshot, added = settings.site, transaction.snapshot, transaction.added("hits")
    has_shrunk = snapshot.tables["hits"].rows < transaction.before.tables["hits"].rows
    if site.timezone:
        transaction.facts.pop(_CHECKED, None)
    if site.timezone or not (added or has_shrunk):
        return settings
    is_checked = transaction.facts.get(_CHECKED) == (site.log_timezone or "") and not has_shrunk
    if is_checked and shows(site_zone(settings), sightings(landmarks(snapshot, added, ready))):
        return settings
    earlier = [Sighting(*each) for each in json.loads(transaction.facts.get(EARLIER_SIGHTINGS, "[]"))]
    zone = zone_shown([*earlier, *_stored_sightings(snapshot, ready)]) or site.log_timezone
    transaction.facts[_CHECKED] = zone or ""
    if zone == site.log_timezone:
        return settings
    settings_file.save(settings.folder, "site", log_timezone=zone)
    return settings.changed("site", log_timezone=zone)


def with_zone_of(hits: pl.LazyFrame, settings: Settings) -> Settings:
    """The settings as `follow_log_zone` is likely to leave them for these hits. Nothing is saved."""
    if settings.site.timezone or shows(site_zone(settings), seen := sightings(hits)):
        return settings
    return settings.changed("site", log_timezone=zone_shown(seen))


def _stored_sightings(snapshot: Snapshot, ready: Summaries) -> list[Sighting]:
    """Remembered by file, since a stream of two logs that disagree asks at every commit."""
    known = snapshot.cache.get(__name__, {})
    found = snapshot.cache[__name__] = {
        file.name: known[file.name] if file.name in known else sightings(landmarks(snapshot, [file], ready))
        for file in snapshot.tables["hits"].files
    }
    return [each for seen in found.values() for each in seen]
