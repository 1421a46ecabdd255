"""Grouping a sample's clauses by subject. Nothing here is random."""

import math

import numpy as np

from gicf_core.arrays import Floats, Ints, unit
from gicf_core.topics.sample import Sample

TREE_POINTS, TREE_FEATURES = 6_000, 48
"""Ward's tree sees at most so many clauses, since its memory grows with their square, and so many directions."""


def cluster(points: Floats, count: int) -> list[Ints]:
    """Return up to `count` groups of the points' indexes. Ward's tree gives k-means a start that needs no seed."""
    from sklearn.cluster import AgglomerativeClustering, KMeans

    _, directions = np.linalg.eigh(points.T @ points)  # The strongest comes last.
    some = points[:: math.ceil(len(points) / TREE_POINTS)]
    count = min(count, len(np.unique(some.round(4), axis=0)))
    labels = AgglomerativeClustering(count).fit_predict(some @ directions[:, -TREE_FEATURES:])
    start = np.stack([some[labels == label].mean(axis=0) for label in range(count)])
    labels = KMeans(count, init=start, n_init=1).fit_predict(points)
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def join_alike(sample: Sample, groups: list[Ints], least_likeness: float, fewest: int = 1) -> list[list[int]]:
    """Return sets of the groups' numbers, joining the two most alike until none are alike enough, or `fewest` are left.

    Likeness is the cosine of two sets' means, measured from the sample's own mean, which all its clauses share.
    """
    centre = sample.vectors.mean(axis=0)
    sums = [(sample.vectors[members] - centre).sum(axis=0) for members in groups]
    joined = [[number] for number in range(len(groups))]
    while len(joined) > fewest:
        directions = unit(np.stack(sums))
        likeness = directions @ directions.T
        likeness[np.tril_indices(len(joined))] = -np.inf
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[first, second] < least_likeness:
            break
        joined[first] += joined.pop(second)
        sums[first] = sums[first] + sums.pop(second)
    return joined


def members_of(groups: list[Ints], joined: list[list[int]]) -> list[Ints]:
    """Return the clauses of each set that `join_alike` gave."""
    return [np.unique(np.concatenate([groups[number] for number in numbers])) for numbers in joined]
