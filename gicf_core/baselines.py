"""The three baselines of the GICF slides, all logistic regressions trained on review labels."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from gicf_core.arrays import Floats, Ints, group_means, starts_of

STRENGTHS = {"bow_reviews": (1, 10, 100), "bow_sentences": (0.3, 1, 3), "embeddings": (0.001, 0.01, 0.1, 1)}
"""The values of scikit-learn's C that each baseline tries."""


@dataclass(frozen=True)
class Documents:
    """Reviews as lists of sentences; a labelled sentence is a review of one."""

    sentences: list[list[str]]
    vectors: Floats
    """The mean of each review's sentence vectors."""

    @property
    def sizes(self) -> Ints:
        """Each review's number of sentences."""
        return np.array([len(review) for review in self.sentences])

    @property
    def flat(self) -> list[str]:
        """All the sentences, end to end."""
        return list(chain.from_iterable(self.sentences))


class Baselines:
    """Trains the three baselines, and scores documents with them.

    `bow_reviews` and `bow_sentences` read the words and pairs of words of a review or a sentence, weighted by TF-IDF.
    `embeddings` reads a review's mean vector. Classes are balanced, and C is chosen on the validation reviews.
    """

    def __init__(self, training: Documents, labels: Ints, validation: Documents, validation_labels: Ints) -> None:
        self._counter = CountVectorizer(ngram_range=(1, 2), min_df=2, token_pattern=r"\w+", dtype=np.float32)
        counts = self._counter.fit_transform(training.flat)
        self._sentence_weights = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._review_weights = TfidfTransformer(sublinear_tf=True).fit(_sum_rows(counts, training.sizes))
        self._scaler = StandardScaler().fit(training.vectors)
        features = self._features(training, counts)
        held_out = self._features(validation, self._counter.transform(validation.flat))

        self._models = {}
        for name, strengths in STRENGTHS.items():
            targets = np.repeat(labels, training.sizes) if name == "bow_sentences" else labels
            candidates = [_fit(features[name], targets, strength) for strength in strengths]
            scores = [_review_scores(model, held_out[name], validation.sizes) for model in candidates]
            accuracies = [balanced_accuracy_score(validation_labels, each > 0.5) for each in scores]
            self._models[name] = candidates[int(np.argmax(accuracies))]

    def score(self, documents: Documents) -> dict[str, Floats]:
        """Each baseline's score for each document, from 0 to 1."""
        features = self._features(documents, self._counter.transform(documents.flat))
        return {name: _review_scores(model, features[name], documents.sizes) for name, model in self._models.items()}

    def _features(self, documents: Documents, counts: Any) -> dict[str, Any]:
        """What each baseline reads. `counts` has a row of word counts for each of the documents' sentences."""
        return {
            "bow_reviews": self._review_weights.transform(_sum_rows(counts, documents.sizes)),
            "bow_sentences": self._sentence_weights.transform(counts),
            "embeddings": self._scaler.transform(documents.vectors),
        }


def _fit(features: Any, targets: Ints, strength: float) -> LogisticRegression:
    """The dual form is the quicker for words, which outnumber the rows."""
    regression = LogisticRegression(
        C=strength, class_weight="balanced", solver="liblinear", dual=sparse.issparse(features), random_state=0
    )
    return regression.fit(features, targets)


def _review_scores(model: LogisticRegression, features: Any, sizes: Ints) -> Floats:
    """One score for each review. Where the features are those of sentences, it is their mean."""
    scores: Floats = model.predict_proba(features)[:, 1]
    return scores if len(scores) == len(sizes) else group_means(scores, sizes)


def _sum_rows(counts: Any, sizes: Ints) -> Any:
    """The sum of each group of consecutive rows of a sparse matrix."""
    rows = counts.shape[0]
    members = type(counts)((np.ones(rows, np.float32), np.arange(rows), np.append(starts_of(sizes), rows)))
    return members @ counts
