"""What a scoring gave, counted in a task from its batches, or in Spark from a table."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from gicf_core import profile
from gicf_core.model import SentimentModel
from gicf_core.neutral import LABELS
from gicf_core.units import Unit
from gicf_jobs.inference.seen import Seen

FIRST_ROW: dict[Unit, str] = {
    "sentence": "sentence_index = 0",
    "clause": "sentence_index = 0 and clause_index = 0",
    "review": "true",
}
"""The condition that one row of each review meets."""
SIZE = "_gicf_sentences"
"""A column on the way to a table: how many sentences the row's review has."""
_EDGES = [edge / profile.SCORE_BINS for edge in range(1, profile.SCORE_BINS)]


@dataclass(frozen=True)
class Tally:
    reviews: int = 0
    sentences: int = 0
    rows: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    """Label shares, drift of the scores, and the text's familiarity."""

    @classmethod
    def of(cls, counts: Counter[str], seen: Seen, model: SentimentModel, unit: Unit) -> Self:
        """Warns if the model cannot read the text."""
        if not (rows := sum(counts[label] for label in LABELS)):
            return cls()
        metrics = {f"share.{label}": counts[label] / rows for label in LABELS} | seen.judge(model)
        if unit == "sentence":  # The model knows only how its sentences' scores were spread.
            spread = -np.diff([rows, *(counts[str(edge)] for edge in _EDGES), 0])
            metrics["drift.scores"] = profile.score_drift(model.manifest["profile"], spread.tolist())
        return cls(counts["reviews"], counts["sentences"], rows, metrics)


def count_batch(rows: pa.RecordBatch, sizes: np.ndarray, unit: Unit) -> Counter[str]:
    """`sizes` has the sentences of each review that was split."""
    counts = Counter({each["values"]: each["counts"] for each in pc.value_counts(rows["label"]).to_pylist()})
    counts.update(reviews=int(np.count_nonzero(sizes)), sentences=int(sizes.sum()))
    if unit == "sentence":
        scores = rows["score"].to_numpy()
        counts.update({str(edge): int(np.count_nonzero(scores >= edge)) for edge in _EDGES})
    return counts


def count_frame(rows: DataFrame, unit: Unit) -> Counter[str]:
    """The same counts, of rows with SIZE."""
    conditions = {"reviews": FIRST_ROW[unit], **{label: f"label = '{label}'" for label in LABELS}}
    conditions |= {str(edge): f"score >= {edge}d" for edge in _EDGES if unit == "sentence"}
    sums = [f"sum(if({FIRST_ROW[unit]}, {SIZE}, 0))", *(f"count_if({each})" for each in conditions.values())]
    found = rows.selectExpr(*sums).collect()[0]
    return Counter({name: value or 0 for name, value in zip(["sentences", *conditions], found, strict=True)})
