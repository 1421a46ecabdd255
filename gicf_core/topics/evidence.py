"""All that a clause's topic is decided from: its vector, its fit to each topic, and the tone of its review."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from gicf_core.arrays import Floats, group_means
from gicf_core.encoders import Encoder
from gicf_core.languages import seems_english
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.definitions import NO_FIT, Definitions
from gicf_core.topics.reviews import ReviewClauses
from gicf_core.topics.vectors import embed
from gicf_core.topics.wording import have_subjects, mask_all

SCORE_LIMIT = 0.01
"""Scores are kept this far from 0 and 1, so that their logits are finite."""


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each of the `clauses`."""

    clauses: ReviewClauses
    vectors: Floats
    """A block of columns for each encoder. Only that of the encoder which read the clause is not zero."""
    fits: Floats
    """A column for each topic. See `Definitions.fits`."""

    @property
    def tone(self) -> Floats:
        """The logit of each clause's sentiment: below 0 if it leans negative."""
        logits: Floats = logit(np.clip(self.clauses.scores, SCORE_LIMIT, 1 - SCORE_LIMIT))
        return logits

    @property
    def review_tone(self) -> Floats:
        """The mean tone of each clause's review."""
        return group_means(self.tone, self.clauses.sizes)[self.clauses.reviews]

    @property
    def review_length(self) -> Floats:
        """The logarithm of the number of clauses in each clause's review."""
        lengths: Floats = np.log(self.clauses.sizes)[self.clauses.reviews]
        return lengths


class EvidenceReader:
    """Gathers the evidence for one catalogue. It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoders: Sequence[Encoder]) -> None:
        """`encoders` are the catalogue's `encoder` and then, if it has one, its `foreign_encoder`."""
        self._ignored = catalogue.ignore
        self._topic_count = len(catalogue.topics)
        self._definitions = [Definitions(catalogue, encoder) for encoder in encoders]
        self._block_edges = np.cumsum([0, *(each.vectors.shape[1] for each in self._definitions)])

    @property
    def vector_size(self) -> int:
        """The number of columns of `Evidence.vectors`."""
        return int(self._block_edges[-1])

    def read(self, clauses: ReviewClauses, load_encoder: Callable[[int], Encoder]) -> Evidence:
        """Encode the clauses that have a subject. An encoder is loaded, by its place, only if it has work."""
        masked = mask_all(clauses.texts, self._ignored)
        has_subject = have_subjects(masked)
        readers = np.zeros(len(masked), dtype=int)
        if len(self._definitions) > 1:
            readers[:] = [not seems_english(text) for text in clauses.texts.to_pylist()]

        vectors = np.zeros((len(masked), self.vector_size), np.float32)
        fits = np.full((len(masked), self._topic_count), NO_FIT, np.float32)
        for reader in np.unique(readers[has_subject]):
            is_own = has_subject & (readers == reader)
            own_texts = masked.filter(is_own)
            own_vectors = embed(load_encoder(reader), own_texts)
            vectors[is_own, self._block_edges[reader] : self._block_edges[reader + 1]] = own_vectors
            fits[is_own] = self._definitions[reader].fits(own_texts, own_vectors)
        return Evidence(clauses, vectors, fits)
