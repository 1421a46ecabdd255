"""Accuracy measures with bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints
from gicf_core.neutral import NEUTRAL, POSITIVE, between, classify, macro_f1

RESAMPLES = 1000
"""A round number; not tuned."""
PAPER_COVERAGE = 0.762
"""The share of sentences that the paper's model labelled."""
FOLDS = 10
THRESHOLD_QUANTILES = np.linspace(0.02, 0.98, 49)
"""The thresholds between three classes are sought among these quantiles of the scores: every second percentile."""

Statistic = Callable[[Ints], float]
"""A measure as a function of how many times each item is counted."""


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def bootstrap(statistic: Statistic, groups: Ints) -> Estimate:
    """A statistic and its 95% bootstrap interval. `groups` numbers each item's group from 0; groups are drawn whole."""
    rng = np.random.default_rng(0)
    count = int(groups.max()) + 1
    resampled = []
    with np.errstate(invalid="ignore", divide="ignore"):  # A resample may miss a class.
        for _ in range(RESAMPLES):
            times_drawn = np.bincount(rng.integers(count, size=count), minlength=count)
            resampled.append(statistic(times_drawn[groups]))
        low, high = np.nanquantile(resampled, [0.025, 0.975])
    return Estimate(statistic(np.ones(len(groups), dtype=int)), float(low), float(high))


class Ranking:
    """Measures of scores against two true classes. Each takes `weights`: how many times each item is counted.

    The scores are sorted once, so that resampling is quick.
    """

    def __init__(self, scores: Floats, positive: NDArray[np.bool_]) -> None:
        self._positive = positive
        self._right = (scores > 0.5) == positive
        _, self._rank = np.unique(scores, return_inverse=True)
        self._by_confidence = np.argsort(-np.abs(scores - 0.5), kind="stable")

    def accuracy(self, weights: Ints) -> float:
        """The share of items that are on the right side of 0.5."""
        return float(weights.dot(self._right) / weights.sum())

    def balanced_accuracy(self, weights: Ints) -> float:
        """The mean of the two classes' accuracies."""
        of_positives = self.accuracy(np.where(self._positive, weights, 0))
        of_negatives = self.accuracy(np.where(self._positive, 0, weights))
        return (of_positives + of_negatives) / 2

    def auc(self, weights: Ints) -> float:
        """The chance that a positive item scores above a negative one. A tie counts as half."""
        positives, negatives = self._by_rank(weights)
        negatives_below = negatives.cumsum() - negatives / 2
        return float((positives * negatives_below).sum() / (positives.sum() * negatives.sum()))

    def precision_at_paper_coverage(self, weights: Ints) -> float:
        """Accuracy on the most confident 76.2%: the paper's "precision" at that "recall"."""
        ordered = weights[self._by_confidence]
        kept = np.diff(np.minimum(ordered.cumsum(), PAPER_COVERAGE * ordered.sum()), prepend=0)
        return float(kept[self._right[self._by_confidence]].sum() / kept.sum())

    def roc(self) -> tuple[Floats, Floats]:
        """The false and the true positive rates, as the threshold falls through the scores."""
        positives, negatives = self._by_rank(np.ones_like(self._rank))
        false_positives = np.append(0, negatives[::-1].cumsum())
        true_positives = np.append(0, positives[::-1].cumsum())
        return false_positives / negatives.sum(), true_positives / positives.sum()

    def _by_rank(self, weights: Ints) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each distinct score, from the lowest: the weight of its positive items, and of its negative ones."""
        positives = np.bincount(self._rank, np.where(self._positive, weights, 0))
        return positives, np.bincount(self._rank, weights) - positives


def measure(
    scores: Floats, classes: Ints, groups: Ints | None = None, band: float | None = None
) -> dict[str, Estimate]:
    """Figures with their intervals: two-class ones on the items that are not neutral, and macro-F1 if some are.

    `groups` numbers each item's review. `band` is the model's own neutral band, which is then measured too.
    """
    groups = np.arange(len(scores)) if groups is None else groups
    polar = classes != NEUTRAL
    figures: dict[str, Estimate] = {}
    if polar.any():
        ranking = Ranking(scores[polar], classes[polar] == POSITIVE)
        statistics = {"accuracy": ranking.accuracy, "precision_at_76": ranking.precision_at_paper_coverage}
        if len(set(classes[polar])) == 2:
            statistics |= {"balanced_accuracy": ranking.balanced_accuracy, "auc": ranking.auc}
        _, polar_groups = np.unique(groups[polar], return_inverse=True)
        figures = {name: bootstrap(statistic, polar_groups) for name, statistic in statistics.items()}
    if not polar.all() and groups.max() > 0:
        tuned = cross_validated_classes(scores, classes, groups)
        figures["macro_f1"] = bootstrap(lambda weights: macro_f1(classes, tuned, weights), groups)
        if band is not None:
            own = classify(scores, band)
            figures["macro_f1_own_band"] = bootstrap(lambda weights: macro_f1(classes, own, weights), groups)
    return figures


def cross_validated_classes(scores: Floats, classes: Ints, groups: Ints) -> Ints:
    """Each item's predicted class of three, by the two thresholds that do best on the other folds.

    This is how figures on SPOT, a public set of labelled sentences and clauses, are reported.
    """
    folds = np.random.default_rng(0).permutation(int(groups.max()) + 1)[groups] % FOLDS
    predicted = np.empty_like(classes)
    for fold in np.unique(folds):
        held = folds == fold
        predicted[held] = between(scores[held], *_best_thresholds(scores[~held], classes[~held]))
    return predicted


def _best_thresholds(scores: Floats, classes: Ints) -> tuple[float, float]:
    """The lower and upper ends of the neutral range that gives the best macro-F1."""
    cuts = np.unique(np.quantile(scores, THRESHOLD_QUANTILES))
    pairs = combinations_with_replacement(map(float, cuts), 2)
    return max(pairs, key=lambda pair: macro_f1(classes, between(scores, *pair)))
