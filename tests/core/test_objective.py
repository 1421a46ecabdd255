import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gicf_core.head import Head
from gicf_core.objective import Batch, Objective


def double_loop(batch, theta, gamma, group_weight, normalise):
    """The paper's equation, term by term; the gradient comes from autograd."""
    x, theta = torch.tensor(batch.features), torch.tensor(theta, requires_grad=True)
    y = [torch.sigmoid(row @ theta[:-1] + theta[-1]) for row in x]
    first, kernel_sum = 0, 0
    for i in range(len(x)):
        for j in range(len(x)):
            weight = torch.exp(-gamma * ((x[i] - x[j]) ** 2).sum())
            first += weight * (y[i] - y[j]) ** 2
            kernel_sum += weight * (i != j)
    second, start = 0, 0
    for size, label in zip(batch.sizes, batch.labels, strict=True):
        second += (sum(y[start : start + size]) / size - label) ** 2
        start += size
    cost = first / (kernel_sum if normalise else len(x) ** 2) + group_weight / len(batch.sizes) * second
    cost.backward()
    return cost.item(), theta.grad.numpy()


@settings(max_examples=40)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.floats(0.01, 1), st.booleans(), st.integers(0, 999))
def test_cost_and_gradient_match_the_double_loop(sizes, gamma, normalise, seed):
    rng = np.random.default_rng(seed)
    batch = Batch(rng.normal(size=(sum(sizes), 3)), np.array(sizes), rng.random(len(sizes)))
    theta, objective = rng.normal(size=4), Objective(batch, gamma, normalise, rng)

    for weight in (0.04, 3.0):
        cost = objective.evaluate(Head(theta), weight)
        value, gradient = double_loop(batch, theta, gamma, weight, normalise)
        assert cost.similarity + weight * cost.group == pytest.approx(value, rel=1e-9)
        np.testing.assert_allclose(cost.gradient, gradient, rtol=1e-7, atol=1e-12)


def test_very_long_reviews_need_little_memory_and_keep_the_cost():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 4)).astype(np.float32)
    head = Head(rng.normal(size=5).astype(np.float32))
    short = Objective(Batch(rows, np.array([500]), np.ones(1)), 0.3, False, rng).evaluate(head, 1.0)
    tracemalloc.start()
    batch = Batch(np.tile(rows, (200, 1)), np.full(50, 2000), np.ones(50))  # A full kernel would take 40 GB.
    long = Objective(batch, 0.3, False, rng).evaluate(head, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert long.group == pytest.approx(short.group, rel=1e-3)
    assert long.similarity == pytest.approx(short.similarity, rel=0.1)


def test_rows_that_are_all_far_apart_are_still_weighed_by_their_distance():
    rows, theta = np.array([[0.0], [10.0], [100.0]]), np.array([0.1, -1.0])
    objective = Objective(Batch(rows, np.array([3]), np.ones(1)), 1.0, True, np.random.default_rng(0))
    nearest = 1 / (1 + np.exp(1)) - 0.5
    assert objective.evaluate(Head(theta), 1.0).similarity == pytest.approx(nearest**2)
