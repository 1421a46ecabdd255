"""Array types, and ragged arrays stored flat beside their sizes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def starts_of(sizes: Ints) -> Ints:
    starts: Ints = np.cumsum(sizes) - sizes
    return starts


def positions_within(sizes: Ints) -> Ints:
    """Each flat item's index inside its own group."""
    positions: Ints = np.arange(int(sizes.sum())) - np.repeat(starts_of(sizes), sizes)
    return positions


def group_means(values: Floats, sizes: Ints) -> Floats:
    """The mean of each group of consecutive rows. Sizes must be positive."""
    sums = np.add.reduceat(values, starts_of(sizes), axis=0, dtype=np.float64) if len(sizes) else values
    means: Floats = (sums.T / sizes).T
    return means


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def apply_layer(layer: Floats, rows: Floats) -> Floats:
    """A layer is the weights of each feature, then the intercept."""
    result: Floats = rows @ layer[:-1] + layer[-1]
    return result
