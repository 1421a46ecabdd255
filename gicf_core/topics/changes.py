"""Which problems are new, rising or falling in the latest whole period.

The report's page makes the same test under its filters, in `data/changes.js`. A browser test compares the two.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, Literal

import numpy as np
from scipy import stats

from gicf_core.arrays import Ints
from gicf_core.topics.statistics import FEWEST_ALERT_COMPLAINTS, LEAST_RISE, Key

# Round numbers; not tuned.
COMPARED_PERIODS = 4
FALSE_DISCOVERIES = 0.05
"""The share of the changes named that may be chance."""
NEW_FACTOR = 10
"""A rising problem is new if its share is this many times that of all earlier periods. Some clauses get the wrong
topic, so even a new problem seldom has a history of none."""


@dataclass(frozen=True)
class Change(Generic[Key]):
    """A series whose share in the last period differs from that in the few periods before it."""

    series: Key
    direction: Literal["new", "rising", "falling"]
    complaints: int
    reviews: int
    earlier_complaints: int
    earlier_reviews: int

    @property
    def size(self) -> float:
        """How far the share moved, up or down."""
        return abs(self.complaints / self.reviews - self.earlier_complaints / self.earlier_reviews)


def find_changes(complaints: Mapping[Key, Ints], reviews: Ints) -> list[Change[Key]]:
    """Return the changes that chance does not explain, the largest first.

    The arrays count reviews in the same periods, oldest first. Each period has reviews, and the last one is whole.
    """
    if len(reviews) < 2:
        return []
    earlier = slice(-1 - COMPARED_PERIODS, -1)
    reviews_now = int(reviews[-1])
    reviews_before = int(reviews[earlier].sum())
    candidates = []
    p_values = []
    for key, counts in complaints.items():
        now = int(counts[-1])
        before = int(counts[earlier].sum())
        if now + before < FEWEST_ALERT_COMPLAINTS:
            continue
        # With a steady share, each complaint falls in the last period as often as any review does.
        chance = reviews_now / (reviews_now + reviews_before)
        tail = min(stats.binom.cdf(now, now + before, chance), stats.binom.sf(now - 1, now + before, chance))
        p_values.append(min(1.0, 2 * tail))
        direction = _direction(now / reviews_now, before / reviews_before, counts[:-1].sum() / reviews[:-1].sum())
        candidates.append(direction and Change(key, direction, now, reviews_now, before, reviews_before))
    if not candidates:
        return []
    is_clear = stats.false_discovery_control(np.array(p_values)) <= FALSE_DISCOVERIES
    changes = [change for change, is_kept in zip(candidates, is_clear, strict=True) if change and is_kept]
    return sorted(changes, key=lambda change: -change.size)


def _direction(share: float, earlier_share: float, share_ever: float) -> Literal["new", "rising", "falling"] | None:
    """Return how a share moved, or None if it moved too little to mention."""
    if share >= LEAST_RISE * earlier_share:
        return "new" if share >= NEW_FACTOR * share_ever else "rising"
    return "falling" if earlier_share >= LEAST_RISE * share else None
