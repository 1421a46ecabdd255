"""The aclImdb layout: one review a file, as in train/pos/12_9.txt, where 9 is the rating."""

import re
from collections.abc import Sequence

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.records import MAX_RECORD_CHARS, Contents, Record
from gicf_jobs.sources.listing import File

_REVIEW_PATH = re.compile(r"(?:^|/)(?P<id>(?P<split>[^/]*)/(?P<kind>pos|neg|unsup)/\d+_(?P<stars>\d+))\.txt$")
_UNRATED = "unsup"


def imdb_reviews(name: str, files: Sequence[File], for_training: bool) -> list[File]:
    """Return the files that are reviews, if at least half are in this layout; else nothing.

    Unrated reviews count only when there are no others. Training on the test reviews too is refused.
    """
    matches = ((file, _REVIEW_PATH.search(file.location.path)) for file in files)
    reviews = [(file, path) for file, path in matches if path]
    if len(reviews) < len(files) / 2:
        return []
    if for_training and {"train", "test"} <= {path["split"] for _, path in reviews}:
        raise InputError(f"{name} holds both train/ and test/. Name one of them.")
    rated = [file for file, path in reviews if path["kind"] != _UNRATED]
    return rated or [file for file, _ in reviews]


def read_imdb_review(file: File, encoding: str | None) -> Contents:
    """Read one review's file as a table of one row, whose id and rating come from the file's path."""
    path = _REVIEW_PATH.search(file.location.path)
    assert path is not None
    with file.location.open() as stream:
        text = stream.read(min(file.size, MAX_RECORD_CHARS)).decode(encoding or "utf-8", "surrogateescape")
    rating = None if path["kind"] == _UNRATED else f"{path['stars']}/10"
    record = Record(1, [path["id"], rating, text])
    return Contents("aclImdb folders, one review a file", ["review_id", "rating", "text"], iter([record]))
