"""Requests, such as "please add a dark mode". Cue patterns make the labels, and a layer learns what they miss."""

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

# No record says what these two were chosen on; `benchmarks/opinions.py` measures their effect.
INVERSE_PENALTY = 0.001
"""Scikit-learn's C. A strong penalty makes the layer learn what cued sentences mean, and not the cues' own words."""
LOGIT_THRESHOLD = 1.5
"""The logit above which a sentence is a request. It is above 0 because the fit takes requests to be half of all."""


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    """Return whether each text holds a match of an RE2 pattern, in any case."""
    found = pc.match_substring_regex(as_column(texts), pattern, ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False), dtype=bool)


def example_requests() -> list[str]:
    """Return model-written requests, so that a corpus with few of its own still teaches the layer."""
    return read_lines("example_requests")


def fit_requests(vectors: Floats, cued: NDArray[np.bool_], examples: Floats) -> Floats:
    """Fit a layer (weights, then an intercept) whose logit is positive for a request.

    `cued` says which of the corpus's `vectors` matched `CUES`, and `examples` are the vectors of known requests.
    """
    is_request = np.concatenate([cued, np.ones(len(examples), dtype=bool)])
    layer = fit_cued(np.vstack([vectors, examples]), is_request)
    layer[-1] -= LOGIT_THRESHOLD
    return layer


def fit_cued(vectors: Floats, cued: NDArray[np.bool_]) -> Floats:
    """Fit a logistic layer (weights, then an intercept) to rule-made labels, with the two classes weighted equally.

    It is fitted on standardised vectors, and then rescaled to apply to the vectors as they are.
    """
    from sklearn.linear_model import LogisticRegression  # Scoring does without it.

    centre = vectors.mean(axis=0)
    spread = vectors.std(axis=0) + 1e-6
    regression = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=300)
    regression.fit((vectors - centre) / spread, cued)
    weights = regression.coef_[0] / spread
    return np.append(weights, regression.intercept_[0] - centre @ weights)
