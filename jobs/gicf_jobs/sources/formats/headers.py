"""Which rows of a table name its columns. The counts of rows here follow real exports; none was tuned."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gicf_jobs.sources.detection.evidence import is_date
from gicf_jobs.sources.detection.names import count_known, fold, is_position, names_text
from gicf_jobs.sources.detection.ratings import Rating, parse_rating
from gicf_jobs.sources.settings import InputSettings

Cells = Sequence[str]

HEADER_SEARCH_ROWS = 50
_MAX_HEADER_ROWS = 3
"""Survey tools write the questions' codes, their wording and sometimes their internal ids."""
_DATA_ROWS_COMPARED = 5
_ROWS_SEARCHED_BELOW_TITLE = 3
_FIGURE = re.compile(r" ?-?\d[\d .,:/TZ+-]*")
"""A number, a date or a time."""
_DATE_IN_WORDS = re.compile(r"\d{4}|ago")
_ANSWER_LABELS = frozenset({"answer", "response", "openendedresponse"})
"""What survey tools write under each question. In a header of one row, none would stand twice."""
_LABELS_OR_VALUES = frozenset({"comment", "comments", "text"})
"""These are labels only under a question. Under a name such as `type` they are a row's values."""
_FEWEST_QUESTION_WORDS = 3


class HeaderStrength(NamedTuple):
    """How much a row looks like a header. Greater is more so."""

    known_names: int
    has_several_cells: bool


def header_strength(row: Cells) -> HeaderStrength:
    """Judge a row by how many usual column names it holds, and then by whether it fills more than one cell."""
    return HeaderStrength(count_known(row), _count_filled(row) > 1)


def find_header(rows: Sequence[Cells], settings: InputSettings) -> int | None:
    """Return the index of the row that names the columns, passing over titles and export details; None if none does."""
    if settings.header is False:
        return None
    rows = rows[:HEADER_SEARCH_ROWS]
    with_names = [index for index, row in enumerate(rows) if _has_usual_names(row, settings)]
    header = _choose_among_named(rows, with_names, settings) if with_names else None
    if header is not None:
        return header

    if is_position(settings.text_col) and not settings.header:  # Positions suggest a file with no header.
        return 0 if rows and count_known(rows[0]) > 1 else None
    others = [index for index in range(len(rows)) if index not in with_names]
    if others and (settings.header or settings.text_col):  # The user says that there is a header.
        return _start_of_header(rows, max(others, key=lambda index: header_strength(rows[index])))
    return _first_wide_row_unless_data(rows, others)


def _has_usual_names(row: Cells, settings: InputSettings) -> bool:
    """Whether the row names the text column or, if the user named none, two columns of any usual kind."""
    if any(cell.startswith("{") for cell in row):  # A record that was cut short, such as {'text':
        return False
    return any(names_text(cell, settings) for cell in row) or (settings.text_col is None and count_known(row) > 1)


def _choose_among_named(rows: Sequence[Cells], with_names: Sequence[int], settings: InputSettings) -> int | None:
    """Return the header's index, given the rows that hold usual names; None if the best of them looks like data."""
    best = max(with_names, key=lambda index: header_strength(rows[index]))
    below_title = _header_below_title(rows, best)
    if below_title is not None:
        return below_title
    if best == 0:
        return best
    # In a file without a header, a review may consist of the word "Review".
    looks_like_data = is_position(settings.text_col) or any(cell.strip().isdecimal() for cell in rows[best])
    if looks_like_data and count_known(rows[best]) <= 1:
        return None
    return _start_of_header(rows, best)


def _start_of_header(rows: Sequence[Cells], index: int) -> int:
    """Return the index of the row above if this one is the lower half of a split header, and else this index."""
    return index - 1 if index > 0 and _is_split_header(rows[index - 1], rows[index]) else index


def _header_below_title(rows: Sequence[Cells], title: int) -> int | None:
    """If this row is a lone cell such as "Reviews", return the index of a table's header just below it, if any."""
    if header_strength(rows[title]).has_several_cells:
        return None
    for index in range(title + 1, min(title + 1 + _ROWS_SEARCHED_BELOW_TITLE, len(rows) - 1)):
        is_header = header_strength(rows[index]) >= HeaderStrength(known_names=1, has_several_cells=True)
        if is_header and header_strength(rows[index + 1]).has_several_cells:
            return index
    return None


