"""The verdict: the rating that a review's text implies. It adds a weighted mean of the sentences to a bag of words.

SciPy and scikit-learn are imported only by the functions that train, so that scoring starts without them.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints, balancing_weights, group_sums
from gicf_core.head import Head, Readings, VerdictWeights, bounded_exp, place_features, sigmoid
from gicf_core.objective import Batch
from gicf_core.text.columns import as_column
from gicf_core.text.word_hashes import BITS, hash_words

# What these were chosen on is not recorded.
LEAST_LAYER_PENALTY = 100.0
"""On the layers' squared weights, against the summed log loss of the reviews."""
REVIEWS_PER_PENALTY = 40
"""Above its least value, the penalty grows by 1 for this many reviews."""
FIRST_LOGIT_GAIN = 1.5
ATTENTION_ITERATIONS = 60
WORDS_STRENGTH = 30.0
"""Scikit-learn's C."""
FEWEST_WORD_REVIEWS = 3
"""A word or pair that is in fewer reviews gets no weight."""
FEWEST_BLENDING_REVIEWS = 100
"""With fewer held-out reviews the two parts cannot be weighed, and the words are left out."""
BLENDING_LIMIT = 3
"""The largest factor on either part, and the largest shift."""

BUCKETS = 1 << BITS
HASHED_REVIEWS = 2_000
"""How many reviews are hashed at once, which bounds memory."""


def verdicts(head: Head, read: Readings, sentences: pa.Array, sizes: Ints) -> Floats:
    """Each review's verdict, from 0 to 1. Review k owns the next `sizes[k]` of the sentences."""
    return sigmoid(head.verdict_logits(read, sizes) + word_logits(head, sentences, sizes))


def word_logits(head: Head, sentences: pa.Array, sizes: Ints) -> Floats:
    """The words' part of each review's verdict: the sum of their weights, scaled for the review's length."""
    if head.word_buckets is None or head.word_weights is None:
        return np.zeros(len(sizes))
    reviews, buckets = hash_words(sentences, sizes)
    weight_of_bucket = np.zeros(BUCKETS, np.float16)
    weight_of_bucket[head.word_buckets] = head.word_weights
    logits: Floats = np.bincount(reviews, weight_of_bucket[buckets], len(sizes)) / _root_lengths(reviews, len(sizes))
    return logits


def fit_attention(head: Head, reviews: Batch) -> Head:
    """Learn each sentence's weight, from its vector and its place, so that the weighted mean predicts the rating."""
    from scipy.optimize import minimize

    cost = _AttentionCost(head, reviews)
    fitted = minimize(cost, cost.start, jac=True, method="L-BFGS-B", options={"maxiter": ATTENTION_ITERATIONS})
    layers, pooling = cost.unpack(fitted.x)
    # The layers were fitted on standardised features. These apply to the vectors as they are.
    attention, leaning = (np.append(layer, -cost.centre @ layer) for layer in layers / cost.spread)
    return replace(head, attention=attention, leaning=leaning, pooling=pooling.pack())


