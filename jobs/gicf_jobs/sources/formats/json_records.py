"""JSON Lines, and JSON documents that hold reviews in a list or under their ids.

A `path` is ijson's name for a place in a document: keys joined by dots, with `item` for the elements of a list.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, TextIO

import ijson

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.names import names_text
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE, describe_encoding, open_text
from gicf_jobs.sources.formats.json_layout import first_events, path_to_keyed_reviews, path_to_reviews, words_by_field
from gicf_jobs.sources.formats.json_lists import ReviewList, values_of_like_lists
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, Contents, Record, Skips, as_text
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.rows.rejections import MALFORMED, TOO_LONG
from gicf_jobs.sources.settings import InputSettings

_BLOCK_CHARS = 4 * 1024 * 1024
"""The parser scans an unfinished string again with each block, so small blocks make a huge review slow."""
_PARSER_OPTIONS = {"multiple_values": True, "buf_size": _BLOCK_CHARS}
_LINE_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff]*")
_OBJECT_OF_SEVERAL_LINES = re.compile(r'\{\s*[\r\n]\s*"|\{.*[,{\[]\s*[\r\n]\s+"')


def read_json(file: File, encoding: str, settings: InputSettings, skips: Skips) -> Contents:
    """Open a JSON or JSON Lines file: find where its reviews are, and return a stream of them."""
    with open_text(file, encoding) as text:
        head = text.read(SAMPLE_SIZE).lstrip()
    shown_encoding = describe_encoding(encoding, settings.encoding)
    events = first_events(head)
    path = path_to_reviews(file, head, events, settings)

    keyed_path = None if path else path_to_keyed_reviews(events)
    if keyed_path is not None:
        records = _document_records(file, encoding, partial(_keyed_values, path=keyed_path))
        return Contents(f"JSON, {shown_encoding}, keyed by id", None, records)

    if "." in path and settings.text_col is None:
        words = words_by_field(events)
        if words and not any(names_text(name, settings) for name in words):
            # No field has a usual name, so the one with the most words stands for the text, to find the list by.
            settings = settings.model_copy(update={"text_col": [max(words, key=words.__getitem__)]})
            path = path_to_reviews(file, head, events, settings)

    if not path and not _OBJECT_OF_SEVERAL_LINES.match(head):
        return Contents(f"JSON Lines, {shown_encoding}", None, _line_records(file, encoding, skips), can_skip=True)
    place = f", reviews under '{path.removesuffix('.item')}' and in any list like it" if "." in path else ""
    reviews = ReviewList.at(path, events, settings)
    records = _document_records(file, encoding, partial(_listed_values, file=file, reviews=reviews))
    return Contents(f"JSON, {shown_encoding}{place}", None, records)


def _line_records(file: File, encoding: str, skips: Skips) -> Iterator[Record]:
    """Yield the records of a JSON Lines file. A bad line costs only itself."""
    with open_text(file, encoding) as text:
        lines = iter(lambda: text.readline(MAX_RECORD_CHARS), "")
        for number, line in enumerate(lines, 1):
            if len(line) >= MAX_RECORD_CHARS:
                yield Record(number, [line], TOO_LONG)
                while line and not line.endswith(("\n", "\r")):  # Pass over the rest of it.
                    line = text.readline(SAMPLE_SIZE)
            elif not skips(number):
                yield from _objects_on_line(number, line)


def _objects_on_line(number: int, line: str) -> Iterator[Record]:
    """Yield each object on a line, and anything else as one damaged record.

    There are two objects where files were joined without a final line end.
    """
    position = 0
    while True:
        gap = _BETWEEN_OBJECTS.match(line, position)
        start = gap.end() if gap else position
        if start == len(line):
            return
        try:
            value, position = _LINE_DECODER.raw_decode(line, start)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            yield Record(number, [line[start:].rstrip()], MALFORMED)
            return
        yield Record(number, _flatten(value))


class _Utf8Blocks:
    """Gives text of any encoding to ijson as UTF-8, and stops it from holding an endless record in memory."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.chars_since_record = 0
        """The caller sets this to 0 after each record."""

    def read(self, size: int) -> bytes:
        """Return the next `size` characters as UTF-8, unless too many have been read since the last record."""
        if self.chars_since_record > MAX_RECORD_CHARS:
            raise ijson.JSONError(f"no review ends within {MAX_RECORD_CHARS:,} characters")
        block = self._text.read(size)
        self.chars_since_record += len(block)
        return block.encode(errors="surrogateescape")


def _document_records(
    file: File, encoding: str, parse_values: Callable[[_Utf8Blocks], Iterable[object]]
) -> Iterator[Record]:
    """Yield a record for each value that `parse_values` finds in a document. Broken JSON refuses the whole file."""
    number = 0
    with open_text(file, encoding) as text:
        blocks = _Utf8Blocks(text)
        try:
            for number, value in enumerate(parse_values(blocks), 1):
                blocks.chars_since_record = 0
                if isinstance(value, dict):
                    yield Record(number, _flatten(value))
                else:
                    yield Record(number, [as_text(value)], MALFORMED)
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            hint = "Write null for NaN." if "NaN" in cause else cause.splitlines()[0]
            raise InputError(f"{file}: the JSON is broken after {number:,} records. {hint}") from None


def _keyed_values(blocks: _Utf8Blocks, path: str) -> Iterator[object]:
    """Yield the values of the object at `path`, each with its key as its `id`."""
    for key, value in ijson.kvitems(blocks, path, **_PARSER_OPTIONS):
        yield {"id": key, **value} if isinstance(value, dict) else value


def _listed_values(blocks: _Utf8Blocks, file: File, reviews: ReviewList) -> Iterator[object]:
    """Yield the values of the list of reviews and, if it lies under a key, those of the other lists like it."""
    if "." in reviews.path:
        yield from values_of_like_lists(file, ijson.parse(blocks, **_PARSER_OPTIONS), reviews)
    else:
        yield from ijson.items(blocks, reviews.path, **_PARSER_OPTIONS)


def _flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, object]:
    """Return a record with its nested fields under dotted names: `{"user": {"id": 1}}` as `{"user.id": 1}`."""
    flat: dict[str, object] = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat[prefix + key] = value
        elif len(value) == 1 and next(iter(value)).startswith("$"):  # MongoDB wraps a value, as in {"$date": ...}.
            [unwrapped] = value.values()
            flat |= _flatten({key: unwrapped}, prefix)
        else:
            flat |= _flatten(value, f"{prefix}{key}.")
    return flat
