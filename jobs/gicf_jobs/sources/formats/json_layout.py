"""Where in a JSON file the reviews are, judged from its start.

Places are named by ijson's paths: keys joined by dots, with `item` for the elements of a list. So the reviews of
`{"data": {"reviews": [{...}]}}` are at `data.reviews.item`, and the path of a top-level value is empty.
"""

import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import ijson

from gicf_core.errors import InputError
from gicf_core.text.prose import word_count
from gicf_jobs.sources.detection.names import names_rating, names_text
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings

_PYTHON_NON_NUMBERS = re.compile(r"NaN|-?Infinity")
_EMPTY_LIST = re.compile(r"\[\s*]")
_FEWEST_WORDS_OF_REVIEW = 3
"""A shorter string at the top level is more likely a status, such as "OK". Not tuned."""


class JsonEvent(NamedTuple):
    """One step of ijson's parser."""

    path: str
    kind: str
    """`start_map`, `end_array`, `string`, `number` and so on."""
    value: object


def first_events(head: str) -> list[JsonEvent]:
    """Parse the start of a file as far as it goes."""
    events: list[JsonEvent] = []
    parsable = _PYTHON_NON_NUMBERS.sub("0", head)  # They are not JSON, and would end the search early.
    with suppress(ijson.JSONError, UnicodeError):  # The sample ends anywhere.
        for event in ijson.parse(io.BytesIO(parsable.encode(errors="replace")), multiple_values=True):
            events.append(JsonEvent(*event))
    return events


def _split_path(path: str) -> tuple[str, str]:
    """Split a path after its last list: `data.item.user.name` is the field `user.name` of a record at `data.item`."""
    parts = path.split(".")
    depth = max((position for position, part in enumerate(parts, 1) if part == "item"), default=0)
    return ".".join(parts[:depth]), ".".join(parts[depth:])


@dataclass
class _Outline:
    """What a file's start holds. The lists and sets hold paths."""

    documents: int = 0
    """How many objects there are at the top level. JSON Lines has one a line."""
    records_with_text: list[str] = field(default_factory=list)
    records_with_rating: set[str] = field(default_factory=set)
    objects_in_lists: list[str] = field(default_factory=list)
    closed_lists: list[str] = field(default_factory=list)
    has_text_as_column: bool = False
    """Whether a text field holds all the reviews, as in pandas' `{"text": {"0": "Good", "1": "Bad"}}`."""


def _outline(events: Sequence[JsonEvent], settings: InputSettings) -> _Outline:
    """Note where the events show records, texts and ratings."""
    outline = _Outline()
    for path, kind, _ in events:
        record_path, field_name = _split_path(path)
        top_key, _, below_top_key = path.partition(".")
        if kind == "string" and names_text(field_name, settings):
            outline.records_with_text.append(record_path)
        elif kind == "string" and path.count(".") == 1 and names_text(top_key, settings):
            outline.has_text_as_column |= below_top_key == "item" or below_top_key.isdecimal()
        elif kind in ("string", "number") and names_rating(field_name, settings):
            outline.records_with_rating.add(record_path)
        elif kind == "start_map" and not path:
            outline.documents += 1
        elif kind == "start_map" and path == record_path:
            outline.objects_in_lists.append(path)
        elif kind == "end_array":
            outline.closed_lists.append(path)
    return outline


def path_to_reviews(file: File, head: str, events: Sequence[JsonEvent], settings: InputSettings) -> str:
    """Return the path of the objects that are reviews: usually the outermost that have a text field."""
    outline = _outline(events, settings)
    if outline.has_text_as_column and not outline.records_with_text and outline.documents == 1:
        raise InputError(f"{file}: this JSON is laid out by column. Save one object a review (orient='records').")
    if _EMPTY_LIST.match(head):
        return "item"
    has_records = outline.records_with_text or outline.records_with_rating or outline.objects_in_lists
    if not has_records and outline.documents == 1 and outline.closed_lists:
        return f"{outline.closed_lists[0]}.item"  # An API's answer for a day without reviews.
    is_one_document = outline.documents < 2
    if not outline.records_with_text:  # The outermost list of objects has the names that the user must choose from.
        return min(outline.objects_in_lists, key=len, default="") if is_one_document else ""

    def reasons_against(path: str) -> tuple[bool, bool, bool, int]:
        may_be_replies = path.count("item") > 1
        lacks_rating = path not in outline.records_with_rating
        may_be_api_message = is_one_document and not path
        return may_be_replies, lacks_rating, may_be_api_message, len(path)

    return min(outline.records_with_text, key=reasons_against)


def path_to_keyed_reviews(events: Sequence[JsonEvent]) -> str | None:
    """Return the path of an object that holds reviews under their ids, as in `{"9001": {...}}`; None if there is none.

    A key counts as an id if it holds a digit.
    """
    objects = [event.path for event in events if event.kind == "start_map" and "item" not in event.path.split(".")]
    ids_by_parent: Counter[str] = Counter()
    for path in objects:
        parent, _, key = path.rpartition(".")
        if re.search(r"\d", key):
            ids_by_parent[parent] += 1
    is_one_document = objects.count("") == 1
    if not ids_by_parent or not is_one_document:
        return None
    top_level_strings = [str(event.value) for event in events if event.kind == "string" and "." not in event.path]
    is_itself_a_review = any(word_count([string]) >= _FEWEST_WORDS_OF_REVIEW for string in top_level_strings)
    if is_itself_a_review and ids_by_parent.total() == 1:
        return None
    return max(ids_by_parent, key=ids_by_parent.__getitem__)


def words_by_field(events: Sequence[JsonEvent]) -> Counter[str]:
    """Count the words in each field of the records. Fields with none are left out."""
    words: Counter[str] = Counter()
    for path, kind, value in events:
        field_name = path.rpartition("item.")[2]
        words[field_name] += word_count([str(value)]) if kind == "string" else 0
    return Counter({name: count for name, count in words.items() if count})
