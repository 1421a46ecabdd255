"""Which rows of a table name its columns."""

import re
from collections.abc import Sequence

from gicf_jobs.sources.detection.names import count_known, is_position, names_text
from gicf_jobs.sources.detection.ratings import Rating, parse_rating
from gicf_jobs.sources.settings import InputSettings

HEADER_SEARCH_ROWS = 50
_FIGURES = re.compile(r" ?-?\d[\d .,:/TZ+-]*")


def find_header(rows: Sequence[Sequence[str]], settings: InputSettings) -> int | None:
    """Which row names the columns, passing over titles and export details. None if no row does."""
    if settings.header is False:
        return None
    rows = rows[:HEADER_SEARCH_ROWS]
    naming = [index for index, row in enumerate(rows) if _names_columns(row, settings)]
    if naming:
        best = max(naming, key=lambda index: header_strength(rows[index]))
        if (below := _header_below_title(rows, best)) is not None:
            return below
        # In a file without a header, a review may consist of the word "Review".
        like_data = is_position(settings.text_col) or any(cell.strip().isdecimal() for cell in rows[best])
        if best == 0 or count_known(rows[best]) > 1 or not like_data:
            return best - 1 if best and _subdivides(rows[best - 1], rows[best]) else best
    if is_position(settings.text_col) and not settings.header:
        return 0 if rows and count_known(rows[0]) > 1 else None
    others = [index for index in range(len(rows)) if index not in naming]
    if settings.header or settings.text_col:
        return max(others, key=lambda index: header_strength(rows[index]), default=None)
    # The widest row at the top, passing over a narrower summary.
    widths = [sum(map(bool, map(str.strip, row))) for row in rows]
    first = next((index for index in others if widths[index] > max(widths) / 2), None)
    return (
        None if first is None or (not count_known(rows[first]) and _is_data(rows[first], rows[first + 1 :])) else first
    )


def whole_header(rows: Sequence[Sequence[str]], at: int) -> tuple[list[str], int]:
    """The names, and the last row that they take up. Survey tools write two or three."""
    names, last = list(rows[at]), at
    if rows[at + 1 :] and _subdivides(names, rows[at + 1]):
        last, question = at + 1, ""
        for place, (upper, lower) in enumerate(zip(rows[at], rows[last], strict=True)):
            question = upper or question
            names[place] = upper or f"{question} {lower}".strip()
    while last < at + 2 and rows[last + 2 :] and _describes(rows[last + 1], rows[at + 3 : at + 8] or rows[-1:]):
        last += 1
    return names, last


def _names_columns(row: Sequence[str], settings: InputSettings) -> bool:
    return any(names_text(cell, settings) for cell in row) or (settings.text_col is None and count_known(row) > 1)


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    recurs = any(
        cell and cell == other for each in below if each != row for cell, other in zip(row, each, strict=False)
    )
    return recurs or any(_FIGURES.fullmatch(cell) for cell in row)


def _subdivides(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether the lower row names the columns under the upper one's merged cells."""
    filled = [(bool(one), bool(other)) for one, other in zip(upper, lower, strict=False)]
    interlock = filled[:1] == [(True, False)] and (False, True) in filled and (True, True) in filled
    return len(upper) == len(lower) and interlock and not _is_data(upper, []) and not _is_data(lower, [])


def _describes(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has no figure, and has words over two or more columns of figures."""
    columns = zip(row, *below, strict=False)
    over_figures = [cell for cell, *others in columns if all(map(_FIGURES.fullmatch, others))]
    worded = [cell for cell in over_figures if parse_rating(cell) == Rating(None) and not re.search(r"\d{4}|ago", cell)]
    return len(worded) > 1 and not _is_data(row, [])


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
