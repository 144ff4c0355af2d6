"""Everything that can be wrong with a rule set is found here, before it meets a hit."""

import datetime as dt
import graphlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import polars as pl

from footfall.base.errors import FootfallError, suggest
from footfall.enrich.addresses import span
from footfall.model.kinds import KINDS
from footfall.model.schema import CAMPAIGN_COLUMNS, EXTRA_PREFIX, HITS, ORIGIN, SESSIONS
from footfall.rules import documents
from footfall.rules.labels import GROUP, filled, label_order, source_of
from footfall.rules.matching import for_engine
from footfall.rules.model import (
    ERROR_COLUMN,
    RAW_COLUMNS,
    Count,
    Extract,
    Filter,
    InNetworks,
    Label,
    Rule,
    RuleError,
    RuleSet,
)

# Names that the pipeline, the views and the query object use beside the columns of `hits`.
_TAKEN = """
    line agent_digest is_app filename url session_id csvp session_key previous_ts nth opens first_seen
    minute hour day week month hits ips visitors sessions errors duration bounce_rate views_per_session mean_ms max_ms
    books looks crawler_hits human_hits listed_before listed_day listed_ip first_listed_at
    gap follows_links serves_assets one_of_too_many app_record low high
""".split()  # noqa: SIM905
_RESERVED = {*HITS, *SESSIONS, *RAW_COLUMNS, *_TAKEN, ERROR_COLUMN}
_LOGGED = {*HITS, *RAW_COLUMNS} - {*ORIGIN, *CAMPAIGN_COLUMNS, "rules_version", "visitor_id"}


def check(rules: RuleSet, stored: pl.Schema, name: str) -> None:
    """`stored` is the schema of `hits` so far, whose columns keep their types."""
    labels, fields = rules.label_makers, rules.all_fields
    _check_patterns(rules.rules)
    for rule in rules.rules:
        with _at(rule.place):
            late = [*fields, ERROR_COLUMN] if isinstance(rule, Filter) else []
            _check_conditions(rule, {*_LOGGED, *labels, *late}, fields)
            _CHECKS[type(rule)](rule)
    for label, makers in labels.items():
        with _at(makers[-1].place):
            if label not in ("kind", "critical"):
                _check_name(label, pl.String(), stored)
            if len({type(maker) for maker in makers}) > 1:
                raise ValueError(f"'{label}' is set by a label rule too. Give it to one kind of rule.")
    for field, declared in fields.items():
        with _at(next(rule.place for rule in rules.extract if field in rule.fields)):
            _check_name(field, declared.dtype, stored)
            if field in labels:
                raise ValueError(f"'{field}' is a label too. Rename one of them.")
    for field, declared in rules.fields.items():
        with _at(f"{name}, [fields] {field}"):
            if fields and field not in fields:
                raise ValueError(f"no extract rule fills this field. {suggest(field, fields)}")
            if declared.personal and declared.type != "text":
                raise ValueError("a personal field is stored as a hash, so its type must be text.")
            _check_dates(declared.formats)
    try:
        label_order(rules)
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise RuleError(labels[cycle[0]][0].place, f"a label depends on itself: {' > '.join(cycle)}.") from error


@contextmanager
def _at(place: str, what: str = "the rule") -> Iterator[None]:
    try:
        yield
    except (ValueError, FootfallError) as error:
        raise RuleError(place, str(error)) from error
    except pl.exceptions.ComputeError as error:
        lines = str(error).splitlines()
        reason = next((line for line in lines if line.startswith("error: ")), lines[0]).removeprefix("error: ")
        raise RuleError(place, f"{what} cannot be run: {reason.rstrip('.')}.") from error


def _check_patterns(rules: Collection[Rule]) -> None:
    seen = set()
    for rule in rules:
        for pattern in [
            *rule.when.values(),
            *rule.unless.values(),
            *([rule.pattern] if isinstance(rule, Count) else []),
        ]:
            if isinstance(pattern, str) and pattern not in seen:
                seen.add(pattern)
                with _at(rule.place, f"the pattern '{pattern}'"):
                    pl.Series([""]).str.contains(for_engine(pattern))


