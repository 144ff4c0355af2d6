"""Erasing a person, and keeping what was erased from being read in again.

The table `erasures` holds keyed digests of two sorts. A row without a position covers everything of that address,
visitor, device or user `until` the erasure. A row with one covers a single line, which another format might read as
another visitor's. They are applied at the commit, which every engine and every kind of re-reading goes through.
"""

import datetime as dt
import hashlib
import logging
from collections.abc import Iterator

import polars as pl

from footfall.analytics import summaries
from footfall.base.errors import UsageError
from footfall.base.settings import Settings
from footfall.enrich import addresses
from footfall.enrich.masking import Masker, MaskSettings, key_file
from footfall.enrich.masking.addresses import canonical
from footfall.loading import removal
from footfall.loading.identities import columns_naming, named_in
from footfall.model.schema import ERASURES, FED_TABLES, TABLES
from footfall.store.snapshot import Snapshot
from footfall.store.table import TIMESTAMP
from footfall.store.transaction import FULL_FILE_ROWS, Transaction, in_groups
from footfall.workspace.derivations import MODULES

TABLE = "erasures"
_WHO = ["kind", "value"]
_PLACE = ["source", "position"]
_CLOCK_ERROR = dt.timedelta(days=1)  # a log in the wrong zone runs ahead by less
_log = logging.getLogger("footfall")


def erase(
    transaction: Transaction,
    settings: Settings,
    key: bytes,
    ip: str | None,
    visitor: int | None,
    device: str | None,
    user: str | None,
) -> dict[str, int]:
    """Returns how many rows each table lost. The erasure is recorded even if none did, for logs not read yet."""
    snapshot, mask = transaction.snapshot, settings.section("mask", MaskSettings)
    if visitor is not None:
        person = _visitor(snapshot, visitor)
    elif ip is not None:
        person = _address(key, mask, ip)
    else:
        person = _account(Masker(key, mask), *(("user", user or "") if device is None else ("device", device)))
    tests = dict(_tests(transaction, settings, person))
    if visitor is not None:
        tests["rejects"] = tests.get("rejects", pl.lit(False)) | _rejects_of_visitor(snapshot, settings, visitor)
    transaction.facts[key_file.FACT] = key_file.fingerprint(key)
    _record(transaction, settings, key, person, tests)
    deleted = {table: removal.delete(transaction, settings, table, test) for table, test in tests.items()}
    return {table: rows for table, rows in deleted.items() if rows}


def keep_out(transaction: Transaction, settings: Settings, key: bytes, everywhere: bool = False) -> None:
    """Take what was erased out of the files that the transaction adds, or out of all. Call it before deriving."""
    if not transaction.snapshot.tables[TABLE].files:
        return
    record = transaction.snapshot.scan(TABLE)
    kinds, last = record.select(pl.col("kind").unique().implode(), pl.col("until").dt.epoch().max()).collect().row(0)
    for table in FED_TABLES:
        contents = transaction.snapshot.tables[table]
        files = contents.files if everywhere else transaction.added(table)
        if "ts" in contents.schema:
            files = [file for file in files if (file.low or 0) <= last + 1_000_000]
        columns, lost = columns_naming(kinds, contents.schema), 0
        for group in in_groups(files if columns else [], FULL_FILE_ROWS):
            rows = transaction.snapshot.scan(table, group)
            found = pl.concat(_erased_lines(rows, column, record, settings, key) for column in columns)
            if len(found):
                is_erased = _line_key().is_in(found.implode())
                _remember(transaction, _marks(rows.filter(is_erased), settings, key))
                lost += transaction.delete(table, is_erased, group)
        if lost and table == "hits":
            _log.warning("Left out %s hits that had been erased.", f"{lost:,}")


def underived_tables() -> list[str]:
    derived = {table for module in MODULES for table in module.TABLES}
    return [table for table in TABLES if table not in derived and table not in summaries.TABLES]


