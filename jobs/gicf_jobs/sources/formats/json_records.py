"""JSON Lines, and JSON documents that hold a list of reviews."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TextIO

import ijson

from gicf_core.errors import InputError
from gicf_core.text.prose import word_count
from gicf_jobs.sources.detection.names import names_rating, names_text
from gicf_jobs.sources.formats.decoding import SAMPLE_SIZE, describe_encoding, open_text
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, Contents, Record, Skips, as_text
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.rows.rejections import MALFORMED, TOO_LONG
from gicf_jobs.sources.settings import InputSettings

# The parser scans an unfinished string again with each block, so small blocks make a huge review slow.
_BLOCK_CHARS = 4 * 1024 * 1024
_Event = tuple[str, str, object]
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff]*")


def read_json(file: File, encoding: str, settings: InputSettings, skips: Skips) -> Contents:
    with open_text(file, encoding) as text:
        head = text.read(SAMPLE_SIZE).lstrip()
    shown = describe_encoding(encoding, settings.encoding)
    events = _first_events(head)
    path = _path_to_reviews(file, head, events, settings)
    if not path and (owner := _owner_of_keys(events)) is not None:
        return Contents(f"JSON, {shown}, keyed by id", None, _document_records(file, encoding, owner, None))
    words: Counter[str] = Counter()
    for prefix, event, value in events:
        words[_field(prefix)] += word_count([str(value)]) if event == "string" else 0
    if "." in path and settings.text_col is None and not any(names_text(name, settings) for name in +words):
        # The field with the most words stands for the text, to find the list of reviews by.
        settings = settings.model_copy(update={"text_col": [name for name, _ in (+words).most_common(1)] or None})
        path = _path_to_reviews(file, head, events, settings)
    if not path and not re.match(r'\{\s*[\r\n]\s*"|\{.*[,{\[]\s*[\r\n]\s+"', head):
        return Contents(f"JSON Lines, {shown}", None, _line_records(file, encoding, skips), can_skip=True)
    under = f", reviews under '{path.removesuffix('.item')}'" if "." in path else ""
    return Contents(f"JSON, {shown}{under}", None, _document_records(file, encoding, path, settings))


def _first_events(head: str) -> list[_Event]:
    events: list[_Event] = []
    parsable = re.sub(r"NaN|-?Infinity", "0", head)  # Python writes these, and they would end the search early.
    with suppress(ijson.JSONError, UnicodeError):  # the sample ends anywhere
        events.extend(ijson.parse(io.BytesIO(parsable.encode(errors="replace")), multiple_values=True))
    return events


def _field(prefix: str) -> str:
    return prefix.rpartition("item.")[2]


def _owner_of_keys(events: Sequence[_Event]) -> str | None:
    """ijson's name for the object that holds reviews under their ids, in a lone document."""
    objects = [prefix for prefix, event, _ in events if event == "start_map" and "item" not in prefix.split(".")]
    owners = Counter(owner for owner, _, key in (each.rpartition(".") for each in objects) if re.search(r"\d", key))
    is_flat = any(
        event == "string" and "." not in prefix and word_count([str(value)]) > 2 for prefix, event, value in events
    )
    return (
        owners.most_common(1)[0][0]
        if owners and objects.count("") == 1 and not (is_flat and owners.total() < 2)
        else None
    )


def _path_to_reviews(file: File, head: str, events: Sequence[_Event], settings: InputSettings) -> str:
    """ijson's name for the outermost objects that have a text field; empty for the top level."""
    with_text, rated, lists, documents, by_column = [], set(), [], 0, False
    empty: list[str] = []
    for prefix, event, _ in events:
        parts = prefix.split(".")
        depth = max((index for index, part in enumerate(parts, 1) if part == "item"), default=0)
        if event == "string" and names_text(".".join(parts[depth:]), settings):
            with_text.append(".".join(parts[:depth]))
        elif event == "string" and len(parts) == 2 and names_text(parts[0], settings):
            by_column |= parts[1] == "item" or parts[1].isdecimal()
        elif event in ("string", "number") and names_rating(".".join(parts[depth:]), settings):
            rated.add(".".join(parts[:depth]))
        elif event == "start_map" and depth == len(parts):
            lists.append(prefix)
        elif event == "end_array":
            empty.append(prefix)
        documents += event == "start_map" and not prefix
    if by_column and not with_text and documents == 1:
        raise InputError(f"{file}: this JSON is laid out by column. Save one object a review (orient='records').")
    if re.match(r"\[\s*]", head):
        return "item"
    if not (with_text or rated or any(lists)) and documents == 1 and empty:
        return f"{empty[0]}.item"  # An API's answer for a day without reviews.
    if not with_text:  # A lone document's list of objects has the names that the user must choose from.
        return min(lists if documents < 2 else [], key=len, default="")
    # An API's answer has a `message` of its own, and a review may hold a list of replies.
    is_lone = documents < 2
    return min(with_text, key=lambda path: (path.count("item") > 1, path not in rated, is_lone and not path, len(path)))


