"""An encoder that needs no download, and reviews written as lists of clauses."""

import zlib

import numpy as np
import pyarrow as pa
import pytest

from gicf_core.topics.reviews import ReviewClauses
from gicf_core.topics.wording import tells, words_of

SCORES = {"complaint": 0.1, "request": 0.5, "other": 0.4, "praise": 0.9}


class WordEncoder:
    """Each telling word has a random direction of its own, so texts are alike when they share such words."""

    def encode(self, texts):
        def direction(word):
            return np.random.default_rng(zlib.crc32(word.encode())).normal(size=256)

        def vector(text):
            words = words_of(text)
            return sum(map(direction, [word for word in words if tells(word)] or words))

        return np.array([vector(text) for text in texts.to_pylist()], np.float32)


@pytest.fixture(scope="session")
def encoder():
    return WordEncoder()


@pytest.fixture(scope="session")
def clauses_of():
    """From reviews to ReviewClauses. A clause is a complaint's text, or a text and a kind. Ids count from 0."""

    def build(reviews):
        rows = []
        for number, review in enumerate(reviews):
            for clause in review:
                text, kind = (clause, "complaint") if isinstance(clause, str) else clause
                rows.append({"review_id": str(number), "text": text, "kind": kind, "score": SCORES[kind]})
        return ReviewClauses.from_rows(pa.Table.from_pylist(rows), "text")

    return build
