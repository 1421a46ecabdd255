"""From a clause to its topic: the nearest one in the space of an encoder made for similarity."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.arrays import Floats, Ints, unit
from gicf_core.encoders import Encoder
from gicf_core.languages import seems_english
from gicf_core.text.columns import Texts, as_column
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.reviews import ReviewClauses
from gicf_core.topics.wording import have_subjects, mask_all, masker

NO_TOPIC = -1
LEAST_SIMILARITY = 0.15
VERDICT_MARGIN = 0.15
READ_CHARS = 300
# Model-written. A clause that is clearly nearer to one of these groups than to any topic has no subject.
VERDICTS = (
    ("Terrible.", "Absolutely awful!", "This is ridiculous.", "What a joke.", "Unacceptable.", "So frustrating."),
    ("Avoid it.", "Stay away!", "I do not recommend it.", "Never again.", "Do not use this company."),
    ("Very disappointed.", "The worst experience ever.", "A waste of time.", "One star."),
    ("Great!", "I love it.", "Highly recommended.", "The best ever.", "Thank you!"),
    ("Please fix this.", "Please help.", "Sort it out.", "It is a problem."),
)


def embed(encoder: Encoder, texts: Texts) -> Floats:
    return unit(encoder.encode(pc.utf8_slice_codeunits(as_column(texts), 0, READ_CHARS)))


def means(encoder: Encoder, groups: Iterable[Sequence[str]]) -> Floats:
    return unit(np.stack([embed(encoder, texts).mean(axis=0) for texts in groups]))


def described(catalogue: Catalogue) -> list[list[str]]:
    """What defines each topic: its examples, or else its name."""
    return [[*map(masker(catalogue.ignore), topic.examples)] or [topic.name] for topic in catalogue.topics]


class _EncoderMatcher:
    """It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoder: Encoder) -> None:
        self.keys, self.ignored = [topic.key for topic in catalogue.topics], catalogue.ignore
        bare = [[*map(masker(self.ignored), texts)] for texts in catalogue.no_topic if texts]
        self._means = means(encoder, [*described(catalogue), *bare, *VERDICTS])

    def nearest(self, vectors: Floats) -> Ints:
        similarity = vectors @ self._means.T
        similarity[:, len(self.keys) :] -= VERDICT_MARGIN
        best = similarity.argmax(axis=1)
        return np.where((best < len(self.keys)) & (similarity.max(axis=1) >= LEAST_SIMILARITY), best, NO_TOPIC)

    def assign(self, encoder: Encoder, texts: pa.Array) -> Ints:
        masked, topics = mask_all(texts, self.ignored), np.full(len(texts), NO_TOPIC)
        if (telling := have_subjects(masked)).any():
            topics[telling] = self.nearest(embed(encoder, masked.filter(telling)))
        return topics


class Matcher:
    """Gives clauses their topics. It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoders: Sequence[Encoder]) -> None:
        """`encoders` are the catalogue's `encoder` and then, if it has one, its `foreign_encoder`."""
        self._matchers = [_EncoderMatcher(catalogue, encoder) for encoder in encoders]

    def assign(self, clauses: ReviewClauses, encoders: Sequence[Callable[[], Encoder]]) -> pa.Array:
        """Return the key of each clause's topic, or null. An encoder is loaded only if it has work."""
        topics = np.full(len(clauses.texts), NO_TOPIC)
        readers = np.zeros(len(clauses.texts), dtype=int)
        if len(self._matchers) > 1:
            readers[:] = [not seems_english(text) for text in clauses.texts.to_pylist()]
        for reader in np.unique(readers):
            own = readers == reader
            topics[own] = self._matchers[reader].assign(encoders[reader](), clauses.texts.filter(own))
        return pa.array(self._matchers[0].keys, pa.string()).take(pa.array(topics, mask=topics == NO_TOPIC))
