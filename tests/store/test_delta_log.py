"""The store writes and reads Delta logs itself. The Delta library is the independent judge of both."""

import datetime as dt
import json
import os
import random
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder

from footfall.model.schema import TABLES
from footfall.store.damage import DamageError
from footfall.store.store import Store
from footfall.store.table import CHECKPOINT_COMMITS, Declared
from footfall.store.writer import StoreSettings, Writer

START = dt.datetime(2024, 5, 1, tzinfo=dt.UTC)
DECLARED = {
    "reads": TABLES["reads"],
    "t": Declared(pl.Schema({"n": pl.Int64, "at": pl.Datetime("us", "UTC")}), ("at",)),
}
VALUES = ["a", 1.5, True, dt.date(2024, 1, 2), ["a"], Decimal("1.25"), {"a": 1}, START.replace(tzinfo=None), b"a"]


@pytest.fixture
def writer(tmp_path):
    (tmp_path / "footfall.toml").touch()
    with Writer(Store(tmp_path, DECLARED), StoreSettings()) as writer:
        yield writer


def rows(number, **more):
    return pl.DataFrame([{"n": number, "at": START + dt.timedelta(seconds=number), **more}])


def by_the_library(folder, where="true"):
    query = QueryBuilder().register("t", DeltaTable(folder / "tables" / "t"))
    return pl.DataFrame(query.execute(f"SELECT * FROM t WHERE {where} ORDER BY n").read_all())


def stored(store):
    return store.snapshot().scan("t").sort("n").collect()


def test_every_reader_agrees_through_random_changes_and_checkpoints(writer, tmp_path):
    rng, expected, follower = random.Random(1), set(), Store(tmp_path, DECLARED)
    for number in range(2 * CHECKPOINT_COMMITS + 20):
        with writer.transaction() as transaction:
            if number == 130:
                transaction.recreate("t", DECLARED["t"].schema)
                expected.clear()
            if expected and rng.random() < 0.3:
                expected.remove(gone := rng.choice(sorted(expected)))
                transaction.delete("t", pl.col("n") == gone)
            transaction.append("t", rows(number, **({f"c{number}": "new"} if rng.random() < 0.03 else {})))
            expected.add(number)
        if rng.random() < 0.1:
            theirs = by_the_library(tmp_path)
            assert theirs["n"].to_list() == sorted(expected)
            for store in (writer.store, follower, Store(tmp_path, DECLARED)):
                assert stored(store).equals(theirs)
    assert len(list(tmp_path.glob("tables/t/_delta_log/*.checkpoint.parquet"))) == 2
    assert by_the_library(tmp_path, "\"at\" = '2024-05-01T00:03:39Z'")["n"].to_list() == [219]
    files = [set(store.snapshot().tables["t"].files) for store in (writer.store, Store(tmp_path, DECLARED))]
    assert files[0] == files[1]


def test_a_log_is_cut_short_under_an_open_reader(writer, tmp_path):
    follower = Store(tmp_path, DECLARED)
    for number in range(CHECKPOINT_COMMITS + 5):
        with writer.transaction() as transaction:
            transaction.append("t", rows(number))
        if number == 1:
            follower.snapshot()
        for path in tmp_path.glob(f"tables/*/_delta_log/{number:020}.json"):
            os.utime(path, (number + 1, number + 1))  # long ago
    assert len(list(tmp_path.glob("tables/t/_delta_log/*"))) < 10
    assert stored(follower)["n"].to_list() == by_the_library(tmp_path)["n"].to_list() == list(range(number + 1))


@pytest.mark.parametrize("value", VALUES, ids=str)
@pytest.mark.parametrize("added_in", [0, 1])
def test_a_column_of_any_type_is_read_alike(writer, tmp_path, value, added_in):
    for number in range(3):
        with writer.transaction() as transaction:
            transaction.append("t", rows(number, **({"v": value} if number >= added_in else {})))
    expected = [None] * added_in + [value] * (3 - added_in)
    assert stored(Store(tmp_path, DECLARED))["v"].to_list() == by_the_library(tmp_path)["v"].to_list() == expected


