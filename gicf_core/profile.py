"""What a model saw in training: enough to refuse a collapsed one, and to notice drift later."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gicf_core.arrays import Floats
from gicf_core.text.word_lists import function_words

SCORE_BINS = 10
COMMON_WORDS = 100
MIN_WORD_COUNT = 5
"""A rarer word could be someone's name, and the list travels with the model."""
MIN_EXPECTED_WORDS = 20
MIN_FAMILIARITY = 0.5
"""Below this share of the training text's rate of common words, text no longer resembles it."""

_FUNCTION_WORDS = function_words()
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


def describe(sentences: Sequence[str], scores: Floats, weights: Floats) -> dict[str, Any]:
    """`weights` undo the balancing of the classes, so that the histogram is the corpus's own."""
    # The words are chosen on one half and their rate is measured on the other, or it would be too high.
    counts, others = Counter(_words(sentences[::2])), _words(sentences[1::2])
    ranked = sorted((word for word in counts if counts[word] >= MIN_WORD_COUNT), key=lambda word: (-counts[word], word))
    # Words like "the" are common in any English text, and would hide a change of subject.
    common = [word for word in ranked if word not in _FUNCTION_WORDS][:COMMON_WORDS]
    histogram, _ = np.histogram(scores, SCORE_BINS, (0, 1), weights=weights / weights.sum())
    return {
        "score_histogram": histogram.round(5).tolist(),
        "common_words": " ".join(common),
        "common_word_share": round(sum(map(set(common).__contains__, others)) / max(1, len(others)), 4),
    }


def count_familiar(profile: Mapping[str, Any], sentences: Iterable[str]) -> tuple[int, int]:
    """How many of the words are common in the training text, and how many words there are."""
    common, words = set(profile["common_words"].split()), _words(sentences)
    return sum(map(common.__contains__, words)), len(words)


def familiarity(profile: Mapping[str, Any], familiar: int, words: int) -> float:
    """About 1 for text like the training text or too short to judge, and near 0 for another subject or language."""
    expected = words * profile["common_word_share"]
    return float(familiar / expected) if expected >= MIN_EXPECTED_WORDS else 1.0


def score_drift(profile: Mapping[str, Any], bin_counts: Sequence[float]) -> float:
    """The population stability index of scores in SCORE_BINS equal bins, against training."""
    then, now = (np.asarray(each) / sum(each) + 1e-3 for each in (profile["score_histogram"], bin_counts))
    return float(((now - then) * np.log(now / then)).sum())


def _words(sentences: Iterable[str]) -> list[str]:
    return _WORD.findall(" ".join(sentences).lower())
