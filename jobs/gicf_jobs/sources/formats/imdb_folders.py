"""The aclImdb layout: one review a file, as in train/pos/12_9.txt, where 9 is the rating."""

import re
from collections.abc import Sequence

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, Contents, Record
from gicf_jobs.sources.listing import File

_REVIEW = re.compile(r"(?:^|/)(?P<id>(?P<split>[^/]*)/(?P<kind>pos|neg|unsup)/\d+_(?P<stars>\d+))\.txt$")


def imdb_reviews(name: str, files: Sequence[File], for_training: bool) -> list[File]:
    """The reviews, if the files are in this layout. Unrated ones count only when there are no others."""
    found = [(file, match) for file in files if (match := _REVIEW.search(file.location.path))]
    if len(found) * 2 < len(files):
        return []
    if for_training and {"train", "test"} <= {match["split"] for _, match in found}:
        raise InputError(f"{name} holds both train/ and test/. Name one of them.")
    return [file for file, match in found if match["kind"] != "unsup"] or [file for file, _ in found]


def read_imdb_review(file: File, encoding: str | None) -> Contents:
    match = _REVIEW.search(file.location.path)
    assert match is not None
    with file.location.open() as stream:
        text = stream.read(min(file.size, MAX_RECORD_CHARS)).decode(encoding or "utf-8", "surrogateescape")
    rating = None if match["kind"] == "unsup" else f"{match['stars']}/10"
    record = Record(1, [match["id"], rating, text])
    return Contents("aclImdb folders, one review a file", ["review_id", "rating", "text"], iter([record]))
