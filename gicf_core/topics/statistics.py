"""A topic's share, its cost in stars, and whether it is growing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from scipy import stats
from scipy.special import betainc

from gicf_core.arrays import Floats, Ints

Z = 1.96
FEWEST_COST_REVIEWS = 5
FALSE_ALARMS = 0.04
"""The chance that a steady history raises any alert at all. Half is spent on the newest period."""
FEWEST_HISTORY_PERIODS, HISTORY_PERIODS = 3, 12
FEWEST_ALERT_COMPLAINTS, LEAST_RISE = 5, 1.5

Key = TypeVar("Key")


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's, at 95%."""
    middle, margin = count + Z * Z / 2, Z * (count * (total - count) / total + Z * Z / 4) ** 0.5
    return max(0.0, (middle - margin) / (total + Z * Z)), min(1.0, (middle + margin) / (total + Z * Z))


def design(raised: list[list[int]], topics: int) -> Floats:
    """A row for each review: whether it complains of each topic, then 1."""
    rows = np.zeros((len(raised), topics + 1))
    rows[np.repeat(np.arange(len(raised)), [*map(len, raised)]), [topic for each in raised for topic in each]] = 1
    rows[:, -1] = 1
    return rows


@dataclass(frozen=True)
class CostModel:
    """Least squares of the rating on `design`, from sums that executors can add up."""

    products: Floats
    inverse: Floats
    effects: Floats

    @classmethod
    def fit(cls, products: Floats, with_rating: Floats) -> "CostModel":
        inverse = np.linalg.pinv(products, hermitian=True)
        return cls(products, inverse, inverse @ with_rating)

    def scatter(self, rows: Floats, ratings: Floats) -> Floats:
        """These reviews' part of the HC3 variance: ratings vary far more in some topics than in others."""
        leverage = np.minimum(((rows @ self.inverse) * rows).sum(axis=1), 0.99)
        weighted = rows * ((ratings - rows @ self.effects) / (1 - leverage))[:, None]
        scatter: Floats = weighted.T @ weighted
        return scatter

    def costs(self, scatter: Floats) -> list[tuple[float, float, float] | None]:
        """Each topic's cost and 95% interval; None where too few reviews raise it, or it cannot be told from others."""
        errors = np.sqrt(np.maximum(np.diag(self.inverse @ scatter @ self.inverse), 0))
        raising, reviews = np.diag(self.products)[:-1], self.products[-1, -1]
        fewer = np.minimum(raising, reviews - raising)
        known = (fewer >= FEWEST_COST_REVIEWS) & np.isclose(np.diag(self.inverse @ self.products), 1)[:-1]
        margins = stats.t.ppf(0.975, np.maximum(fewer - 1, 1)) * errors[:-1]
        return [
            (float(-effect), float(-effect - margin), float(-effect + margin)) if is_known else None
            for effect, margin, is_known in zip(self.effects[:-1], margins, known, strict=True)
        ]


@dataclass(frozen=True)
class Alert(Generic[Key]):
    series: Key
    period: int
    complaints: int
    expected: float


def find_alerts(series: Mapping[Key, tuple[Ints, Ints]]) -> list[Alert[Key]]:
    """Each series has, for the same periods in order, the reviews that complain and all the reviews."""
    tests = []
    for key, (complaints, reviews) in series.items():
        for period in np.flatnonzero(reviews)[FEWEST_HISTORY_PERIODS:].tolist():
            earlier = np.flatnonzero(reviews[:period])[-HISTORY_PERIODS:]
            share = complaints[earlier].sum() / reviews[earlier].sum()
            alert = Alert(key, period, int(complaints[period]), float(share * reviews[period]))
            tests.append((period == len(reviews) - 1, alert, complaints[earlier], reviews[earlier], reviews[period]))
    counts = np.bincount([test[0] for test in tests], minlength=2)
    return [
        alert
        for is_newest, alert, complaints, reviews, volume in tests
        if alert.complaints >= max(FEWEST_ALERT_COMPLAINTS, LEAST_RISE * alert.expected)
        and _chance(alert.complaints, complaints, reviews, volume) < FALSE_ALARMS / 2 / counts[int(is_newest)]
    ]


def _chance(count: int, complaints: Ints, reviews: Ints, volume: int) -> float:
    """That this many of the complaints, then and now, would fall on now's reviews if the share had not changed."""
    expected, freedom = reviews * complaints.sum() / reviews.sum(), len(reviews) - 1
    pearson = ((complaints - expected) ** 2 / np.maximum(expected * (1 - expected / reviews), 1e-9)).sum()
    # A topic that has always come in bursts has, in effect, fewer independent complaints.
    burstiness = pearson / freedom if pearson > stats.chi2.ppf(0.99, freedom) else 1
    return float(betainc(count / burstiness, complaints.sum() / burstiness + 1, volume / (volume + reviews.sum())))
