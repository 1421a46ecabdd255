"""Seeded simulations of changes in the latest period. tests/jobs/topics/test_alerts.py has those of dating a rise."""

import numpy as np

from gicf_core.topics.changes import find_changes


def test_few_steady_histories_show_any_change():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(200):
        reviews = rng.integers(150, 300, 10)
        complaints = {topic: rng.binomial(reviews, share) for topic, share in enumerate(np.linspace(0.005, 0.1, 30))}
        found.append(bool(find_changes(complaints, reviews)))
    assert np.mean(found) <= 0.05


def test_a_problem_is_new_rising_or_falling():
    complaints = {
        "new": [0, 0, 1, 0, 0, 0, 12],
        "back": [40, 0, 0, 0, 0, 0, 13],
        "rising": [10, 10, 10, 10, 10, 10, 40],
        "falling": [40, 40, 40, 40, 40, 40, 5],
        "steady": [30, 28, 33, 30, 31, 27, 34],
    }
    changes = find_changes({name: np.array(counts) for name, counts in complaints.items()}, np.full(7, 200))
    assert [(change.series, change.direction) for change in changes] == [
        ("falling", "falling"),
        ("rising", "rising"),
        ("back", "rising"),
        ("new", "new"),
    ]


def test_fewer_reviews_are_no_fall_and_one_period_is_no_change():
    assert find_changes({"a": np.array([100, 100, 10])}, np.array([1000, 1000, 100])) == []
    assert find_changes({"a": np.array([100])}, np.array([1000])) == []
