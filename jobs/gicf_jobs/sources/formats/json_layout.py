"""Where in a JSON file the reviews are, judged from its start."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

import ijson

from gicf_core.errors import InputError
from gicf_core.text.prose import is_prose, word_count
from gicf_jobs.sources.detection.names import TEXT_WORDS, mentions, names_rating, names_text
from gicf_jobs.sources.formats.records import flatten
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings

DEEPEST_NESTING = 100
_PYTHON_NON_NUMBERS = re.compile(r"NaN|-?Infinity")
_FEWEST_WORDS_OF_REVIEW = 3
"""Fewer words are more likely a status, such as "OK". Not tuned."""


class Each(Enum):
    """A step from a collection to any one of its records."""

    ITEM = "of a list"
    KEYED = "of an object that holds records under their ids"


Place = tuple[str | Each, ...]
"""The steps from the top of a document. The reviews of `{"data": [{...}]}` are at `("data", Each.ITEM)`."""


def name_place(place: Place) -> str:
    """Name a place for the user by its keys, as in `data.reviews`."""
    return ".".join(step for step in place if isinstance(step, str))


@dataclass(frozen=True)
class RecordSet:
    """The objects at one place in a file's start, and what they look like."""

    place: Place
    key_sets: set[frozenset[str]]
    """The keys of each. They may differ, as JSON leaves out those that have no value."""
    text_fields: set[str]
    """Those with a usual name, or the one that the user gave."""
    rating_fields: set[str]
    wordiest_field: str
    words: int
    has_prose: bool
    says_one_thing: bool
    """Whether several records all have one text, as the pages of an API's answer all say "Success"."""

    @classmethod
    def of(cls, place: Place, records: Sequence[Mapping[str, Any]], settings: InputSettings) -> Self:
        """Describe these objects, which lie at this place."""
        strings: dict[str, list[str]] = defaultdict(list)
        scalar_fields = set()
        for record in records:
            for name, value in flatten(record).items():
                if isinstance(value, str):
                    strings[name].append(value)
                if value is not None and not isinstance(value, list):
                    scalar_fields.add(name)
        text_fields = {name for name in strings if names_text(name, settings)}
        texts = [text for name in text_fields for text in strings[name]]
        words = {name: word_count(values) for name, values in strings.items()}
        return cls(
            place=place,
            key_sets={frozenset(record) for record in records},
            text_fields=text_fields,
            rating_fields={name for name in scalar_fields if names_rating(name, settings)},
            wordiest_field=max(words, key=words.__getitem__, default=""),
            words=sum(words.values()),
            has_prose=any(map(is_prose, strings.values())),
            says_one_thing=len(texts) > 1 and len(set(texts)) == 1,
        )


def find_reviews(file: File, head: str, settings: InputSettings) -> RecordSet:
    """Return the objects that are reviews: usually the outermost that have a text field."""
    documents = _parse_as_far_as_possible(head)
    is_one_document = len(documents) == 1
    records: dict[Place, list[Mapping[str, Any]]] = defaultdict(list)
    for document in documents:
        for place, value in records_within(document, (), settings, in_record=not is_one_document):
            records[place] += [value] if isinstance(value, dict) else []
    # A list without objects is a candidate too. It may be an API's answer for a day without reviews.
    candidates = [RecordSet.of(place, objects, settings) for place, objects in records.items()]
    candidates = [each for each in candidates if not _is_attached_to_review(each, candidates)]

    def may_be_envelope(each: RecordSet) -> bool:
        return is_one_document and not each.place

    def reasons_against_text(each: RecordSet) -> tuple[int, ...]:
        is_status = each.says_one_thing and not each.rating_fields
        may_be_replies = each.place.count(Each.ITEM) > 1
        return is_status, may_be_replies, not each.rating_fields, may_be_envelope(each), len(each.place)

    def reasons_against_words(each: RecordSet) -> tuple[int, ...]:
        is_envelope = may_be_envelope(each) and not each.rating_fields
        is_wordless = each.words < _FEWEST_WORDS_OF_REVIEW
        return is_envelope, is_wordless, not each.rating_fields, not each.key_sets, -each.words

    with_text = [each for each in candidates if each.text_fields]
    if with_text:
        return min(with_text, key=reasons_against_text)
    if is_one_document and _has_text_as_column(documents[0], settings):
        raise InputError(f"{file}: this JSON is laid out by column. Save one object a review (orient='records').")
    return min(candidates, key=reasons_against_words, default=RecordSet.of((), [], settings))


