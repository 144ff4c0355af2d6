"""Sites that share a time zone are judged together."""

import datetime as dt
from dataclasses import dataclass

import polars as pl

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.model.sites import SALT, Sites, salts_of


@dataclass(frozen=True)
class SiteGroup:
    zone: dt.tzinfo
    salts: tuple[int, ...]
    is_the_rest: bool = False  # it is every site but those of the salts

    @property
    def members(self) -> pl.Expr:
        if not self.salts:
            return pl.lit(True)
        return SALT.is_in(self.salts).fill_null(False) != self.is_the_rest

    def fact(self, name: str) -> str:
        return name if self.is_the_rest else f"{name}.{self.zone}"


def site_groups(settings: Settings) -> list[SiteGroup]:
    own = [SiteGroup(zone, tuple(salts_of(names))) for zone, names in Sites(settings).own_zones().items()]
    return [SiteGroup(site_zone(settings), tuple(salt for group in own for salt in group.salts), True), *own]
