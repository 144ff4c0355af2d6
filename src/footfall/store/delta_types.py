"""A Polars schema as Delta's JSON, and back. The usual types need no library, which would be slow to load."""

import functools
from typing import Any

import msgspec
import polars as pl

TIMESTAMP = pl.Datetime("us", "UTC")
# Those that the oldest Delta protocol allows.
_PLAIN: dict[str, pl.DataType] = {
    "string": pl.String(),
    "boolean": pl.Boolean(),
    "byte": pl.Int8(),
    "short": pl.Int16(),
    "integer": pl.Int32(),
    "long": pl.Int64(),
    "float": pl.Float32(),
    "double": pl.Float64(),
    "date": pl.Date(),
    "timestamp": TIMESTAMP,
}
_NAMES: dict[pl.DataType, Any] = {dtype: name for name, dtype in _PLAIN.items()} | {
    pl.List(dtype): {"type": "array", "elementType": name, "containsNull": True} for name, dtype in _PLAIN.items()
}
_TYPES = {msgspec.json.encode(name, order="sorted"): dtype for dtype, name in _NAMES.items()}


def is_plain(schema: pl.Schema) -> bool:
    """Whether any Delta reader takes it, so that the library has nothing to check."""
    return 0 < len(schema) == len({name.lower() for name in schema}) and all(t in _NAMES for t in schema.values())


def delta_schema(schema: pl.Schema) -> str:
    if not is_plain(schema):
        from deltalake import Schema

        return Schema.from_arrow(schema).to_json()
    fields = [{"name": name, "type": _NAMES[dtype], "nullable": True, "metadata": {}} for name, dtype in schema.items()]
    return msgspec.json.encode({"type": "struct", "fields": fields}).decode()


@functools.lru_cache(256)
def polars_schema(text: str) -> pl.Schema:
    """Callers share the result, and must not change it."""
    fields = msgspec.json.decode(text)["fields"]
    types = {field["name"]: _TYPES.get(msgspec.json.encode(field["type"], order="sorted")) for field in fields}
    if all(dtype is not None for dtype in types.values()):
        return pl.Schema(types)
    from deltalake import Schema

    return pl.Schema(Schema.from_json(text).to_arrow())
