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
"""Small data gets more epochs than asked, because a few steps fit nothing. A round number."""
PREVIEW_BATCHES = 8
"""How many batches the feature scaling and the bandwidth are estimated from. A round number."""
ADAM_MEAN_RATE = 0.1
ADAM_SQUARE_RATE = 0.001
"""One minus each of Adam's usual betas (Kingma and Ba, 2015)."""


@dataclass(frozen=True)
class Recipe:
    """The settings with which `fit_head` trains."""

    group_weight: float
    """Lambda: the weight of the group term against the similarity term."""
    batches: int
    steps_per_batch: int
    learning_rate: float
    weight_decay: float
    """An L2 penalty, relative to the group term."""
    gamma: float | Literal["auto"] | None
    """The kernel's bandwidth. None leaves the similarity term out."""
    normalise_kernel: bool
    """Divide the similarity term by the sum of the kernel, not by the number of pairs."""
    seed: int | None
    total_variance: float | None = None
    """Scale all features by one factor, to this summed variance. None standardises each feature."""


def count_batches(groups: int, batch_size: int, epochs: int) -> int:
    """How many batches make `epochs` passes over the groups; at least MIN_BATCHES."""
    return max(MIN_BATCHES, math.ceil(epochs * groups / batch_size))


def fit_head(
    batches: Iterator[Batch],
    recipe: Recipe,
    start: Head | None = None,
    on_batch: Callable[[int, Cost], None] | None = None,
) -> tuple[Head, float | None]:
    """Minimise the cost by Adam with a falling rate. Returns the head, and the gamma that was used.

    Features are centred and scaled, for the kernel too. `start` is a head to begin from, which the weight
    decay then pulls towards. `on_batch` is given each batch's index and its cost before any step on it.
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
        # The same head, for centred and scaled features.
        anchor[:-1] = start.theta[:-1] * scale
        anchor[-1] = start.logits(centre)
    theta = anchor.copy()
    adam = _Adam(theta)
    for index, batch in enumerate(islice(chain(preview, batches), recipe.batches)):
        scaled = Batch((batch.features - centre) / scale, batch.sizes, batch.labels.astype(rows.dtype))
        objective = Objective(scaled, gamma, recipe.normalise_kernel, rng)
        rate = recipe.learning_rate * (1 - index / recipe.batches)
        for step in range(recipe.steps_per_batch):
            cost = objective.evaluate(Head(theta), recipe.group_weight)
            if on_batch and step == 0:
                on_batch(index, cost)
            gradient = cost.gradient / recipe.group_weight
            gradient[:-1] += recipe.weight_decay * (theta - anchor)[:-1]
            theta -= rate * adam.direction(gradient)

    # Fold the centring and scaling into the head, so that it applies to the features as they are.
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
    nearest = distances[:, 1]  # Column 0 is each row's distance from itself.
    typical = distances[:, len(rows) // 2]
    # The floor keeps the kernel from underflowing when rows are nearly equidistant.
    gap = max(np.median(typical - nearest), np.median(nearest) / 5)
    return float(np.log(len(rows)) / gap) if gap > 0 else 1.0


def _scaling(rows: Floats, total_variance: float | None) -> tuple[Floats, Floats]:
    """What to subtract from each feature, and what to divide it by. A constant feature is divided by 1."""
    spread = rows.std(axis=0, dtype=np.float64).astype(rows.dtype)
    if total_variance:
        spread[:] = np.sqrt((spread**2).sum() / total_variance)
    varies = np.ptp(rows, axis=0) > 0
    return rows.mean(axis=0, dtype=np.float64).astype(rows.dtype), np.where(varies, spread, 1)


class _Adam:
    """The Adam optimiser, in NumPy so that training a head needs no torch."""

    def __init__(self, like: Floats) -> None:
        self._mean = np.zeros_like(like)
        self._square = np.zeros_like(like)
        self._steps = 0

    def direction(self, gradient: Floats) -> Floats:
        """Take in one gradient, and return the step to subtract at a learning rate of 1."""
        self._steps += 1
        self._mean += ADAM_MEAN_RATE * (gradient - self._mean)
        self._square += ADAM_SQUARE_RATE * (gradient * gradient - self._square)
        root = np.sqrt(self._square / (1 - (1 - ADAM_SQUARE_RATE) ** self._steps))
        direction: Floats = self._mean / (1 - (1 - ADAM_MEAN_RATE) ** self._steps) / (root + 1e-8)
        return direction
