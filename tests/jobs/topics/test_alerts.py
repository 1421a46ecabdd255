"""Seeded simulations at about 30 reviews a day, of which 3% complain of each of 10 topics until one rises to 30%."""

from collections import Counter, defaultdict
from datetime import date, timedelta

import numpy as np
import pytest

from gicf_core.topics.statistics import find_alerts
from gicf_jobs.inference.groups import Groups
from gicf_jobs.inference.periods import Periods
from gicf_jobs.topics.alerts import date_alerts
from gicf_jobs.topics.counting import ALL_GROUPS, EVERY_REVIEW, ReviewCounts, Subject

FIRST = date(2025, 1, 6)
SUBJECTS = [Subject("topic", number, ALL_GROUPS) for number in range(10)]


def simulate(rng, unit, days, raised_days, silent_days=0):
    """The first topic's dated alerts, when it is raised on those days. Other groups go on for `silent_days` more."""
    dates = [FIRST + timedelta(days=day) for day in range(days)]
    periods = Periods(unit, dates[0], dates[-1] + timedelta(days=silent_days))
    reviews = rng.poisson(30, days)
    shares = np.full((len(SUBJECTS), days), 0.03)
    shares[0, list(raised_days)] = 0.3
    complaints = rng.binomial(reviews, shares)

    by_period = defaultdict(dict)
    for start in periods.starts():
        own = slice(max(0, (start - FIRST).days), (periods.last_day(start) - FIRST).days + 1)
        by_period[Subject("topic", EVERY_REVIEW, ALL_GROUPS)][str(start)] = Counter(reviews=reviews[own].sum())
        for subject in SUBJECTS:
            by_period[subject][str(start)] = Counter(complaints=complaints[subject.number, own].sum())
    counts = ReviewCounts(Groups(), periods, by_period, {}, {})
    alerts = find_alerts({subject: counts.series(subject) for subject in SUBJECTS})
    own_alerts = [alert for alert in alerts if alert.series == SUBJECTS[0]]
    rows = [{"date": dates[day], "reviews": reviews[day], "0": complaints[0, day]} for day in range(days)]
    return date_alerts(own_alerts, rows, counts) if own_alerts else []


def is_near(day, planted):
    return day is not None and abs((day - FIRST).days - planted) <= 2


@pytest.mark.parametrize(("unit", "days"), [("week", 101), ("month", 400)])
def test_a_rise_that_goes_on_is_dated_within_two_days(unit, days):
    rng = np.random.default_rng(0)
    right = []
    for start in rng.integers(days // 2, days - 3, 200):
        alerts = simulate(rng, unit, days, range(start, days))
        right.append(len(alerts) == 1 and is_near(alerts[0].since, start) and alerts[0].until is None)
    print(f"By {unit}: {np.mean(right):.1%} of rises gave one ongoing alert, dated within two days.")
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize(("unit", "days"), [("week", 101), ("month", 400)])
def test_a_rise_that_ended_is_over(unit, days):
    rng = np.random.default_rng(1)
    right = []
    for start, length in zip(rng.integers(days // 2, days - 30, 200), rng.integers(7, 20, 200), strict=True):
        alerts = simulate(rng, unit, days, range(start, start + length))
        right.append(
            len(alerts) == 1 and is_near(alerts[0].since, start) and is_near(alerts[0].until, start + length - 1)
        )
    print(f"By {unit}: {np.mean(right):.1%} of rises gave one past alert, with both ends within two days.")
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize(
    ("unit", "days", "silent_days", "is_over"),
    [("week", 100, 7, False), ("week", 100, 8, True), ("month", 400, 20, False), ("month", 400, 40, True)],
)
def test_a_rise_ends_with_its_groups_reviews(unit, days, silent_days, is_over):
    [alert] = simulate(np.random.default_rng(0), unit, days, range(days - 20, days), silent_days)
    assert alert.until == (FIRST + timedelta(days=days - 1) if is_over else None)


def test_a_second_rise_is_an_alert_of_its_own():
    alerts = simulate(np.random.default_rng(0), "week", 200, [*range(40, 50), *range(180, 200)])
    assert [
        (is_near(alert.since, start), alert.until is None) for alert, start in zip(alerts, (40, 180), strict=True)
    ] == [
        (True, False),
        (True, True),
    ]


@pytest.mark.parametrize(
    ("unit", "starts", "whole"),
    [
        ("week", ["2024-12-23", "2024-12-30"], 1),
        ("month", ["2024-12-01", "2025-01-01"], 1),
        ("quarter", ["2024-10-01", "2025-01-01"], 1),
        ("year", ["2024-01-01", "2025-01-01"], 1),
        ("day", ["2024-12-29", "2024-12-30", "2024-12-31", "2025-01-01"], 3),
    ],
)
def test_the_newest_period_is_not_over(unit, starts, whole):
    periods = Periods(unit, date(2024, 12, 29), date(2025, 1, 1))
    assert list(map(str, periods.starts())) == starts
    assert sum(map(periods.is_over, periods.starts())) == whole
