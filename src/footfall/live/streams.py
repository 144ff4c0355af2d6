"""Starting and stopping a stream."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from footfall.base.errors import UsageError
from footfall.base.files import PathLike, several
from footfall.base.objects import is_url
from footfall.live import assembly
from footfall.live.metrics import Metrics, Publishing
from footfall.live.settings import live_settings
from footfall.live.tasks import Alone, Task, run_once, running
from footfall.live.upkeep import upkeep_for
from footfall.loading.loader import start_import
from footfall.loading.server_logs import read_servers
from footfall.loading.site_options import configure
from footfall.loading.site_settings import remember_hosts
from footfall.sources.discovery import find_logs
from footfall.workspace import Workspace

LUA_FOLDER = Path(__file__).parent / "lua"
Logs = PathLike | Iterable[PathLike]


def follow(workspace: Workspace, logs: Logs, **options: Any) -> contextlib.AbstractContextManager[None]:
    return _running(workspace, logs, False, options)


@contextlib.contextmanager
def stream(workspace: Workspace, logs: Logs = (), *, metrics_port: int | None = None, **options: Any) -> Iterator[None]:
    live = live_settings(workspace.settings)
    port = metrics_port or live.metrics_port
    served = Metrics(workspace).served(live.metrics_host, port) if port else contextlib.nullcontext()
    with served, _running(workspace, logs, True, options):
        yield


def catch_up(workspace: Workspace, logs: Logs = (), *, stop: threading.Event | None = None, **options: Any) -> None:
    stop = stop or threading.Event()
    with _tasks(workspace, logs, True, options, stop, once=True) as tasks:
        find_logs(several(logs), outside=workspace.path)  # only a stream that goes on can wait for a file
        run_once(tasks, stop)


@contextlib.contextmanager
def _running(workspace: Workspace, logs: Logs, configured: bool, options: dict[str, Any]) -> Iterator[None]:
    stop = threading.Event()
    with (
        _tasks(workspace, logs, configured, options, stop, once=False) as tasks,
        running([*tasks, Publishing(workspace.path, tasks)], stop),
    ):
        yield


@contextlib.contextmanager
def _tasks(
    workspace: Workspace, logs: Logs, configured: bool, options: dict[str, Any], stop: threading.Event, once: bool
) -> Iterator[list[Task]]:
    live, paths = live_settings(workspace.settings), several(logs)
    if servers := read_servers(options.pop("nginx", None), options.pop("apache", None)):
        paths = paths or servers.paths(may_wait=not once)
        options["trusted_proxy"] = servers.trusted_proxies(options.get("trusted_proxy"), workspace.settings)
    given = {name: value for name in ("format", "encoding") if (value := options.pop(name, None))}
    live = msgspec.structs.replace(live, **given, **({} if configured else {"kafka": None}))
    if configured:
        paths += [log if is_url(log) else os.fspath(workspace.path / Path(log).expanduser()) for log in live.follow]
        if not (paths or live.kafka or live.redis or live.search):
            raise UsageError(
                f"There is nothing to stream. Name a log to follow, or set up [live] in {workspace.path}/footfall.toml."
            )
    log_host = options.pop("log_host", None)
    configure(workspace, **options)
    with start_import(workspace, servers, remember_hosts(workspace, paths, log_host, servers)) as loader:
        loader.rules.current()  # so that a mistake in the rules or the masks is an error now, and no endless retry
        loader.pipeline  # noqa: B018
        alone = list(assembly.sinks(workspace, loader, live)) if configured else []
        sources = list(assembly.sources(loader, live, paths, stop, once))
        upkeep = [] if once else upkeep_for(workspace, loader.writer)  # one run is like an import
        yield [*sources, *(Alone(task, loader.writer.locks) for task in alone), *upkeep]
