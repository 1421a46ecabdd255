"""Choosing among trained heads on validation reviews, and refusing one that has collapsed."""

from dataclasses import dataclass

import numpy as np

from gicf_core.arrays import balancing_weights
from gicf_core.errors import CollapsedModelError
from gicf_core.head import Head
from gicf_core.metrics import Ranking
from gicf_core.objective import Batch

MIN_SPREAD = 0.03
MIN_RARER_LABEL_SHARE = 0.05
MIN_AUC = 0.6
"""A head that is below any of these three has collapsed. Round numbers."""


@dataclass(frozen=True)
class Check:
    """A head's figures on validation reviews, with both classes weighted equally."""

    brier: float
    """The mean squared difference between a review's score and its label."""
    balanced_accuracy: float
    auc: float
    positive_share: float
    score_spread: float
    """The standard deviation of the sentences' scores."""

    @property
    def collapse(self) -> str | None:
        """Why the head is of no use, as the end of a sentence; None if it is sound."""
        if not self.score_spread >= MIN_SPREAD:  # Written so that NaN fails too.
            return f"its sentence scores are bunched together (standard deviation {self.score_spread:.3f})"
        if min(self.positive_share, 1 - self.positive_share) < MIN_RARER_LABEL_SHARE:
            return f"it calls nearly every review {'positive' if self.positive_share > 0.5 else 'negative'}"
        if self.auc < MIN_AUC:
            return f"it ranks reviews little better than chance (AUC {self.auc:.2f})"
        return None


def check_head(head: Head, validation: Batch) -> Check:
    """Measure a head on validation reviews."""
    scores = head.scores(validation.features)
    reviews = head.review_scores(scores, validation.sizes)
    positive = validation.labels > 0.5
    weights = balancing_weights(positive)
    return Check(
        brier=float(np.average((reviews - validation.labels) ** 2, weights=weights)),
        balanced_accuracy=float(np.average((reviews > 0.5) == positive, weights=weights)),
        auc=Ranking(reviews, positive).auc(np.ones(len(reviews), dtype=int)),
        positive_share=float(np.average(reviews > 0.5, weights=weights)),
        score_spread=float(scores.std()),
    )


def choose_head(checks: list[Check]) -> int:
    """The index of the sound head with the lowest Brier score. Raises CollapsedModelError if none is sound."""
    best = min(range(len(checks)), key=lambda index: (checks[index].collapse is not None, checks[index].brier))
    cause = checks[best].collapse
    if cause:
        raise CollapsedModelError(
            f"The model collapsed and was not published: on the validation reviews {cause}. Check that the "
            "ratings belong to the texts and that there are enough reviews; if you set train.group_weight, raise it."
        )
    return best
