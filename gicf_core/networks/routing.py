"""Fitting a cascade's router to what the transformer and its head gave."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import PoissonRegressor, Ridge

from gicf_core.arrays import Floats
from gicf_core.encoders.cascade import Router
from gicf_core.head import Head
from gicf_core.neutral import classify

LOG_COST = 3
"""Its place among the clues."""


def fit_guesses(quick: Floats, vectors: Floats, head: Head) -> Router:
    """A router that doubts nothing yet."""
    fitted = Ridge(1.0).fit(quick, vectors)
    guess = np.vstack([fitted.coef_.T, fitted.intercept_]).astype(np.float32)
    logit = guess @ head.theta[:-1]
    logit[-1] += head.theta[-1]
    return Router(guess, logit, np.zeros(0))


def fit_doubts(
    router: Router, quick: Floats, costs: Floats, vectors: Floats, head: Head, band: float, share: float
) -> Router:
    """On sentences that the CNN has not seen. The doubtful ones then make up `share` of the cost."""
    guessed, exact = head.scores(router.guesses(quick)), head.scores(vectors)
    errors = np.abs(classify(guessed, band) - classify(exact, band)) + ((guessed > 0.5) != (exact > 0.5))
    errors = errors + (guessed - exact) ** 2 + 1e-6  # A small corpus may have no wrong label.
    regression = PoissonRegressor(alpha=max(1e-3, 3 / len(quick)), solver="newton-cholesky")
    weights = regression.fit(clues := router.clues(quick, costs), errors / errors.mean()).coef_
    weights[LOG_COST] -= 1
    order = np.argsort(-(doubts := clues @ weights))
    last = order[np.searchsorted(costs[order].cumsum(), share * costs.sum())]
    # The margin keeps that sentence off the edge, where rounding would decide.
    return replace(router, doubt=np.append(weights, 1e-3 - doubts[last]))
