"""The neutral band: a score within b of 0.5 is neutral. Three ways to choose b."""

from importlib import resources

import numpy as np

from gicf_core.arrays import Floats, Ints

LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(3)

FACTS_NEUTRAL = 0.85
COVERAGE_LIMITS = (0.72, 0.85)
WIDEST_BAND = 0.22
"""In a corpus of strong opinions and few facts, a wider one would take in plain complaints."""


def classify(scores: Floats, band: float) -> Ints:
    """Indices into LABELS."""
    return between(scores, 0.5 - band, 0.5 + band)


def between(scores: Floats, low: float, high: float) -> Ints:
    return np.where(scores >= high, POSITIVE, np.where(scores <= low, NEGATIVE, NEUTRAL))


def band_for_coverage(scores: Floats, coverage: float) -> float:
    """The band that leaves this share of the scores positive or negative."""
    return 0.0 if coverage >= 1 else float(np.quantile(np.abs(scores - 0.5), 1 - coverage))


def plain_facts() -> list[str]:
    """Model-written statements that hold no opinion. They set the band and are never trained on."""
    return (resources.files("gicf_core") / "plain_facts.txt").read_text("utf-8").splitlines()


def band_for_facts(fact_scores: Floats, corpus_scores: Floats) -> float:
    """The band that makes most plain facts neutral.

    The facts are English and the corpus may not be, so the share of its sentences
    that keep a label is held within COVERAGE_LIMITS.
    """
    widest, narrowest = (band_for_coverage(corpus_scores, share) for share in COVERAGE_LIMITS)
    return min(WIDEST_BAND, float(np.clip(band_for_coverage(fact_scores, 1 - FACTS_NEUTRAL), narrowest, widest)))


def band_for_labels(scores: Floats, classes: Ints) -> float:
    """The band with the best three-class macro-F1."""
    candidates = [band_for_coverage(scores, share) for share in np.linspace(1, 0.05, 96)]
    return max(candidates, key=lambda band: macro_f1(classes, classify(scores, band)))


def macro_f1(classes: Ints, predicted: Ints, weights: Ints | None = None) -> float:
    confusion = np.bincount(classes * 3 + predicted, weights, minlength=9).reshape(3, 3)
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    return float(np.mean(2 * confusion.diagonal() / np.maximum(totals, 1)))
