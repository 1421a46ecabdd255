"""CSV and its relatives, parsed by the csv module. A bad row is rejected; a quote that hides rows refuses the file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.csv_dialect import (
    CsvDialect,
    LineFeed,
    RowWidth,
    detect_quoting,
    detect_separator,
    detect_width,
    sample_rows,
)
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE, describe_encoding, open_text
from gicf_jobs.sources.formats.headers import column_names, find_header, whole_header
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, MISSING, Contents, Record, Skips, is_blank
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.rows.rejections import MALFORMED, REPEATED_HEADER
from gicf_jobs.sources.settings import InputSettings

_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(?P<separator>.)"?\s*')


@dataclass(frozen=True)
class CsvLayout:
    """All that must be known of a file to read its rows."""

    dialect: CsvDialect
    width: RowWidth
    header: list[str]
    """Empty if there is none."""
    lines_before_rows: int
    """The lines that the header and anything above it take up."""


def read_delimited(
    file: File, encoding: str, settings: InputSettings, search_limit: int | None, skips: Skips
) -> Contents:
    """Open a delimited file: detect what the settings leave open, and return its columns and a stream of its rows.

    `search_limit` is how many characters may be read in search of the first quote; None for the whole file.
    """
    layout = _detect_layout(file, encoding, settings)
    if settings.quoting is None:
        quoted_lines = _lines_from_first_quote(file, encoding, layout.lines_before_rows, search_limit)
        quoting = detect_quoting(quoted_lines, layout.dialect, layout.width)
        layout = replace(layout, dialect=replace(layout.dialect, quoting=quoting))

    header_place = f"header on line {layout.lines_before_rows}" if layout.header else "no header row"
    details = [describe_encoding(encoding, settings.encoding), layout.dialect.describe(), header_place]
    return Contents(
        description=f"delimited text, {', '.join(details)}",
        names=column_names(layout.header, layout.width.columns),
        records=_records(file, encoding, layout, skips, trust_quotes=settings.quoting is not None),
        can_skip=True,
    )


def _detect_layout(file: File, encoding: str, settings: InputSettings) -> CsvLayout:
    """Find the separator, the header and the width from the file's start. The quoting is only assumed so far."""
    with open_text(file, encoding) as text:
        lines = _split_lines(text.read(SAMPLE_SIZE))
    declared = _EXCEL_SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    declaring_lines = 1 if declared else 0
    if settings.separator:
        separator = settings.separator
    elif declared:
        separator = declared["separator"]
    else:
        separator = detect_separator(lines, settings, expected="\t" if "tsv" in (settings.format, file.suffix) else ",")

    dialect = CsvDialect(separator, settings.quoting or "double")
    sample = sample_rows(lines, dialect, declaring_lines)
    header_start = find_header(sample.rows, settings)
    if sample.rows and _is_padded(sample.rows[header_start or 0]):
        dialect = replace(dialect, padded=True)
        sample = sample_rows(lines, dialect, declaring_lines)

    if header_start is None:
        return CsvLayout(dialect, detect_width([], sample.rows), [], declaring_lines)
    header, header_end = whole_header(sample.rows, header_start)
    width = detect_width(header, sample.rows[header_end + 1 :])
    return CsvLayout(dialect, width, header, sample.last_lines[header_end])


def _is_padded(row: Sequence[str]) -> bool:
    """Whether a space follows every separator in the row, as in `rating, text`."""
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _lines_from_first_quote(file: File, encoding: str, skipped_lines: int, search_limit: int | None) -> list[str]:
    """Return a sample that starts at the first line with a quote, which may lie deep in the file; or nothing."""
    searched_chars = 0
    with open_text(file, encoding) as text:
        for line in islice(_bounded_lines(text), skipped_lines, None):
            if '"' in line:
                return _split_lines(line[:SAMPLE_SIZE] + text.read(SAMPLE_SIZE))
            searched_chars += len(line)
            if search_limit is not None and searched_chars > search_limit:
                break
    return []


def _split_lines(text: str) -> list[str]:
    """Split after LF, CR and CRLF only. `str.splitlines` also splits at characters that reviews hold."""
    return io.StringIO(text, newline="").readlines()


def _bounded_lines(text: TextIO) -> Iterator[str]:
    """Return a file's lines, never reading more of one than shows it to be too long."""
    return iter(lambda: text.readline(MAX_RECORD_CHARS + 1), "")


