"""What labels teach: for each topic, a logistic layer that says whether a clause raises it.

As in GICF, the label belongs to the review. A review raises a topic if any of its clauses does (a "noisy or"), so the
fit credits the label to whichever clauses explain it best. The numbers were chosen on benchmarks/problems.py.
"""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save
from scipy.special import expit

from gicf_core.arrays import Floats, group_sums
from gicf_core.topics.definitions import NO_FIT
from gicf_core.topics.evidence import Evidence

FIT_WEIGHT, START_BIAS = 10.0, -1.0
"""Before any label, a clause's logit is its fit times the first number, plus the second."""
VECTOR_PENALTY, BIAS_PENALTY, SHARED_PENALTY, FIT_PENALTY = 0.15, 0.5, 3.0, 0.1
"""How strongly each kind of weight is held to its start."""
UNEXPLAINED = 1e-4
"""The chance that a review has a label which none of its clauses accounts for. It keeps the loss finite."""
MOST_STEPS = 100
CONTEXT_SIZE = 5


def _context(evidence: Evidence) -> Floats:
    """Return the CONTEXT_SIZE features of each clause that say nothing of its subject."""
    clauses = evidence.clauses
    columns = [evidence.tone, evidence.review_tone, evidence.review_length, clauses.is_raised, clauses.is_request]
    return np.column_stack(columns)


def _can_raise(evidence: Evidence) -> NDArray[np.bool_]:
    """Return whether each clause could raise each topic. Praise cannot, nor can a clause that is ruled out."""
    can_raise: NDArray[np.bool_] = (evidence.fits > NO_FIT) & ~evidence.clauses.is_praise[:, None]
    return can_raise


class TopicLayers:
    """The layers of the topics that were taught, by their keys.

    A layer has the weights of the clause's vector, then those of its context, then that of its fit, then a bias.
    """

    def __init__(self, layers: Mapping[str, Floats]) -> None:
        self.layers = dict(layers)

    @classmethod
    def from_bytes(cls, content: bytes | None) -> Self:
        """Read what `to_bytes` wrote. None gives no layers."""
        return cls(load(content) if content else {})

    def to_bytes(self) -> bytes:
        """Return the layers as safetensors."""
        return save({key: np.ascontiguousarray(layer, np.float32) for key, layer in self.layers.items()})

    def suit(self, vector_size: int) -> bool:
        """Say whether the layers were learned on vectors of this size."""
        return all(len(layer) == vector_size + CONTEXT_SIZE + 2 for layer in self.layers.values())

    def chances(self, evidence: Evidence, keys: list[str]) -> Floats:
        """Return the chance that each clause raises each of the evidence's topics, `keys`. It is 0 where untaught."""
        numbers = [number for number, key in enumerate(keys) if key in self.layers]
        chances = np.zeros(evidence.fits.shape)
        if numbers:
            layers = np.column_stack([self.layers[keys[number]] for number in numbers])
            features = np.hstack([evidence.vectors, _context(evidence)])
            chances[:, numbers] = expit(features @ layers[:-2] + evidence.fits[:, numbers] * layers[-2] + layers[-1])
        return chances * _can_raise(evidence)


def fit_layers(evidence: Evidence, keys: list[str], truth: NDArray[np.bool_], weights: Floats) -> TopicLayers:
    """Fit a layer for each topic. `truth` has a row for each review, and a review of weight 0 teaches nothing."""
    from scipy.optimize import minimize

    problem = _Problem(evidence, truth, weights)
    start = np.zeros(problem.parameter_count)
    best = minimize(problem.loss, start, jac=True, method="L-BFGS-B", options={"maxiter": MOST_STEPS}).x
    return TopicLayers(dict(zip(keys, problem.layers(best).T, strict=True)))


class _Problem:
    """The penalised likelihood of the labels. Topics share the weights of the context and of the fit."""

    def __init__(self, evidence: Evidence, truth: NDArray[np.bool_], weights: Floats) -> None:
        self._truth = truth
        self._weights = weights[:, None]
        self._sizes = evidence.clauses.sizes
        self._reviews = evidence.clauses.reviews
        self._fits = evidence.fits
        self._can_raise = _can_raise(evidence)
        # The features are centred, so that holding a weight near 0 does not move the bias.
        is_teaching = self._can_raise.any(axis=1) & (weights[self._reviews] > 0)
        features = np.hstack([evidence.vectors, _context(evidence)]).astype(np.float32)
        self._centre = features[is_teaching].sum(axis=0) / max(is_teaching.sum(), 1)
        self._features = features - self._centre

        self._vector_shape = (evidence.vectors.shape[1], truth.shape[1])
        counts = [math.prod(self._vector_shape), CONTEXT_SIZE, 1, truth.shape[1]]
        self._edges = np.cumsum(counts)[:-1]
        self._penalties = np.repeat([VECTOR_PENALTY, SHARED_PENALTY, FIT_PENALTY, BIAS_PENALTY], counts)
        self.parameter_count = len(self._penalties)

    def _parts(self, parameters: Floats) -> tuple[Floats, float, Floats]:
        """Return the features' weights for each topic, the fit's weight, and each topic's bias."""
        of_vectors, of_context, of_fit, biases = np.split(parameters, self._edges)
        of_features = np.vstack([of_vectors.reshape(self._vector_shape), np.tile(of_context[:, None], len(biases))])
        return of_features.astype(np.float32), FIT_WEIGHT + float(of_fit[0]), START_BIAS + biases

    def layers(self, parameters: Floats) -> Floats:
        """Return each topic's layer as a column, for features that are not centred."""
        of_features, of_fit, biases = self._parts(parameters)
        return np.vstack([of_features, np.full(len(biases), of_fit), biases - self._centre @ of_features])

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the loss and its gradient."""
        of_features, of_fit, biases = self._parts(parameters)
        logits = self._features @ of_features + of_fit * self._fits + biases
        # A review's rate is minus the logarithm of the chance that none of its clauses raises the topic.
        rates = group_sums(np.logaddexp(0, logits) * self._can_raise, self._sizes) + UNEXPLAINED
        losses = np.where(self._truth, -np.log(-np.expm1(-rates)), rates)
        loss = (self._weights * losses).sum() + self._penalties @ parameters**2 / 2

        by_rate = self._weights * np.where(self._truth, np.exp(-rates) / np.expm1(-rates), 1)
        by_logit = by_rate[self._reviews] * expit(logits) * self._can_raise
        by_feature = self._features.T @ by_logit.astype(np.float32)
        gradients = [
            by_feature[:-CONTEXT_SIZE].ravel(),
            by_feature[-CONTEXT_SIZE:].sum(axis=1),
            [(by_logit * self._fits).sum()],
            by_logit.sum(axis=0),
        ]
        return float(loss), np.concatenate(gradients) + self._penalties * parameters
