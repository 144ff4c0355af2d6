"""Reading the blocklist, and deciding about its addresses."""

import datetime as dt
import math
import os
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from footfall.audience import derivation as audience
from footfall.base.errors import FootfallError, UsageError, suggest
from footfall.base.files import write_atomically
from footfall.base.zones import site_zone
from footfall.defence import derivation
from footfall.defence.derivation import follow_decision
from footfall.defence.dry_run import dry_run as listed_over_history
from footfall.defence.dry_run import indicators as measured
from footfall.defence.dry_run import with_policies
from footfall.defence.exports import render
from footfall.defence.settings import defence_settings
from footfall.derived import fact_of
from footfall.enrich.addresses import ban_targets, clean, network
from footfall.model.schema import DECISIONS
from footfall.store.snapshot import Snapshot
from footfall.workspace import Workspace, derivations

Moment = dt.datetime | str | None


def blocklist(workspace: Workspace, at: Moment = None, everything: bool = False, held: bool = False) -> pl.DataFrame:
    if everything and at is not None:
        raise UsageError("Ask for one moment (--at) or for every entry (--all), not both.")
    snapshot, moment = _judged_snapshot(workspace), _moment(workspace, at)
    files, in_force = snapshot.tables["listings"].files, pl.lit(True)
    if not everything:
        microsecond = round(moment.timestamp() * 1_000_000)
        files = tuple(file for file in files if file.overlaps(microsecond, microsecond))
        in_force = (pl.col("listed_at") <= moment) & (pl.col("expires_at") > moment)
    entries = snapshot.scan("listings", files).filter(in_force, (pl.col("status") != "listed") == held)
    return entries.sort("listed_at", "ip", "policy").collect()


def bans(workspace: Workspace, at: Moment = None, everything: bool = False) -> pl.DataFrame:
    return blocklist(workspace, at, everything).group_by("ip").agg(pl.col("expires_at").max()).sort("ip")


def export_blocklist(
    workspace: Workspace,
    kind: str,
    file: str | os.PathLike[str] | None = None,
    at: Moment = None,
    everything: bool = False,
) -> str:
    moment = _moment(workspace, at)
    ends = bans(workspace, at if everything else moment, everything).iter_rows()
    text = render(kind, {ip: None if everything else math.ceil((end - moment).total_seconds()) for ip, end in ends})
    if file is not None:
        try:
            write_atomically(Path(file).resolve(), text.encode())
        except OSError as error:
            raise FootfallError(f"Cannot write {file}: {error.strerror}. Check its folder.") from error
    return text


def dry_run(workspace: Workspace, toml: str | None = None) -> pl.DataFrame:
    snapshot, settings = workspace.snapshot(), workspace.settings
    if toml is None:
        return listed_over_history(snapshot, settings)
    return listed_over_history(snapshot, with_policies(settings, toml), in_force=settings)


def indicators(workspace: Workspace, ip: str, policy: str | None = None) -> pl.DataFrame:
    policies = defence_settings(workspace.settings).policies
    name = policy or next(iter(policies), "")
    if name not in policies:
        raise UsageError(f"There is no policy of indicators named '{name}'. {suggest(name, policies)}")
    return measured(workspace.snapshot(), policies[name], _target(ip))


def strikes(workspace: Workspace, ip: str) -> pl.DataFrame:
    rows = _judged_snapshot(workspace).scan("strikes").filter(ip=_target(ip)).sort("first_at", "policy", "path", "sign")
    shown = pl.when(pl.col("sign") == "attack").then("target").otherwise("path").alias("path")
    return rows.select(
        "first_at", "policy", "sign", shown, "requests", pl.col("points").round(1), "doubt", "claim"
    ).collect()


def allow(workspace: Workspace, cidr: str) -> None:
    written = cidr.strip().partition("/")[0]
    if network(written).network_address != (meant := network(cidr)).network_address:
        raise UsageError(
            f"'{cidr}' has host bits set, so it would allow all of {meant}. Check the length after the slash."
        )
    decide(workspace, "allow", {_network(cidr): None})


def disallow(workspace: Workspace, cidr: str) -> None:
    allowed = (pl.col("action") == "allow") & (pl.col("target") == _network(cidr))
    workspace.snapshot()
    with workspace.writer() as writer, writer.transaction() as transaction:
        if not transaction.delete("decisions", allowed):
            raise UsageError(f"{cidr} was not allowed by command. Look for it under [defence] in footfall.toml.")
        follow_decision(transaction, workspace.settings, [cidr])
        audience.follow_decision(transaction, workspace.settings)


def allowed(workspace: Workspace) -> pl.DataFrame:
    written = pl.DataFrame({"target": defence_settings(workspace.settings).allow}, {"target": pl.String})
    decided = workspace.snapshot().scan("decisions").filter(action="allow").select("target", "decided_at").collect()
    return (
        pl.concat([written, decided], how="diagonal")
        .sort("target", "decided_at")
        .unique("target", keep="first", maintain_order=True)
    )


def unlist(workspace: Workspace, ip: str) -> None:
    decide(workspace, "unlist", {_with_entries(workspace, ip): None})


def confirm(workspace: Workspace, ip: str) -> None:
    decide(workspace, "confirmed", {_with_entries(workspace, ip): None})


def decide(workspace: Workspace, action: str, names: Mapping[str, str | None]) -> None:
    now = dt.datetime.now(dt.UTC)
    rows = [(now, action, target, name) for target, name in names.items()]
    workspace.snapshot()
    with workspace.writer() as writer, writer.transaction() as transaction:
        transaction.append("decisions", pl.DataFrame(rows, DECISIONS, orient="row"))
        follow_decision(transaction, workspace.settings, names)
        audience.follow_decision(transaction, workspace.settings)


def _with_entries(workspace: Workspace, ip: str) -> str:
    address = _target(ip)
    if _judged_snapshot(workspace).scan("offences").filter(ip=address).head(1).collect().is_empty():
        raise UsageError(f"{ip} has never been listed. See the entries with: footfall blocklist --all")
    return address


def _judged_snapshot(workspace: Workspace) -> Snapshot:
    """A change of policy or allow list takes effect at once, and not only with the next hits."""
    snapshot, settings = workspace.snapshot(), workspace.settings
    judged_by = snapshot.facts.get(fact_of(derivation))
    if snapshot.tables["hits"].files and judged_by != derivation.fingerprint(settings):
        with workspace.writer() as writer, writer.transaction() as transaction:
            derivations.refresh(transaction, settings)
        return workspace.snapshot()
    return snapshot


def _moment(workspace: Workspace, at: Moment) -> dt.datetime:
    try:
        moment = dt.datetime.fromisoformat(at) if isinstance(at, str) else at or dt.datetime.now(dt.UTC)
        zone = moment.tzinfo or site_zone(workspace.settings)
        return moment.replace(tzinfo=zone).astimezone(dt.UTC)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"'{at}' is not a time. Write it as 2026-03-02T14:30, with an offset if you like.") from error


def _target(text: str) -> str:
    """An address as it is listed. Any address of a /64 stands for it."""
    if "/" in text:
        return _network(text)
    return str(ban_targets(clean(pl.Series([text]))).item())


def _network(cidr: str) -> str:
    parsed = network(cidr)
    return str(parsed.network_address if parsed.num_addresses == 1 else parsed)