def _is_attached_to_review(records: RecordSet, others: Sequence[RecordSet]) -> bool:
    """Whether these are replies or photos: named so, or unrated objects inside rated ones that have their own prose."""
    key = name_place(records.place[-2:])
    if records.rating_fields or mentions(key, TEXT_WORDS):
        return False
    outer = [each for each in others if each.place == records.place[:-2]]
    return mentions(key, "reply|replies") or any(each.rating_fields and each.has_prose for each in outer if key)


def records_within(
    value: object, place: Place, settings: InputSettings, in_record: bool = False
) -> Iterator[tuple[Place, object]]:
    """Yield the value and the members of every collection inside it, with their places. An empty list yields None."""
    return _collected_values(_mark_keyed(value, settings, in_record), place)


def _collected_values(value: object, place: Place, is_collected: bool = True) -> Iterator[tuple[Place, object]]:
    if is_collected and not isinstance(value, list):
        yield place, value
    if isinstance(value, list):
        step = Each.KEYED if isinstance(value, _KeyedRecords) else Each.ITEM
        for member in value or [None]:
            yield from _collected_values(member, (*place, step))
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _collected_values(inner, (*place, key), is_collected=False)


def _parse_as_far_as_possible(head: str) -> list[Any]:
    """Return the top-level values of a file's start. The last may be cut short."""
    builder = ijson.ObjectBuilder()
    builder.event("start_array", None)
    parsable = _PYTHON_NON_NUMBERS.sub("0", head)  # They are not JSON, and would end the search early.
    depth = 0
    with suppress(ijson.JSONError, UnicodeError):  # The sample ends anywhere.
        for kind, value in ijson.basic_parse(io.BytesIO(parsable.encode(errors="replace")), multiple_values=True):
            depth += kind.startswith("start") - kind.startswith("end")
            if depth > DEEPEST_NESTING:
                break
            builder.event(kind, value)
    return list(builder.value)


class _KeyedRecords(list[object]):
    """The records of an object such as `{"9001": {...}, "9002": {...}}`, which is a collection and no record."""


def _mark_keyed(value: object, settings: InputSettings, in_record: bool) -> object:
    """Return a copy of the value with `_KeyedRecords` in place of each object that holds records under their ids.

    The signs are digits in the keys, and values that look like reviews. Inside what may be a review it takes both,
    since a survey's answers are named q1 and q2.
    """
    if isinstance(value, list):
        return [_mark_keyed(member, settings, in_record=True) for member in value]
    if not isinstance(value, dict):
        return value
    objects = {key: inner for key, inner in value.items() if isinstance(inner, dict)}
    has_id_keys = sum(bool(re.search(r"\d", key)) for key in objects) > len(value) / 2
    reviews = sum(is_rated_text(inner, settings) for inner in objects.values())
    is_keyed = (has_id_keys and reviews > 0) if in_record else (has_id_keys or reviews > 1)
    if is_keyed and not is_rated_text(value, settings):
        return _KeyedRecords(_mark_keyed(inner, settings, in_record=True) for inner in objects.values())
    return {key: _mark_keyed(inner, settings, in_record) for key, inner in value.items()}


def is_rated_text(record: Mapping[str, Any], settings: InputSettings) -> bool:
    """Whether an object has both a text and a rating under usual names."""
    has_text = any(isinstance(value, str) and names_text(key, settings) for key, value in record.items())
    return has_text and any(names_rating(key, settings) for key in record)


def _has_text_as_column(document: object, settings: InputSettings) -> bool:
    """Whether a text field holds all the reviews, as in pandas' `{"text": {"0": "Good", "1": "Bad"}}`."""
    fields = document.items() if isinstance(document, dict) else ()
    for column in [value for name, value in fields if names_text(name, settings)]:
        if isinstance(column, dict):
            column = [value for row, value in column.items() if row.isdecimal()]
        if isinstance(column, list) and any(isinstance(value, str) for value in column):
            return True
    return False
