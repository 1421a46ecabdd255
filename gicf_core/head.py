"""Everything from sentence vectors to scores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from gicf_core.arrays import Floats, Ints, apply_layer, group_means, positions_within

MOST_ATTENTION = 1.5
"""Limits the learned weight of a sentence, whose vector may be unlike any in training."""
PRAISE_GAIN = 4.0
"""Reservations count in full once the mean logit of a review's other sentences reaches its inverse."""


class Readings(NamedTuple):
    """All that a head takes from each vector."""

    logit: Floats
    attention: Floats
    leaning: Floats
    request: Floats
    reservation: Floats


@dataclass(frozen=True)
class Head:
    """A layer is one weight for each feature, then an intercept. `paper` and format 1 have only `theta`."""

    theta: Floats
    """The GICF layer."""
    attention: Floats | None = None
    """How much a sentence tells of its review's rating. It stresses opinions, and flattens facts."""
    leaning: Floats | None = None
    """What a sentence adds to the verdict, beyond its own logit."""
    request: Floats | None = None
    reservation: Floats | None = None
    """How like a mild complaint a sentence is. It counts only amid praise."""
    context: Floats | None = None
    """The weights of: attention, a neighbour, a neighbour across a contrast, the other sentences, and sureness."""
    pooling: Floats | None = None
    """For the verdict: the weight of each of `place_features`, the gain on logits, and an intercept."""
    word_buckets: Ints | None = None
    word_weights: Floats | None = None
    """For the verdict: of hashed words and pairs of words."""

    @classmethod
    def from_bytes(cls, content: bytes) -> Head:
        parts: dict[str, Any] = load(content)
        return cls(**parts)

    def to_bytes(self) -> bytes:
        return save({name: np.ascontiguousarray(part) for name, part in vars(self).items() if part is not None})

    @property
    def size(self) -> int:
        return len(self.theta) - 1

    def logits(self, vectors: Floats) -> Floats:
        return apply_layer(self.theta, vectors)

    def read(self, vectors: Floats) -> Readings:
        absent = np.zeros(len(vectors))
        layers = (self.theta, self.attention, self.leaning, self.request, self.reservation)
        return Readings(*(absent if layer is None else apply_layer(layer, vectors) for layer in layers))

    def scores(self, vectors: Floats) -> Floats:
        """Of sentences, each alone."""
        return sigmoid(self.logits(vectors) if self.context is None else self._stressed(self.read(vectors)))

    def scores_in_context(
        self, read: Readings, sizes: Ints, turns: NDArray[np.bool_], counts: Ints | None = None
    ) -> Floats:
        """Of whole reviews, end to end. `turns` marks what contrasts with the item before it.

        For clauses, `counts` has how many each sentence holds. The surer an item is by itself, the less its context
        moves it, which keeps the lone complaint in a glowing review.
        """
        own = self._stressed(read)
        if self.context is None or not len(own):
            return sigmoid(own)
        _, neighbour, contrast, others, sureness = self.context
        link = np.where(positions_within(sizes) == 0, 0, np.where(turns, contrast, neighbour))
        in_sentence = own if counts is None else np.repeat(group_means(own, counts) * counts, counts)
        rest = np.repeat(group_means(own, sizes), sizes) - in_sentence / np.repeat(sizes, sizes)
        if self.reservation is not None:
            own = self._stressed(read._replace(logit=read.logit - np.clip(PRAISE_GAIN * rest, 0, 1) * read.reservation))
        near = link * np.roll(own, 1) + np.roll(link * own, -1)
        return sigmoid(own + np.exp(-sureness * own**2) * (near + others * rest))

    @staticmethod
    def review_scores(scores: Floats, sizes: Ints) -> Floats:
        """A review is the mean of its sentences."""
        return group_means(scores, sizes)

    def verdict_logits(self, read: Readings, sizes: Ints) -> Floats:
        """A mean that is weighted by attention, without the words' part."""
        assert self.pooling is not None
        weights = np.exp(np.clip(read.attention + place_features(read.logit, sizes) @ self.pooling[:-2], -20, 20))
        values = self.pooling[-2] * read.logit + read.leaning
        logits: Floats = group_means(weights * values, sizes) / group_means(weights, sizes) + self.pooling[-1]
        return logits

    def _stressed(self, read: Readings) -> Floats:
        if self.context is None:
            return read.logit
        stress: Floats = np.exp(self.context[0] * np.clip(read.attention, -MOST_ATTENTION, MOST_ATTENTION))
        return read.logit * stress


def place_features(logits: Floats, sizes: Ints) -> Floats:
    """Whether a sentence is first or last, where it stands, and how sure it is."""
    place, size = positions_within(sizes), np.repeat(sizes, sizes)
    along = (place + 0.5) / size - 0.5
    return np.column_stack([place == 0, place == size - 1, along, 4 * along**2, np.abs(logits)])


def sigmoid(logits: Floats) -> Floats:
    """Through tanh, which cannot overflow."""
    scores: Floats = 0.5 + 0.5 * np.tanh(logits / 2)
    return scores
