"""The verdict: the rating that a review's text implies. It adds a weighted mean of the sentences to a bag of words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Floats, Ints, group_means
from gicf_core.head import Head, Readings, place_features, sigmoid
from gicf_core.objective import Batch
from gicf_core.text.columns import as_column
from gicf_core.text.word_hashes import BITS, hash_words

PENALTY = 100.0
"""On the layers' squared weights, against the summed log loss of the reviews."""
WORDS_STRENGTH = 30.0
"""Scikit-learn's C."""
FEWEST_WORD_REVIEWS = 3
FEWEST_BLENDING_REVIEWS = 100
HASHED_REVIEWS = 2_000


def verdicts(head: Head, read: Readings, sentences: pa.Array, sizes: Ints) -> Floats:
    return sigmoid(head.verdict_logits(read, sizes) + word_logits(head, sentences, sizes))


def word_logits(head: Head, sentences: pa.Array, sizes: Ints) -> Floats:
    if head.word_buckets is None or head.word_weights is None:
        return np.zeros(len(sizes))
    reviews, buckets = hash_words(sentences, sizes)
    (table := np.zeros(1 << BITS, np.float16))[head.word_buckets] = head.word_weights
    logits: Floats = np.bincount(reviews, table[buckets], len(sizes)) / _lengths(reviews, len(sizes))
    return logits


def fit_attention(head: Head, reviews: Batch) -> Head:
    """Learn each sentence's weight, from its vector and its place, so that the weighted mean predicts the rating."""
    from scipy.optimize import minimize

    centre, spread = reviews.features.mean(axis=0), reviews.features.std(axis=0) + 1e-6
    rows, logits, sizes = (reviews.features - centre) / spread, head.logits(reviews.features), reviews.sizes
    places, size = place_features(logits, sizes), head.size
    start = np.r_[np.zeros(2 * size + places.shape[1]), 1.5, 0]
    penalties = np.r_[np.full(2 * size, max(PENALTY, len(sizes) / 40)), np.ones(places.shape[1] + 2)]

    def cost(values: Floats) -> tuple[float, Floats]:
        attention, leaning = values[: 2 * size].reshape(2, size).astype(rows.dtype) @ rows.T
        weights = np.exp(np.clip(attention + places @ values[2 * size : -2], -20, 20))
        weights /= np.repeat(group_means(weights, sizes) * sizes, sizes)
        said = values[-2] * logits + leaning
        pooled = group_means(weights * said, sizes) * sizes
        errors = sigmoid(pooled + values[-1]) - reviews.labels
        by_said = weights * np.repeat(errors, sizes)
        by_weight = by_said * (said - np.repeat(pooled, sizes))
        by_layers = (np.stack([by_weight, by_said]).astype(rows.dtype) @ rows).ravel()
        gradient = np.r_[by_layers, by_weight @ places, by_said @ logits, errors.sum()]
        loss = _log_loss(pooled + values[-1], reviews.labels).sum()
        return loss + penalties @ (values - start) ** 2, gradient + 2 * penalties * (values - start)

    values = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    attention, leaning = (np.append(layer, -centre @ layer) for layer in values[: 2 * size].reshape(2, size) / spread)
    return replace(head, attention=attention, leaning=leaning, pooling=values[2 * size :])


def fit_words(head: Head, reviews: Sequence[Sequence[str]], positive: Any) -> Head:
    """A logistic regression on words that are scaled by their naive Bayes ratios (Wang and Manning, 2012)."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    parts = []
    for first in range(0, len(reviews), HASHED_REVIEWS):
        some = reviews[first : first + HASHED_REVIEWS]
        rows, buckets = hash_words(as_column([each for review in some for each in review]), np.array([*map(len, some)]))
        values = (1 / _lengths(rows, len(some)))[rows].astype(np.float32)
        parts.append(sparse.csr_matrix((values, (rows, buckets)), shape=(len(some), 1 << BITS)))
    features = sparse.vstack(parts)
    counts = [np.bincount(features[side].indices, minlength=1 << BITS) for side in (~positive, positive)]
    if not len(known := np.flatnonzero(counts[0] + counts[1] >= FEWEST_WORD_REVIEWS)):
        return head
    below, above = ((count[known] + 1) / (count[known] + 1).sum() for count in counts)
    ratios = np.log(above / below)
    regression = LogisticRegression(
        C=WORDS_STRENGTH,
        class_weight="balanced",
        solver="liblinear",
        dual=True,
        tol=0.01,
        max_iter=5_000,
        random_state=0,
    )
    weights = regression.fit(features[:, known].multiply(ratios).tocsr(), positive).coef_[0] * ratios
    return replace(head, word_buckets=known.astype(np.int32), word_weights=weights.astype(np.float16))


def blend(head: Head, held_out: Batch, sentences: pa.Array) -> Head:
    """Weigh the two parts on reviews that neither was trained on."""
    from scipy.optimize import minimize

    assert head.pooling is not None and head.leaning is not None
    sizes, labels = held_out.sizes, held_out.labels
    if head.word_weights is None:
        return head
    parts = [head.verdict_logits(head.read(held_out.features), sizes), word_logits(head, sentences, sizes)]
    rows, positive = np.column_stack([*parts, np.ones(len(sizes))]), labels > 0.5
    balance = 1 / np.where(positive, positive.sum(), (~positive).sum())
    fitted = minimize(lambda at: balance @ _log_loss(rows @ at, labels), [1, 0, 0], bounds=[(0, 3), (0, 3), (-3, 3)])
    of_mean, of_words, shift = fitted.x
    pooling = np.r_[head.pooling[:-2], of_mean * head.pooling[-2:] + [0, shift]]
    words = (of_words * head.word_weights).astype(np.float16)
    return replace(head, leaning=of_mean * head.leaning, pooling=pooling, word_weights=words)


def _lengths(reviews: Ints, count: int) -> Floats:
    lengths: Floats = np.sqrt(np.bincount(reviews, minlength=count) + 1)
    return lengths


def _log_loss(logits: Floats, labels: Floats) -> Floats:
    losses: Floats = np.logaddexp(0, logits) - labels * logits
    return losses
