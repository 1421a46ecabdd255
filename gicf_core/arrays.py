"""Array types, and arithmetic on groups that are laid end to end in one array, beside an array of their sizes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def starts_of(sizes: Ints) -> Ints:
    """The index of each group's first item: sizes of 2, 3, 1 give 0, 2, 5."""
    starts: Ints = np.cumsum(sizes) - sizes
    return starts


def positions_within(sizes: Ints) -> Ints:
    """Each item's index inside its own group: sizes of 2, 3 give 0, 1, 0, 1, 2."""
    positions: Ints = np.arange(int(sizes.sum())) - np.repeat(starts_of(sizes), sizes)
    return positions


def group_sums(values: Floats, sizes: Ints) -> Floats:
    """The sum of each group of consecutive numbers or rows. Sizes must be positive."""
    return np.add.reduceat(values, starts_of(sizes), axis=0, dtype=np.float64) if len(sizes) else values


def group_means(values: Floats, sizes: Ints) -> Floats:
    """The mean of each group of consecutive numbers or rows. Sizes must be positive."""
    means: Floats = (group_sums(values, sizes).T / sizes).T
    return means


def balancing_weights(positive: NDArray[np.bool_]) -> Floats:
    """A weight for each item, such that the positive items sum to 1, and so do the others."""
    weights: Floats = 1 / np.where(positive, positive.sum(), (~positive).sum())
    return weights


def unit(vectors: Floats) -> Floats:
    """The vectors scaled to length 1. A vector of zeros stays so."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))  # Several times quicker than `linalg.norm`.
    scaled: Floats = vectors / (lengths[..., None] + 1e-9)
    return scaled


def apply_layer(layer: Floats, rows: Floats) -> Floats:
    """What a linear layer gives for each row. A layer is the weights of each feature, then the intercept."""
    result: Floats = rows @ layer[:-1] + layer[-1]
    return result
