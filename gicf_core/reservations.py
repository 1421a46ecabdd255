"""Mild complaints, such as "the portions are on the small side". Ratings teach only the strong ones."""

import numpy as np

from gicf_core.arrays import Floats
from gicf_core.requests import fit_cued
from gicf_core.text.word_lists import read_lines

CUES = "|".join(read_lines("reservation_cues"))
"""Matches the usual wordings of a mild complaint. RE2 syntax, to be matched in any case."""
FEWEST_CUED = 50
"""A corpus with fewer matching sentences gets no layer. A round number."""
MOST_CUED = 1_000
"""Bounds the time spent on embedding them. A round number."""
WEIGHT = 0.3
"""The layer's spread, as a share of the spread of the GICF layer's logits. Checked on the tuning reviews."""


def fit_reservations(cued: Floats, praising: Floats, corpus: Floats, logits: Floats) -> Floats:
    """Fit a layer (weights, then an intercept) that is high for a mild complaint, and 0 on average over the corpus.

    `praising` are the vectors of sentences of positive reviews, and `cued` those of such sentences that match `CUES`.
    `corpus` are the vectors of all kinds of sentences, and `logits` the GICF layer's for them, which set the scale.
    """
    is_cued = np.repeat([False, True], [len(praising), len(cued)])
    layer = fit_cued(np.vstack([praising, cued]), is_cued)
    weights = layer[:-1]
    weights *= WEIGHT * logits.std() / (corpus @ weights).std()
    return np.append(weights, -corpus.mean(axis=0) @ weights)