class _AttentionCost:
    """The penalised log loss of the verdicts, as a function of one flat array of parameters.

    The array holds the weights of the attention layer, those of the leaning layer, and the packed `VerdictWeights`.
    """

    def __init__(self, head: Head, reviews: Batch) -> None:
        self.centre = reviews.features.mean(axis=0)
        self.spread = reviews.features.std(axis=0) + 1e-6
        self._reviews = reviews
        self._rows = (reviews.features - self.centre) / self.spread
        self._logits = head.logits(reviews.features)
        self._places = place_features(self._logits, reviews.sizes)
        self._layer_parameters = 2 * head.size

        pooling = VerdictWeights(np.zeros(self._places.shape[1]), FIRST_LOGIT_GAIN, intercept=0).pack()
        self.start = np.append(np.zeros(self._layer_parameters), pooling)
        self._penalties = np.ones(len(self.start))
        self._penalties[: self._layer_parameters] = max(LEAST_LAYER_PENALTY, len(reviews.sizes) / REVIEWS_PER_PENALTY)

    def unpack(self, parameters: Floats) -> tuple[Floats, VerdictWeights]:
        """The two layers' weights, as two rows, and the rest."""
        layers, pooling = np.split(parameters, [self._layer_parameters])
        return layers.reshape(2, -1), VerdictWeights.unpack(pooling)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The cost and its gradient."""
        rows = self._rows
        sizes = self._reviews.sizes
        layers, pooling = self.unpack(parameters)
        attention, leaning = layers.astype(rows.dtype) @ rows.T
        weights = bounded_exp(attention + self._places @ pooling.places)
        weights /= np.repeat(group_sums(weights, sizes), sizes)
        opinions = pooling.logit_gain * self._logits + leaning
        pooled = group_sums(weights * opinions, sizes)
        loss = _log_loss(pooled + pooling.intercept, self._reviews.labels).sum()

        # Each `by_x` is the derivative of the loss by x.
        by_verdict = sigmoid(pooled + pooling.intercept) - self._reviews.labels
        by_opinion = weights * np.repeat(by_verdict, sizes)
        by_attention = by_opinion * (opinions - np.repeat(pooled, sizes))
        by_layers = np.stack([by_attention, by_opinion]).astype(rows.dtype) @ rows
        by_pooling = VerdictWeights(by_attention @ self._places, float(by_opinion @ self._logits), by_verdict.sum())
        gradient = np.append(by_layers, by_pooling.pack())

        moved = parameters - self.start
        return loss + self._penalties @ moved**2, gradient + 2 * self._penalties * moved


def fit_words(head: Head, reviews: Sequence[Sequence[str]], positive: NDArray[np.bool_]) -> Head:
    """Give the head a weight for each common word and pair of words. Each review is a list of sentences.

    This is a logistic regression on words that are scaled by their naive Bayes ratios (Wang and Manning, 2012).
    """
    from sklearn.linear_model import LogisticRegression

    features = _word_features(reviews)
    in_negative = np.bincount(features[~positive].indices, minlength=BUCKETS)
    in_positive = np.bincount(features[positive].indices, minlength=BUCKETS)
    common = np.flatnonzero(in_negative + in_positive >= FEWEST_WORD_REVIEWS)
    if not len(common):
        return head
    ratios = np.log(_smoothed_shares(in_positive[common]) / _smoothed_shares(in_negative[common]))
    regression = LogisticRegression(
        C=WORDS_STRENGTH,
        class_weight="balanced",
        solver="liblinear",
        dual=True,
        tol=0.01,
        max_iter=5_000,
        random_state=0,
    )
    regression.fit(features[:, common].multiply(ratios).tocsr(), positive)
    weights = regression.coef_[0] * ratios
    return replace(head, word_buckets=common.astype(np.int32), word_weights=weights.astype(np.float16))


def _word_features(reviews: Sequence[Sequence[str]]) -> Any:
    """A sparse matrix of reviews by buckets, with each word and pair scaled as `word_logits` scales it."""
    from scipy import sparse

    parts = []
    for first in range(0, len(reviews), HASHED_REVIEWS):
        chunk = reviews[first : first + HASHED_REVIEWS]
        sentences = as_column(list(chain.from_iterable(chunk)))
        rows, buckets = hash_words(sentences, np.array([len(review) for review in chunk]))
        values = (1 / _root_lengths(rows, len(chunk)))[rows].astype(np.float32)
        parts.append(sparse.csr_matrix((values, (rows, buckets)), shape=(len(chunk), BUCKETS)))
    return sparse.vstack(parts)


def blend(head: Head, held_out: Batch, sentences: pa.Array) -> Head:
    """Scale the verdict's two parts, its sentences' and its words', on reviews that neither was trained on."""
    from scipy.optimize import minimize

    assert head.pooling is not None and head.leaning is not None
    if head.word_weights is None:
        return head
    of_sentences = head.verdict_logits(head.read(held_out.features), held_out.sizes)
    of_words = word_logits(head, sentences, held_out.sizes)
    parts = np.column_stack([of_sentences, of_words, np.ones(len(held_out.sizes))])
    balance = balancing_weights(held_out.labels > 0.5)

    def loss(factors: Floats) -> float:
        return float(balance @ _log_loss(parts @ factors, held_out.labels))

    bounds = [(0, BLENDING_LIMIT), (0, BLENDING_LIMIT), (-BLENDING_LIMIT, BLENDING_LIMIT)]
    sentence_factor, word_factor, shift = minimize(loss, [1, 0, 0], bounds=bounds).x
    before = VerdictWeights.unpack(head.pooling)
    after = before._replace(
        logit_gain=sentence_factor * before.logit_gain, intercept=sentence_factor * before.intercept + shift
    )
    word_weights = (word_factor * head.word_weights).astype(np.float16)
    return replace(head, leaning=sentence_factor * head.leaning, pooling=after.pack(), word_weights=word_weights)


def _root_lengths(reviews: Ints, count: int) -> Floats:
    """For each of `count` reviews, about the root of its number of words and pairs. `reviews` has each one's review."""
    lengths: Floats = np.sqrt(np.bincount(reviews, minlength=count) + 1)
    return lengths


def _smoothed_shares(counts: Ints) -> Floats:
    shares: Floats = (counts + 1) / (counts + 1).sum()
    return shares


def _log_loss(logits: Floats, labels: Floats) -> Floats:
    losses: Floats = np.logaddexp(0, logits) - labels * logits
    return losses
