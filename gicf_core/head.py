"""Everything from sentence vectors to scores."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load, save

from gicf_core.arrays import Floats, Ints, group_means


@dataclass(frozen=True)
class Head:
    theta: Floats
    """One weight for each feature, then the intercept."""

    @classmethod
    def from_bytes(cls, content: bytes) -> Head:
        return cls(**load(content))

    def to_bytes(self) -> bytes:
        return save({"theta": np.ascontiguousarray(self.theta, dtype=np.float64)})

    @property
    def size(self) -> int:
        return len(self.theta) - 1

    def logits(self, vectors: Floats) -> Floats:
        logits: Floats = vectors @ self.theta[:-1] + self.theta[-1]
        return logits

    def scores(self, vectors: Floats) -> Floats:
        return sigmoid(self.logits(vectors))

    @staticmethod
    def review_scores(scores: Floats, sizes: Ints) -> Floats:
        """A review is the mean of its sentences."""
        return group_means(scores, sizes)


def sigmoid(logits: Floats) -> Floats:
    """Through tanh, which cannot overflow."""
    scores: Floats = 0.5 + 0.5 * np.tanh(logits / 2)
    return scores
