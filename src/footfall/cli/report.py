"""`footfall report` and `footfall demo`."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from footfall.cli import process_settings
from footfall.cli.ingest import ingest_with_progress
from footfall.cli.options import Command, log_options, named_folder, names_logs, open_warehouse, site_keywords
from footfall.cli.output import say

if TYPE_CHECKING:
    from footfall.api.warehouse import Warehouse

bots_option = click.option("--bots", is_flag=True, help="Count bots as visitors too.")


def selection_options(command: Command) -> Command:
    period = click.option("--period", default="all", show_default=True, help="Such as 7d, 2026-03 or DATE..DATE.")
    filters = click.option(
        "--filter", "filters", multiple=True, metavar="FILTER", help="Such as country=CN or path~/blog/. Repeatable."
    )
    return period(filters(command))


def _target_option(default: str) -> Callable[[Command], Command]:
    kind = click.Path(path_type=Path)
    return click.option("-o", "--output", type=kind, default=default, show_default=True, help="A .html or .json file.")


@contextlib.contextmanager
def warehouse_or_scratch() -> Iterator["Warehouse"]:
    """The warehouse that is named, or else one that is gone afterwards."""
    from footfall.api.warehouse import Warehouse

    if named_folder():
        yield open_warehouse()
        return
    with tempfile.TemporaryDirectory(prefix="footfall-") as folder:
        yield Warehouse(folder)


@click.command()
@click.argument("logs", nargs=-1, metavar="[LOG]...")
@_target_option("report.html")
@click.option("--each-site", is_flag=True, help="Write a report for each site, into the folder that -o names.")
@click.option("--anonymous", is_flag=True, help="Leave out addresses and the logs' names, for publishing.")
@selection_options
@log_options
def report(
    logs: tuple[str, ...],
    output: Path,
    each_site: bool,
    anonymous: bool,
    period: str,
    filters: tuple[str, ...],
    **options: Any,
) -> None:
    """Write the standard report as one offline page, or as JSON.

    It covers the warehouse, after adding any logs. With logs and no -w, nothing is kept but the report.

    \b
    footfall report /var/log/nginx/access.log* -o report.html
    footfall -w site report --period 7d --filter country=CN -o week.json
    footfall -w sites report --each-site --anonymous -o public/
    """
    from footfall.analytics.query import Query
    from footfall.report.figures import checked_target
    from footfall.report.site_reports import checked_folder

    if (checked_folder if each_site else checked_target)(output).resolve() in (Path(log).resolve() for log in logs):
        raise click.UsageError(f"{output} is one of the logs. Choose another name for the report with -o.")
    Query.of(filters=filters, period=period)
    with warehouse_with(logs, options) as warehouse:
        if each_site:
            written = warehouse.site_reports(output, period=period, filters=filters, anonymous=anonymous)
        else:
            written = {output: warehouse.report(output, period=period, filters=filters, anonymous=anonymous)["totals"]}
    for file, totals in written.items():
        _say_written(file, totals)


@contextlib.contextmanager
def warehouse_with(logs: tuple[str, ...], options: dict[str, Any]) -> Iterator["Warehouse"]:
    """The warehouse after the logs and the log options have been applied to it."""
    if names_logs(logs, options):
        with warehouse_or_scratch() as warehouse:
            ingest_with_progress(warehouse, logs, **options)
            process_settings.give_back()
            yield warehouse
    else:
        configure_without_logs(warehouse := open_warehouse(), **options)
        yield warehouse


def configure_without_logs(warehouse: "Warehouse", **options: Any) -> None:
    site = site_keywords(options)
    warehouse.snapshot()
    warehouse.configure(**site)


@click.command()
@_target_option("footfall-demo.html")
@click.option("--open/--no-open", "show", default=True, help="Open the report if there is a browser.")
def demo(output: Path, show: bool) -> None:
    """Make a month of sample traffic, write its report, and open it.

    With -w and a new folder, the traffic is kept there for the other commands.

    \b
    footfall demo
    footfall -w sample demo && footfall -w sample serve
    """
    from footfall.cli import demo_traffic
    from footfall.report.figures import checked_target

    checked_target(output)
    with warehouse_or_scratch() as warehouse, tempfile.TemporaryDirectory(prefix="footfall-") as folder:
        if warehouse.exists and warehouse.snapshot().tables["hits"].rows:
            raise click.UsageError(f"{warehouse.path} holds data already. For the demo, name a new folder with -w.")
        log = Path(folder) / "sample.log"
        demo_traffic.write_log(log)
        ingest_with_progress(warehouse, [log], format=demo_traffic.FORMAT, site=[demo_traffic.SITE])
        _say_written(output, warehouse.report(output)["totals"])
    if show:
        _open_in_browser(output)


def _say_written(output: Path, totals: dict[str, Any]) -> None:
    say("Wrote {}: {visitors:,} visitors, {page_views:,} page views, {hits:,} hits.".format(output, **totals))


def _open_in_browser(page: Path) -> None:
    import os
    import sys
    import webbrowser

    # Without a display, a text browser would take over the terminal.
    if sys.platform in ("win32", "darwin") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        webbrowser.open(page.absolute().as_uri())
