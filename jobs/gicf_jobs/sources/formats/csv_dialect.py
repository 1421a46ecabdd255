"""How a delimited file is written, and working that out from a sample: its separator, its quoting and its width."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from gicf_jobs.sources.detection.names import count_known, is_position, names_text
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE
from gicf_jobs.sources.formats.headers import find_header, header_strength
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, is_blank
from gicf_jobs.sources.settings import InputSettings, Quoting

SNIFFED_ROWS = 200
"""How many rows the separator and the width are judged by. A round number."""
_ONE_COLUMN = "\x1f"
"""A separator that text does not hold, so that each line is one field."""
_SEPARATOR_NAMES = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", _ONE_COLUMN: "one column"}
_QUOTING_NOTES = {"double": "", "backslash": ", backslash escapes", "none": ", no quoting"}
_ONE_COLUMN_STEADINESS = 0.6
"""A file is one column unless a separator gives about this share of its rows the same width. Not tuned."""
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')


@dataclass(frozen=True)
class CsvDialect:
    """How fields are separated and quoted."""

    separator: str
    quoting: Quoting = "double"
    padded: bool = False
    """A space follows each separator."""

    def parse(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        """Return the rows of these lines. If `strict`, a misplaced quote raises `csv.Error`."""
        csv.field_size_limit(MAX_RECORD_CHARS)
        if self.quoting == "backslash":
            # The csv module's escapechar would also eat the backslashes of unquoted text.
            lines = map(_with_doubled_quotes, lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def describe(self) -> str:
        """Describe it for the user, as in "tabs, no quoting"."""
        separator = _SEPARATOR_NAMES.get(self.separator, f"separated by {self.separator!r}")
        return separator + _QUOTING_NOTES[self.quoting]


def _with_doubled_quotes(line: str) -> str:
    """Rewrite backslash escapes as standard CSV: an escaped quote is doubled, and an escaped backslash is single."""
    return _BACKSLASH_ESCAPE.sub(lambda escape: '""' if escape[1] == '"' else "\\", line)


@dataclass(frozen=True)
class RowWidth:
    """How many cells a sound row has."""

    columns: int
    allowed_lengths: frozenset[int]
    """There may be several: exports differ on whether the header and the rows end with a separator."""

    def fits(self, row: Sequence[str]) -> bool:
        """Whether the row has an allowed length, and nothing in any cell beyond the last column."""
        return len(row) in self.allowed_lengths and (len(row) == self.columns or is_blank(row[self.columns :]))


class LineFeed:
    """Gives lines to the csv module's parser, and keeps what the parser does not tell: where in the file it is."""

    def __init__(self, lines: Iterator[str], line_number: int) -> None:
        self._lines = lines
        self.line_number = line_number
        """The number of the last line given, from 1."""
        self.last_line = ""
        self.record_chars = 0
        """The characters given since the caller last set this to 0, which it does before each record."""
        self.exhausted = False

    def __iter__(self) -> Iterator[str]:
        """Yield the lines, and raise `csv.Error` once a record is too long to hold in memory."""
        for line in self._lines:
            self.line_number += 1
            self.last_line = line
            self.record_chars += len(line)
            if self.record_chars > MAX_RECORD_CHARS:
                raise csv.Error("record too long")
            yield line
        self.exhausted = True


class SampledRows(NamedTuple):
    """The first rows of a file that hold something."""

    rows: list[list[str]]
    last_lines: list[int]
    """The number of the line on which each ends."""


def sample_rows(lines: Sequence[str], dialect: CsvDialect, skipped_lines: int = 0) -> SampledRows:
    """Parse the first rows leniently, since the dialect may be wrong and the sample may end inside a quote."""
    sample = SampledRows(rows=[], last_lines=[])
    feed = LineFeed(iter(lines[skipped_lines:]), skipped_lines)
    with suppress(csv.Error):
        for row in islice(dialect.parse(feed, strict=False), SNIFFED_ROWS):
            if not is_blank(row):
                sample.rows.append(row)
                sample.last_lines.append(feed.line_number)
    return sample


def detect_separator(lines: Sequence[str], settings: InputSettings, expected: str) -> str:
    """Return the separator that gives the best header or, if none gives one, the steadiest number of fields.

    `expected` is the one that the file's name suggests. It only breaks ties.
    """
    rows_by_separator = {separator: sample_rows(lines, CsvDialect(separator)).rows for separator in _SEPARATOR_NAMES}
    headers = {separator: _convincing_header(rows, settings) for separator, rows in rows_by_separator.items()}

    def merit_by_header(separator: str) -> tuple[object, ...]:
        header = headers[separator]
        is_really_used = len(header) > 1 or separator == _ONE_COLUMN
        return header_strength(header), is_really_used, separator == expected

    def merit_by_steadiness(separator: str) -> tuple[object, ...]:
        rows = rows_by_separator[separator]
        is_tab = separator == "\t"  # Prose is full of commas, and seldom holds a tab.
        return round(_steadiness(rows, separator, settings), 1), is_tab, _usual_length(rows), separator == expected

    with_header = [separator for separator, header in headers.items() if header]
    if with_header:
        return max(with_header, key=merit_by_header)
    return max(rows_by_separator, key=merit_by_steadiness)


