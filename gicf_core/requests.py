"""Requests, for a model with no starter: cue patterns, and a layer that learns from examples what those miss.

A request asks for something new, as in "please add a dark mode". Asking for a repair is a complaint.
"""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Floats
from gicf_core.text.columns import Texts, as_column
from gicf_core.text.word_lists import read_lines

CUES = "|".join(read_lines("request_cues")).format(
    verb="(?:" + "|".join(read_lines("request_verbs")) + ")",
    imperative="(?:" + "|".join(read_lines("request_imperatives")) + ")",
    would="(?:would|['’]d|could)(?: also| really| just| still| even)?",
)
"""Matches the usual wordings of a request. RE2 syntax, to be matched in any case. A model keeps its own copy."""

INVERSE_PENALTY = 0.01
"""Scikit-learn's C. A round number; not tuned."""


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    """Return whether each text holds a match of an RE2 pattern, in any case."""
    found = pc.match_substring_regex(as_column(texts), pattern, ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False), dtype=bool)


def fit_requests(vectors: Floats, is_request: NDArray[np.bool_]) -> Floats:
    """Fit a logistic layer (weights, then an intercept) whose logit is positive for a request.

    It is fitted on standardised vectors, and then rescaled to apply to the vectors as they are.
    """
    from sklearn.linear_model import LogisticRegression  # Scoring does without it.

    centre = vectors.mean(axis=0)
    spread = vectors.std(axis=0) + 1e-6
    regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=300)
    regression.fit((vectors - centre) / spread, is_request)
    weights = regression.coef_[0] / spread
    return np.append(weights, regression.intercept_[0] - centre @ weights)
