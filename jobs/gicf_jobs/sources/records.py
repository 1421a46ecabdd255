"""What the readers of CSV, JSON and workbooks have in common."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from gicf_jobs.sources.columns import count_known, is_position, names_text
from gicf_jobs.sources.settings import InputSettings

# Bounds a worker's memory. A review this long is still only a rejected row; a longer record is not parsed.
MAX_RECORD_CHARS = 64 * 1024 * 1024
HEADER_SEARCH_ROWS = 50


class Record(NamedTuple):
    number: int
    """The line or row on which it starts, from 1; in a JSON document, its place in the list."""
    values: Sequence[object] | Mapping[str, object]
    damage: str | None = None
    """The reason to reject it, if it cannot be parsed. `values` is then its raw text alone."""


@dataclass(frozen=True)
class Contents:
    """One open file."""

    description: str
    names: list[str] | None
    """None where each record names its own values."""
    records: Iterator[Record]


def find_header(rows: Sequence[Sequence[str]], settings: InputSettings) -> int | None:
    """Which row names the columns, passing over titles and export details. None if no row does."""
    if settings.header is False:
        return None
    rows = rows[:HEADER_SEARCH_ROWS]
    naming = [index for index, row in enumerate(rows) if any(names_text(cell, settings) for cell in row)]
    if naming:
        best = max(naming, key=lambda index: header_strength(rows[index]))
        if (below := _header_below_title(rows, best)) is not None:
            return below
        # In a file without a header, a review may consist of the word "Review".
        like_data = is_position(settings.text_col) or any(cell.strip().isdecimal() for cell in rows[best])
        if best == 0 or count_known(rows[best]) > 1 or not like_data:
            return best
    if is_position(settings.text_col) and not settings.header:
        return 0 if rows and count_known(rows[0]) > 1 else None
    # The likeliest row, so that the message about the missing text column lists the right names.
    others = [index for index in range(len(rows)) if index not in naming]
    return max(others, key=lambda index: header_strength(rows[index]), default=None)


def _header_below_title(rows: Sequence[Sequence[str]], title: int) -> int | None:
    """A lone cell such as "Reviews" is a title if a table with known names starts just below it."""
    if not header_strength(rows[title])[1]:
        for index in range(title + 1, min(title + 4, len(rows) - 1)):
            if header_strength(rows[index]) >= (1, True) and header_strength(rows[index + 1])[1]:
                return index
    return None


def header_strength(row: Sequence[str]) -> tuple[int, bool]:
    return count_known(row), sum(bool(cell.strip()) for cell in row) > 1


def column_names(header: Sequence[str], width: int) -> list[str]:
    cells = [*header, *[""] * width][:width]
    return [cell.strip() or f"column_{position}" for position, cell in enumerate(cells, 1)]


def as_text(value: object) -> str | None:
    """A cell or JSON value as a CSV file would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        number = float(value)
        if number != number:
            return None
        return str(int(value)) if number.is_integer() else str(number)
    if isinstance(value, date):
        return str(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=float)
    return str(value)
