"""Accuracy measures with bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints
from gicf_core.neutral import NEUTRAL, POSITIVE, between, classify, macro_f1

RESAMPLES = 1000
PAPER_COVERAGE = 0.762
FOLDS = 10

Statistic = Callable[[Ints], float]
"""A measure as a function of how many times each item is counted."""


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def bootstrap(statistic: Statistic, groups: Ints) -> Estimate:
    """Items of one group (numbered from 0) are resampled together."""
    rng, count = np.random.default_rng(0), int(groups.max()) + 1
    draws = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    with np.errstate(invalid="ignore", divide="ignore"):  # A resample may miss a class.
        low, high = np.nanquantile([statistic(drawn[groups]) for drawn in draws], [0.025, 0.975])
    return Estimate(statistic(np.ones(len(groups), dtype=int)), float(low), float(high))


class Ranking:
    """Scores against true classes, sorted once so that resampling is quick."""

    def __init__(self, scores: Floats, positive: NDArray[np.bool_]) -> None:
        self._positive, self._right = positive, (scores > 0.5) == positive
        self._rank = np.unique(scores, return_inverse=True)[1]
        self._by_confidence = np.argsort(-np.abs(scores - 0.5), kind="stable")

    def accuracy(self, weights: Ints) -> float:
        return float((weights * self._right).sum() / weights.sum())

    def balanced_accuracy(self, weights: Ints) -> float:
        return (self.accuracy(weights * self._positive) + self.accuracy(weights * ~self._positive)) / 2

    def auc(self, weights: Ints) -> float:
        positives, negatives = self._by_rank(weights)
        return float((positives * (negatives.cumsum() - negatives / 2)).sum() / (positives.sum() * negatives.sum()))

    def precision_at_paper_coverage(self, weights: Ints) -> float:
        """Accuracy on the most confident 76.2%: the paper's "precision" at that "recall"."""
        ordered = weights[self._by_confidence]
        kept = np.diff(np.minimum(ordered.cumsum(), PAPER_COVERAGE * ordered.sum()), prepend=0)
        return float((kept * self._right[self._by_confidence]).sum() / kept.sum())

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates."""
        positives, negatives = (np.r_[0, each[::-1].cumsum()] for each in self._by_rank(np.ones_like(self._rank)))
        return negatives / negatives[-1], positives / positives[-1]

    def _by_rank(self, weights: Ints) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.bincount(self._rank, weights * self._positive), np.bincount(self._rank, weights * ~self._positive)


def measure(
    scores: Floats, classes: Ints, groups: Ints | None = None, band: float | None = None
) -> dict[str, Estimate]:
    """Two-class figures on the items that are not neutral, and macro-F1 where some are."""
    groups = np.arange(len(scores)) if groups is None else groups
    polar = classes != NEUTRAL
    figures: dict[str, Estimate] = {}
    if polar.any():
        ranking = Ranking(scores[polar], classes[polar] == POSITIVE)
        statistics = {"accuracy": ranking.accuracy, "precision_at_76": ranking.precision_at_paper_coverage}
        if len(set(classes[polar])) == 2:
            statistics |= {"balanced_accuracy": ranking.balanced_accuracy, "auc": ranking.auc}
        polar_groups = np.unique(groups[polar], return_inverse=True)[1]
        figures = {name: bootstrap(statistic, polar_groups) for name, statistic in statistics.items()}
    if not polar.all() and groups.max() > 0:
        tuned = cross_validated_classes(scores, classes, groups)
        figures["macro_f1"] = bootstrap(lambda weights: macro_f1(classes, tuned, weights), groups)
        if band is not None:
            own = classify(scores, band)
            figures["macro_f1_own_band"] = bootstrap(lambda weights: macro_f1(classes, own, weights), groups)
    return figures


def cross_validated_classes(scores: Floats, classes: Ints, groups: Ints) -> Ints:
    """Three classes, each fold's two thresholds being the best ones on the other folds, as SPOT prescribes."""
    folds = np.random.default_rng(0).permutation(int(groups.max()) + 1)[groups] % FOLDS
    predicted = np.empty_like(classes)
    for fold in np.unique(folds):
        held = folds == fold
        predicted[held] = between(scores[held], *_best_thresholds(scores[~held], classes[~held]))
    return predicted


def _best_thresholds(scores: Floats, classes: Ints) -> tuple[float, float]:
    cuts = np.unique(np.quantile(scores, np.linspace(0.02, 0.98, 49)))
    pairs = [(float(low), float(high)) for index, low in enumerate(cuts) for high in cuts[index:]]
    return max(pairs, key=lambda pair: macro_f1(classes, between(scores, *pair)))
