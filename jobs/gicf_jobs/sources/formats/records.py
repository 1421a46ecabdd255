"""What the readers of CSV, JSON and workbooks have in common."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

MAX_RECORD_CHARS = 64 * 1024 * 1024
"""Bounds a worker's memory. A review this long is still only a rejected row; a longer record is not parsed."""


class Record(NamedTuple):
    """One row of a table, or one JSON object, as it was parsed and before any column is chosen."""

    number: int
    """The line or row on which it starts, from 1; in a JSON document, its place in the list."""
    values: Sequence[object] | Mapping[str, object]
    damage: str | None = None
    """The reason to reject it, if it cannot be parsed. `values` is then its raw text alone."""
    sheet: str = ""
    """Where a file has several, the one in which `number` counts."""


class _Missing(str):
    """A string that `is` can tell from a typed "NA"."""


MISSING = _Missing("NA")
"""R's missing value. It is no review, though as an id or a region it stands for itself."""


@dataclass(frozen=True)
class Contents:
    """What a reader gives for one open file: its columns' names and a stream of its records."""

    description: str
    """What was detected, for the user to check."""
    names: list[str] | None
    """None where each record names its own values."""
    records: Iterator[Record]
    can_skip: bool = False
    """Whether passing over a record costs much less than reading it."""


Skips = Callable[[int], bool]
"""Whether the record that starts on this line is another task's, and may be left out."""


def as_text(value: object) -> str | None:
    """Return a cell or JSON value as a CSV file would hold it: 4.0 as "4", a list as JSON, and NaN as nothing."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        number = float(value)
        if math.isnan(number):
            return None
        return str(int(value)) if number.is_integer() else str(number)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=float)
    return str(value)


def is_blank(cells: Sequence[str]) -> bool:
    """Whether no cell holds anything but white space."""
    return not any(map(str.strip, cells))


def flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, object]:
    """Return a record with its nested fields under dotted names: `{"user": {"id": 1}}` as `{"user.id": 1}`."""
    flat: dict[str, object] = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat[prefix + key] = value
        elif len(value) == 1 and next(iter(value)).startswith("$"):  # MongoDB wraps a value, as in {"$date": ...}.
            [unwrapped] = value.values()
            flat |= flatten({key: unwrapped}, prefix)
        else:
            flat |= flatten(value, f"{prefix}{key}.")
    return flat