def commit_by_hand(table, *actions):
    (table / "_delta_log" / f"{3:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))


def checkpoint(table, parts=None, keeps_commits=False):
    DeltaTable(table).create_checkpoint()
    [whole] = table.glob("_delta_log/*.checkpoint.parquet")
    if parts:
        actions = pq.read_table(whole)
        for part in range(parts):
            name = whole.with_suffix(f".{part + 1:010}.{parts:010}.parquet")
            pq.write_table(actions.take(list(range(part, len(actions), parts))), name)
        whole.unlink()
        whole.with_name("_last_checkpoint").unlink()
    for commit in [] if keeps_commits else sorted(table.glob("_delta_log/*.json"))[:-1]:
        commit.unlink()


def protocol(reader, writer, *features):
    named = {"readerFeatures": features, "writerFeatures": features} if features else {}
    return lambda table: commit_by_hand(
        table, {"protocol": {"minReaderVersion": reader, "minWriterVersion": writer, **named}}
    )


HARMLESS = {
    "a checkpoint": checkpoint,
    "a checkpoint in parts": lambda table: checkpoint(table, 2, keeps_commits=True),
    "a property": lambda table: DeltaTable(table).alter.set_table_properties({"delta.checkpointInterval": "7"}),
    "a constraint": lambda table: DeltaTable(table).alter.add_constraint({"positive": "n >= 0"}),
    "an unknown action": lambda table: commit_by_hand(table, {"commitInfo": {"x": [1]}}, {"novelty": {"x": 1}}),
    "another program's position": lambda table: commit_by_hand(table, {"txn": {"appId": "other", "version": 99}}),
}
REFUSED = {
    "only a checkpoint in parts": lambda table: checkpoint(table, 2),
    "rows": lambda table: rows(9).write_delta(table, mode="append"),
    "a deletion": lambda table: DeltaTable(table).delete("n = 1"),
    "compaction": lambda table: DeltaTable(table).optimize.compact(),
    "column mapping": protocol(2, 5),
    "deletion vectors": protocol(3, 7, "deletionVectors"),
    "a future protocol": protocol(4, 8),
}


@pytest.mark.parametrize("deed", HARMLESS | REFUSED)
def test_a_log_that_another_program_changed_is_read_right_or_refused(tmp_path, deed):
    def append(number):
        with Writer(Store(tmp_path, DECLARED), StoreSettings()) as writer, writer.transaction() as transaction:
            transaction.append("t", rows(number))

    (tmp_path / "footfall.toml").touch()
    for number in range(3):
        append(number)
    (HARMLESS | REFUSED)[deed](tmp_path / "tables" / "t")
    if deed in REFUSED:
        with pytest.raises(DamageError, match="check --repair"):
            Store(tmp_path, DECLARED).snapshot()
    else:
        append(3)
        assert (
            stored(Store(tmp_path, DECLARED))["n"].to_list() == by_the_library(tmp_path)["n"].to_list() == [0, 1, 2, 3]
        )


def test_nothing_is_named_before_it_would_outlast_a_power_cut(writer, tmp_path, monkeypatch):
    durable, fsync, link = set(), os.fsync, os.link  # inodes of files, and entries of folders

    def syncing(descriptor):
        fsync(descriptor)
        durable.add(inode := os.fstat(descriptor).st_ino)
        for folder in (tmp_path, *tmp_path.rglob("*/")):
            durable.update(folder.iterdir() if folder.stat().st_ino == inode else ())

    def linking(draft, commit):
        data = list(tmp_path.glob("tables/*/*.parquet"))
        assert {path.stat().st_ino for path in [Path(draft), *data]} <= durable
        earlier = tmp_path.glob("tables/*/_delta_log/*.json" if "/reads/" in commit else "tables/reads/*/*.json")
        assert {*data, *earlier, tmp_path / "tables", *Path(commit).parents[:2]} <= durable
        link(draft, commit)
        linked.append(commit)

    linked = []
    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(os, "link", linking)
    for number in range(3):
        with writer.transaction() as transaction:
            transaction.append("t", rows(number))
            transaction.append(f"other{number}", rows(number))
    assert len(linked) == 9