def _erased_lines(rows: pl.LazyFrame, column: str, record: pl.LazyFrame, settings: Settings, key: bytes) -> pl.Series:
    named = named_in(rows.select(pl.col(column).unique()).collect().to_series(), settings)
    known = _with_digests(named, key).lazy().join(record, ["kind", "digest"]).collect()
    if known.is_empty():
        return pl.Series("key", dtype=pl.UInt64)
    theirs = rows.filter(pl.col(column).is_in(known["cell"].unique().implode()))
    theirs = theirs.select(*_PLACE, cell=column, second=_second(rows), key=_line_key())
    second, until = pl.col("second"), pl.col("until")
    people = known.filter(pl.col("source").is_null()).group_by("cell").agg(until.max())
    # A rejected line has no time, so it never counts as later.
    earlier = theirs.join(people.lazy(), "cell").filter((second <= until).fill_null(True))
    same = theirs.join(known.lazy(), ["cell", *_PLACE]).filter((second == until).fill_null(True))
    return pl.concat([earlier.select("key"), same.select("key")]).collect().to_series()


def _tests(transaction: Transaction, settings: Settings, person: pl.DataFrame) -> Iterator[tuple[str, pl.Expr]]:
    """For each table that names the person, which rows do. Derived tables follow from these."""
    for table in underived_tables():
        rows, tests = transaction.snapshot.scan(table), []
        for column in columns_naming(person["kind"], rows.collect_schema()):
            cells = rows.select(pl.col(column).unique()).collect(engine="streaming").to_series()
            if len(theirs := named_in(cells, settings).join(person, _WHO)["cell"]):
                tests.append(pl.col(column).is_in(theirs.implode()))
        if tests:
            yield table, pl.any_horizontal(tests).fill_null(False)


def _record(
    transaction: Transaction, settings: Settings, key: bytes, person: pl.DataFrame, tests: dict[str, pl.Expr]
) -> None:
    now, snapshot = dt.datetime.now(dt.UTC), transaction.snapshot
    erased = {table: snapshot.scan(table).filter(test) for table, test in tests.items() if table in FED_TABLES}
    if "hits" in erased:
        person = pl.concat([person, _visitors_at(erased["hits"], person)])
    marks = pl.concat([ERASURES.to_frame(), *(_marks(rows, settings, key) for rows in erased.values())], how="diagonal")
    originals = [f"original_{name}" for name in _PLACE]
    of_copies = snapshot.scan("copies").join(marks.lazy(), left_on=originals, right_on=_PLACE).select(marks.columns)
    latest = marks.select(pl.col("until").filter(pl.col("until") < now + _CLOCK_ERROR).max()).item()
    people = _with_digests(person, key).with_columns(until=pl.lit(max(now, latest or now), TIMESTAMP))
    _remember(transaction, pl.concat([marks, of_copies.collect(), people], how="diagonal"))


def _marks(rows: pl.LazyFrame, settings: Settings, key: bytes) -> pl.DataFrame:
    """Each line's place, with the address or device that it names: after an edit, another line may stand there.

    A line that names neither is marked too, because `check` tells erased lines from lost ones by their marks.
    """
    columns = [name for name in ("ip", "peer", "device_id", "line") if name in rows.collect_schema()]
    lines = rows.select(*_PLACE, *columns, until=_second(rows)).unique().collect()
    marks = []
    for column in columns:
        named = named_in(lines[column].drop_nulls().unique().alias("ip" if column == "peer" else column), settings)
        marks.append(lines.select(*_PLACE, "until", cell=column).join(_with_digests(named, key), "cell").drop("cell"))
    return lines.select(*_PLACE, "until").join(pl.concat(marks).drop("until"), _PLACE, how="left")


def _remember(transaction: Transaction, entries: pl.DataFrame) -> None:
    new = entries.lazy().select(*ERASURES).unique()
    new = new.join(transaction.snapshot.scan(TABLE), ERASURES.names(), how="anti", nulls_equal=True)
    transaction.append(TABLE, new.collect())


