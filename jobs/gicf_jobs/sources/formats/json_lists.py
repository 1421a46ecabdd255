"""JSON documents with several lists. Those whose records have the same fields, such as one a day, are one table.

A `path` is ijson's name for a place in a document: keys joined by dots, with `item` for the elements of a list.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import ijson

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.names import names_text
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings

Event = tuple[str, str, object]
"""One step of ijson's parser: a path, a kind such as `start_map` or `string`, and a value."""


@dataclass(frozen=True)
class ReviewList:
    """The list that was chosen to hold the reviews, and what its first records look like."""

    path: str
    """That of its elements."""
    key_sets: set[frozenset[str]]
    """The keys of each record. They may differ, as JSON leaves out those that have no value."""
    text_fields: set[str]

    @classmethod
    def at(cls, path: str, first_events: Sequence[Event], settings: InputSettings) -> Self:
        """Describe the list at `path` from the events of the file's start."""
        key_sets = set()
        text_fields = set()
        keys: list[str] = []
        for event_path, kind, value in first_events:
            list_path, field = _list_and_field(event_path)
            if kind == "string" and list_path == path and names_text(field, settings):
                text_fields.add(field)
            elif kind == "map_key" and event_path == path:
                keys.append(str(value))
            elif kind == "end_map" and event_path == path and keys:
                key_sets.add(frozenset(keys))
                keys = []
        return cls(path, key_sets, text_fields)


def values_of_like_lists(file: File, events: Iterator[Event], reviews: ReviewList) -> Iterator[object]:
    """Yield the elements of the list of reviews, and of each list that starts with a record like one of its own.

    Such a list must lie inside as many other lists. Any other list with a review's text field refuses the file, since
    passing over it could lose reviews.
    """
    depth = _list_depth(reviews.path)
    is_like_reviews = {reviews.path: True}
    for event in events:
        path = event[0]
        if not (path.endswith(".item") and _list_depth(path) == depth):
            _refuse_texts_among(file, [event], reviews)
            continue
        element_events = _rest_of_value(event, events)
        element = _build(element_events)
        if path not in is_like_reviews:
            is_like_reviews[path] = isinstance(element, dict) and frozenset(element) in reviews.key_sets
        if is_like_reviews[path]:
            yield element
        else:
            _refuse_texts_among(file, element_events, reviews)


def _rest_of_value(first: Event, events: Iterator[Event]) -> list[Event]:
    """Return all the events of the value that starts with `first`, taking the others from the stream."""
    taken = [first]
    path, kind, _ = first
    if kind in ("start_map", "start_array"):
        for event in events:
            taken.append(event)
            if event[0] == path and event[1] in ("end_map", "end_array"):
                break
    return taken


def _build(events: Iterable[Event]) -> object:
    """Return the value that these events spell."""
    builder = ijson.ObjectBuilder()
    for _, kind, value in events:
        builder.event(kind, value)
    return builder.value


def _refuse_texts_among(file: File, unread: Iterable[Event], reviews: ReviewList) -> None:
    """Raise if events that are about to be passed over show a list's record with a review's text field."""
    for path, kind, _ in unread:
        list_path, field = _list_and_field(path)
        if kind == "string" and list_path and field in reviews.text_fields:
            names = " and ".join(f"'{each.removesuffix('.item')}'" for each in sorted([reviews.path, list_path]))
            raise InputError(
                f"{file}: both {names} hold reviews, laid out differently. Save them as one list, or as a file each."
            )


def _list_and_field(path: str) -> tuple[str, str]:
    """Split a path after its last list: `data.item.user.name` gives `data.item` and `user.name`. No list gives ""."""
    before_list, in_list, field = path.rpartition(".item.")
    return (f"{before_list}.item" if in_list else ""), field


def _list_depth(path: str) -> int:
    """Return how many lists a place lies inside."""
    return path.split(".").count("item")
