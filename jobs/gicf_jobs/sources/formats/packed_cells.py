"""Cells that hold a whole record, as JSON or as Python prints a dictionary.

Their fields count as columns, with dotted names such as `attributes.star_rating`.
"""

import ast
import json
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from gicf_jobs.sources.detection.evidence import Sample
from gicf_jobs.sources.detection.ratings import PLACEHOLDERS
from gicf_jobs.sources.formats.records import as_text, flatten

RARE_FIELD_SHARE = 0.05
"""A key that fewer of a column's records have is data, such as an id, and no field. A round number; not tuned."""
LONGEST_LITERAL_CHARS = 1_000_000
"""Python's parser takes many times a cell's size in memory."""

PackedFields = Mapping[str, str]
"""By a field's dotted name, the column whose cells hold it."""


def sample_packed_fields(sample: Sample) -> tuple[Sample, PackedFields]:
    """Return the values of the fields inside the sample's cells, and the column that holds each."""
    values: dict[str, list[str | None]] = {}
    holders = {}
    for column, cells in sample.items():
        if sum((cell or "").startswith("{") for cell in cells) <= sum(map(_is_filled, cells)) / 2:
            continue
        records = [_fields_of(column, cell) or {} for cell in cells]
        counts = Counter(name for record in records for name in record)
        fewest = RARE_FIELD_SHARE * sum(map(bool, records))
        for name, count in counts.items():
            if count >= fewest and name not in sample:
                values[name] = [as_text(record.get(name)) for record in records]
                holders[name] = column
    return values, holders


def unpack(cells: Mapping[str, object], holders: PackedFields) -> dict[str, object]:
    """Return a row's cells, and these fields from inside them.

    The fields of a broken record are each a list of that cell, which can be read as no text, rating or date.
    """
    records = {column: _fields_of(column, as_text(cells[column])) for column in set(holders.values())}
    row = dict(cells)
    for name, column in holders.items():
        record = records[column]
        row[name] = [cells[column]] if record is None else record.get(name)
    return row


def _is_filled(cell: str | None) -> bool:
    return (cell or "").strip().lower() not in PLACEHOLDERS


def _fields_of(column: str, cell: str | None) -> dict[str, object] | None:
    """Return the fields of a cell's record, named below its column; None if it holds something else."""
    if cell is None or not _is_filled(cell):
        return {}
    with suppress(ValueError, TypeError, OverflowError, SyntaxError, RecursionError, MemoryError):
        record = _parse(cell.strip())
        if isinstance(record, dict):
            return flatten(record, f"{column}.")
    return None


def _parse(cell: str) -> object:
    """Parse JSON, or else Python's notation. Nothing in it is run."""
    with suppress(ValueError):
        return json.loads(cell, strict=False)
    with warnings.catch_warnings(action="ignore"):  # Python warns of a backslash that escapes nothing.
        return _value_of(ast.parse(cell[:LONGEST_LITERAL_CHARS], mode="eval").body)


def _value_of(node: ast.expr | None) -> object:
    """Return what Python printed in this way. Unlike `ast.literal_eval`, this knows `nan`, dates and wrapped values."""
    match node:
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(str, _values_of(keys)), _values_of(values), strict=True))
        case ast.List(elts=members) | ast.Tuple(elts=members):
            return _values_of(members)
        case ast.Call(func=ast.Attribute(attr="datetime" | "date"), args=parts, keywords=keywords):
            zone = next((_zone_of(keyword.value) for keyword in keywords if keyword.arg == "tzinfo"), None)
            return datetime(*map(ast.literal_eval, parts)).replace(tzinfo=zone).isoformat()
        case ast.Call(args=[wrapped]):  # Such as Timestamp('2024-03-05') or np.float64(4.0).
            return _value_of(wrapped)
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    return None


def _zone_of(node: ast.expr) -> tzinfo | None:
    """Return the zone that Python printed in this way; None if it names neither an offset nor a known place."""
    match node:
        case ast.Call(args=[ast.Call(func=ast.Attribute(attr="timedelta"), args=parts, keywords=keywords), *_]):
            units = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
            return timezone(timedelta(*map(ast.literal_eval, parts), **units))
        case ast.Call(func=ast.Name(id="tzoffset" | "TzInfo"), args=[*_, ast.Constant() | ast.UnaryOp() as seconds]):
            return timezone(timedelta(seconds=ast.literal_eval(seconds)))
        case ast.Call(keywords=[ast.keyword(arg="key", value=ast.Constant(value=str(place)))]):
            with suppress(ZoneInfoNotFoundError, OSError):
                return ZoneInfo(place)
    return UTC if "utc" in ast.unparse(node).lower() else None


def _values_of(nodes: Sequence[ast.expr | None]) -> list[object]:
    return [_value_of(node) for node in nodes]
