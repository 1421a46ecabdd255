"""The neutral band: a score within b of 0.5 is neutral. Ways to choose b."""

import numpy as np

from gicf_core.arrays import Floats, Ints

LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(len(LABELS))

BAND_LIMITS = (0.05, 0.22)
"""The narrowest and the widest default band. A wider one took in plain complaints."""

_COVERAGES_TRIED = np.linspace(1, 0.05, 96)
"""From 100% down to 5%, a point at a time."""


def classify(scores: Floats, band: float) -> Ints:
    """Return each score's class, as an index into `LABELS`. A score within `band` of 0.5 is neutral."""
    return between(scores, 0.5 - band, 0.5 + band)


def between(scores: Floats, low: float, high: float) -> Ints:
    """Return each score's class: positive from `high` up, negative up to `low`, and neutral between them."""
    negative_or_neutral = np.where(scores <= low, NEGATIVE, NEUTRAL)
    return np.where(scores >= high, POSITIVE, negative_or_neutral)


def band_for_coverage(scores: Floats, coverage: float) -> float:
    """Return the band that leaves this share of the scores positive or negative."""
    if coverage >= 1:
        return 0.0
    return float(np.quantile(np.abs(scores - 0.5), 1 - coverage))


def band_for_labels(scores: Floats, classes: Ints) -> float:
    """Return the band whose classes agree best with the true `classes`, by macro-F1."""
    candidates = [band_for_coverage(scores, coverage) for coverage in _COVERAGES_TRIED]
    return max(candidates, key=lambda band: macro_f1(classes, classify(scores, band)))


def macro_f1(classes: Ints, predicted: Ints, weights: Ints | None = None) -> float:
    """Return the mean F1 of the three classes. `weights` says how often each sentence counts, as in a bootstrap."""
    count = len(LABELS)
    confusion = np.bincount(classes * count + predicted, weights, minlength=count * count).reshape(count, count)
    true_and_predicted = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * confusion.diagonal() / np.maximum(true_and_predicted, 1)))
