"""Files that Spark's own readers would damage. The driver samples them and executors stream them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from gicf_core import fields
from gicf_core.errors import InputError
from gicf_jobs.sources.detection.columns import Columns, choose_columns
from gicf_jobs.sources.detection.dates import DateReadings, parse_date
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS
from gicf_jobs.sources.detection.names import fold
from gicf_jobs.sources.detection.ratings import Rating, parse_rating
from gicf_jobs.sources.formats.cells import CellPicker, cell_picker, column_names, values_by_column
from gicf_jobs.sources.formats.decoding import UNDECODABLE, detect_encoding, open_bytes, open_text
from gicf_jobs.sources.formats.delimited import read_delimited
from gicf_jobs.sources.formats.imdb_folders import read_imdb_review
from gicf_jobs.sources.formats.json_records import read_json
from gicf_jobs.sources.formats.packed_cells import PackedFields, sample_packed_fields
from gicf_jobs.sources.formats.records import MISSING, Contents, Record, Skips, as_text
from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX, File, spread
from gicf_jobs.sources.rows.rejections import BAD_ENCODING, EXCERPT_CHARS, MALFORMED, NoReviewsError
from gicf_jobs.sources.settings import InputSettings, Request

IMDB_FORMAT = "aclimdb"
# These are round numbers; not tuned.
SAMPLED_FILES = 8
"""The driver checks the columns of this many files. Executors check every file as they read it."""
SAMPLED_CHARS = 2_000_000
"""A file's sample ends here if its records are long."""
DRIVER_SEARCH_LIMIT = 4 * 1024 * 1024
"""How far the driver looks for the first accent or quote. Executors look through the whole file."""
STRIPE_LINES = 4_096
_FORMAT_SHOWING_CHARS = 4_096

_TOTALS_LABELS = frozenset({"Total", "Totals", "TOTAL", "Total:", "Grand Total", "Grand total"})
"""A spreadsheet's row of totals has one of these in its first column, which may be that of the text."""
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip file, as xlsx and ods are; and the old xls.


class Stripe(NamedTuple):
    """A task's part of a file: one block of lines in every `tasks`.

    Each task passes over the whole file, since only its start shows what is inside quotes, and which line this is.
    """

    task: int = 0
    tasks: int = 1

    def owns(self, line: int) -> bool:
        """Whether the record that starts on this line is this task's to read."""
        return line // STRIPE_LINES % self.tasks == self.task


WHOLE_FILE = Stripe()


class Row(NamedTuple):
    """One record of a file, with its cells sorted into their roles and parsed."""

    source: str
    """The file and the line, for messages."""
    damage: str | None
    """The reason to reject a record that cannot be read. `text` is then an excerpt of it."""
    text: str | None
    rating: Rating | None = None
    date: DateReadings | None = None
    updated: DateReadings | None = None
    ids: Sequence[str | None] | None = None
    kept: Sequence[str | None] | None = None
    other_cells: str | None = None
    """A hash of the cells that play no role, where files may overlap and so whole rows are compared."""


@dataclass(frozen=True)
class TextFiles:
    """CSV files, JSON files or workbooks whose columns have been chosen."""

    files: Sequence[File]
    settings: InputSettings
    columns: Columns
    can_stripe: bool
    """Whether several tasks gain from sharing one of the files."""
    packed: PackedFields
    """Those of the chosen columns that are fields inside a cell."""

    @property
    def may_overlap(self) -> bool:
        """Whether two of the files may hold the same review without an id."""
        return len(self.files) > 1 and self.columns.tells_repeats_by_time

    def rows(self, file: File, stripe: Stripe = WHOLE_FILE) -> Iterator[Row]:
        """Yield the rows of one file, or of one task's stripe of it."""
        sample: list[Record] = []

        def skips(line: int) -> bool:
            return bool(sample) and not stripe.owns(line)  # Every task needs the same sample.

        with _naming_failures(file):
            if file.location.info().size != file.size:
                raise InputError(f"{file} changed while it was being read. Run again once it is complete.")
            contents = _open(file, self.settings, search_limit=None, skips=skips)
            sample = _take_sample(contents.records)
            if not sample:
                return
            pick_cells = cell_picker(file, contents, sample, self.columns, self.packed)
            used = {fold(name) for name in self.columns.used}
            may_overlap = self.may_overlap
            path = str(file)
            for record in chain(sample, contents.records):
                if not stripe.owns(record.number):
                    continue
                row = self._row(f"{path}:{record.sheet}{record.number}", record, pick_cells)
                if may_overlap and not row.damage:
                    row = row._replace(other_cells=_hash_other_cells(record, contents.names, used))
                yield row

    def _row(self, source: str, record: Record, pick_cells: CellPicker) -> Row:
        """Sort a record's cells into their roles, or name its damage."""
        if record.damage:
            return Row(source, record.damage, _excerpt(*record.values))
        columns = self.columns
        values = pick_cells(record)
        for name in columns.texts:
            if isinstance(values[name], list):
                return Row(source, MALFORMED, _excerpt(values[name]))

        cells: dict[str | None, str] = {name: as_text(value) or "" for name, value in values.items()}
        texts = [
            "" if values[name] is MISSING or cells[name] in _TOTALS_LABELS else cells[name] for name in columns.texts
        ]
        # One character over the limit is enough to get the review rejected.
        text = fields.join(texts)[: self.settings.max_review_chars + 1]
        ids = [_trimmed(cells[name]) for name in columns.ids]
        kept = [_trimmed(cells[name]) for name in columns.kept.values()]
        if _is_undecodable("".join(filter(None, [text, *ids, *kept]))):
            readable_ids = None if any(map(_is_undecodable, ids)) else ids
            return Row(source, BAD_ENCODING, _excerpt(text), ids=readable_ids)
        rating = parse_rating(cells.get(columns.rating))
        date = parse_date(cells.get(columns.date))
        updated = parse_date(cells.get(columns.updated))
        return Row(source, None, text, rating, date, updated, ids, kept)


