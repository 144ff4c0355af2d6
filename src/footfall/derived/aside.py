"""Doing put-off work beside a busy stream's commits, and not in them.

The stream claims all that the modules owe. While the claim stands, commits put off whatever they can, and what they
owe is noted afresh. The claimed work is done on a snapshot, without the lock. It then commits as if it had come before
those commits. Any commit that does such work itself ends the claim, and the result is thrown away.

What a module owes is rows in `WAITING`, or a fact with `.owed` in its name, whose value is a JSON list.
"""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from footfall.base.settings import Settings
from footfall.derived import INPUTS, UNSETTLED, Derivation, Update, fact_of
from footfall.model.schema import WAITING
from footfall.store.delta_types import polars_schema
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged
from footfall.store.store import LEDGER
from footfall.store.table import Change, DataFile
from footfall.store.transaction import Transaction

CLAIM = "derived.claim"
# Past these, the work is taken to be starved or dead, and the next commit does it.
_LONGEST_SECONDS, _MOST_WAITING_ROWS = 120, 3_000_000

Owed = dict[str, list[object]]


class _Claim(msgspec.Struct):
    id: str
    made_at: float
    owed: Owed


@dataclass(frozen=True)
class Result:
    changes: dict[str, Change]
    facts: dict[str, str]


def is_owing(snapshot: Snapshot) -> bool:
    claimed = _claim_in(snapshot.facts)
    return bool(snapshot.tables[WAITING].files or _owed_in(snapshot.facts) or (claimed and claimed.owed))


def claim(transaction: Transaction) -> None:
    release(transaction)
    owed = _owed_in(transaction.facts)
    for name in owed:
        del transaction.facts[name]
    _note(transaction, _Claim(secrets.token_hex(8), time.time(), owed))


def release(transaction: Transaction) -> None:
    """What was claimed is owed as before."""
    if claimed := _claim_in(transaction.facts):
        del transaction.facts[CLAIM]
        _owe(transaction, claimed.owed)


def gives_way(transaction: Transaction, may_wait: bool) -> bool:
    """Whether this commit must leave put-off work to a claim. If not, there is no claim afterwards."""
    if not (claimed := _claim_in(transaction.facts)):
        return False
    is_stuck = abs(time.time() - claimed.made_at) > _LONGEST_SECONDS
    if not may_wait or is_stuck or transaction.snapshot.tables[WAITING].rows > _MOST_WAITING_ROWS:
        release(transaction)
        return False
    transaction.merges_below[WAITING] = 0  # the claimed work is reading these files
    return True


def work(transaction: Transaction, modules: Sequence[Derivation], settings: Settings) -> bool:
    """Do what is due, in a transaction that will not commit. False if the settings call for a rebuild."""
    if any(transaction.facts.get(fact_of(module)) != module.fingerprint(settings) for module in modules):
        return False
    release(transaction)
    none: dict[str, list[DataFile]] = {table: [] for table in INPUTS}
    update = Update(transaction, settings, transaction.snapshot, none, none, may_wait=True)
    for module in modules:
        module.update(update)
    return True


def take_in(transaction: Transaction, began: Snapshot, result: Result) -> bool:
    """Add the result of work on the snapshot `began`, unless it has been overtaken. The claim goes on, for nothing."""
    now, claimed = transaction.snapshot, _claim_in(transaction.facts)
    changes = {table: change for table, change in result.changes.items() if table != LEDGER}
    if not claimed or transaction.facts[CLAIM] != began.facts.get(CLAIM):
        return False
    # An operator's decision changes verdicts without ending the claim.
    for table in {"decisions", *changes}:
        was, held = ({file.name for file in snapshot.tables[table].files} for snapshot in (began, now))
        if not (was <= held if table == WAITING else was == held):
            return False
    for table, change in changes.items():
        removed = set(change.remove)
        transaction.remove(table, [file for file in now.tables[table].files if file.name in removed])
        transaction.add(Staged(table, polars_schema(change.schema), change.add))
    owed = _owed_in(result.facts)
    for name in {*result.facts, *began.facts} - {*owed, *_owed_in(began.facts), CLAIM}:
        if name not in result.facts:
            transaction.facts.pop(name, None)
        elif result.facts[name] != began.facts.get(name):
            transaction.facts[name] = result.facts[name]
    _owe(transaction, owed)
    _note(transaction, _Claim(claimed.id, time.time(), {}))
    return True


def _note(transaction: Transaction, claimed: _Claim) -> None:
    transaction.facts |= {CLAIM: msgspec.json.encode(claimed).decode(), UNSETTLED: "yes"}


def _claim_in(facts: Mapping[str, str]) -> _Claim | None:
    return msgspec.json.decode(facts[CLAIM], type=_Claim) if CLAIM in facts else None


def _owed_in(facts: Mapping[str, str]) -> Owed:
    return {name: msgspec.json.decode(value) for name, value in facts.items() if ".owed" in name}


def _owe(transaction: Transaction, more: Owed) -> None:
    owed = _owed_in(transaction.facts)
    for name, items in more.items():
        transaction.facts[name] = msgspec.json.encode(owed.get(name, []) + items).decode()
