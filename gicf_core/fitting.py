"""Training a head on a stream of batches. The `train` job and the `GICF` estimator share it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

import numpy as np

from gicf_core.arrays import Floats
from gicf_core.head import Head
from gicf_core.objective import MAX_KERNEL_ROWS, Batch, Cost, Objective, squared_distances

MIN_BATCHES = 150
"""Small data gets more epochs than asked, because a few steps fit nothing."""
PREVIEW_BATCHES = 8
"""How many batches the feature scaling and the bandwidth are estimated from."""


@dataclass(frozen=True)
class Recipe:
    group_weight: float
    """Lambda."""
    batches: int
    steps_per_batch: int
    learning_rate: float
    weight_decay: float
    """An L2 penalty, relative to the group term."""
    gamma: float | Literal["auto"] | None
    """None leaves the similarity term out."""
    normalise_kernel: bool
    seed: int | None
    total_variance: float | None = None
    """Scale all features by one factor, to this summed variance. None standardises each feature."""


def count_batches(groups: int, batch_size: int, epochs: int) -> int:
    return max(MIN_BATCHES, math.ceil(epochs * groups / batch_size))


def fit_head(
    batches: Iterator[Batch],
    recipe: Recipe,
    start: Head | None = None,
    on_batch: Callable[[int, Cost], None] | None = None,
) -> tuple[Head, float | None]:
    """Minimise the cost by Adam with a falling rate. Returns the head, and the gamma that was used.

    Features are centred and scaled, for the kernel too. `start` is a head to begin from, which the weight
    decay then pulls towards.
    """
    rng = np.random.default_rng(recipe.seed)
    preview = list(islice(batches, min(PREVIEW_BATCHES, recipe.batches)))
    rows = np.concatenate([batch.features for batch in preview])
    centre, scale = _scaling(rows, recipe.total_variance)
    gamma = recipe.gamma
    if gamma == "auto":
        gamma = choose_gamma((preview[0].features - centre) / scale, rng)

    anchor = np.zeros(rows.shape[1] + 1, dtype=rows.dtype)
    if start is not None:
        anchor[:-1], anchor[-1] = start.theta[:-1] * scale, start.logits(centre)
    theta = anchor.copy()
    adam = _Adam(theta)
    for index, batch in enumerate(islice(chain(preview, batches), recipe.batches)):
        scaled = Batch((batch.features - centre) / scale, batch.sizes, batch.labels.astype(rows.dtype))
        objective = Objective(scaled, gamma, recipe.normalise_kernel, rng)
        for step in range(recipe.steps_per_batch):
            cost = objective.evaluate(Head(theta), recipe.group_weight)
            if on_batch and step == 0:
                on_batch(index, cost)
            gradient = cost.gradient / recipe.group_weight
            gradient[:-1] += recipe.weight_decay * (theta - anchor)[:-1]
            theta -= recipe.learning_rate * (1 - index / recipe.batches) * adam.direction(gradient)

    coefficients = theta[:-1].astype(np.float64) / scale
    return Head(np.append(coefficients, theta[-1] - centre @ coefficients)), gamma


def choose_gamma(rows: Floats, rng: np.random.Generator) -> float:
    """The bandwidth at which a row's nearest neighbour weighs as much as all N typical rows together.

    It rests on the gap between the two distances, because in many dimensions all distances are alike.
    """
    rows = np.unique(rng.permutation(rows)[:MAX_KERNEL_ROWS], axis=0)
    if len(rows) < 4:
        return 1.0
    distances = np.sort(squared_distances(rows), axis=1)
    nearest, typical = distances[:, 1], distances[:, len(rows) // 2]
    # The floor keeps the kernel from underflowing when rows are nearly equidistant.
    gap = max(np.median(typical - nearest), np.median(nearest) / 5)
    return float(np.log(len(rows)) / gap) if gap > 0 else 1.0


def _scaling(rows: Floats, total_variance: float | None) -> tuple[Floats, Floats]:
    spread = rows.std(axis=0, dtype=np.float64).astype(rows.dtype)
    if total_variance:
        spread[:] = np.sqrt((spread**2).sum() / total_variance)
    varies = np.ptp(rows, axis=0) > 0
    return rows.mean(axis=0, dtype=np.float64).astype(rows.dtype), np.where(varies, spread, 1)


class _Adam:
    def __init__(self, like: Floats) -> None:
        self._mean, self._square, self._steps = np.zeros_like(like), np.zeros_like(like), 0

    def direction(self, gradient: Floats) -> Floats:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        root = np.sqrt(self._square / (1 - 0.999**self._steps))
        direction: Floats = self._mean / (1 - 0.9**self._steps) / (root + 1e-8)
        return direction
