"""Times each feature through the command, Python and HTTP, on any logs, and ranks the slowest.

python benchmarks/features.py small.log large.log [--also year --also phones --also strangers]

python benchmarks/features.py large.log --only erase --only report

Each time is the better of two, unless the first took long. The command's includes starting Python; the others' do not.
The features of several sites run on a copy of the log with 20 hosts and with durations, whose layout is inferred.
"""

import argparse
import itertools
import shlex
import shutil
import tempfile
import time
import zlib
from functools import partial
from pathlib import Path

import hard_logs
import polars as pl
from measure import FOOTFALL, run, serving

from footfall import Warehouse

LONG_SECONDS = 1
SITES = 20
POLICY = "[defence.policies.busy]\nthreshold = 1\nrequests = { above = 100, weight = 1 }"
RULES = "[[label]]\nwhen.path = '[0-9]'\nset = { area = 'numbered' }"
JOB = "SELECT path, count(DISTINCT visitor_id) AS visitors FROM hits GROUP BY path ORDER BY visitors DESC LIMIT 10"
ROBOTS = "User-agent: *\nDisallow: /s\n"
FILES = {"policy.toml": POLICY, "rules.toml": RULES, "job.sql": JOB, "robots.txt": ROBOTS}
VALUES = {}  # `scratch`, and the busiest `ip` and the last `day` of the log in hand
SETTINGS = """
[goals]
posted = ["method=POST", "status=200"]

[segments]
mobile = ["device=mobile"]

[alerts.errors]
metric = "error_rate"
above = "5%"
window = "5min"

[alerts.traffic]
metric = "hits"
unusual = true
"""


def sql(query):
    return f"sql '{query}'", lambda w: w.sql(query), ("api/sql", {"query": query})


# The command's arguments, the Python call, and the route, with its body if it has one.
QUESTIONS = {
    "report": ("report -o {scratch}/r.html", lambda w: w.report(), "api/report"),
    "overview": (None, lambda w: w.overview(filters="browser=Chrome"), "api/overview?filter=browser=Chrome"),
    "query": (
        "query visitors --by path --limit 100",
        lambda w: w.query("visitors", "path", limit=100),
        "api/query?metric=visitors&dimension=path&limit=100",
    ),
    "funnel": ("funnel e s t", lambda w: w.funnel(["e", "s", "t"]), "api/funnel?step=e&step=s&step=t"),
    "retention": ("retention --by day", lambda w: w.retention("day"), "api/retention?by=day"),
    "paths": ("paths", lambda w: w.paths(), "api/paths"),
    "timeline": (None, lambda w: w.timeline(), "api/timeline"),
    "actives": ("actives", lambda w: w.actives(), "api/actives"),
    "blocklist": ("blocklist --all", lambda w: w.blocklist(everything=True), "api/blocklist?all=true"),
    "crawling": (None, lambda w: w.crawling(), "api/crawling"),
    "policy dry run": (
        "blocklist --dry-run {scratch}/policy.toml",
        lambda w: w.dry_run(POLICY),
        ("api/blocklist/dry-run", {"text": POLICY}),
    ),
    "rule preview": (
        "rules preview {scratch}/rules.toml",
        lambda w: w.preview_rules(RULES),
        ("api/rules/preview", {"text": RULES}),
    ),
    "explain": ("explain", lambda w: w.explain(), "api/explain"),
    "explain requests": (
        "explain --ip {ip}",
        lambda w: w.explain_requests(ip=VALUES["ip"]),
        "api/explain/requests?filter=ip={ip}",
    ),
    "crawler audit": (
        "crawlers --robots {scratch}/robots.txt",
        lambda w: w.crawlers(robots_text=ROBOTS),
        ("api/crawlers", {"robots": ROBOTS}),
    ),
    "refusing crawlers": (
        "crawlers --refuse search --for robots",
        lambda w: w.refuse_crawlers("search"),
        "api/crawlers/refusal?purpose=search",
    ),
    "blocklist export": ("blocklist --export nginx", lambda w: w.export_blocklist("nginx"), "api/blocklist/export"),
    "strikes": ("blocklist --explain {ip}", lambda w: w.strikes(VALUES["ip"]), None),
    "goals": (
        "query conversions conversion_rate --by goal",
        lambda w: w.query(["conversions", "conversion_rate"], "goal"),
        "api/query?metric=conversions&metric=conversion_rate&dimension=goal",
    ),
    "segment": (
        "query visitors --by page --limit 100 --filter segment=mobile",
        lambda w: w.query("visitors", "page", filters="segment=mobile", limit=100),
        "api/query?metric=visitors&dimension=page&limit=100&filter=segment=mobile",
    ),
    "comparison": (
        None,
        lambda w: w.overview(period=VALUES["day"], compare="previous"),
        "api/overview?period={day}&compare=previous",
    ),
    "scheduled report": ("summary --every day", lambda w: w.summary(every="day"), None),
    "changes": ("changes error_rate", lambda w: w.compare("error_rate"), "api/changes?metric=error_rate"),
    "unusual": (None, lambda w: w.unusual("hits"), "api/unusual?metric=hits"),
    "alerts": ("alerts", lambda w: w.alerts(), None),
    "alerts dry run": ("alerts --dry-run", lambda w: w.alert_history(), None),
    "top": ("top", None, None),
    "check": ("check", lambda w: w.check(), None),
    "status": ("status", lambda w: w.status(), "api/health"),
    "sql on hits": sql("SELECT status, count(*) FROM hits GROUP BY 1"),
    "sql on clicks": sql("SELECT max(csvp), count(DISTINCT session_id) FROM clicks"),
    "sql on first_hits": sql("SELECT count(DISTINCT path) FROM first_hits"),
    "job": ("run {scratch}/job.sql", lambda w: w.sql(JOB, dialect="odps"), ("api/jobs/statements", {"script": JOB})),
}
QUESTIONS_OF_SITES = {
    "sites": ("sites", lambda w: w.sites(), "api/sites"),
    "overview of a site": (
        None,
        lambda w: w.overview(filters="site=s1.example"),
        "api/overview?filter=site=s1.example",
    ),
    "operations": (None, lambda w: w.operations(), "api/operations"),
    "a report for each site": (
        "report --each-site -o {scratch}/reports",
        lambda w: w.site_reports(w.path.parent / "reports"),
        None,
    ),
}


