"""The neutral band: a score within b of 0.5 is neutral. Three ways to choose b."""

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.text.word_lists import read_lines

LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(len(LABELS))

# No record says that these three were tuned on labelled sentences.
FACTS_NEUTRAL = 0.85
"""The share of plain facts that the default band makes neutral."""
COVERAGE_LIMITS = (0.72, 0.85)
"""The least and the greatest share of a corpus's sentences that the default band leaves positive or negative."""
WIDEST_BAND = 0.22
"""In a small corpus of strong opinions and few facts, a wider one took in plain complaints."""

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


def plain_facts() -> list[str]:
    """Return model-written statements that hold no opinion. They set the band and are never trained on."""
    return read_lines("plain_facts")


def band_for_facts(fact_scores: Floats, corpus_scores: Floats) -> float:
    """Return the band that makes most plain facts neutral.

    The facts are English and the corpus may not be, so the share of its sentences
    that keep a label is held within `COVERAGE_LIMITS`.
    """
    least_coverage, most_coverage = COVERAGE_LIMITS
    narrowest = band_for_coverage(corpus_scores, most_coverage)
    widest = band_for_coverage(corpus_scores, least_coverage)
    wanted = band_for_coverage(fact_scores, 1 - FACTS_NEUTRAL)
    return min(WIDEST_BAND, float(np.clip(wanted, narrowest, widest)))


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
