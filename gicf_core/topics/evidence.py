"""All that a clause's topic is decided from: its vector, its fit to each topic, and the tone of its review."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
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


class VectorBlock(NamedTuple):
    """What one encoder read."""

    is_read: NDArray[np.bool_]
    """A flag for each clause."""
    vectors: Floats
    """A row for each clause that it read."""


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each of the `clauses`."""

    clauses: ReviewClauses
    blocks: Sequence[VectorBlock]
    fits: Floats
    """A column for each topic. See `Definitions.fits`."""

    @cached_property
    def vectors(self) -> Floats:
        """A block of columns for each encoder. Only that of the encoder which read the clause is not zero."""
        spread = [np.zeros((len(self.fits), block.vectors.shape[1]), np.float32) for block in self.blocks]
        for columns, block in zip(spread, self.blocks, strict=True):
            columns[block.is_read] = block.vectors
        return np.hstack(spread)

    @cached_property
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

    @property
    def vector_size(self) -> int:
        """The number of columns of `Evidence.vectors`."""
        return sum(each.vectors.shape[1] for each in self._definitions)

    def read(self, clauses: ReviewClauses, load_encoder: Callable[[int], Encoder]) -> Evidence:
        """Encode the clauses that have a subject. An encoder is loaded, by its place, only if it has work."""
        masked = mask_all(clauses.texts, self._ignored)
        has_subject = have_subjects(masked)
        readers = np.zeros(len(masked), dtype=int)
        if len(self._definitions) > 1:
            readers[:] = [not seems_english(text) for text in clauses.texts.to_pylist()]

        blocks = []
        fits = np.full((len(masked), self._topic_count), NO_FIT, np.float32)
        for reader, definitions in enumerate(self._definitions):
            is_own = has_subject & (readers == reader)
            own_vectors = definitions.vectors[:0]
            if is_own.any():
                own_texts = masked.filter(is_own)
                own_vectors = embed(load_encoder(reader), own_texts)
                fits[is_own] = definitions.fits(own_texts, own_vectors)
            blocks.append(VectorBlock(is_own, own_vectors))
        return Evidence(clauses, blocks, fits)
