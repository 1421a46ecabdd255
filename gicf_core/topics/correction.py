"""Correcting a topic's share with a random sample of labelled reviews: prediction-powered inference.

The method is that of Angelopoulos, Duchi and Zrnic (2023), "PPI++", with Wilson's interval in place of the normal
one, which is too narrow for a topic that only a few sampled reviews have.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

FEWEST_LABELS = 20
"""A smaller sample corrects nothing. A round number; not tuned."""
CONFIDENCE = 0.95
USUAL_TRUST, USUAL_TRUST_REVIEWS = 0.6, 10
"""How far the predictions are trusted before the sample is seen, and as how many predicted reviews that counts.

0.6 is about the precision of learned topics on the sets of benchmarks/problems.py. The estimate is unbiased at any
fixed trust: a wrong one only widens the interval.
"""

Flags = Sequence[bool] | NDArray[np.bool_]


class CorrectedShare(NamedTuple):
    """The share of reviews that have a topic, and its 95% interval."""

    share: float
    low: float
    high: float


def corrected_share(
    predicted_count: int, all_reviews: int, sample_truth: Flags, sample_predicted: Flags
) -> CorrectedShare | None:
    """Return the share of reviews that people would give a topic, or None if too few reviews are labelled.

    `predicted_count` of `all_reviews` were given the topic by gicf. For a simple random sample of those reviews,
    `sample_truth` says whether people gave it, and `sample_predicted` whether gicf did without having seen that
    review's label. The interval covers both the sampling of reviews and gicf's errors.
    """
    truth = np.asarray(sample_truth, dtype=float)
    predicted = np.asarray(sample_predicted, dtype=float)
    if len(truth) < FEWEST_LABELS:
        return None
    unlabelled_part = max(0.0, 1 - len(truth) / all_reviews)
    trust = _trust(truth, predicted)
    share = truth.mean() + unlabelled_part * trust * (predicted_count / all_reviews - predicted.mean())
    # The reviews that people have marked, either way, are certain.
    share = float(np.clip(share, truth.sum() / all_reviews, 1 - (1 - truth).sum() / all_reviews))

    variance_left = _variance_left(truth, predicted, trust)
    effective_reviews = 1 / (unlabelled_part * variance_left / len(truth) + 1 / all_reviews)
    return CorrectedShare(share, *_wilson_interval(share, effective_reviews))


def _trust(truth: NDArray[np.float64], predicted: NDArray[np.float64]) -> float:
    """Return the slope of the truth on the prediction, drawn towards the usual one where few reviews show it."""
    deviations = predicted - predicted.mean()
    slope = (deviations @ truth + USUAL_TRUST * USUAL_TRUST_REVIEWS) / (deviations @ deviations + USUAL_TRUST_REVIEWS)
    return float(np.clip(slope, 0, 1))


def _variance_left(truth: NDArray[np.float64], predicted: NDArray[np.float64], trust: float) -> float:
    """Return the part of the labels' variance that the predictions do not explain.

    One more unexplained review is counted, so that a sample that happens to hold no error does not claim certainty.
    """
    one_review = 1 / len(truth)
    return float((np.var(truth - trust * predicted) + one_review) / (np.var(truth) + one_review))


def _wilson_interval(share: float, reviews: float) -> tuple[float, float]:
    """Return Wilson's interval. SciPy's takes only whole numbers of reviews."""
    z_squared = float(norm.ppf((1 + CONFIDENCE) / 2)) ** 2
    middle = share * reviews + z_squared / 2
    margin = (z_squared * (share * (1 - share) * reviews + z_squared / 4)) ** 0.5
    low = (middle - margin) / (reviews + z_squared)
    high = (middle + margin) / (reviews + z_squared)
    return max(0.0, min(low, share)), min(1.0, max(high, share))