def _convincing_header(rows: Sequence[list[str]], settings: InputSettings) -> list[str]:
    """Return the header, if it names the text column, or has a usual name above rows of its own width; else nothing."""
    index = find_header(rows, settings)
    if index is None:
        return []
    header = rows[index]
    heads_a_table = count_known(header) > 0 and all(len(row) == len(header) for row in rows[index:])
    return header if heads_a_table or any(names_text(cell, settings) for cell in header) else []


def _steadiness(rows: Sequence[list[str]], separator: str, settings: InputSettings) -> float:
    """Return the share of rows that have the usual number of fields; 0 if the separator seems to be punctuation."""
    may_be_plain_lines = settings.text_col == "1" and not is_position(settings.rating_col)
    followed_by_space = sum(row[-1].startswith(" ") for row in rows)
    if may_be_plain_lines and separator in ",;" and followed_by_space > len(rows) / 2:
        return 0
    usual = _usual_length(rows)
    if usual > 1:
        return sum(len(row) == usual for row in rows) / len(rows)
    return _ONE_COLUMN_STEADINESS if separator == _ONE_COLUMN else 0


def _usual_length(rows: Sequence[Sequence[str]]) -> int:
    """Return the commonest number of fields in a row; 0 if there are no rows."""
    counts = Counter(map(len, rows))
    return max(counts, key=counts.__getitem__, default=0)


def detect_width(header: Sequence[str], body: Sequence[Sequence[str]]) -> RowWidth:
    """Work out how many columns there are: up to the last that has a name, or values beneath an empty name."""
    usual = _usual_length(body) if body else len(header)
    if not header:
        return RowWidth(usual, frozenset({usual}))
    columns = max(position for position, cell in enumerate(header, 1) if cell.strip())
    has_unnamed_values = any(not is_blank(row[columns:]) for row in body if len(row) == len(header))
    if has_unnamed_values and usual == len(header):
        columns = len(header)
    return RowWidth(columns, frozenset({columns, len(header), max(usual, columns)}))


class _ParseOutcome(NamedTuple):
    """How many rows of a sample come out broken, and how many sound."""

    broken: int
    sound: int


def detect_quoting(lines: Sequence[str], dialect: CsvDialect, width: RowWidth) -> Quoting:
    """Return the quoting under which a sample that holds quotes parses best. Doubled quotes are the default.

    Only a file with tabs or one column is ever taken to be unquoted, since text with commas needs quotes.
    """
    doubled = _try_parsing(lines, replace(dialect, quoting="double"), width)
    if doubled.broken and any('\\"' in line for line in lines):
        escaped = _try_parsing(lines, replace(dialect, quoting="backslash"), width)
        if escaped.broken < doubled.broken:
            return "backslash"
    if lines and dialect.separator in ("\t", _ONE_COLUMN):
        unquoted = _try_parsing(lines, replace(dialect, quoting="none"), width)
        if unquoted.broken < doubled.broken:
            return "none"
        quotes_swallow_rows = width.columns > 1 and unquoted.sound > doubled.sound
        if unquoted.broken == doubled.broken and (quotes_swallow_rows or _has_undoubled_quote(lines, dialect)):
            return "none"
    return "double"


def _try_parsing(lines: Sequence[str], dialect: CsvDialect, width: RowWidth) -> _ParseOutcome:
    """Parse a sample strictly, going on after each error, and count its broken and its sound rows."""
    is_sound: list[bool] = []
    reader = dialect.parse(lines)
    while True:
        try:
            for row in reader:
                if not is_blank(row):
                    is_sound.append(width.fits(row))
            break
        except csv.Error:
            is_sound.append(False)
    if sum(map(len, lines)) >= SAMPLE_SIZE:  # The sample was cut short, so its last row proves nothing.
        is_sound = is_sound[:-1]
    return _ParseOutcome(broken=is_sound.count(False), sound=is_sound.count(True))


def _has_undoubled_quote(lines: Sequence[str], dialect: CsvDialect) -> bool:
    """Whether some field holds a quote that is not doubled in the file, as a writer that quotes would have done."""
    written = "".join(lines)
    for row in sample_rows(lines, dialect).rows:
        if any('"' in field and field.replace('"', '""') not in written for field in row):
            return True
    return False
