"""Reviews in, sentences out, in one `mapInArrow` pass. `score`, `rescore` and `score_dataframe` share it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from gicf_core import profile
from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_core.neutral import LABELS
from gicf_jobs.base import console
from gicf_jobs.sources.rejects import Rejects
from gicf_jobs.spark.workers import map_batches, ship_model
from gicf_jobs.tracking.models import load_model

SENTENCE_COLUMNS = {
    "sentence_index": "int",
    "start_offset": "int",
    "end_offset": "int",
    "sentence": "string",
    "score": "double",
    "label": "string",
    "review_score": "double",
    "model_id": "string",
}
FAMILIARITY_SENTENCES = 100
"""How many sentences of each batch are compared with the training text."""


@dataclass(frozen=True)
class Tally:
    reviews: int
    sentences: int
    metrics: dict[str, float]
    """Label shares, drift of the scores, and the text's familiarity."""


class Scorer:
    """Ships a model once, for any number of frames."""

    def __init__(self, spark: Any, model: SentimentModel) -> None:
        self.model, self.shipped = model, ship_model(spark, model)
        self._familiar = spark.sparkContext.accumulator(0j)  # Familiar words, and all words.
        self._observations: list[Observation] = []

    def table(self, reviews: DataFrame, kept: Sequence[str], rejects: Rejects) -> DataFrame:
        """The scores table for accepted reviews. Write each such frame exactly once before calling `tally`."""
        carried = ["review_id", "review_hash", "rating", "review_date", *kept]
        scored = self.sentences(reviews.select("text", "source", *map(quoted, carried)), carried, rejects)
        self._observations.append(observation := Observation())
        table = scored.select(*carried[:2], *SENTENCE_COLUMNS, *map(quoted, carried[2:]))
        return table.observe(observation, *_counts())

    def sentences(self, reviews: DataFrame, carried: Sequence[str], rejects: Rejects) -> DataFrame:
        """One row for each sentence of `text`, after the review's `carried` columns."""
        shipped, familiar, names = self.shipped, self._familiar, list(carried)

        def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            model = shipped.get()
            for batch, sentences in rejects.split(batches, model.splitter):
                own = model.score_split(sentences)
                if not own.num_rows:
                    continue
                sample = own["sentence"].take(np.arange(0, len(own), len(own) // FAMILIARITY_SENTENCES + 1))
                familiar.add(complex(*profile.count_familiar(model.manifest["profile"], sample.to_pylist())))
                repeated = batch.select(names).take(own["review_index"]).columns
                yield pa.record_batch([*repeated, *own.columns[1:]], names=[*names, *SENTENCE_COLUMNS])

        typed = reviews.select(*(F.lit(None).cast(kind).alias(name) for name, kind in SENTENCE_COLUMNS.items()))
        fields = [StructField(name, reviews.schema[name].dataType) for name in names]
        return map_batches(reviews, score, StructType([*fields, *typed.schema]), gpu=self.shipped.wants_gpu)

    def tally(self) -> Tally:
        """What the written tables held. Warns if the text does not resemble the training text."""
        observed = [observation.get for observation in self._observations]

        def total(name: str) -> int:
            return sum(each[name] or 0 for each in observed)

        sentences = sum(map(total, LABELS))
        if not sentences:
            return Tally(0, 0, {})
        seen = self.model.manifest["profile"]
        familiar, words = int(self._familiar.value.real), int(self._familiar.value.imag)
        familiarity = profile.familiarity(seen, familiar, words)
        if familiarity < profile.MIN_FAMILIARITY:
            console.warn(
                f"This text no longer resembles what the model was trained on: it uses the training text's common "
                f"words {familiarity:.0%} as often. Check its language and column, or train on reviews like it."
            )
        at_least = [sentences, *(total(f"from_{edge}") for edge in range(1, profile.SCORE_BINS)), 0]
        metrics = {f"share.{label}": total(label) / sentences for label in LABELS}
        metrics["drift.scores"] = profile.score_drift(seen, (-np.diff(at_least)).tolist())
        return Tally(total("reviews"), sentences, metrics | {"drift.familiarity": familiarity})


def _counts() -> list[Column]:
    conditions = {"reviews": "sentence_index = 0", **{label: f"label = '{label}'" for label in LABELS}}
    conditions |= {f"from_{edge}": f"score >= {edge / profile.SCORE_BINS}d" for edge in range(1, profile.SCORE_BINS)}
    return [F.expr(f"count_if({condition})").alias(name) for name, condition in conditions.items()]


def quoted(name: str) -> Column:
    """The column of this exact name, dots and backticks included."""
    return F.col(f"`{name.replace('`', '``')}`")


def score_dataframe(df: DataFrame, model: str | os.PathLike[str] | SentimentModel, text_col: str = "text") -> DataFrame:
    """Score every sentence of `text_col`, in the caller's own SparkSession.

    `model` is a folder, an MLflow URI or a loaded model. The result has one row for each sentence: the
    other columns of `df`, then `sentence_index` to `model_id`. A column whose name is taken gets the
    prefix `source_`. An empty review gives no rows. The executors need gicf installed.
    """
    if text_col not in df.columns:
        raise InputError(f"The DataFrame has no column '{text_col}'. It has: {', '.join(df.columns)}.")
    loaded = model if isinstance(model, SentimentModel) else load_model(os.fspath(model))
    others = [name for name in df.columns if name != text_col]
    slots = [f"column_{index}" for index in range(len(others))]
    renamed = [quoted(name).alias(slot) for name, slot in zip(others, slots, strict=True)]
    reviews = df.select(quoted(text_col).cast("string").alias("text"), *renamed)
    scored = Scorer(df.sparkSession, loaded).sentences(reviews, slots, Rejects(None))

    taken = {name.lower() for name in [*others, *SENTENCE_COLUMNS]}

    def free_name(name: str) -> str:
        while name.lower() in taken:
            name = f"source_{name}"
        return name

    return scored.toDF(
        *(free_name(name) if name.lower() in SENTENCE_COLUMNS else name for name in others), *SENTENCE_COLUMNS
    )
