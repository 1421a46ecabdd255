"""Fitting a cascade's router to what the transformer and its head gave."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from safetensors.numpy import load
from scipy import sparse
from sklearn.linear_model import PoissonRegressor, Ridge

from gicf_core.arrays import Floats
from gicf_core.encoders import WEIGHTS_FILE, Files, read_config
from gicf_core.encoders.cascade import LOG_COST_CLUE, Router, bag_scales
from gicf_core.encoders.cnn import CnnEncoder
from gicf_core.head import Head
from gicf_core.networks.word_bag import sparse_ridge, word_counts
from gicf_core.neutral import classify
from gicf_core.text.vocabulary import Vocabulary

# What these were chosen on is not recorded.
GUESS_PENALTY = 1.0
LEAST_DOUBT_PENALTY = 1e-3
DOUBT_PENALTY_SENTENCES = 3
"""With few sentences, the penalty on the doubt's weights is this over their number."""
EDGE_MARGIN = 1e-3
"""Keeps the last doubtful sentence off the edge, where rounding would decide its route."""


def fit_guesses(student: Files, sentences: Sequence[str], vectors: Floats, head: Head) -> Router:
    """A router that guesses the transformer's `vectors` for these sentences from the student CNN's. It has no doubts.

    Beside the CNN's vector it uses a table of words, which holds each word's part in each of the head's readings.
    """
    of_cnn = CnnEncoder(student).encode(sentences)
    word_vectors = load(student[WEIGHTS_FILE])["words.weight"]
    counts = word_counts(Vocabulary(read_config(student)["words"], "literal"), sentences)
    bags = sparse.diags(bag_scales(sentences)) @ counts

    # A word starts from the CNN's vector for it, so one that these sentences lack still means something.
    features = np.column_stack([of_cnn, bags @ word_vectors])
    regression = Ridge(GUESS_PENALTY).fit(features, vectors)
    cnn_weights, word_weights = np.split(regression.coef_.T, [of_cnn.shape[1]])
    # Each word is then corrected by what the regression still misses in the readings.
    layers = _layer_weights(head)
    missed = (vectors - regression.predict(features)) @ layers
    words = word_vectors @ word_weights @ layers + sparse_ridge(bags, missed)

    # The pseudo-inverse turns the words' summed readings into a vector from which the head reads just those.
    guess = np.vstack([cnn_weights, np.linalg.pinv(layers), regression.intercept_]).astype(np.float32)
    logit = guess @ head.theta[:-1]
    logit[-1] += head.theta[-1]
    return Router(np.ascontiguousarray(words, np.float32), guess, logit, doubt=np.zeros(0))


def _layer_weights(head: Head) -> Floats:
    """The head's weights without their intercepts: a row for each feature, and a column for each reading."""
    intercepts = np.array(head.read(np.zeros((1, head.size))))
    weights: Floats = (np.array(head.read(np.eye(head.size))) - intercepts).T
    return weights


def fit_doubts(
    router: Router, quick: Floats, costs: Floats, vectors: Floats, head: Head, band: float, share: float
) -> Router:
    """Teach the router which guesses to doubt, so that the doubtful sentences make up `share` of the cost.

    `quick`, `costs` and the transformer's `vectors` are those of sentences that the CNN has not seen.
    """
    errors = _label_errors(head.scores(router.guesses(quick)), head.scores(vectors), band)
    clues = router.clues(quick, costs)
    penalty = max(LEAST_DOUBT_PENALTY, DOUBT_PENALTY_SENTENCES / len(quick))
    weights = PoissonRegressor(alpha=penalty, solver="newton-cholesky").fit(clues, errors / errors.mean()).coef_
    weights[LOG_COST_CLUE] -= 1  # From the log of the error to the log of the error for each character of work.

    doubts = clues @ weights
    most_doubtful_first = np.argsort(-doubts)
    last_affordable = most_doubtful_first[np.searchsorted(costs[most_doubtful_first].cumsum(), share * costs.sum())]
    return replace(router, doubt=np.append(weights, EDGE_MARGIN - doubts[last_affordable]))


def _label_errors(guessed: Floats, exact: Floats, band: float) -> Floats:
    """How wrong each guessed score is: mostly by its label and its side. Never zero, as a small corpus's could be."""
    labels_apart = np.abs(classify(guessed, band) - classify(exact, band))
    wrong_side = ((guessed > 0.5) != (exact > 0.5)).astype(int)
    errors: Floats = labels_apart + wrong_side + (guessed - exact) ** 2 + 1e-6
    return errors
