"""Filters as people write them: `country=CN`, `path~/blog/`, `status>=500`, and `city=` for no value."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from footfall.analytics.spellings import stored_forms, url_pattern
from footfall.base.errors import UsageError
from footfall.enrich.addresses import Networks

_SYNTAX = re.compile(r"\s*([^\s=!~<>]+)\s*(!=|!~|<=|>=|[=~<>])(.*)", re.DOTALL)
_COMPARISONS: dict[str, Callable[..., pl.Expr]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBER = re.compile(r"\s*[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\s*")
_LONGEST = 8000  # characters in a value; servers refuse longer URLs
# Their values are Footfall's own names, of which no two differ only by case.
_IN_ANY_CASE = ("browser", "os", "device", "bot_class", "bot_purpose", "host", "province", "city", "cache")
_IN_LOWER_CASE = ("kind", "channel")
_STATUS_CLASS = re.compile(r"\s*([1-9]|[1-9][0-9](?=[xX]\s*$))([xX]{2}|(?<=[0-9]{2})[xX])\s*")


def as_stored(text: str) -> str:
    """Bytes of an argument that were not valid text, replaced as they are in a log."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


@dataclass(frozen=True, order=True)
class Filter:
    dimension: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Filter":
        if not (match := _SYNTAX.fullmatch(text)):
            raise UsageError(
                f"The filter '{text}' needs a dimension, one of = != ~ !~ < <= > >=, and a value, as in country=CN."
            )
        if len(match[3]) > _LONGEST:
            raise UsageError(f"A filter's value may have {_LONGEST:,} characters. Match a part of it with ~.")
        return cls(match[1], match[2], as_stored(match[3]))

    def __str__(self) -> str:
        return self.dimension + self.operator + self.value

    def test(self, dtype: pl.DataType) -> pl.Expr:
        """A list passes if one of its values does. A missing value differs from every other."""
        column = pl.col(self.dimension)
        if not self.value and self.operator not in _COMPARISONS:
            found = column.list.len().fill_null(0) == 0 if isinstance(dtype, pl.List) else column.is_null()
        elif isinstance(dtype, pl.List):
            found = column.list.eval(self._matches(pl.element(), dtype.inner)).list.any()  # type: ignore[arg-type]
        else:
            found = self._matches(column, dtype)
        return ~found.fill_null(False) if self.operator.startswith("!") else found

    def _matches(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        text = column.cast(pl.String)
        if self.operator.endswith("~"):
            if pattern := url_pattern(self.dimension, self.value):
                return text.str.contains(f"(?i){pattern}")
            return text.str.contains_any([self.value], ascii_case_insensitive=True)
        compare: Callable[..., pl.Expr] = _COMPARISONS.get(self.operator, operator.eq)
        if self.dimension.endswith("status") and (digits := _STATUS_CLASS.fullmatch(self.value)):
            return compare(column.cast(pl.Int64, strict=False) // 10 ** len(digits[2]), int(digits[1]))
        if dtype.is_numeric():
            return compare(column, self._number())
        if self.operator in _COMPARISONS:
            if _NUMBER.fullmatch(self.value):  # logged fields are stored as text
                return compare(text.cast(pl.Float64, strict=False).fill_nan(None), float(self.value))
            return compare(text, self.value)
        if dtype == pl.Boolean:
            if self.value.lower() not in ("true", "false"):
                raise UsageError(f"In the filter '{self}', the value must be true or false.")
            return column == (self.value.lower() == "true")
        if self.dimension == "ip" and "/" in self.value:  # a range, as the blocklist writes IPv6
            return text.map_batches(Networks([self.value]).contains, pl.Boolean, is_elementwise=True)
        return pl.any_horizontal(self._equals(text, form) for form in stored_forms(self.dimension, self.value))

    def _equals(self, text: pl.Expr, value: str) -> pl.Expr:
        if self.dimension in _IN_LOWER_CASE:
            return text == value.encode().lower().decode()
        if self.dimension in _IN_ANY_CASE:
            # Ignoring case takes twenty times as long, so only values that could differ by it are searched.
            doubtful = pl.when(text.str.len_bytes() == len(value.encode()), text != value).then(text)
            return (text == value) | doubtful.str.contains_any([value], ascii_case_insensitive=True).fill_null(False)
        pattern = url_pattern(self.dimension, value)
        return text.str.contains(f"^{pattern}$") if pattern else text == value

    def _number(self) -> int | float:
        try:
            return int(self.value) if re.fullmatch(r"\s*-?\d{1,19}\s*", self.value) else float(self.value)
        except ValueError:
            or_class = ", or a class such as 5xx" if self.dimension == "status" else ""
            raise UsageError(f"In the filter '{self}', the value must be a number{or_class}.") from None


def all_of(filters: Iterable[Filter], schema: pl.Schema) -> list[pl.Expr]:
    """Tests that must all pass. Several `=` or several `~` on one dimension are alternatives."""
    tests = []
    for (name, sign), alike in itertools.groupby(sorted(filters), lambda each: (each.dimension, each.operator)):
        combine = pl.any_horizontal if sign in ("=", "~") else pl.all_horizontal
        tests.append(combine(each.test(schema[name]) for each in alike))
    return tests
