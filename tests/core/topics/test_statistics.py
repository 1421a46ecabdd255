"""Seeded simulations. Each history has 12 topics in 3 groups over 12 periods of about 500 reviews."""

from dataclasses import astuple

import numpy as np
import pytest

from gicf_core.topics.statistics import CostModel, estimate_share, find_alerts


def history(rng, tripled=None):
    series = {}
    for group in range(3):
        reviews = rng.integers(350, 650, 12)
        for topic, share in enumerate(np.linspace(0.04, 0.1, 12)):
            shares = np.where((np.arange(12) == tripled) & (group == topic == 0), 3 * share, share)
            series[group, topic] = rng.binomial(reviews, shares), reviews
    return series


def test_few_steady_histories_raise_any_alert():
    rng = np.random.default_rng(0)
    assert np.mean([bool(find_alerts(history(rng))) for _ in range(300)]) <= 0.05


@pytest.mark.parametrize("period", [6, 11])
def test_the_rarest_topic_is_flagged_when_it_triples(period):
    rng = np.random.default_rng(0)
    found = [{(alert.series, alert.period) for alert in find_alerts(history(rng, period))} for _ in range(100)]
    assert np.mean([((0, 0), period) in each for each in found]) >= 0.9


def test_more_reviews_and_usual_bursts_are_no_alert():
    assert find_alerts({"busy": (np.array([20, 20, 20, 20, 200]), np.array([400, 400, 400, 400, 4000]))}) == []
    assert find_alerts({"bursty": (np.array([90, 5, 80, 4, 85, 6, 90]), np.full(7, 1000))}) == []


def test_the_first_days_of_a_rise_do_not_hide_it():
    complaints = np.array([0, 1, 0, 0, 5, 2, 0, 1, 0, 0, 0, 9, 34, 16])
    reviews = np.array([56, 61, 52, 63, 60, 57, 57, 73, 53, 65, 64, 79, 109, 53])
    quiet = {number: (np.ones(14, int), reviews) for number in range(120)}
    assert {alert.series for alert in find_alerts(quiet | {"rising": (complaints, reviews)})} == {"rising"}


@pytest.mark.parametrize("reviews", [200, 3000])
def test_the_interval_covers_a_planted_cost_among_topics_that_go_together(reviews):
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        first = rng.random(reviews) < 0.15
        rows = np.column_stack([first, rng.random(reviews) < np.where(first, 0.6, 0.1), np.ones(reviews)])
        ratings = rows @ [-1.2, -0.4, 4.5] + rng.normal(size=reviews) * np.where(first, 1.3, 0.6)
        model = CostModel.fit(rows.T @ rows, ratings @ rows)
        cost = model.costs(model.scatter(rows, ratings))[0]
        covered.append(cost.low < 1.2 < cost.high)
    assert 0.925 < np.mean(covered) < 0.98


def test_topics_that_cannot_be_told_apart_have_no_cost():
    rows = np.column_stack([*[np.arange(40) % 2] * 2, np.arange(40) < 2, np.ones(40)])
    ratings = 5 - rows[:, 0]
    model = CostModel.fit(rows.T @ rows, ratings @ rows)
    assert model.costs(model.scatter(rows, ratings)) == [None] * 3


@pytest.mark.parametrize(
    ("count", "total", "low", "high"), [(81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611), (29, 29, 0.8830, 1)]
)
def test_the_share_has_wilsons_interval(count, total, low, high):
    assert astuple(estimate_share(count, total)) == pytest.approx((count / total, low, high), abs=1e-4)