def _line_records(file: File, encoding: str, skips: Skips) -> Iterator[Record]:
    with open_text(file, encoding) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARS), ""), 1):
            if len(line) < MAX_RECORD_CHARS:
                yield from () if skips(number) else _objects_on_line(number, line)
                continue
            yield Record(number, [line], TOO_LONG)
            while line and not line.endswith(("\n", "\r")):
                line = text.readline(SAMPLE_SIZE)


def _objects_on_line(number: int, line: str) -> Iterator[Record]:
    """There are two where files were joined without a final line end."""
    position = 0
    while (gap := _BETWEEN_OBJECTS.match(line, position)) and gap.end() < len(line):
        try:
            value, position = _DECODER.raw_decode(line, gap.end())
        except (ValueError, RecursionError):
            yield Record(number, [line[gap.end() :].rstrip()], MALFORMED)
            return
        if not isinstance(value, dict):
            yield Record(number, [line[gap.end() :].rstrip()], MALFORMED)
            return
        yield Record(number, _flatten(value))


class _Utf8Blocks:
    """The text as ijson wants it."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.chars_since_record = 0

    def read(self, size: int) -> bytes:
        if self.chars_since_record > MAX_RECORD_CHARS:
            raise ijson.JSONError(f"no review ends within {MAX_RECORD_CHARS:,} characters")
        block = self._text.read(size)
        self.chars_since_record += len(block)
        return block.encode(errors="surrogateescape")


def _document_records(file: File, encoding: str, path: str, settings: InputSettings | None) -> Iterator[Record]:
    """Without `settings`, the path names an object whose values are the reviews."""
    number = 0
    with open_text(file, encoding) as text:
        blocks = _Utf8Blocks(text)
        try:
            options = {"multiple_values": True, "buf_size": _BLOCK_CHARS}
            if settings is None:
                pairs = ijson.kvitems(blocks, path, **options)
                values = ({"id": key, **value} if isinstance(value, dict) else value for key, value in pairs)
            elif "." in path:
                values = ijson.items(_with_one_list(ijson.parse(blocks, **options), file, path, settings), path)
            else:
                values = ijson.items(blocks, path, **options)
            for number, value in enumerate(values, 1):
                blocks.chars_since_record = 0
                if isinstance(value, dict):
                    yield Record(number, _flatten(value))
                else:
                    yield Record(number, [as_text(value)], MALFORMED)
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            hint = "Write null for NaN." if "NaN" in cause else cause.splitlines()[0]
            raise InputError(f"{file}: the JSON is broken after {number:,} records. {hint}") from None


def _with_one_list(events: Iterable[_Event], file: File, path: str, settings: InputSettings) -> Iterator[_Event]:
    """Refuse a second list with the same text field, whose reviews would be left out."""
    owners: dict[str, set[str]] = {}
    for event in events:
        owner, in_list, field = event[0].rpartition("item.")
        if event[1] == "string" and in_list and names_text(field, settings):
            if f"{owner}item" == path or not owner.startswith(path):
                owners.setdefault(field, set()).add(f"{owner}item")
            if path in (found := owners.get(field, set())) and len(found) > 1:
                lists = " and ".join(f"'{each.removesuffix('.item')}'" for each in sorted(found))
                raise InputError(f"{file}: both {lists} hold reviews. Save them as one list, or as a file each.")
        yield event


def _flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, object]:
    """Nested fields get dotted names."""
    flat: dict[str, object] = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat[prefix + key] = value
        elif len(value) == 1 and next(iter(value)).startswith("$"):  # MongoDB's {"$date": ...}
            flat |= _flatten({key: next(iter(value.values()))}, prefix)
        else:
            flat |= _flatten(value, f"{prefix}{key}.")
    return flat
