import contextlib
import datetime as dt
import json
import resource
import socket
import subprocess
import sys

import httpx
import polars as pl
import pytest
from services import wait_until

from footfall import Warehouse
from footfall.base import settings
from footfall.model.sizes import SENT, total_bytes

DESCRIPTORS = 256
POST = b"POST /api/sql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """The URL of a server with few file descriptors and little patience. It must write no errors."""
    folder = tmp_path_factory.mktemp("cramped")
    with Warehouse(folder / "warehouse").writer():
        settings.save(folder / "warehouse", "web", idle_seconds=3)
    command = [sys.executable, "-m", "footfall", "-w", folder / "warehouse", "serve", "--port", "0"]
    with (
        (folder / "errors").open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, preexec_fn=few_files) as process,
    ):
        try:
            yield httpx.URL(process.stdout.readline().split()[-1])
        finally:
            process.terminate()
    assert (folder / "errors").read_text() == ""


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def connect(url):
    return socket.create_connection((url.host, url.port), timeout=60)


def is_closed(connection):
    connection.setblocking(False)
    try:
        return connection.recv(1000) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


def test_more_idle_connections_than_descriptors_lock_nobody_out(cramped):
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connect(cramped)) for _ in range(DESCRIPTORS + 44)]
        assert httpx.get(cramped.join("api/query"), trust_env=False, timeout=60).status_code == 200
        assert sum(not is_closed(each) for each in idle) <= DESCRIPTORS // 4


def test_a_client_that_stalls_is_dropped_at_any_stage(cramped):
    starts = [b"", b"GET / HTTP/1.1\r\nHo", POST % 100 + b"{", b"GET /login HTTP/1.1\r\nHost: localhost\r\n\r\nGET"]
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(connect(cramped)) for _ in starts]
        for connection, start in zip(stalled, starts, strict=True):
            connection.sendall(start)
        wait_until(lambda: all(map(is_closed, stalled)))


def test_headers_that_never_end_do_not_keep_a_connection(cramped):
    def is_dropped():
        with contextlib.suppress(ConnectionError):
            connection.send(b"a")
        return is_closed(connection)

    with connect(cramped) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX-Long: ")
        wait_until(is_dropped)


def test_huge_sql_is_refused_before_it_is_sent(cramped):
    with connect(cramped) as connection:
        connection.sendall(POST % 4_000_000)
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")
    long = httpx.post(cramped.join("api/sql"), json={"query": "SELECT " + "1+" * 100_000}, trust_env=False, timeout=60)
    assert (long.status_code, "100000 characters" in long.json()["detail"]) == (422, True)


def test_long_values_do_not_swell_the_report(tmp_path, log_line):
    long = "a-long-name/" * 2500
    lines = (log_line(f"/{n}/{long}", f"8.8.{n}.8", status) for n in range(110) for status in (200, 404))
    (tmp_path / "a.log").write_text("".join(lines))
    warehouse = Warehouse(tmp_path / "new")
    warehouse.ingest(tmp_path / "a.log")
    report = warehouse.report(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 1_000_000 > len(json.dumps(report))
    assert report["cards"]["not_found"][0]["path"] == f"/0/{long}"[:500] + "…"
    assert warehouse.query("hits", "path", limit=1)["path"].item() == f"/0/{long}"


def test_absurd_sizes_that_are_stored_do_not_spoil_the_sum(tea_copy):
    before = tea_copy.query("bytes").item()
    with tea_copy.writer() as writer, writer.transaction() as transaction:
        hits = transaction.snapshot.scan("hits").head(3).collect()
        absurd = pl.Series("bytes", [2**63 - 1, 2**62, -5])
        transaction.append("hits", hits.with_columns(absurd, ts=dt.datetime(2026, 3, 5, tzinfo=dt.UTC)))
    assert tea_copy.query("bytes").item() == tea_copy.query("bytes", "day")["bytes"].sum() == before


def test_a_sum_of_sizes_is_exact_or_stops_at_a_ceiling():
    def total(size, count):
        return pl.select(bytes=pl.repeat(size, count, dtype=pl.Int64)).select(total_bytes(SENT)).item()

    assert total(2**40 + 1, 1001) == (2**40 + 1) * 1001
    assert total(2**45, 300_000) == 2**62
