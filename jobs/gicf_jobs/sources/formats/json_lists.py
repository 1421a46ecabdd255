"""JSON documents with several collections of reviews, such as a list for each day, read as one table."""

from collections.abc import Iterator

import ijson

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.json_layout import (
    DEEPEST_NESTING,
    Each,
    Place,
    RecordSet,
    is_rated_text,
    name_place,
    records_within,
)
from gicf_jobs.sources.formats.records import flatten
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings

Event = tuple[str, object]
"""One step of ijson's parser: a kind such as `start_map` or `string`, and a value."""


class LikeCollections:
    """Streams the reviews that were found at one place, and those of each collection like theirs.

    Anything else that holds reviews refuses the file, since passing over it would lose them.
    """

    def __init__(self, file: File, reviews: RecordSet, settings: InputSettings) -> None:
        self._file = file
        self._reviews = reviews
        self._settings = settings
        self._is_keyed = reviews.place[-1] is Each.KEYED
        self._text_fields = reviews.text_fields or {reviews.wordiest_field}

    def values(self, events: Iterator[Event]) -> Iterator[object]:
        """Yield each review. One that lies under its id gets that as its `id`."""
        like = {self._reviews.place[:-1]}
        for first in events:
            for place, value in self._members(first, events, ()):
                collection = place[:-1]
                if collection not in like and self._is_like_reviews(value):
                    like.add(collection)
                if collection not in like:
                    self._refuse_reviews_in(value, place)
                elif not self._is_keyed:
                    yield value
                elif isinstance(value, dict):
                    yield {"id": place[-1], **value}

    def _members(self, first: Event, events: Iterator[Event], place: Place) -> Iterator[tuple[Place, object]]:
        """Within the value that starts with `first`, yield the values that lie as deep as the reviews do."""
        kind, scalar = first
        if len(place) > DEEPEST_NESTING:
            raise ijson.JSONError(f"it is nested over {DEEPEST_NESTING} deep")
        if self._is_as_deep_as_reviews(place):
            yield place, _build(first, events)
        elif kind == "start_array":
            while (event := next(events))[0] != "end_array":
                yield from self._members(event, events, (*place, Each.ITEM))
        elif kind == "start_map":
            while (event := next(events))[0] != "end_map":
                yield from self._members(next(events), events, (*place, str(event[1])))
        elif kind == "string" and place and place[-1] in self._text_fields:
            is_under_id = any(character.isdigit() for character in name_place(place[-2:-1]))
            if Each.ITEM in place or is_under_id:
                self._refuse_reviews_in({place[-1]: scalar}, place[:-1])

    def _is_as_deep_as_reviews(self, place: Place) -> bool:
        """Whether the place lies inside as many lists as the reviews do; or under as many keys, if they are keyed."""
        wanted = self._reviews.place
        if self._is_keyed:
            return len(place) == len(wanted) and isinstance(place[-1], str)
        return place.count(Each.ITEM) == wanted.count(Each.ITEM)

    def _is_like_reviews(self, value: object) -> bool:
        """Whether a value has the keys of a review, or its rating together with its text or with no other keys."""
        if not isinstance(value, dict):
            return False
        if frozenset(value) in self._reviews.key_sets:
            return True
        fields = flatten(value).keys()
        has_only_known_keys = any(value.keys() <= keys for keys in self._reviews.key_sets)
        return bool(fields & self._reviews.rating_fields and (fields & self._text_fields or has_only_known_keys))

    def _refuse_reviews_in(self, unread: object, place: Place) -> None:
        """Raise if a value that is about to be passed over holds a rated text, or the reviews' text field."""
        for inner_place, value in records_within(unread, place, self._settings):
            if not isinstance(value, dict):
                continue
            has_same_text = any(isinstance(flatten(value).get(name), str) for name in self._text_fields)
            if has_same_text or is_rated_text(value, self._settings):
                one, other = sorted(map(name_place, [self._reviews.place, inner_place]))
                raise InputError(
                    f"{self._file}: both '{one}' and '{other}' hold reviews, laid out differently. "
                    "Save them as one list, or as a file each."
                )


def _build(first: Event, events: Iterator[Event]) -> object:
    """Return the value that starts with `first`, taking the rest of its events from the stream."""
    builder = ijson.ObjectBuilder()
    depth = 0
    kind, value = first
    while True:
        builder.event(kind, value)
        if kind in ("start_map", "start_array"):
            depth += 1
        elif kind in ("end_map", "end_array"):
            depth -= 1
        if depth == 0:
            return builder.value
        kind, value = next(events)
