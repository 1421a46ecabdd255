"""CSV and its relatives, parsed by the csv module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.names import count_known, is_position, names_text
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE, describe_encoding, open_text
from gicf_jobs.sources.formats.headers import column_names, find_header, header_strength, whole_header
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, MISSING, Contents, Record, Skips
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.rows.rejections import MALFORMED, REPEATED_HEADER
from gicf_jobs.sources.settings import InputSettings, Quoting

SNIFFED_ROWS = 200
_ONE_COLUMN = "\x1f"  # a separator that text does not hold
_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", _ONE_COLUMN: "one column"}
_QUOTING_NOTES = {"double": "", "backslash": ", backslash escapes", "none": ", no quoting"}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: Quoting = "double"
    padded: bool = False
    """A space follows each separator."""

    def parse(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        csv.field_size_limit(MAX_RECORD_CHARS)
        if self.quoting == "backslash":
            # The csv module's escapechar would also eat the backslashes of unquoted text.
            lines = (re.sub(r'\\(["\\])', lambda m: '""' if m[1] == '"' else "\\", line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=self.padded,
            strict=strict,
        )


@dataclass(frozen=True)
class Shape:
    """What a sound row looks like."""

    columns: int
    lengths: frozenset[int]
    """Exports differ on whether the header and the rows end with a separator."""

    def fits(self, row: Sequence[str]) -> bool:
        return len(row) in self.lengths and (len(row) == self.columns or _is_blank(row[self.columns :]))


def read_delimited(
    file: File, encoding: str, settings: InputSettings, search_limit: int | None, skips: Skips
) -> Contents:
    with open_text(file, encoding) as text:
        head = io.StringIO(text.read(SAMPLE_SIZE), newline="").readlines()
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None  # Excel's hint
    separator = settings.separator or (declared[1] if declared else _detect_separator(file, head, settings))
    dialect = Dialect(separator, settings.quoting or "double")
    rows, last_lines = _sample_rows(head, dialect, skip=bool(declared))
    header_row = find_header(rows, settings)
    naming = next(iter(rows[header_row or 0 :]), [])
    if len(naming) > 1 and all(cell.startswith(" ") for cell in naming[1:]):
        dialect = replace(dialect, padded=True)
        rows, _ = _sample_rows(head, dialect, skip=bool(declared))
    header, last = ([], -1) if header_row is None else whole_header(rows, header_row)
    skip, body = last_lines[last] if header else int(bool(declared)), rows[last + 1 :]
    shape = _shape(header, body)
    if settings.quoting is None:
        dialect = _detect_quoting(_first_quoted_lines(file, encoding, skip, search_limit), dialect, shape)

    place = "no header row" if header_row is None else f"header on line {skip}"
    layout = _SEPARATORS.get(separator, f"separated by {separator!r}") + _QUOTING_NOTES[dialect.quoting]
    records = _records(file, encoding, dialect, shape, header, skip, skips, trust_quotes=settings.quoting is not None)
    return Contents(
        f"delimited text, {describe_encoding(encoding, settings.encoding)}, {layout}, {place}",
        column_names(header, shape.columns),
        records,
        can_skip=True,
    )


def _is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def _sample_rows(lines: Sequence[str], dialect: Dialect, skip: int = 0) -> tuple[list[list[str]], list[int]]:
    """The first rows that hold something, leniently parsed, and the line on which each ends."""
    rows, last_lines = [], []
    unread = iter(lines[skip:])
    feed = _Feed(unread, skip)
    with suppress(csv.Error):
        for row in islice(dialect.parse(feed, strict=False), SNIFFED_ROWS):
            if not _is_blank(row):
                rows.append(row)
                last_lines.append(feed.line_number)
    return rows, last_lines


def _detect_separator(file: File, head: Sequence[str], settings: InputSettings) -> str:
    expected = "\t" if "tsv" in (settings.format, file.suffix) else ","

    def merit(separator: str) -> tuple[object, ...]:
        rows, _ = _sample_rows(head, Dialect(separator))
        at = find_header(rows, settings)
        is_table = at is not None and count_known(rows[at]) and len({*map(len, rows[at:])}) == 1
        if at is not None and (is_table or any(names_text(cell, settings) for cell in rows[at])):
            splits = len(rows[at]) > 1
            return True, header_strength(rows[at]), splits or separator == _ONE_COLUMN, separator == expected
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        steadiness = count / len(rows) if width > 1 else 0.6 * (separator == _ONE_COLUMN)
        # Prose is full of commas, and seldom holds a tab.
        only_text = settings.text_col == "1" and not is_position(settings.rating_col)
        if only_text and separator in ",;" and sum(row[-1].startswith(" ") for row in rows) > len(rows) / 2:
            steadiness = 0
        return False, round(steadiness, 1), separator == "\t", width, separator == expected

    return max(_SEPARATORS, key=merit)


def _shape(header: Sequence[str], body: Sequence[Sequence[str]]) -> Shape:
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if not header:
        return Shape(usual, frozenset({usual}))
    columns = max(position for position, cell in enumerate(header, 1) if cell.strip())
    filled = sum(not _is_blank(row[columns : len(header)]) for row in body if len(row) == len(header))
    if filled and usual == len(header):
        columns = len(header)  # the last columns have values but no names
    return Shape(columns, frozenset({columns, len(header), max(usual, columns)}))


def _first_quoted_lines(file: File, encoding: str, skip: int, search_limit: int | None) -> list[str]:
    """A sample that starts at the first line with a quote, which may lie deep in the file."""
    searched = 0
    with open_text(file, encoding) as text:
        for line in islice(_lines(text), skip, None):
            if '"' in line:
                sample = line[:SAMPLE_SIZE] + text.read(SAMPLE_SIZE)
                return io.StringIO(sample, newline="").readlines()
            searched += len(line)
            if search_limit is not None and searched > search_limit:
                break
    return []


def _detect_quoting(lines: Sequence[str], dialect: Dialect, shape: Shape) -> Dialect:
    cut_short = sum(map(len, lines)) >= SAMPLE_SIZE

    def outcome(quoting: Quoting) -> tuple[int, int]:
        """How many rows come out broken, and how many sound."""
        verdicts: list[bool] = []
        reader = replace(dialect, quoting=quoting).parse(lines)
        while True:
            try:
                verdicts.extend(shape.fits(row) for row in reader if not _is_blank(row))
                break
            except csv.Error:
                verdicts.append(False)
        verdicts = verdicts[:-1] if cut_short else verdicts
        return verdicts.count(False), verdicts.count(True)

    broken, sound = outcome("double")
    if broken and any('\\"' in line for line in lines) and outcome("backslash")[0] < broken:
        return replace(dialect, quoting="backslash")
    if lines and dialect.separator in ("\t", _ONE_COLUMN):
        # A writer that quotes would have quoted the field that holds this quote.
        fields = (field for row in _sample_rows(lines, dialect)[0] for field in row)
        whole = "".join(lines)
        bare_quote = any('"' in field and field.replace('"', '""') not in whole for field in fields)
        broken_unquoted, sound_unquoted = outcome("none")
        swallows_rows = shape.columns > 1 and sound_unquoted > sound
        if broken_unquoted < broken or (broken_unquoted == broken and (bare_quote or swallows_rows)):
            return replace(dialect, quoting="none")
    return dialect


def _lines(text: TextIO) -> Iterator[str]:
    return iter(lambda: text.readline(MAX_RECORD_CHARS + 1), "")


class _Feed:
    """Gives lines to the parser, and remembers where the current record began."""

    def __init__(self, lines: Iterator[str], line_number: int) -> None:
        self._lines = lines
        self.line_number = line_number
        self.last_line = ""
        self.record_chars = 0
        self.exhausted = False

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.line_number += 1
            self.last_line = line
            self.record_chars += len(line)
            if self.record_chars > MAX_RECORD_CHARS:
                raise csv.Error("record too long")
            yield line
        self.exhausted = True


def _records(
    file: File,
    encoding: str,
    dialect: Dialect,
    shape: Shape,
    header: list[str],
    skip: int,
    skips: Skips,
    trust_quotes: bool,
) -> Iterator[Record]:
    with open_text(file, encoding) as text:
        feed = _Feed(islice(_lines(text), skip, None), skip)
        reader = dialect.parse(feed)
        while True:
            line, feed.record_chars = feed.line_number + 1, 0
            try:
                row = next(reader, None)
            except csv.Error:
                _refuse_if_rows_are_lost(file, line, feed)
                row = _with_stray_quotes(feed.last_line, dialect, shape)
            if row is None:
                return
            if skips(line) or _is_blank(row):
                continue
            if not shape.fits(row):
                if _holds_rows(row, dialect, shape):
                    raise _unclosed_quote(file, line)
                raw = feed.last_line if feed.line_number == line else dialect.separator.join(row)
                yield Record(line, [raw.rstrip("\r\n")], MALFORMED)
            elif feed.line_number > line and not trust_quotes and _is_several_rows(row, dialect, shape):
                raise _unclosed_quote(file, line, "If the quote is meant, set input.quoting=double.")
            elif len(header) > 1 and row[1:] == header[1:] and row[0].lstrip("\ufeff") == header[0]:
                yield Record(line, [dialect.separator.join(row)], REPEATED_HEADER)
            elif "NA" in row and '"NA"' not in feed.last_line:
                yield Record(line, [MISSING if cell == "NA" else cell for cell in row])
            else:
                yield Record(line, row)


def _refuse_if_rows_are_lost(file: File, line: int, feed: _Feed) -> None:
    """Once a bad quote spans lines, there is no telling where the next row starts."""
    if feed.record_chars > MAX_RECORD_CHARS:
        raise InputError(
            f"{file}, line {line}: this row runs past {MAX_RECORD_CHARS:,} characters. Remove it, or close its quote."
        )
    if feed.exhausted or feed.line_number > line:
        raise _unclosed_quote(file, line)


def _holds_rows(row: Sequence[str], dialect: Dialect, shape: Shape) -> bool:
    """Whether a field took in whole rows, because a later inch mark happened to close its quote."""
    swallowed = max((cell.splitlines() for cell in row), key=len)[1:-1]
    return bool(swallowed) and all(line.count(dialect.separator) >= shape.columns - 1 for line in swallowed)


def _is_several_rows(row: Sequence[str], dialect: Dialect, shape: Shape) -> bool:
    """Whether each line of a row that fits is a row by itself, with a number where the first has one."""
    written = dialect.separator.join(row).splitlines()
    if (
        len(written) < 2
        or shape.columns < 2
        or any(line.count(dialect.separator) < shape.columns - 1 for line in written)
    ):
        return False
    lines = [line.split(dialect.separator) for line in written]
    places = range(-shape.columns, shape.columns)  # From either end, since the text may hold separators.
    has_numbers = any(all(cells[place].isdecimal() for cells in lines) for place in places)
    ends_in_inches = max(row, key=len)[-1].isdecimal()
    return has_numbers and (ends_in_inches or shape.columns > 2)


def _unclosed_quote(file: File, line: int, otherwise: str = "") -> InputError:
    return InputError(
        f"{file}, line {line}: an unclosed quote would swallow the rows after it. "
        f"Close it, or set input.quoting=none if this file does not quote its fields. {otherwise}".strip()
    )


def _with_stray_quotes(line: str, dialect: Dialect, shape: Shape) -> list[str]:
    """A typed line such as `5,"Great" value`; or, if that does not fit, a row too long for the shape."""
    if '\\"' in line:  # The first backslash escape may lie beyond the sample.
        with suppress(csv.Error):
            return next(replace(dialect, quoting="backslash").parse([line]))
    row = next(replace(dialect, quoting="none").parse([line]))
    # Quotes around other fields would stay in their values.
    if sum(cell.startswith('"') for cell in row) == 1:
        return row
    return [line] * (max(shape.lengths) + 1)
