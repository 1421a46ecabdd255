"""Files that Spark's own readers would damage. The driver samples them and executors stream them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from gicf_core import fields
from gicf_core.errors import InputError
from gicf_jobs.sources.detection.columns import Columns, choose_columns
from gicf_jobs.sources.detection.dates import Readings, parse_date
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS
from gicf_jobs.sources.detection.names import fold, matching, same_role
from gicf_jobs.sources.detection.ratings import Rating, parse_rating
from gicf_jobs.sources.formats.decoding import UNDECODABLE, detect_encoding, open_bytes, open_text
from gicf_jobs.sources.formats.delimited import read_delimited
from gicf_jobs.sources.formats.imdb_folders import read_imdb_review
from gicf_jobs.sources.formats.json_records import read_json
from gicf_jobs.sources.formats.records import MISSING, Contents, Record, Skips, as_text
from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX, File, common_folder, spread
from gicf_jobs.sources.rows.rejections import BAD_ENCODING, EXCERPT_CHARS, MALFORMED, NoReviewsError
from gicf_jobs.sources.settings import InputSettings, Request

IMDB_FORMAT = "aclimdb"
SAMPLED_FILES = 8
SAMPLED_CHARS = 2_000_000
# How far the driver looks for the first accent or quote. Executors look through the whole file.
DRIVER_SEARCH_LIMIT = 4 * 1024 * 1024
STRIPE_LINES = 4_096


class Stripe(NamedTuple):
    """A task's part of a file: one block of lines in every `tasks`.

    Each task passes over the whole file, since only its start shows what is inside quotes, and which line this is.
    """

    task: int = 0
    tasks: int = 1

    def owns(self, line: int) -> bool:
        return line // STRIPE_LINES % self.tasks == self.task


WHOLE_FILE = Stripe()


class Row(NamedTuple):
    source: str
    position: str
    """Unique among the rows: the id of a review that has none."""
    damage: str | None
    text: str | None
    rating: Rating | None = None
    date: Readings | None = None
    updated: Readings | None = None
    ids: Sequence[str | None] | None = None
    kept: Sequence[str | None] | None = None


@dataclass(frozen=True)
class TextFiles:
    files: Sequence[File]
    folder: str
    """Positions name a file by its path below this."""
    settings: InputSettings
    columns: Columns
    can_stripe: bool

    def rows(self, file: File, stripe: Stripe = WHOLE_FILE) -> Iterator[Row]:
        sample: list[Record] = []

        def skips(line: int) -> bool:
            return bool(sample) and not stripe.owns(line)  # Every task needs the same sample.

        with _naming_failures(file):
            if file.location.info().size != file.size:
                raise InputError(f"{file} changed while it was being read. Run again once it is complete.")
            contents = _open(file, self.settings, None, skips)
            sample = _take_sample(contents.records)
            if not sample:
                return
            pick = _picker(file, contents, sample, self.columns)
            path, name = str(file), file.location.path[len(self.folder) + 1 :]
            previous, repeats = "", 0
            for record in chain(sample, contents.records):
                if not stripe.owns(record.number):
                    continue
                place = f"{record.sheet}{record.number}"
                previous, repeats = place, repeats + 1 if place == previous else 0
                position = f"{name}:{place}" + (f".{repeats}" if repeats else "")
                yield self._row(f"{path}:{place}", position, record, pick)

    def _row(self, source: str, position: str, record: Record, pick: _Picker) -> Row:
        if record.damage:
            return Row(source, position, record.damage, _excerpt(*record.values))
        columns = self.columns
        values = pick(record)
        for name in columns.texts:
            if isinstance(values[name], list):
                return Row(source, position, MALFORMED, _excerpt(values[name]))
        # One character over the limit is enough to get the review rejected.
        limit = self.settings.max_review_chars + 1
        cells: dict[str | None, str] = {name: as_text(value) or "" for name, value in values.items()}
        text = fields.join(["" if values[name] is MISSING else cells[name] for name in columns.texts])[:limit]
        ids = [_trimmed(cells[name]) for name in columns.ids]
        kept = [_trimmed(cells[name]) for name in columns.kept.values()]
        if _is_undecodable("".join(filter(None, [text, *ids, *kept]))):
            known_ids = None if any(map(_is_undecodable, ids)) else ids
            return Row(source, position, BAD_ENCODING, _excerpt(text), ids=known_ids)
        rating = parse_rating(cells.get(columns.rating))
        date, updated = parse_date(cells.get(columns.date)), parse_date(cells.get(columns.updated))
        return Row(source, position, None, text, rating, date, updated, ids, kept)


def open_text_files(name: str, files: Sequence[File], request: Request) -> tuple[TextFiles, list[str]]:
    """Choose the columns from the first file that has rows, and check a few more against it."""
    settings = request.settings
    columns = None
    descriptions, can_stripe = [], True
    sampled = spread(files, SAMPLED_FILES)
    # Some writers leave many empty parts, so the largest file is tried as well.
    for file in dict.fromkeys([*sampled, max(files, key=lambda file: file.size)]):
        with _naming_failures(file):
            contents = _open(file, settings, DRIVER_SEARCH_LIMIT)
            sample = _take_sample(contents.records)
        if sample:
            columns = columns or _choose_columns(file, contents, sample, request)
            _picker(file, contents, sample, columns)
            descriptions.append(contents.description)
            can_stripe &= contents.can_skip
        elif contents.names and request.may_be_empty:  # A lone review must not pass for the header of an empty day.
            choose_columns(str(file), contents.names, request, {})
    if columns is None:
        raise NoReviewsError(name, "It is empty, or holds only a header row.")
    count = f"{len(files):,} files; " if len(files) > 1 else ""
    notes = [f"Reading {name}: {count}{'; '.join(dict.fromkeys(descriptions))}.", *columns.notes]
    return TextFiles(files, common_folder(files).path, settings, columns, can_stripe), notes


def _open(file: File, settings: InputSettings, search_limit: int | None, skips: Skips = lambda line: False) -> Contents:
    if settings.format == IMDB_FORMAT:
        return read_imdb_review(file, settings.encoding)
    with open_bytes(file) as stream:
        magic = stream.read(4)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from gicf_jobs.sources.formats.workbook import read_workbook

        return read_workbook(file, settings)
    encoding = settings.encoding or detect_encoding(file, search_limit)
    with open_text(file, encoding) as text:
        start = text.read(4096).lstrip()
    if re.match(r"<(!doctype|html|\?xml|table)", start, re.IGNORECASE):
        raise InputError(f"{file}: this is HTML or XML. Save the reviews as CSV, JSON, xlsx or Parquet.")
    named_json = (settings.format or FORMATS_BY_SUFFIX.get(file.suffix)) in ("json", "jsonl")
    if named_json or (settings.format is None and re.match(r'(\[\s*)?\{\s*"', start)):
        return read_json(file, encoding, settings, skips)
    return read_delimited(file, encoding, settings, search_limit, skips)


@contextmanager
def _naming_failures(file: File) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{file}: cannot be decoded ({error}). Set input.encoding.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error}).") from None


def _take_sample(records: Iterator[Record]) -> list[Record]:
    sample, chars = [], 0
    for record in records:
        sample.append(record)
        values = record.values.values() if isinstance(record.values, Mapping) else record.values
        chars += sum(len(value) for value in values if isinstance(value, str))
        if len(sample) >= SAMPLED_ROWS or (chars >= SAMPLED_CHARS and not record.damage):
            break
        if record.damage:
            sample[-1] = record._replace(values=[_excerpt(*record.values)])
    return sample


def _names(file: File, contents: Contents, sample: Sequence[Record]) -> list[str]:
    if contents.names is not None:
        return contents.names
    objects = [record.values for record in sample if isinstance(record.values, Mapping)]
    if not objects:
        raise InputError(f"{file}, line {sample[0].number}: not a JSON object, and neither is what follows.")
    keys = dict.fromkeys(key for each in objects for key in each)
    # A key that changes case between records is one column; two spellings in one record are two.
    together = max(objects, key=len)
    first = {fold(key): key for key in [*reversed(keys), *together]}
    return [key for key in keys if key in together or first[fold(key)] == key]


def _choose_columns(file: File, contents: Contents, sample: Sequence[Record], request: Request) -> Columns:
    names = _names(file, contents, sample)

    sound = [record.values for record in sample if not record.damage]
    rows = [_pick_keys(each, names).values() if isinstance(each, Mapping) else each for each in sound]
    cells = {name: [*map(as_text, column)] for name, column in zip(names, zip(*rows, strict=False), strict=False)}
    columns = choose_columns(str(file), names, request, cells)
    return replace(columns, notes=tuple(UNDECODABLE.sub("\ufffd", note) for note in columns.notes))


_Picker = Callable[[Record], dict[str, object]]


def _picker(file: File, contents: Contents, sample: Sequence[Record], columns: Columns) -> _Picker:
    """Files are matched by column name, never by position."""
    used = columns.used
    if contents.names is None and all(record.damage for record in sample):
        return lambda record: _pick_keys(record.values, used)
    names = _names(file, contents, sample)
    for name in _expected_keys(names, columns) if contents.names is None else used:
        if len(found := matching(name, names)) != 1:
            problem = "several columns" if found else "no column"
            raise InputError(f"{file}: {problem} named '{name}', where the other files have one.")
    if contents.names is None:
        return lambda record: _pick_keys(record.values, used)
    places = {name: matching(name, names)[0] for name in used}
    return lambda record: {name: record.values[place] for name, place in places.items()}  # type: ignore[index]


def _expected_keys(names: Sequence[str], columns: Columns) -> list[str]:
    """JSON leaves out keys that have no value, so one is missed only if another seems to stand for it."""
    optional = [name for name in (columns.rating, columns.date) if name]
    texts = [name for name in columns.texts if matching(name, names)] or columns.texts
    return [*texts, *(name for name in optional if any(same_role(name, other) for other in names))]


def _pick_keys(values: Iterable[object], names: Sequence[str]) -> dict[str, object]:
    assert isinstance(values, Mapping)
    if all(name in values for name in names):
        return {name: values[name] for name in names}
    folded = {fold(key): value for key, value in values.items()}
    return {name: values.get(name, folded.get(fold(name))) for name in names}


def _trimmed(cell: str) -> str | None:
    return cell.strip() or None


def _is_undecodable(cell: str | None) -> bool:
    try:
        (cell or "").encode()  # Several times quicker than a search.
    except UnicodeEncodeError:
        return True
    return False


def _excerpt(value: object) -> str:
    return UNDECODABLE.sub("\ufffd", (as_text(value) or "")[:EXCERPT_CHARS])
