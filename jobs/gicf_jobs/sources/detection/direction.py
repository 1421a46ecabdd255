"""Which end of a rating scale is best, judged by the tone of the reviews that have each rating.

The thresholds are round numbers, chosen on random subsets of the IMDb, Amazon, Yelp and app training reviews, each read
as written and turned round, as in benchmarks/rating_direction.py.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from gicf_jobs.sources.detection.ratings import RatingScale

BLAME_WEIGHT = 2
"""Unhappy reviews often hold words of praise, and happy ones seldom hold blame, so blame tells about twice as much."""
CLEAR_SHARE = 0.7
CLEAR_LEAD = 10
"""A scale is clearly reversed if this share of the votes is against it, and they lead by this many."""
LEANING_SHARE = 0.55
LEANING_LEAD = 7
"""The same for a lean the wrong way. A file of two or three rows cannot reach this lead."""
CONFLICTING_SHARE = 0.35
MANY_OPINIONS = 10
"""The evidence conflicts if this share of the votes is against, with this many reviews of each tone and side."""
WEAK_CORRELATION = 0.15
STANDARD_ERRORS = 2.5
"""A correlation counts if it is at least this strong, and this many standard errors from zero."""
STRONG_CORRELATION = 0.4
"""About the weakest that any of those corpora shows."""
PRAISED_SHARE = 0.7
"""The best rating of a scale draws at least this share of praise, unlike a rating in its middle."""


class Direction(Enum):
    """What the text says of the assumption that a higher rating is better."""

    UNOPPOSED = "The text agrees, or says too little."
    UNCLEAR = "The text leans the other way, or both ways."
    REVERSED = "The text clearly says that lower is better."


@dataclass(frozen=True)
class Opinions:
    """How many of the sampled reviews praise and how many blame, by rating. Those that do neither are left out."""

    praising: Counter[float] = field(default_factory=Counter)
    blaming: Counter[float] = field(default_factory=Counter)

    @classmethod
    def count(cls, tones_and_ratings: Iterable[tuple[int, float | None]]) -> Opinions:
        """Count reviews that are each given as a tone (-1, 0 or 1) and a rating."""
        opinions = cls()
        for tone, rating in tones_and_ratings:
            if tone and rating is not None:
                counts = opinions.praising if tone > 0 else opinions.blaming
                counts[rating] += 1
        return opinions

    @property
    def total(self) -> int:
        """The number of reviews that praise or blame."""
        return self.praising.total() + self.blaming.total()

    @property
    def ratings(self) -> set[float]:
        """The different ratings of those reviews."""
        return set(self.praising + self.blaming)

    @property
    def varies(self) -> bool:
        """Whether there is both praise and blame, and more than one rating."""
        return self.praising.total() > 0 and self.blaming.total() > 0 and len(self.ratings) > 1

    @property
    def correlation(self) -> float:
        """Pearson's correlation between rating and tone; 0 if either does not vary."""
        if not self.varies:
            return 0.0
        ratings = [*self.praising.elements(), *self.blaming.elements()]
        tones = [1] * self.praising.total() + [-1] * self.blaming.total()
        return float(np.corrcoef(ratings, tones)[0, 1])

    @property
    def trend(self) -> int:
        """1 if the tone rises with the rating by more than chance, -1 if it falls, and otherwise 0."""
        correlation = self.correlation
        if abs(correlation) < WEAK_CORRELATION or abs(correlation) * math.sqrt(self.total) < STANDARD_ERRORS:
            return 0
        return 1 if correlation > 0 else -1

    def as_read_on(self, scale: RatingScale) -> Opinions:
        """Keep the ratings that lie on the scale, turned round if its low end is best."""

        def read(counts: Counter[float]) -> Counter[float]:
            on_scale = [rating for rating in counts if scale.low <= rating <= scale.high]
            return Counter({scale.higher_is_better(rating): counts[rating] for rating in on_scale})

        return Opinions(read(self.praising), read(self.blaming))

    def praised_share(self, rating: float) -> float | None:
        """The share of praise among the reviews with this rating; None if none of them praises or blames."""
        total = self.praising[rating] + self.blaming[rating]
        return self.praising[rating] / total if total else None


def judge_direction(opinions: Opinions, scale: RatingScale | None) -> Direction:
    """Judge whether the reviews' tone fits the scale, read in the scale's own direction.

    A review votes for the scale if it praises above the middle or blames below it, and otherwise against. Unlike a
    correlation, votes also work where nearly everyone is happy.
    """
    if scale is None:
        return _judge_without_scale(opinions)
    opinions = opinions.as_read_on(scale)
    if opinions.trend > 0:
        return Direction.UNOPPOSED

    low_praise, high_praise = _below_and_above(opinions.praising, scale.middle)
    low_blame, high_blame = _below_and_above(opinions.blaming, scale.middle)
    votes_for = high_praise + BLAME_WEIGHT * low_blame
    votes_against = low_praise + BLAME_WEIGHT * high_blame
    lead = votes_against - votes_for
    share_against = votes_against / max(1, votes_for + votes_against)

    # Both the votes and the correlation must be against, and one of them strongly.
    is_against = lead >= CLEAR_LEAD and opinions.correlation <= -WEAK_CORRELATION
    if is_against and (share_against >= CLEAR_SHARE or opinions.correlation <= -STRONG_CORRELATION):
        return Direction.REVERSED
    leans_against = opinions.trend < 0 or (share_against >= LEANING_SHARE and lead >= LEANING_LEAD)
    fewest = min(low_praise + high_praise, low_blame + high_blame, low_praise + low_blame, high_praise + high_blame)
    conflicts = share_against >= CONFLICTING_SHARE and fewest >= MANY_OPINIONS
    if leans_against or (conflicts and opinions.correlation < WEAK_CORRELATION):
        return Direction.UNCLEAR
    return Direction.UNOPPOSED


def _judge_without_scale(opinions: Opinions) -> Direction:
    """With no middle to vote on, look for a falling trend, or for a rating of 1 that draws praise."""
    # Where 1 is the highest rating, as in 0 and 1, it should draw praise.
    is_one_lowest = len(opinions.ratings) > 1 and min(opinions.ratings) == 1
    is_one_praised = opinions.praising[1] >= MANY_OPINIONS and (opinions.praised_share(1) or 0) >= PRAISED_SHARE
    if opinions.trend < 0 or (is_one_lowest and is_one_praised):
        return Direction.UNCLEAR
    return Direction.UNOPPOSED


def _below_and_above(counts: Counter[float], middle: float) -> tuple[int, int]:
    """Add up the counts of the ratings below the middle, and of those above it."""
    below = sum(count for rating, count in counts.items() if rating < middle)
    above = sum(count for rating, count in counts.items() if rating > middle)
    return below, above
