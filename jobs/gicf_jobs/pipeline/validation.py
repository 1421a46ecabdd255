"""Measuring a model on the held-out reviews, from the vectors that the embed step stored."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gicf_core import neutral, profile
from gicf_core.arrays import Floats
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.model import SentimentModel
from gicf_core.objective import Batch
from gicf_core.selection import Check
from gicf_core.text.columns import as_column
from gicf_jobs.base import console
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import VALIDATION, as_batch, read_pool, sentences_of

FEWEST_OF_A_LANGUAGE = 5
"""A language with fewer validation reviews gets no accuracy of its own. A round number."""


@dataclass(frozen=True)
class ValidationReviews:
    """The held-out reviews, in the driver's memory."""

    batch: Batch
    sentences: pa.Array
    """One for each of the batch's vectors."""
    texts: list[str]
    """One for each review."""
    corpus_weights: Floats
    """For each sentence, how many held-out sentences of its class it stands for. They undo the balancing of classes."""

    @classmethod
    def read(cls, context: Context) -> Self:
        """Read them from the embed step's output."""
        embedded = context.done["embed"]
        rows = []
        review_weights = []
        for pool in VALIDATION:
            own = list(read_pool(embedded, pool, ["label", "size", "vectors", "sentences"]))
            rows += own
            review_weights += [context.done["prepare"]["reviews"][pool] / embedded["reviews"][pool]] * len(own)
        batch = as_batch(rows)
        texts = [" ".join(row["sentences"]) for row in rows]
        return cls(batch, as_column(sentences_of(rows)), texts, np.repeat(review_weights, batch.sizes))

    def with_vectors(self, vectors: Floats) -> Self:
        """The same reviews as another encoder sees them."""
        return replace(self, batch=replace(self.batch, features=vectors))

    def scores(self, model: SentimentModel) -> Floats:
        """Each sentence's score, in the context of its review."""
        return model.in_context(model.head.read(self.batch.features), self.sentences, self.batch.sizes)

    def labels(self, model: SentimentModel) -> Any:
        """Each sentence's class under the model's neutral band."""
        return neutral.classify(self.scores(model), model.neutral_band)

    def profile(self, model: SentimentModel) -> dict[str, Any]:
        """The common words and the spread of scores, which a model carries so that drift can be noticed later."""
        return profile.describe(self.sentences.to_pylist(), self.scores(model), self.corpus_weights)

    def measure(self, model: SentimentModel, check: Check) -> dict[str, float]:
        """The `validation.` metrics of a model whose head gave this check. The main ones are also printed."""
        coverage = float(np.mean(self.labels(model) != neutral.NEUTRAL))
        console.say(
            f"Validation reviews: {check.balanced_accuracy:.1%} balanced accuracy. The neutral band of "
            f"{model.neutral_band:.3f} leaves {coverage:.0%} of sentences positive or negative."
        )
        verdicts = model.verdicts(model.head.read(self.batch.features), self.sentences, self.batch.sizes)
        is_right = (verdicts > 0.5) == (self.batch.labels > 0.5)
        figures = {**asdict(check), "coverage": coverage, **self._verdict_accuracy(is_right)}
        return {f"validation.{name}": float(value) for name, value in figures.items()}

    def _verdict_accuracy(self, is_right: NDArray[np.bool_]) -> dict[str, float]:
        """Print and return the share of right verdicts: of all the reviews, and of those in each language."""
        languages = np.array([language_of(text) for text in self.texts])
        figures = {"verdict_accuracy": float(is_right.mean())}
        message = f"Verdicts on them: {is_right.mean():.1%} right"
        for language, count in Counter(languages).most_common():
            if language != UNKNOWN and count >= FEWEST_OF_A_LANGUAGE:
                accuracy = float(is_right[languages == language].mean())
                figures[f"language.{language}.verdict_accuracy"] = accuracy
                message += f"; {language} {accuracy:.0%} of {count:,}"
        console.say(f"{message}.")
        return figures
