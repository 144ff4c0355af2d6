"""A warehouse of each released format version opens whole, and goes on from where it was.

Each archive in `released/` holds a warehouse, the logs that it was made from, and every table's rows as JSON.
Never make one again once its version is released.
"""

import json
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest
from plain_model import AGENTS

from footfall import Warehouse
from footfall.base import exports
from footfall.model.schema import TABLES
from footfall.store.store import Store
from footfall.store.writer import StoreSettings, Writer

RELEASED = Path(__file__).parent / "released"
DERIVED = ("sessions", "offences", "listings", "blocklist", "posers")
JUDGED_AGAIN = ("kind", "is_bot", "bot_class", "bot_name")
LATER = f'203.0.113.1 - - [05/Mar/2026:12:00:00 +0000] "GET /later HTTP/1.1" 200 5 "-" "{AGENTS[0]}"\n'


@pytest.mark.parametrize("version", [1])
def test_it_opens_whole_and_resumes(tmp_path, version):
    with tarfile.open(RELEASED / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    warehouse = Warehouse(tmp_path / "warehouse")
    for table, rows in json.loads((tmp_path / "tables.json").read_bytes()).items():
        if table not in DERIVED:
            kept = [{name: value for name, value in row.items() if name not in JUDGED_AGAIN} for row in rows]
            found = warehouse.sql(f"FROM {table}").select(*kept[0])
            assert sorted(json.loads(exports.to_json(found)), key=str) == sorted(kept, key=str), table
    assert warehouse.ingest(tmp_path / "logs").import_id is None
    with (tmp_path / "logs" / "access.log").open("a") as log:
        log.write(LATER)
    assert warehouse.ingest(tmp_path / "logs").stored == 1
    client = "FROM hits WHERE ip = '203.0.113.1' AND user_agent = ? AND device_id IS NULL"
    ids = warehouse.sql(client, [AGENTS[0]])["visitor_id"]
    assert (len(ids) > 1, ids.n_unique()) == (True, 1)


def test_format_1_gives_the_figures_of_a_fresh_import(tmp_path, footfall):
    with tarfile.open(RELEASED / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copytree(tmp_path / "warehouse", tmp_path / "fresh", ignore=shutil.ignore_patterns("tables"))
    assert "Upgrading" in footfall("-w", "warehouse", "query").stderr
    assert footfall("-w", "warehouse", "query").stderr == ""
    upgraded, fresh = Warehouse(tmp_path / "warehouse"), Warehouse(tmp_path / "fresh")
    fresh.ingest(tmp_path / "logs")
    old, new = upgraded.report(), fresh.report()
    assert old["totals"]["page_views"] > 0
    for part in ("totals", "trends", "cards", "with_bots"):
        assert old[part] == new[part], part


def test_a_scripts_table_survives_when_footfall_takes_its_name(tmp_path):
    with tarfile.open(RELEASED / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    taken = [
        "copies",
        "erasures",
        "route_changes",
        "site_census",
        "strikes",
        "summary_blocks",
        "summary_rows",
        "verdicts",
    ]
    # As the release wrote a script's tables: to it, these names meant nothing.
    earlier = Store(tmp_path / "warehouse", {name: each for name, each in TABLES.items() if name not in taken})
    with Writer(earlier, StoreSettings()) as writer, writer.transaction() as transaction:
        for name in [*taken, "copies_saved"]:
            transaction.append(name, pl.DataFrame({"ts": [name, "text"], "n": [1, 2]}))
            transaction.facts[f"jobs.table.{name}"] = ""
    warehouse = Warehouse(tmp_path / "warehouse")
    assert warehouse.report()["totals"]["page_views"] > 0
    moved = {name: f"{name}_saved" for name in taken}
    for name, now in (moved | {"copies": "copies_saved_saved", "copies_saved": "copies_saved"}).items():
        assert warehouse.sql(f"FROM {now} ORDER BY n").rows() == [(name, 1), ("text", 2)]
    warehouse.run("INSERT INTO verdicts_saved VALUES ('more', 3)")
    assert "n" not in Warehouse(tmp_path / "warehouse").sql("FROM verdicts").columns
