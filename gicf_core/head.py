"""The head: everything from sentence vectors to scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from gicf_core.arrays import Floats, Ints, apply_layer, group_means, group_sums, positions_within

MOST_ATTENTION = 1.5
"""Limits the learned weight of a sentence, whose vector may be unlike any in training. Its basis is not recorded."""
PRAISE_GAIN = 4.0
"""Reservations count in full once the rest of a review has a mean logit of 1 / this. Chosen on tuning reviews."""
LARGEST_EXPONENT = 20
"""Keeps the verdict's weights from overflowing."""


class Readings(NamedTuple):
    """What each layer of a head gives for some vectors. A layer that the head lacks gives zeros."""

    logit: Floats
    attention: Floats
    leaning: Floats
    request: Floats
    reservation: Floats
    opinion: Floats


class ContextWeights(NamedTuple):
    """How a sentence's logit is moved by its review. `Head.context` stores these in this order."""

    attention: float
    """How strongly its attention scales its own logit, in a head with no opinion layer."""
    neighbour: float
    """The share of a neighbour's logit that it gains."""
    contrast: float
    """The same, across a contrast such as "but"."""
    others: float
    """The share that it gains of the mean logit of the rest of the review."""
    sureness: float
    """How quickly these gains fade as its own logit grows."""


CONTEXT_WEIGHTS = ContextWeights(attention=0.6, neighbour=0.15, contrast=-0.5, others=0.3, sureness=0.5)
"""Those of a new model. They are fixed, because ratings would teach every sentence its review's score."""
CONTEXT_WITH_OPINION_LAYER = CONTEXT_WEIGHTS._replace(neighbour=0.05, contrast=-0.3)
"""A flattened fact is easily swayed, so its neighbours count for less. Chosen on the tuning reviews."""


class VerdictWeights(NamedTuple):
    """How a review's sentences are pooled into its verdict. `Head.pooling` stores these end to end."""

    places: Floats
    """One for each of `place_features`."""
    logit_gain: float
    intercept: float

    @classmethod
    def unpack(cls, stored: Floats) -> VerdictWeights:
        """Name the parts of a stored array."""
        return cls(places=stored[:-2], logit_gain=stored[-2], intercept=stored[-1])

    def pack(self) -> Floats:
        """The array that is stored."""
        return np.append(self.places, [self.logit_gain, self.intercept])


