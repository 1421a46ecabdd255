"""GICF as a scikit-learn estimator, for any features and for label proportions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gicf_core.arrays import Floats, Ints, balancing_weights, positions_within, starts_of
from gicf_core.errors import InputError
from gicf_core.fitting import Recipe, count_batches, fit_head
from gicf_core.head import Head, sigmoid
from gicf_core.objective import Batch

STEPS_PER_BATCH = 7
"""As in the paper."""


class GICF(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learn to label instances from the labels, or label proportions, of their groups.

    Features are standardised, and the similarity term is divided by the sum of the kernel.

    Args:
        group_weight: Lambda, the weight of the group term against the similarity term.
        gamma: The kernel's bandwidth on standardised features; "auto" sets it from the data and
            None leaves the similarity term out.
        batch_size: Groups in a batch.
        epochs: Passes over the groups.
        learning_rate: Adam's first rate; it falls to zero.
        weight_decay: An L2 penalty, relative to the group term.
        class_weight: "balanced" draws groups above and below 0.5 equally often.
        random_state: Seed for the order of the groups.
    """

    def __init__(
        self,
        *,
        group_weight: float = 30.0,
        gamma: float | Literal["auto"] | None = "auto",
        batch_size: int = 50,
        epochs: int = 3,
        learning_rate: float = 0.02,
        weight_decay: float = 0.0,
        class_weight: Literal["balanced"] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.group_weight = group_weight
        self.gamma = gamma
        self.batch_size = batch_size
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> GICF:
        """Train on the rows of `X`, each of which belongs to one of `groups`. Rows may come in any order.

        `y` repeats each group's label or proportion on every row of the group.
        """
        self._check_parameters()
        if groups is None:
            raise InputError("fit needs groups=, the group of each row.")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32], y_numeric=True)
        order, sizes, labels = _gather_groups(np.asarray(y, dtype=np.float64), np.asarray(groups))
        recipe = Recipe(
            group_weight=self.group_weight,
            batches=count_batches(len(sizes), self.batch_size, self.epochs),
            steps_per_batch=STEPS_PER_BATCH,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            gamma=self.gamma,
            normalise_kernel=True,
            seed=self.random_state,
        )
        head, self.gamma_ = fit_head(self._batches(X, order, sizes, labels), recipe)
        self.coef_ = head.theta[None, :-1]
        self.intercept_ = head.theta[-1:]
        self.classes_ = np.array([0, 1])
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each row's logit: above zero for the positive class."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return np.asarray(Head(np.append(self.coef_, self.intercept_)).logits(X))

    def predict_proba(self, X: Any) -> Floats:
        """For each row, the probabilities of class 0 and of class 1."""
        positive = sigmoid(self.decision_function(X))
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Ints:
        """Each row's class, 0 or 1."""
        return (self.decision_function(X) > 0).astype(int)

    def _check_parameters(self) -> None:
        for name in ("group_weight", "batch_size", "epochs", "learning_rate"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be positive.")
        if self.gamma not in ("auto", None) and (isinstance(self.gamma, str) or not self.gamma > 0):
            raise InputError('gamma must be positive, "auto" or None.')
        if self.class_weight not in (None, "balanced"):
            raise InputError('class_weight must be None or "balanced".')

    def _batches(self, X: Any, order: Ints, sizes: Ints, labels: Floats) -> Iterator[Batch]:
        """Endless batches of whole groups, in a new order each epoch. The arrays are those of `_gather_groups`."""
        rng = np.random.default_rng(self.random_state)
        starts = starts_of(sizes)
        chances = _balancing_chances(labels) if self.class_weight else None
        while True:
            epoch = rng.choice(len(sizes), len(sizes), replace=chances is not None, p=chances)
            for chosen in np.array_split(epoch, math.ceil(len(epoch) / self.batch_size)):
                places = np.repeat(starts[chosen], sizes[chosen]) + positions_within(sizes[chosen])
                rows = X[order[places]]
                yield Batch(rows.toarray() if sparse.issparse(rows) else rows, sizes[chosen], labels[chosen])


def _gather_groups(y: Floats, groups: Any) -> tuple[Ints, Ints, Floats]:
    """The row order that lays the groups end to end, and each group's size and label."""
    if groups.shape != y.shape:
        raise InputError(f"groups must hold one value for each of the {len(y)} rows.")
    if y.min() < 0 or y.max() > 1:
        raise InputError("y must hold labels or proportions from 0 to 1.")
    names, first, member_of, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    differs = ~np.isclose(y, y[first][member_of])
    if differs.any():
        raise InputError(f"y must be the same on every row of a group; group {names[member_of[differs][0]]} varies.")
    if np.ptp(y) == 0:
        raise InputError("Every group has the same label, so there is nothing to learn.")
    return np.argsort(member_of, kind="stable"), sizes, y[first]


def _balancing_chances(labels: Floats) -> Floats:
    """Each group's chance of being drawn, such that both classes are drawn equally often."""
    chances = balancing_weights(labels > 0.5)
    return np.asarray(chances / chances.sum())
