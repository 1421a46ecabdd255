"""JSON Lines, and JSON documents that hold reviews in lists or under their ids."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

import ijson

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE, describe_encoding, open_text
from gicf_jobs.sources.formats.json_layout import Each, RecordSet, find_reviews, name_place
from gicf_jobs.sources.formats.json_lists import LikeCollections
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, Contents, Record, Skips, as_text, flatten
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
    reviews = find_reviews(file, head, settings)
    if not reviews.place and not _OBJECT_OF_SEVERAL_LINES.match(head):
        return Contents(f"JSON Lines, {shown_encoding}", None, _line_records(file, encoding, skips), can_skip=True)

    details = ["JSON", shown_encoding]
    if Each.KEYED in reviews.place[-1:]:
        details.append("keyed by id")
    if name_place(reviews.place):
        details.append(f"reviews under '{name_place(reviews.place)}' and any like them")
    return Contents(", ".join(details), None, _document_records(file, encoding, reviews, settings))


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
        yield Record(number, flatten(value))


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


def _document_records(file: File, encoding: str, reviews: RecordSet, settings: InputSettings) -> Iterator[Record]:
    """Yield a record for each review of a document. Broken JSON refuses the whole file."""
    number = 0
    with open_text(file, encoding) as text:
        blocks = _Utf8Blocks(text)
        if reviews.place in ((), (Each.ITEM,)):  # There is nothing to pass over, so ijson does it all, and faster.
            values = ijson.items(blocks, "item" if reviews.place else "", **_PARSER_OPTIONS)
        else:
            values = LikeCollections(file, reviews, settings).values(ijson.basic_parse(blocks, **_PARSER_OPTIONS))
        try:
            for number, value in enumerate(values, 1):
                blocks.chars_since_record = 0
                if isinstance(value, dict):
                    yield Record(number, flatten(value))
                else:
                    yield Record(number, [as_text(value)], MALFORMED)
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            hint = "Write null for NaN." if "NaN" in cause else cause.splitlines()[0]
            raise InputError(f"{file}: the JSON is broken after {number:,} records. {hint}") from None
