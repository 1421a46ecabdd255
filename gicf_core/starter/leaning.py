"""How far a head that was trained on a corpus may move from its starter's."""

from dataclasses import replace

from gicf_core.head import Head

EVEN_REVIEWS = 2_000
"""With this many training reviews, they and the starter count alike."""


def lean_on(starter: Head, trained: Head, review_count: int) -> Head:
    """The starter's head, with its GICF layer moved towards the trained one: the further, the more reviews taught it.

    A few hundred ratings are mostly noise. Alone, they would give other labels each time that a week is added.
    """
    own_share = review_count / (review_count + EVEN_REVIEWS)
    return replace(starter, theta=starter.theta + own_share * (trained.theta - starter.theta))
