"""The three baselines of the GICF slides, all logistic regressions trained on review labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from gicf_core.arrays import Floats, Ints, group_means, starts_of


@dataclass(frozen=True)
class Documents:
    """Reviews as lists of sentences; a labelled sentence is a review of one."""

    sentences: list[list[str]]
    vectors: Floats
    """The mean of each review's sentence vectors."""

    @property
    def sizes(self) -> Ints:
        return np.array([len(review) for review in self.sentences])

    @property
    def flat(self) -> list[str]:
        return [sentence for review in self.sentences for sentence in review]


class Baselines:
    """Words and word pairs, weighted by TF-IDF; classes balanced; C chosen on the validation reviews."""

    def __init__(self, training: Documents, labels: Ints, validation: Documents, validation_labels: Ints) -> None:
        self._counter = CountVectorizer(ngram_range=(1, 2), min_df=2, token_pattern=r"\w+", dtype=np.float32)
        counts = self._counter.fit_transform(training.flat)
        self._sentence_weights = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._review_weights = TfidfTransformer(sublinear_tf=True).fit(_sum_rows(counts, training.sizes))
        self._scaler = StandardScaler().fit(training.vectors)
        features, held = self._features(training, counts), self._features(validation)

        def fit(name: str, targets: Ints, strengths: tuple[float, ...]) -> Any:
            def quality(model: Any) -> float:
                scores = _review_scores(model, held[name], validation.sizes)
                return float(balanced_accuracy_score(validation_labels, scores > 0.5))

            regression: Callable[[float], Any] = lambda strength: LogisticRegression(  # noqa: E731
                C=strength, class_weight="balanced", solver="liblinear", dual=name != "embeddings", random_state=0
            )
            return max((regression(each).fit(features[name], targets) for each in strengths), key=quality)

        self._models = {
            "bow_reviews": fit("bow_reviews", labels, (1, 10, 100)),
            "bow_sentences": fit("bow_sentences", np.repeat(labels, training.sizes), (0.3, 1, 3)),
            "embeddings": fit("embeddings", labels, (0.001, 0.01, 0.1, 1)),
        }

    def score(self, documents: Documents) -> dict[str, Floats]:
        features = self._features(documents)
        return {name: _review_scores(model, features[name], documents.sizes) for name, model in self._models.items()}

    def _features(self, documents: Documents, counts: Any = None) -> dict[str, Any]:
        counts = self._counter.transform(documents.flat) if counts is None else counts
        return {
            "bow_reviews": self._review_weights.transform(_sum_rows(counts, documents.sizes)),
            "bow_sentences": self._sentence_weights.transform(counts),
            "embeddings": self._scaler.transform(documents.vectors),
        }


def _review_scores(model: Any, features: Any, sizes: Ints) -> Floats:
    scores: Floats = model.predict_proba(features)[:, 1]
    return scores if len(scores) == len(sizes) else group_means(scores, sizes)


def _sum_rows(counts: Any, sizes: Ints) -> Any:
    rows = counts.shape[0]
    members = type(counts)((np.ones(rows, np.float32), np.arange(rows), np.r_[starts_of(sizes), rows]))
    return members @ counts
