"""A topic's share of the reviews, its cost in stars, and whether it is growing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np
from scipy import stats
from scipy.special import betainc

from gicf_core.arrays import Floats, Ints
from gicf_core.metrics import Estimate

CONFIDENCE = 0.95

# Round numbers. The simulations in the tests check the coverage, false alarms and power that they give.
FEWEST_COST_REVIEWS = 5
"""A cost needs this many reviews that complain of the topic, and as many that do not."""
MOST_LEVERAGE = 0.99
"""A review that alone decides a cost has a leverage of 1, by whose complement HC3 divides."""
FALSE_ALARMS = 0.04
"""The chance that a steady history raises any alert at all. Half is spent on the newest period."""
FEWEST_HISTORY_PERIODS = 3
MOST_HISTORY_PERIODS = 12
FEWEST_ALERT_COMPLAINTS = 5
LEAST_RISE = 1.5
"""An alert needs this many times the expected complaints."""
STEEP_RISE = 5
"""So many times the expected complaints are more than an ordinary burst brings."""
BURST_CONFIDENCE = 0.99
"""How sure it must be that a history varies by more than chance, before that is allowed for."""

Key = TypeVar("Key")


@lru_cache(maxsize=100_000)  # A trend asks for the same small counts many times.
def estimate_share(count: int, total: int) -> Estimate:
    """Return the share that `count` is of `total`, with Wilson's interval."""
    share = count / total
    # The interval does not depend on `p`. Giving the observed share spares SciPy a search for the p-value.
    interval = stats.binomtest(count, total, p=share).proportion_ci(CONFIDENCE, method="wilson")
    return Estimate(share, float(interval.low), float(interval.high))


def design_matrix(complaints: Sequence[Sequence[int]], topics: int) -> Floats:
    """Return a row for each review: 1 in the column of each topic that it complains of, and 1 in a last column.

    `complaints` holds, for each review, the numbers of those topics.
    """
    rows = np.zeros((len(complaints), topics + 1))
    reviews = np.repeat(np.arange(len(complaints)), [len(own) for own in complaints])
    columns = [topic for own in complaints for topic in own]
    rows[reviews, columns] = 1
    rows[:, -1] = 1
    return rows


@dataclass(frozen=True)
class CostModel:
    """A least-squares fit of the rating y on the `design_matrix` X, made from sums that executors can add up."""

    products: Floats
    """X'X."""
    inverse: Floats
    """The pseudo-inverse of X'X."""
    effects: Floats
    """What each column adds to the rating."""

    @classmethod
    def fit(cls, products: Floats, with_rating: Floats) -> "CostModel":
        """Fit the model from X'X and X'y."""
        inverse = np.linalg.pinv(products, hermitian=True)
        return cls(products, inverse, inverse @ with_rating)

    def scatter(self, rows: Floats, ratings: Floats) -> Floats:
        """Return these reviews' part of the robust (HC3) variance: ratings vary far more in some topics than others."""
        leverage = np.minimum(((rows @ self.inverse) * rows).sum(axis=1), MOST_LEVERAGE)
        residuals = ratings - rows @ self.effects
        weighted = rows * (residuals / (1 - leverage))[:, None]
        scatter: Floats = weighted.T @ weighted
        return scatter

    def costs(self, scatter: Floats) -> list[Estimate | None]:
        """Return each topic's cost in stars, given the sum of every review's `scatter`.

        It is None where too few reviews complain of the topic, or its effect cannot be told from other topics'.
        """
        costs = -self.effects[:-1]
        errors = np.sqrt(np.maximum(np.diag(self.inverse @ scatter @ self.inverse), 0))[:-1]
        complaining = np.diag(self.products)[:-1]
        all_reviews = self.products[-1, -1]
        smaller_side = np.minimum(complaining, all_reviews - complaining)
        is_distinct = np.isclose(np.diag(self.inverse @ self.products), 1)[:-1]
        known = is_distinct & (smaller_side >= FEWEST_COST_REVIEWS)
        margins = stats.t.ppf((1 + CONFIDENCE) / 2, np.maximum(smaller_side - 1, 1)) * errors
        return [
            Estimate(cost, cost - margin, cost + margin) if is_known else None
            for cost, margin, is_known in zip(costs.tolist(), margins.tolist(), known, strict=True)
        ]


