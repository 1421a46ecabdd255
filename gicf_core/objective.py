"""The paper's equation, the group-instance cost function (GICF), and its gradient.

For a batch of K reviews with N sentences, whose vectors are x and whose scores are y = sigmoid(theta · x):

    J = 1/N² · Σij exp(-gamma · |xi - xj|²) · (yi - yj)²      similar sentences score alike
      + lambda/K · Σk (mean of y over review k - label k)²    a review's mean matches its rating
"""

from dataclasses import dataclass

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.head import Head

MAX_KERNEL_ROWS = 2048
"""Larger batches estimate the similarity term on a sample, which bounds the kernel at 16 MB."""
LEAST_EXPONENT = -60
"""This floor keeps the kernel out of float32's denormal range, where arithmetic is many times slower."""


@dataclass(frozen=True)
class Batch:
    """Groups and their labels. They are laid end to end: group k owns the next `sizes[k]` rows of `features`."""

    features: Floats
    sizes: Ints
    labels: Floats


@dataclass(frozen=True)
class Cost:
    """The two terms of the cost, and the gradient by theta of their total, `similarity + group_weight * group`."""

    similarity: float
    group: float
    gradient: Floats


def squared_distances(rows: Floats) -> Floats:
    """The squared Euclidean distance between each pair of rows."""
    rows = rows - rows.mean(axis=0)  # Centring keeps float32 accurate far from the origin.
    norms = np.einsum("ij,ij->i", rows, rows)
    distances: Floats = rows @ (-2 * rows.T)
    distances += norms
    distances += norms[:, None]
    return np.maximum(distances, 0, out=distances)


class Objective:
    """The cost function on one batch.

    The kernel does not depend on theta, so it is built once for all the steps on a batch.
    With `normalise`, the similarity term is a weighted mean over pairs of different rows;
    without, it is divided by N squared as in the paper. `gamma=None` leaves the term out.
    """

    def __init__(self, batch: Batch, gamma: float | None, normalise: bool, rng: np.random.Generator) -> None:
        self._batch = batch
        count = len(batch.features)
        self._rows = rng.choice(count, MAX_KERNEL_ROWS, replace=False) if count > MAX_KERNEL_ROWS else slice(None)
        self._laplacian = None if gamma is None else _laplacian(batch.features[self._rows], gamma, normalise)

    def evaluate(self, head: Head, group_weight: float) -> Cost:
        """The cost of `head` on this batch, and its gradient."""
        batch = self._batch
        scores = head.scores(batch.features)
        errors = head.review_scores(scores, batch.sizes) - batch.labels
        # Each `by_x` is the derivative of the cost by x.
        by_score = np.repeat(2 * group_weight * errors / (batch.sizes * len(errors)), batch.sizes).astype(scores.dtype)
        similarity = 0.0
        if self._laplacian is not None:
            pull = self._laplacian @ scores[self._rows]
            similarity = 2 * float(scores[self._rows] @ pull)
            by_score[self._rows] += 4 * pull
        by_logit = by_score * scores * (1 - scores)
        gradient = np.append(by_logit @ batch.features, by_logit.sum())
        return Cost(similarity, float((errors**2).mean()), gradient)


def _laplacian(rows: Floats, gamma: float, normalise: bool) -> Floats:
    """The matrix L for which the similarity term is 2 · y·Ly: the kernel's graph Laplacian, over the denominator."""
    kernel = squared_distances(rows)
    kernel *= -gamma
    if normalise and len(rows) > 1:
        # Only ratios matter here, so the closest pair gets weight 1 and the floor cannot level them all.
        np.fill_diagonal(kernel, -np.inf)
        kernel -= kernel.max()
    np.exp(np.maximum(kernel, LEAST_EXPONENT, out=kernel), out=kernel)
    np.fill_diagonal(kernel, 0)
    degrees = kernel.sum(axis=1)
    denominator = (float(degrees.sum()) or 1.0) if normalise else len(rows) ** 2
    kernel /= -denominator
    np.fill_diagonal(kernel, degrees / denominator)
    return kernel