def _records(file: File, encoding: str, layout: CsvLayout, skips: Skips, trust_quotes: bool) -> Iterator[Record]:
    """Yield each row below the header, sound or damaged. Raise if a stray quote has merged several rows into one.

    With `trust_quotes`, a quoted field of several lines is accepted even if each line looks like a row.
    """
    header = layout.header
    separator = layout.dialect.separator
    with open_text(file, encoding) as text:
        feed = LineFeed(islice(_bounded_lines(text), layout.lines_before_rows, None), layout.lines_before_rows)
        reader = layout.dialect.parse(feed)
        while True:
            first_line = feed.line_number + 1
            feed.record_chars = 0
            try:
                row = next(reader, None)
            except csv.Error:
                _refuse_if_rows_are_lost(file, first_line, feed)
                row = _parse_despite_stray_quotes(feed.last_line, layout)
            if row is None:
                return
            if skips(first_line) or is_blank(row):
                continue

            spans_lines = feed.line_number > first_line
            if not layout.width.fits(row):
                if _has_swallowed_rows(row, layout):
                    raise _unclosed_quote(file, first_line)
                written = separator.join(row) if spans_lines else feed.last_line
                yield Record(first_line, [written.rstrip("\r\n")], MALFORMED)
            elif spans_lines and not trust_quotes and _is_several_rows(row, layout):
                raise _unclosed_quote(file, first_line, "If the quote is meant, set input.quoting=double.")
            elif len(header) > 1 and row[1:] == header[1:] and row[0].lstrip("\ufeff") == header[0]:
                yield Record(first_line, [separator.join(row)], REPEATED_HEADER)
            elif "NA" in row and '"NA"' not in feed.last_line:  # R quotes the word, but not a missing value.
                yield Record(first_line, [MISSING if cell == "NA" else cell for cell in row])
            else:
                yield Record(first_line, row)


def _refuse_if_rows_are_lost(file: File, first_line: int, feed: LineFeed) -> None:
    """Raise if a record that could not be parsed went beyond its first line: the next row's start is then unknown."""
    if feed.record_chars > MAX_RECORD_CHARS:
        raise InputError(
            f"{file}, line {first_line}: this row runs past {MAX_RECORD_CHARS:,} characters. "
            "Remove it, or close its quote."
        )
    if feed.exhausted or feed.line_number > first_line:
        raise _unclosed_quote(file, first_line)


def _parse_despite_stray_quotes(line: str, layout: CsvLayout) -> list[str]:
    """Parse a typed line such as `5,"Great" value`. If that is unsafe, return a row too wide to be accepted."""
    if '\\"' in line:  # The file's first backslash escape may lie beyond the sample.
        with suppress(csv.Error):
            return next(replace(layout.dialect, quoting="backslash").parse([line]))
    row = next(replace(layout.dialect, quoting="none").parse([line]))
    # Quotes around other fields would stay in their values.
    if sum(cell.startswith('"') for cell in row) == 1:
        return row
    return [line] * (max(layout.width.allowed_lengths) + 1)


def _has_swallowed_rows(row: Sequence[str], layout: CsvLayout) -> bool:
    """Whether a field took in whole rows, because a later inch mark happened to close its quote."""
    lines_of_tallest_cell = max((cell.splitlines() for cell in row), key=len)
    inner_lines = lines_of_tallest_cell[1:-1]
    return bool(inner_lines) and _could_all_be_rows(inner_lines, layout)


def _is_several_rows(row: Sequence[str], layout: CsvLayout) -> bool:
    """Whether a row of the right width is really several, merged by a stray quote and a later inch mark.

    Each of its lines must be wide enough for a row, with a number in the same column as the others.
    """
    columns = layout.width.columns
    lines = layout.dialect.separator.join(row).splitlines()
    if len(lines) < 2 or columns < 2 or not _could_all_be_rows(lines, layout):
        return False
    split_lines = [line.split(layout.dialect.separator) for line in lines]
    for column in range(-columns, columns):  # From either end, since the text may hold separators.
        if all(cells[column].isdecimal() for cells in split_lines):
            ends_in_inches = max(row, key=len)[-1].isdecimal()
            return ends_in_inches or columns > 2
    return False


def _could_all_be_rows(lines: Sequence[str], layout: CsvLayout) -> bool:
    """Whether each line has at least as many separators as a row needs."""
    return all(line.count(layout.dialect.separator) >= layout.width.columns - 1 for line in lines)


def _unclosed_quote(file: File, line: int, further_advice: str = "") -> InputError:
    """Return the error that refuses a file because a quote opened on this line runs on."""
    return InputError(
        f"{file}, line {line}: an unclosed quote would swallow the rows after it. "
        f"Close it, or set input.quoting=none if this file does not quote its fields. {further_advice}".strip()
    )
