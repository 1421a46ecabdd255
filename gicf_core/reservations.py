"""Mild complaints, such as "the portions are on the small side". Ratings teach only the strong ones."""

import numpy as np

from gicf_core.arrays import Floats
from gicf_core.requests import fit_cued

CUES = "|".join(
    [
        r"only (?:\w+ )?(?:complaint|gripe|problem|issue|negative|criticism|con|flaw)s?\b|downside|drawback",
        r"(?:a bit|a little|a tad|slightly|somewhat) (?:too|slow|on the|over|under|disap|pric)",
        r"could(?: have|['’]ve)? (?:been|be|used?) (?:a (?:bit|little)|better|more|less)",
        r"not (?:a fan|as good)|(?:was|bit|little|somewhat) disappoint",
    ]
)
FEWEST_CUED, MOST_CUED = 50, 1_000
WEIGHT = 0.3
"""The layer's spread, as a share of the spread of the GICF layer's logits."""


def fit_reservations(cued: Floats, praising: Floats, corpus: Floats, logits: Floats) -> Floats:
    """A layer that tells the cued sentences of positive reviews from the rest. Its mean over the corpus is zero."""
    weights = fit_cued(np.vstack([praising, cued]), np.repeat([False, True], [len(praising), len(cued)]))[:-1]
    weights *= WEIGHT * logits.std() / (corpus @ weights).std()
    return np.append(weights, -corpus.mean(axis=0) @ weights)
