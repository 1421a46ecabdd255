"""Vectors that an earlier step of a run has computed, so that a transformer encodes no text twice.

A text's vector does not depend on its batch, so using a known one changes no result.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.arrays import Floats
from gicf_core.encoders import Encoder
from gicf_core.model import SentimentModel
from gicf_core.text.columns import Texts, as_strings
from gicf_jobs.base.storage import Location

MOST_KNOWN = 30_000
"""The most vectors that a process keeps for one encoder: some tens of megabytes. A round number."""
READ_REVIEWS = 256

VectorsByText = Mapping[str, Floats]


class RememberingEncoder:
    """An encoder that keeps the vectors of the first MOST_KNOWN texts that it is given."""

    def __init__(self, encoder: Encoder, known: VectorsByText | None = None) -> None:
        self._encoder = encoder
        self.known = dict(known or {})

    def encode(self, sentences: Texts) -> Floats:
        """One float32 row for each sentence."""
        texts = as_strings(sentences)
        vectors = _look_up(texts, self.known, lambda places: self._encoder.encode([texts[place] for place in places]))
        room = max(0, MOST_KNOWN - len(self.known))
        self.known.update(zip(texts[:room], vectors[:room].copy(), strict=True))
        return vectors


def known_vectors(encoder: Encoder) -> VectorsByText:
    """The vectors that the encoder has remembered so far, if it is one that remembers."""
    return dict(encoder.known) if isinstance(encoder, RememberingEncoder) else {}


def embed_unless_stored(model: SentimentModel, sentences: pa.Array, files: tuple[Location, ...]) -> Floats:
    """What `model.embed` gives, with the vectors that the embed step has in these files taken from there."""
    as_read = as_strings(model.splitter.as_read(sentences))
    return _look_up(as_read, _read_stored(files), lambda places: model.embed(sentences.take(np.array(places, int))))


def _look_up(texts: Sequence[str], known: VectorsByText, encode_at: Callable[[list[int]], Floats]) -> Floats:
    """Each text's vector. `encode_at` is given the places of the texts that are not known."""
    unknown = [place for place, text in enumerate(texts) if text not in known]
    if len(unknown) == len(texts):
        return encode_at(unknown)
    encoded = dict(zip(unknown, encode_at(unknown), strict=True)) if unknown else {}
    return np.stack([encoded[place] if place in encoded else known[text] for place, text in enumerate(texts)])


@lru_cache(maxsize=1)  # Each writing of the files gives them new names.
def _read_stored(files: tuple[Location, ...]) -> VectorsByText:
    """Read about MOST_KNOWN of the sentences in the embed step's files, with their vectors."""
    known: dict[str, Floats] = {}
    for file in files:
        with file.open() as content:
            for batch in pq.ParquetFile(content).iter_batches(READ_REVIEWS, columns=["sentences", "vectors"]):
                for review in batch.to_pylist():
                    vectors = np.frombuffer(review["vectors"], "<f4").reshape(len(review["sentences"]), -1)
                    known.update(zip(review["sentences"], vectors, strict=True))
                if len(known) >= MOST_KNOWN:
                    return known
    return known