def _visitors_at(hits: pl.LazyFrame, person: pl.DataFrame) -> pl.DataFrame:
    """The visitors that follow from an erased address. They are still known if addresses are later truncated."""
    theirs = hits.filter(pl.col("ip").is_in(person.filter(kind="ip")["value"].implode()), pl.col("device_id").is_null())
    return theirs.select(kind=pl.lit("visitor"), value=pl.col("visitor_id").cast(pl.String)).unique().collect()


def _address(key: bytes, mask: MaskSettings, typed: str) -> pl.DataFrame:
    """Both as it is and hashed, since the setting may have changed, or may yet."""
    plain = canonical(pl.Series([typed.strip()]))
    is_name = plain.str.contains(r"^(?:[\w-]+\.)*[A-Za-z][\w-]*$").item()
    if not is_name and addresses.numbers(plain).item() is None:
        raise UsageError(f"'{typed}' is no address. Give one such as 203.0.113.7.")
    if mask.addresses == "truncated":
        raise UsageError("Addresses are stored truncated, so one stands for many people. Erase by visitor instead.")
    return _person("ip", plain.item(), Masker(key, MaskSettings(addresses="hashed")).address(plain).item())


def _account(masker: Masker, kind: str, typed: str) -> pl.DataFrame:
    if not typed.strip():
        raise UsageError(f"The {kind} id is empty. Give the one to erase.")
    return _person(kind, typed, masker.text(pl.Series([typed])).item())


def _visitor(snapshot: Snapshot, visitor: int) -> pl.DataFrame:
    if not -(2**63) <= visitor < 2**63:
        raise UsageError(f"{visitor} is no visitor id. Take one from the column visitor_id.")
    rows = pl.concat(snapshot.scan(t).filter(visitor_id=visitor).select("device_id") for t in ("hits", "events"))
    devices = rows.drop_nulls().unique().collect().to_series()
    return pl.concat([_person("visitor", str(visitor)), _person("device", *devices)])


def _rejects_of_visitor(snapshot: Snapshot, settings: Settings, visitor: int) -> pl.Expr:
    """Lines from the visitor's address. Where others use it too, only those that also have the visitor's agent."""
    hits = snapshot.scan("hits")
    own = hits.filter(pl.col("device_id").is_null(), visitor_id=visitor).select("ip", "user_agent").unique().collect()
    others = hits.filter(pl.col("ip").is_in(own["ip"].implode()), pl.col("visitor_id") != visitor)
    shared = others.select(pl.col("ip").unique()).collect().to_series()
    lines = snapshot.scan("rejects").select(pl.col("line").unique()).collect().to_series()
    theirs = named_in(lines, settings).filter(kind="ip").join(own, left_on="value", right_on="ip")
    has_agent = pl.col("cell").str.contains('"' + pl.col("user_agent") + '"', literal=True)
    return pl.col("line").is_in(theirs.filter(~pl.col("value").is_in(shared.implode()) | has_agent)["cell"].implode())


def _person(kind: str, *values: str) -> pl.DataFrame:
    return pl.DataFrame([(kind, value) for value in set(values)], dict.fromkeys(_WHO, pl.String), orient="row")


def _with_digests(named: pl.DataFrame, key: bytes) -> pl.DataFrame:
    texts = named["kind"] + " " + named["value"]
    digests = {
        text: hashlib.blake2s(text.encode(), key=key, person=b"erased", digest_size=16).hexdigest()
        for text in texts.unique().to_list()
    }
    return named.with_columns(digest=texts.replace_strict(digests, return_dtype=pl.String))


def _second(rows: pl.LazyFrame) -> pl.Expr:
    """Formats differ in how finely they read a time."""
    return pl.col("ts").dt.truncate("1s") if "ts" in rows.collect_schema() else pl.lit(None, TIMESTAMP)


def _line_key() -> pl.Expr:
    return pl.struct(_PLACE).hash()
