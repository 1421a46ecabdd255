"""Counting what a scoring gave. Each task counts its own batches, and the driver adds the tasks up."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core import profile
from gicf_core.arrays import Ints
from gicf_core.model import SentimentModel
from gicf_core.neutral import LABELS
from gicf_core.units import Unit

_BIN_EDGES = [number / profile.SCORE_BINS for number in range(1, profile.SCORE_BINS)]


@dataclass
class Tally:
    """The counts of one unit's scored rows."""

    reviews: int = 0
    sentences: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    """Rows by label."""
    score_bins: list[int] = field(default_factory=lambda: [0] * profile.SCORE_BINS)
    """Rows by score, in equal bins from 0 to 1. Only sentences are counted: the model knows only their spread."""

    @classmethod
    def of_batch(cls, rows: pa.RecordBatch, sizes: Ints, unit: Unit) -> Self:
        """Count one batch. `sizes` has the number of sentences in each review, which is 0 for a rejected one."""
        labels = {found["values"]: found["counts"] for found in pc.value_counts(rows["label"]).to_pylist()}
        tally = cls(int(np.count_nonzero(sizes)), int(sizes.sum()), labels)
        if unit == "sentence":
            bins = np.digitize(rows["score"].to_numpy(), _BIN_EDGES)
            tally.score_bins = np.bincount(bins, minlength=profile.SCORE_BINS).tolist()
        return tally

    @property
    def rows(self) -> int:
        """The number of sentences, clauses or reviews, whichever the unit is."""
        return sum(self.labels.values())

    def add(self, other: Self) -> None:
        """Add another tally's counts to these."""
        self.reviews += other.reviews
        self.sentences += other.sentences
        self.labels = dict(Counter(self.labels) + Counter(other.labels))
        self.score_bins = np.add(self.score_bins, other.score_bins).tolist()

    def metrics(self, model: SentimentModel) -> dict[str, float]:
        """Return each label's share, and how far the scores have drifted from those of the model's training text."""
        if not self.rows:
            return {}
        metrics = {f"share.{label}": self.labels.get(label, 0) / self.rows for label in LABELS}
        if any(self.score_bins) and model.manifest["profile"] != profile.blank():
            metrics["drift.scores"] = profile.score_drift(model.manifest["profile"], self.score_bins)
        return metrics