def open_text_files(name: str, files: Sequence[File], request: Request) -> tuple[TextFiles, list[str]]:
    """Choose the columns from the first file that has rows, and check a few more against it.

    Return the files' reader, and notes for the user.
    """
    columns = None
    packed: PackedFields = {}
    descriptions = []
    can_stripe = True
    # Some writers leave many empty parts, so the largest file is tried as well.
    largest = max(files, key=lambda file: file.size)
    for file in dict.fromkeys([*spread(files, SAMPLED_FILES), largest]):
        with _naming_failures(file):
            contents = _open(file, request.settings, DRIVER_SEARCH_LIMIT)
            sample = _take_sample(contents.records)
        if sample:
            if columns is None:
                columns, packed = _choose_columns(file, contents, sample, request)
            cell_picker(file, contents, sample, columns, packed)  # Raises if this file lacks one of them.
            descriptions.append(contents.description)
            can_stripe &= contents.can_skip
        elif contents.names and request.may_be_empty:  # A lone review must not pass for the header of an empty day.
            choose_columns(str(file), contents.names, request, {})
    if columns is None:
        raise NoReviewsError(name, "It is empty, or holds only a header row.")
    count = f"{len(files):,} files; " if len(files) > 1 else ""
    notes = [f"Reading {name}: {count}{'; '.join(dict.fromkeys(descriptions))}.", *columns.notes]
    return TextFiles(files, request.settings, columns, can_stripe, packed), notes


def _open(file: File, settings: InputSettings, search_limit: int | None, skips: Skips = lambda line: False) -> Contents:
    """Open a file with the reader that the settings, its name or its first bytes call for."""
    if settings.format == IMDB_FORMAT:
        return read_imdb_review(file, settings.encoding)
    with open_bytes(file) as stream:
        is_workbook = stream.read(4) in _WORKBOOK_STARTS
    if is_workbook:
        from gicf_jobs.sources.formats.workbook import read_workbook

        return read_workbook(file, settings)

    encoding = settings.encoding or detect_encoding(file, search_limit)
    with open_text(file, encoding) as text:
        start = text.read(_FORMAT_SHOWING_CHARS).lstrip()
    if re.match(r"<(!doctype|html|\?xml|table)", start, re.IGNORECASE):
        raise InputError(f"{file}: this is HTML or XML. Save the reviews as CSV, JSON, xlsx or Parquet.")
    named_json = (settings.format or FORMATS_BY_SUFFIX.get(file.suffix)) in ("json", "jsonl")
    starts_as_json = settings.format is None and re.match(r'(\[\s*)?\{\s*"', start)
    if named_json or starts_as_json:
        return read_json(file, encoding, settings, skips)
    return read_delimited(file, encoding, settings, search_limit, skips)


@contextmanager
def _naming_failures(file: File) -> Iterator[None]:
    """Turn a failure to read or decode into an InputError that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{file}: cannot be decoded ({error}). Set input.encoding.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error}).") from None


def _take_sample(records: Iterator[Record]) -> list[Record]:
    """Take the first records from the iterator, in bounded memory: a damaged one is cut down to its excerpt."""
    sample = []
    chars = 0
    for record in records:
        values = record.values.values() if isinstance(record.values, Mapping) else record.values
        chars += sum(len(value) for value in values if isinstance(value, str))
        sample.append(record._replace(values=[_excerpt(*record.values)]) if record.damage else record)
        # Damaged records show no columns, so however long they are, the sample goes on to a sound one.
        if len(sample) >= SAMPLED_ROWS or (chars >= SAMPLED_CHARS and not record.damage):
            break
    return sample


def _choose_columns(
    file: File, contents: Contents, sample: Sequence[Record], request: Request
) -> tuple[Columns, PackedFields]:
    """Choose the columns from a file's sample, with notes that are safe to print. Say which lie inside a cell."""
    names = column_names(file, contents, sample)
    values = values_by_column(sample, names)
    inner_values, holders = sample_packed_fields(values)
    columns = choose_columns(str(file), [*names, *inner_values], request, {**values, **inner_values})
    notes = tuple(UNDECODABLE.sub("\ufffd", note) for note in columns.notes)
    return replace(columns, notes=notes), {name: holders[name] for name in columns.used if name in holders}


def _hash_other_cells(record: Record, header: Sequence[str] | None, used: set[str]) -> str:
    """Hash the record's filled cells with their folded names, apart from the `used` ones, in any order of columns."""
    values = record.values
    named_values = values.items() if isinstance(values, Mapping) else zip(header or (), values, strict=False)
    cells = []
    for name, value in named_values:
        if fold(name) in used:
            continue
        cell = _trimmed(as_text(value) or "")
        if cell:
            cells.append((fold(name), cell))
    return hashlib.blake2b(ascii(sorted(cells)).encode(), digest_size=8).hexdigest()


def _trimmed(cell: str) -> str | None:
    return cell.strip() or None


def _is_undecodable(cell: str | None) -> bool:
    """Whether the cell holds bytes that could not be decoded, which Python keeps as lone surrogates."""
    try:
        (cell or "").encode()  # Several times quicker than a search.
    except UnicodeEncodeError:
        return True
    return False


def _excerpt(value: object) -> str:
    """Return the start of a value as text that can be stored."""
    return UNDECODABLE.sub("\ufffd", (as_text(value) or "")[:EXCERPT_CHARS])
