"""The group-instance cost function (GICF) of one batch, and its gradient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gicf_core.arrays import Floats, Ints, starts_of

MAX_KERNEL_ROWS = 2048
"""Larger batches estimate the similarity term on a sample, which bounds the kernel at 16 MB."""


@dataclass(frozen=True)
class Batch:
    """Groups laid end to end: group k owns the next `sizes[k]` rows of `features`."""

    features: Floats
    sizes: Ints
    labels: Floats


@dataclass(frozen=True)
class Cost:
    """One column for each head. The cost is `similarity + group_weight * group`."""

    similarity: Floats
    group: Floats
    gradient: Floats


def squared_distances(rows: Floats) -> Floats:
    rows = rows - rows.mean(axis=0)  # Centring keeps float32 accurate far from the origin.
    norms = np.einsum("ij,ij->i", rows, rows)
    distances: Floats = rows @ (-2 * rows.T)
    distances += norms
    distances += norms[:, None]
    return np.maximum(distances, 0, out=distances)


class Objective:
    """The kernel does not depend on theta, so it is built once for all the steps on a batch.

    With `normalise`, the similarity term is a weighted mean over pairs of different rows;
    without, it is divided by N squared as in the paper. `gamma=None` leaves the term out.
    """

    def __init__(self, batch: Batch, gamma: float | None, normalise: bool, rng: np.random.Generator) -> None:
        self._batch = batch
        self._starts = starts_of(batch.sizes)
        count = len(batch.features)
        self._rows = rng.choice(count, MAX_KERNEL_ROWS, replace=False) if count > MAX_KERNEL_ROWS else slice(None)
        self._laplacian = None if gamma is None else _laplacian(batch.features[self._rows], gamma, normalise)

    def evaluate(self, theta: Floats, group_weights: Floats) -> Cost:
        """`theta` is (features + 1, heads), with the intercept last; heads share the kernel."""
        batch = self._batch
        sizes = batch.sizes[:, None].astype(theta.dtype)
        scores = expit(batch.features @ theta[:-1] + theta[-1])
        errors = np.add.reduceat(scores, self._starts) / sizes - batch.labels[:, None]
        by_score = np.repeat(2 * group_weights * errors / (sizes * len(sizes)), batch.sizes, axis=0)
        similarity = np.zeros_like(group_weights)
        if self._laplacian is not None:
            pull = self._laplacian @ scores[self._rows]
            similarity = 2 * (scores[self._rows] * pull).sum(axis=0)
            by_score[self._rows] += 4 * pull
        by_logit = by_score * scores * (1 - scores)
        gradient = np.vstack([batch.features.T @ by_logit, by_logit.sum(axis=0)])
        return Cost(similarity, (errors**2).mean(axis=0), gradient)


def _laplacian(rows: Floats, gamma: float, normalise: bool) -> Floats:
    """D - W, already divided by the term's denominator."""
    kernel = squared_distances(rows)
    kernel *= -gamma
    # The floor keeps weights out of the denormal range, where arithmetic is many times slower.
    np.exp(np.maximum(kernel, -60, out=kernel), out=kernel)
    np.fill_diagonal(kernel, 0)
    degrees = kernel.sum(axis=1)
    denominator = (float(degrees.sum()) or 1.0) if normalise else len(rows) ** 2
    kernel /= -denominator
    np.fill_diagonal(kernel, degrees / denominator)
    return kernel
