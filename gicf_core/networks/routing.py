"""Fitting a cascade's router to what the transformer and its head gave."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from safetensors.numpy import load
from scipy import sparse
from sklearn.linear_model import PoissonRegressor, Ridge

from gicf_core.arrays import Floats
from gicf_core.encoders import WEIGHTS_FILE, Files, read_config
from gicf_core.encoders.cascade import Router, bag_scales
from gicf_core.encoders.cnn import CnnEncoder
from gicf_core.head import Head
from gicf_core.networks.word_bag import sparse_ridge, word_counts
from gicf_core.neutral import classify
from gicf_core.text.vocabulary import Vocabulary

LOG_COST = 3
"""Its place among the clues."""


def fit_guesses(student: Files, sentences: Sequence[str], vectors: Floats, head: Head) -> Router:
    """A router that doubts nothing yet."""
    quick, word_vectors = CnnEncoder(student).encode(sentences), load(student[WEIGHTS_FILE])["words.weight"]
    counts = word_counts(Vocabulary(read_config(student)["words"], "literal"), sentences)
    bags = sparse.diags(bag_scales(sentences)) @ counts
    # A word starts from the CNN's vector for it, so one that these sentences lack still means something.
    fitted = Ridge(1.0).fit(features := np.column_stack([quick, bags @ word_vectors]), vectors)
    of_quick, of_words = np.split(fitted.coef_.T, [quick.shape[1]])
    layers = (np.array(head.read(np.eye(head.size))) - head.read(np.zeros((1, head.size)))).T
    words = word_vectors @ of_words @ layers + sparse_ridge(bags, (vectors - fitted.predict(features)) @ layers)

    guess = np.vstack([of_quick, np.linalg.pinv(layers), fitted.intercept_]).astype(np.float32)
    logit = guess @ head.theta[:-1]
    logit[-1] += head.theta[-1]
    return Router(np.ascontiguousarray(words, np.float32), guess, logit, np.zeros(0))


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