@dataclass(frozen=True)
class Alert(Generic[Key]):
    """A period in which a series had more complaints than its history led one to expect."""

    series: Key
    period: int
    complaints: int
    expected: float


@dataclass(frozen=True)
class _Comparison(Generic[Key]):
    """One period of one series, set against the periods before it."""

    series: Key
    period: int
    is_newest: bool
    complaints: int
    reviews: int
    earlier_complaints: Ints
    earlier_reviews: Ints

    @property
    def earlier_share(self) -> float:
        return float(self.earlier_complaints.sum() / self.earlier_reviews.sum())

    @property
    def expected(self) -> float:
        return self.earlier_share * self.reviews

    def is_large_rise(self) -> bool:
        return self.complaints >= max(FEWEST_ALERT_COMPLAINTS, LEAST_RISE * self.expected)

    def p_value(self) -> float:
        """Return the chance that, with a steady share, this many of all the complaints would fall in this period."""
        burstiness = self._burstiness()
        own = self.complaints / burstiness
        earlier = self.earlier_complaints.sum() / burstiness
        share_of_reviews = self.reviews / (self.reviews + self.earlier_reviews.sum())
        return float(betainc(own, earlier + 1, share_of_reviews))  # The binomial's upper tail, for fractional counts.

    def _burstiness(self) -> float:
        """Return how many times more the earlier counts vary than chance explains, or 1 if they do not clearly.

        A topic that has always come in bursts has, in effect, that many times fewer independent complaints.
        The period just before a steep rise is left out. It may hold the rise's first days, and would hide it.
        """
        periods = len(self.earlier_reviews)
        is_steep = self.complaints >= STEEP_RISE * self.expected
        judged = slice(periods - 1 if is_steep and periods > FEWEST_HISTORY_PERIODS else periods)
        complaints = self.earlier_complaints[judged]
        reviews = self.earlier_reviews[judged]
        share = complaints.sum() / reviews.sum()
        variance = np.maximum(reviews * share * (1 - share), 1e-9)
        pearson = ((complaints - reviews * share) ** 2 / variance).sum()
        freedom = len(reviews) - 1
        return float(pearson / freedom) if pearson > stats.chi2.ppf(BURST_CONFIDENCE, freedom) else 1.0


def find_alerts(series: Mapping[Key, tuple[Ints, Ints]]) -> list[Alert[Key]]:
    """Return the periods in which complaints rose by more than chance explains, allowing for the number of tests.

    Each series has two arrays over the same periods, oldest first: the reviews that complain, and all the reviews.
    """
    comparisons = list(_comparisons(series))
    newest = sum(comparison.is_newest for comparison in comparisons)
    older = len(comparisons) - newest
    alerts = []
    for comparison in comparisons:
        tests = newest if comparison.is_newest else older
        if comparison.is_large_rise() and comparison.p_value() < FALSE_ALARMS / 2 / tests:
            alerts.append(Alert(comparison.series, comparison.period, comparison.complaints, comparison.expected))
    return alerts


def _comparisons(series: Mapping[Key, tuple[Ints, Ints]]) -> Iterator[_Comparison[Key]]:
    """Yield every period that has reviews and enough history. Periods without reviews are passed over."""
    for key, (complaints, reviews) in series.items():
        for period in np.flatnonzero(reviews)[FEWEST_HISTORY_PERIODS:].tolist():
            earlier = np.flatnonzero(reviews[:period])[-MOST_HISTORY_PERIODS:]
            yield _Comparison(
                series=key,
                period=period,
                is_newest=period == len(reviews) - 1,
                complaints=int(complaints[period]),
                reviews=int(reviews[period]),
                earlier_complaints=complaints[earlier],
                earlier_reviews=reviews[earlier],
            )
