"""A model's profile: its scores and common words in training, kept to notice when later text is different."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gicf_core.arrays import Floats
from gicf_core.text.word_lists import function_words

# Round numbers; what they were chosen on is not recorded.
SCORE_BINS = 10
COMMON_WORDS = 100
MIN_WORD_COUNT = 5
"""A rarer word could be someone's name, and the list travels with the model."""
MIN_EXPECTED_WORDS = 20
"""A text in which fewer common words are to be expected is too short to judge."""
MIN_FAMILIARITY = 0.5
"""Below this share of the training text's rate of common words, text no longer resembles it."""

_FUNCTION_WORDS = function_words()
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


def describe(sentences: Sequence[str], scores: Floats, weights: Floats) -> dict[str, Any]:
    """The profile of these training sentences and their scores.

    `weights` undo the balancing of the classes, so that the histogram is the corpus's own.
    """
    # The words are chosen on one half and their rate is measured on the other, or it would be too high.
    counts = Counter(_words(sentences[::2]))
    ranked = sorted((word for word in counts if counts[word] >= MIN_WORD_COUNT), key=lambda word: (-counts[word], word))
    # Words like "the" are common in any English text, and would hide a change of subject.
    common = [word for word in ranked if word not in _FUNCTION_WORDS][:COMMON_WORDS]
    familiar, words = _count_among(set(common), sentences[1::2])
    histogram, _ = np.histogram(scores, SCORE_BINS, (0, 1), weights=weights / weights.sum())
    return {
        "score_histogram": histogram.round(5).tolist(),
        "common_words": " ".join(common),
        "common_word_share": round(familiar / max(1, words), 4),
    }


def blank() -> dict[str, Any]:
    """The profile of a model with no corpus of its own: an even spread of scores, and no subject that is unfamiliar."""
    return {"score_histogram": [1 / SCORE_BINS] * SCORE_BINS, "common_words": "", "common_word_share": 0}


def count_familiar(profile: Mapping[str, Any], sentences: Iterable[str]) -> tuple[int, int]:
    """How many of the words are common in the training text, and how many words there are."""
    return _count_among(set(profile["common_words"].split()), sentences)


def familiarity(profile: Mapping[str, Any], familiar: int, words: int) -> float:
    """About 1 for text like the training text or too short to judge, and near 0 for another subject or language."""
    expected = words * profile["common_word_share"]
    return float(familiar / expected) if expected >= MIN_EXPECTED_WORDS else 1.0


def score_drift(profile: Mapping[str, Any], bin_counts: Sequence[float]) -> float:
    """The population stability index of scores in SCORE_BINS equal bins, against training."""
    then = _shares(profile["score_histogram"])
    now = _shares(bin_counts)
    return float(((now - then) * np.log(now / then)).sum())


def _shares(counts: Sequence[float]) -> Floats:
    """Each bin's share, raised a little so that an empty bin has a logarithm."""
    shares: Floats = np.asarray(counts) / sum(counts) + 1e-3
    return shares


def _count_among(common: set[str], sentences: Iterable[str]) -> tuple[int, int]:
    words = _words(sentences)
    return sum(word in common for word in words), len(words)


def _words(sentences: Iterable[str]) -> list[str]:
    """The words in lower case. Each Chinese or Japanese character counts as one."""
    return _WORD.findall(" ".join(sentences).lower())