def _check_conditions(rule: Rule, known: Collection[str], fields: Collection[str]) -> None:
    for column in rule.tested:
        if column not in known and column in fields:
            raise ValueError(f"'{column}' is extracted after this rule has run, so only a filter can test it.")
        if column in CAMPAIGN_COLUMNS:
            raise ValueError(f"'{column}' is filled after the rules have run. Write when.query = '{column}=...'.")
        if column not in known and not column.startswith(EXTRA_PREFIX):
            raise ValueError(f"there is no column '{column}'. {suggest(column, known)}")
    for column, condition in [*rule.when.items(), *rule.unless.items()]:
        if condition == "":
            raise ValueError(f"the empty pattern for '{column}' matches every hit. For a missing value, write '^$'.")
        for network in condition.networks if isinstance(condition, InNetworks) else ():
            span(network)


def _check_name(name: str, dtype: pl.DataType, stored: pl.Schema) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]{0,62}", name):
        raise ValueError(f"'{name}' becomes a column, so use lower-case letters, digits and _, starting with a letter.")
    if name in _RESERVED or name.startswith(EXTRA_PREFIX):
        raise ValueError(f"'{name}' is one of Footfall's own columns. Choose another name, such as 'my_{name}'.")
    if stored.get(name, dtype) != dtype:
        raise ValueError(f"the warehouse holds '{name}' as {stored[name]}, not {dtype}. Give the new type a new name.")


def _check_filter(rule: Rule) -> None:
    if not rule.tested:
        raise ValueError("a filter without a condition would drop every hit. Add one, such as when.path = '^/health'.")


def _check_label(rule: Label) -> None:
    if not rule.set:
        raise ValueError("the rule sets no label.")
    for name, value in rule.set.items():
        if name == "kind" and value not in KINDS:
            raise ValueError(f"'{value}' is not a kind. {suggest(str(value), KINDS)}")
        if name == "critical" and not isinstance(value, bool):
            raise ValueError("critical is true or false, without quotes.")
        source = source_of(rule)
        if source and GROUP.search(str(value)):
            filled(str(value), source[1], pl.Series([""]))  # it wraps the pattern, which may then be too large
        for number, word in GROUP.findall(str(value)):
            found = pl.Series([""]).str.extract_groups(source[1]).dtype if source else None
            groups = [field.name for field in found.fields] if isinstance(found, pl.Struct) else []
            if (number or word) not in [*groups, *map(str, range(1, len(groups) + 1))]:
                raise ValueError(f"'{value}' needs a group {number or word} in the rule's first pattern.")


def _check_count(rule: Count) -> None:
    if rule.label in ("kind", "critical"):
        raise ValueError(f"only a label rule can set '{rule.label}'.")
    _check_dates([rule.date] if rule.date else [])


def _check_dates(formats: Collection[str]) -> None:
    day = dt.datetime(2019, 7, 23, tzinfo=dt.UTC)
    for format in formats:
        try:
            read = pl.Series([day.strftime(format)]).str.to_date(format, strict=False).item()
        except pl.exceptions.PolarsError:
            read = None
        if read != day.date():
            raise ValueError(f"'{format}' is not the format of a whole date, such as %Y-%m-%d.")


def _check_extract(rule: Extract) -> None:
    if not rule.fields:
        raise ValueError("the rule fills no field.")
    if rule.inside and rule.source not in ("json", "xml"):
        raise ValueError("'inside' names the form field that holds a document, so it needs from = 'json' or 'xml'.")
    for selector in rule.fields.values():
        documents.check_selector(rule.source, selector)


_CHECKS: dict[type, Callable[..., None]] = {
    Filter: _check_filter,
    Label: _check_label,
    Count: _check_count,
    Extract: _check_extract,
}