def _first_wide_row_unless_data(rows: Sequence[Cells], candidates: Sequence[int]) -> int | None:
    """Return the first candidate that is over half as wide as the table, which passes over a narrower summary.

    If that row has no usual name and looks like data, the table has no header.
    """
    widest = max(map(_count_filled, rows), default=0)
    for index in candidates:
        if _count_filled(rows[index]) > widest / 2:
            _, last = whole_header(rows, index)
            is_data = not count_known(rows[index]) and _looks_like_data(rows[index], rows[last + 1 :])
            return None if is_data else index
    return None


def whole_header(rows: Sequence[Cells], first: int) -> tuple[list[str], int]:
    """Return the columns' names and the index of the header's last row, given its first. It may take up to three."""
    names = list(rows[first])
    last = first
    if first + 1 < len(rows) and _is_split_header(rows[first], rows[first + 1]):
        last = first + 1
        names = _join_split_header(rows[first], rows[last])
    below_any_header = first + _MAX_HEADER_ROWS
    data_rows = rows[below_any_header : below_any_header + _DATA_ROWS_COMPARED] or rows[-1:]
    # The table's last row is never taken for part of the header.
    while last + 1 < min(below_any_header, len(rows) - 1) and _describes_columns(rows[last + 1], data_rows):
        last += 1
    return names, last


def _is_split_header(upper: Cells, lower: Cells) -> bool:
    """Whether the lower row names the columns under the upper one's questions, as a survey's options do."""
    if _count_filled(upper) < 2 or len(upper) != len(lower) or _has_figure(upper) or _has_figure(lower):
        return False
    pairs = list(zip(upper, lower, strict=True))
    starts_in_upper_only = bool(upper[0]) and not lower[0]
    has_merged_cell = any(above and below for above, below in pairs)
    has_its_continuation = any(below and not above for above, below in pairs)
    interlocks = starts_in_upper_only and has_merged_cell and has_its_continuation
    answer_labels = [fold(below) for above, below in pairs if _labels_an_answer(above, below)]
    return interlocks or len(set(answer_labels)) < len(answer_labels) or "openendedresponse" in answer_labels


def _labels_an_answer(above: str, below: str) -> bool:
    """Whether the lower cell is what a survey tool writes under a question."""
    is_question = "?" in above or len(above.split()) >= _FEWEST_QUESTION_WORDS
    return fold(below) in _ANSWER_LABELS or (is_question and fold(below) in _LABELS_OR_VALUES)


def _join_split_header(upper: Cells, lower: Cells) -> list[str]:
    """Name each column by its upper cell or, under a merged one, by that cell's text and its own lower cell."""
    names = []
    question = ""
    for above, below in zip(upper, lower, strict=True):
        question = above or question
        names.append(above or (f"{question} {below}".strip() if below else ""))
    return names


def _describes_columns(row: Cells, data_rows: Sequence[Cells]) -> bool:
    """Whether the row is more header: it has no figure, and has words above two columns of figures, or a question.

    A rating or a date in words does not count, since a row of data could hold it.
    """
    above_figures = [cell for cell, *below in zip(row, *data_rows, strict=False) if _are_figures(below)]
    worded = [cell for cell in above_figures if parse_rating(cell) == Rating(None) and not _DATE_IN_WORDS.search(cell)]
    has_question = any(" " in cell and cell.endswith("?") for cell in worded)
    return (len(worded) > 1 or has_question) and not _has_figure(row)


def _are_figures(column: Cells) -> bool:
    """Whether the column holds numbers or dates, and nothing else."""
    return any(column) and all(_FIGURE.fullmatch(cell) or is_date(cell) for cell in column if cell)


def _looks_like_data(row: Cells, rows_below: Sequence[Cells]) -> bool:
    """Whether the row holds a figure, or a value that recurs in its column in a different row."""
    for other in rows_below:
        if other != row and any(cell and cell == below for cell, below in zip(row, other, strict=False)):
            return True
    return _has_figure(row)


def _has_figure(row: Cells) -> bool:
    return any(_FIGURE.fullmatch(cell) for cell in row)


def _count_filled(row: Cells) -> int:
    return sum(1 for cell in row if cell.strip())


def column_names(header: Cells, width: int) -> list[str]:
    """Return exactly `width` names: the header's cells, and `column_3` and so on where it has none."""
    cells = list(header[:width]) + [""] * (width - len(header))
    return [cell.strip() or f"column_{position}" for position, cell in enumerate(cells, 1)]
