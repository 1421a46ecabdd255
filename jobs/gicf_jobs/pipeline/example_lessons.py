"""What a model with no starter learns from gicf's model-written examples: its neutral band, and requests."""

from functools import cached_property

import numpy as np

from gicf_core import examples, neutral, requests
from gicf_core.arrays import Floats
from gicf_core.model import SentimentModel
from gicf_core.units import KINDS

MOST_EXAMPLES = 1_500
"""Bounds the time that a large encoder spends on them. A round number."""


class EmbeddedExamples:
    """The examples as one model reads them. They are encoded once, when they are first needed."""

    def __init__(self, model: SentimentModel) -> None:
        self._model = model
        self._examples = examples.read_examples(examples.EVERYDAY, MOST_EXAMPLES)
        self._is_request = self._examples.kinds == KINDS.index("request")

    @cached_property
    def _vectors(self) -> Floats:
        return self._model.embed(self._examples.texts)

    def request_layer(self) -> Floats:
        """A layer whose logit is positive for a request."""
        return requests.fit_requests(self._vectors, self._is_request)

    def band(self) -> float:
        """The band that best tells plain facts from complaints and praise, however many of each a corpus has."""
        scores = self._model.head.scores(self._vectors[~self._is_request])
        classes = self._examples.kinds[~self._is_request]  # The first three kinds are in the order of the labels.
        return float(np.clip(neutral.band_for_labels(scores, classes), *neutral.BAND_LIMITS))