@dataclass(frozen=True)
class Head:
    """The linear layers that turn a sentence's vector into its score, and a review's sentences into its verdict.

    A layer is one weight for each feature, then an intercept. A plain GICF head has only `theta`.
    """

    theta: Floats
    """The GICF layer, which gives the logit."""
    attention: Floats | None = None
    """How much a sentence tells of its review's rating. With no opinion layer, it also flattens facts."""
    leaning: Floats | None = None
    """What a sentence adds to the verdict, beyond its own logit."""
    request: Floats | None = None
    """Above zero for a sentence that asks for something."""
    reservation: Floats | None = None
    """How like a mild complaint a sentence is. It counts only amid praise. Only models of format 2 have one."""
    context: Floats | None = None
    """See `ContextWeights`."""
    pooling: Floats | None = None
    """See `VerdictWeights`."""
    word_buckets: Ints | None = None
    """The hashes of the words and pairs of words that count in the verdict."""
    word_weights: Floats | None = None
    """The weight of each of those."""
    opinion: Floats | None = None
    """The logit of a sentence's holding an opinion at all. That chance scales its logit, which flattens facts."""

    @classmethod
    def from_bytes(cls, content: bytes) -> Head:
        """Read a head from the content of its safetensors file."""
        parts: dict[str, Any] = load(content)
        return cls(**parts)

    def to_bytes(self) -> bytes:
        """The content of the head's safetensors file."""
        return save({name: np.ascontiguousarray(part) for name, part in vars(self).items() if part is not None})

    @property
    def size(self) -> int:
        """The number of features in a vector."""
        return len(self.theta) - 1

    def with_context(self) -> Head:
        """This head, set to score each sentence in the context of its review."""
        weights = CONTEXT_WEIGHTS if self.opinion is None else CONTEXT_WITH_OPINION_LAYER
        return replace(self, context=np.array(weights))

    def logits(self, vectors: Floats) -> Floats:
        """What the GICF layer alone gives for each vector."""
        return apply_layer(self.theta, vectors)

    def read(self, vectors: Floats) -> Readings:
        """Apply every layer to the vectors. Scoring needs nothing else from them."""
        absent = np.zeros(len(vectors))
        layers = (self.theta, self.attention, self.leaning, self.request, self.reservation, self.opinion)
        return Readings(*(absent if layer is None else apply_layer(layer, vectors) for layer in layers))

    def scores(self, vectors: Floats) -> Floats:
        """The score of each sentence, taken alone."""
        if self.context is None:
            return sigmoid(self.logits(vectors))
        return self.scores_alone(self.read(vectors))

    def scores_alone(self, read: Readings) -> Floats:
        """As `scores`, from the sentences' readings."""
        return sigmoid(read.logit * self._stress(read))

    def _stress(self, read: Readings) -> Floats:
        """The factor on each item's logit, which is low for a plain fact."""
        if self.opinion is not None:
            return sigmoid(read.opinion)
        weight = 0 if self.context is None else ContextWeights(*self.context).attention
        stress: Floats = np.exp(weight * np.clip(read.attention, -MOST_ATTENTION, MOST_ATTENTION))
        return stress

    def scores_in_context(
        self, read: Readings, sizes: Ints, is_contrast: NDArray[np.bool_], counts: Ints | None = None
    ) -> Floats:
        """The score of each item, a sentence or a clause, of whole reviews that are laid end to end.

        `sizes` has each review's number of items, and `is_contrast` marks those that contrast with the one before.
        For clauses, `counts` has how many each sentence holds. The surer an item is by itself, the less its context
        moves it, which keeps the lone complaint in a glowing review.
        """
        if self.context is None or not len(read.logit):
            return sigmoid(read.logit)
        weights = ContextWeights(*self.context)
        stress = self._stress(read)
        own = read.logit * stress
        rest = _rest_of_review(own, sizes, counts)
        if self.reservation is not None:
            praise_around = np.clip(PRAISE_GAIN * rest, 0, 1)
            own = (read.logit - praise_around * read.reservation) * stress

        link_to_previous = np.where(is_contrast, weights.contrast, weights.neighbour)
        link_to_previous[positions_within(sizes) == 0] = 0  # What comes before is another review.
        from_previous = link_to_previous * np.roll(own, 1)
        from_next = np.roll(link_to_previous * own, -1)
        doubt = np.exp(-weights.sureness * own**2)
        return sigmoid(own + doubt * (from_previous + from_next + weights.others * rest))

    @staticmethod
    def review_scores(scores: Floats, sizes: Ints) -> Floats:
        """The mean score of each review's sentences."""
        return group_means(scores, sizes)

    def verdict_logits(self, read: Readings, sizes: Ints) -> Floats:
        """The sentences' part of each review's verdict: their mean, weighted by their attention and their places."""
        assert self.pooling is not None
        pooling = VerdictWeights.unpack(self.pooling)
        weights = bounded_exp(read.attention + place_features(read.logit, sizes) @ pooling.places)
        opinions = pooling.logit_gain * read.logit + read.leaning
        logits: Floats = group_means(weights * opinions, sizes) / group_means(weights, sizes) + pooling.intercept
        return logits


def _rest_of_review(logits: Floats, sizes: Ints, counts: Ints | None) -> Floats:
    """For each item, the mean logit of its review, with its own sentence counted as zero."""
    of_own_sentence = logits if counts is None else np.repeat(group_sums(logits, counts), counts)
    rest: Floats = np.repeat(group_means(logits, sizes), sizes) - of_own_sentence / np.repeat(sizes, sizes)
    return rest


def place_features(logits: Floats, sizes: Ints) -> Floats:
    """For each sentence: whether it is first or last in its review, where it stands, and how sure it is."""
    place = positions_within(sizes)
    size = np.repeat(sizes, sizes)
    from_middle = (place + 0.5) / size - 0.5
    return np.column_stack([place == 0, place == size - 1, from_middle, 4 * from_middle**2, np.abs(logits)])


def bounded_exp(exponents: Floats) -> Floats:
    """The exponential, kept from overflowing and from reaching zero."""
    values: Floats = np.exp(np.clip(exponents, -LARGEST_EXPONENT, LARGEST_EXPONENT))
    return values


def sigmoid(logits: Floats) -> Floats:
    """The logistic function. It goes through tanh, which cannot overflow."""
    scores: Floats = 0.5 + 0.5 * np.tanh(logits / 2)
    return scores