def seconds(action):
    began = time.perf_counter()
    action()
    return round(time.perf_counter() - began, 3)


def best(action):
    first = seconds(action)
    return first if first > LONG_SECONDS else min(first, seconds(action))


def with_sites(log, target):
    """The log with a host before its referrer, and a duration at its end."""
    with log.open("rb") as lines, target.open("wb") as out:
        for number, line in enumerate(lines):
            start, _, end = line.rstrip().rpartition(b'" "')
            request, _, referrer = start.rpartition(b' "')
            site = zlib.crc32(line.partition(b" ")[0]) % SITES
            out.write(b'%s "s%d.example" "%s" "%s 0.%03d\n' % (request, site, referrer, end, number * 7919 % 1000))
    return target


def write_tenth(log, number, target):
    with log.open("rb") as lines:
        lines.seek(number * (size := log.stat().st_size // 10))
        lines.readline()
        target.write_bytes(lines.read(size) + lines.readline())


class Timer:
    """Each method gives rows of a feature's name and its three times."""

    def __init__(self, scratch, only):
        self.scratch, self.folder, self.only = scratch, scratch / "warehouse", only
        VALUES["scratch"] = shlex.quote(str(scratch))
        for name, text in FILES.items():
            (scratch / name).write_text(text)

    def wants(self, *names):
        return not self.only or any(name in self.only for name in names)

    def command(self, arguments):
        return lambda: run(*FOOTFALL, "-w", self.folder, *shlex.split(arguments.format(**VALUES)))

    def afresh(self, action):
        return lambda: (shutil.rmtree(self.folder, ignore_errors=True), action())

    def loading(self, name, log, arguments, method):
        if self.wants(name):
            command = self.command(f"{arguments} {shlex.quote(str(log))}")
            yield name, best(self.afresh(command)), best(self.afresh(lambda: method(Warehouse(self.folder), log))), None

    def opened(self, log):
        (warehouse := Warehouse(self.folder)).ingest(log)
        with (self.folder / "footfall.toml").open("a") as settings:
            settings.write(SETTINGS)
        VALUES["ip"] = warehouse.query("hits", "ip", limit=1)["ip"][0]
        VALUES["day"] = str(warehouse.query("hits", "day")["day"].max())
        return warehouse

    def asking(self, warehouse, questions):
        def fetch(route):
            if isinstance(route, str):
                return lambda: client.get(route.format(**VALUES)).raise_for_status()
            return lambda: client.post(route[0], json=route[1]).raise_for_status()

        if self.wants(*questions):
            with serving(self.folder) as client:
                for name, (arguments, call, route) in questions.items():
                    if self.wants(name):
                        actions = (arguments and self.command(arguments), call and partial(call, warehouse))
                        yield name, *(action and best(action) for action in (*actions, route and fetch(route)))

    def reprocessing(self, warehouse):
        """Each time under another rule, which changes every file."""
        times = []
        for area, action in enumerate([self.command("reprocess"), warehouse.reprocess]):
            warehouse.save_rules(RULES.replace("numbered", f"area {area}"))
            times.append(seconds(action))
        yield "reprocess", *times, None

    def changing(self, warehouse, log):
        """These can be done only once."""
        ips = warehouse.query("hits", "ip")["ip"]
        (first, second), (third, fourth) = ips.head(2), ips.slice(len(ips) // 2, 2)
        copies = [self.scratch / "first.log", self.scratch / "second.log"]
        if self.wants("ingest of copies"):
            for number, copy in enumerate(copies, 1):
                write_tenth(log, number, copy)
        for name, arguments, call in (
            ("backup", "backup {scratch}/backup", partial(warehouse.backup, self.scratch / "second backup")),
            ("allow", f"blocklist --allow {first}", partial(warehouse.allow, second)),
            ("reprocess, with no change", "reprocess", warehouse.reprocess),
            ("erase", f"erase --ip {third}", partial(warehouse.erase, ip=fourth)),
            ("erase, of the busiest", f"erase --ip {first}", partial(warehouse.erase, ip=second)),
            ("compact", "compact", None),
            ("ingest of copies", "ingest {scratch}/first.log", partial(warehouse.ingest, copies[1])),
            ("undo", "undo 1", None),
        ):
            if self.wants(name):
                yield name, seconds(self.command(arguments)), call and seconds(call), None

    def everything(self, log):
        yield from self.loading("stream", log, "stream --once", Warehouse.catch_up)
        yield from self.loading("ingest", log, "ingest", Warehouse.ingest)
        of_sites = ["ingest, inferred and with sites", *QUESTIONS_OF_SITES]
        if not self.only or set(self.only) - {"stream", "ingest", *of_sites}:
            yield from self.asking(warehouse := self.opened(log), QUESTIONS)
            yield from self.reprocessing(warehouse) if self.wants("reprocess") else ()
            yield from self.changing(warehouse, log)
        if self.wants(*of_sites):
            shutil.rmtree(self.folder, ignore_errors=True)
            log = with_sites(log, self.scratch / "sites.log")
            yield from self.loading(of_sites[0], log, "ingest", Warehouse.ingest)
            yield from self.asking(self.opened(log), QUESTIONS_OF_SITES)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("logs", type=Path, nargs="+")
parser.add_argument("--also", action="append", default=[], choices=hard_logs.REWRITES, help="each log, so rewritten")
parser.add_argument("--only", action="append", default=[], metavar="FEATURE", help="as the table names it")
options = parser.parse_args()
for given, rewrite in itertools.product(options.logs, [None, *options.also]):
    with tempfile.TemporaryDirectory() as scratch:
        log = hard_logs.write(rewrite, given, Path(scratch)) if rewrite else given
        rows = list(Timer(Path(scratch), options.only).everything(log))
    table = pl.DataFrame(rows, {"feature": str, "command": float, "Python": float, "HTTP": float}, orient="row")
    table = table.sort(pl.max_horizontal(pl.exclude("feature")), descending=True)
    with pl.Config(tbl_rows=-1, fmt_str_lengths=40, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True):
        print(f"{log.name}, in seconds", table, sep="\n", flush=True)
