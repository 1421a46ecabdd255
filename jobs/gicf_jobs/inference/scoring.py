"""Reviews in, scored rows out, in one `mapInArrow` pass. `score`, `rescore` and `score_dataframe` share it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
from gicf_core.units import COLUMNS, Unit, check_unit, columns_of
from gicf_jobs.inference.seen import BATCH_SAMPLE, Seen, SeenParam
from gicf_jobs.sources.rejects import Rejects
from gicf_jobs.spark.session import is_remote
from gicf_jobs.spark.workers import map_batches, ship_model
from gicf_jobs.tracking.models import load_model

FIRST_ROW: dict[Unit, str] = {
    "sentence": "sentence_index = 0",
    "clause": "sentence_index = 0 and clause_index = 0",
    "review": "true",
}
"""The condition that one row of each review meets."""
SIZE = "_gicf_sentences"
"""A column on the way to a table: how many sentences the row's review has."""


@dataclass(frozen=True)
class Tally:
    reviews: int = 0
    sentences: int = 0
    rows: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    """Label shares, drift of the scores, and the text's familiarity."""


class Scorer:
    """Ships a model once, for any number of frames."""

    def __init__(self, spark: Any, model: SentimentModel, unit: Unit = "sentence", fields: Sequence[str] = ()) -> None:
        self._fields, self._columns = fields, columns_of(unit, len(fields) > 1)
        self.model, self.unit, self.shipped = model, unit, ship_model(spark, model)
        self._seen = None if is_remote(spark) else spark.sparkContext.accumulator(Seen(), SeenParam())
        self._sample = Seen()
        self._observations: list[Observation] = []

    def table(self, reviews: DataFrame, kept: Sequence[str], rejects: Rejects) -> DataFrame:
        """The scores table for accepted reviews. Write each such frame exactly once before calling `tally`."""
        self._observations.append(observation := Observation())
        return self.sized_table(reviews, kept, rejects).observe(observation, *self._counts()).drop(SIZE)

    def sized_table(self, reviews: DataFrame, kept: Sequence[str], rejects: Rejects) -> DataFrame:
        """With SIZE. If `rejects` has a limit and no folder, a review that it refuses gets one row, without a label."""
        carried = ["review_id", "review_hash", "rating", "review_date", *kept]
        if self._seen is None:
            texts = [text for (text,) in reviews.select("text").take(BATCH_SAMPLE)]
            self._sample = Seen.of(self.model, self.model.splitter.split_all(texts))
        scored = self.rows(reviews.select("text", "source", *map(quoted, carried)), carried, rejects)
        return scored.select(*carried[:2], *self._columns, *map(quoted, carried[2:]), SIZE)

    def rows(self, reviews: DataFrame, carried: Sequence[str], rejects: Rejects) -> DataFrame:
        """One row for each unit of `text`, after the review's `carried` columns."""
        shipped, seen, names, unit = self.shipped, self._seen, list(carried), self.unit
        text_fields, columns = self._fields, {**self._columns, SIZE: "int"}

        def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            model = shipped.get()
            for batch, found in rejects.split(batches, model.splitter):
                refused = rejects.refused(found.sizes) if rejects.folder is None else np.empty(0, dtype=int)
                sentences = found.without(refused) if len(refused) else found
                own = model.score_split(sentences, unit=unit, fields=text_fields)
                if seen is not None and own.num_rows:
                    seen.add(Seen.of(model, sentences))
                owners = np.r_[own["review_index"].to_numpy(), refused]
                if len(refused):
                    own = own.take(pa.array(np.arange(len(owners)), mask=np.arange(len(owners)) >= own.num_rows))
                if len(owners):
                    repeated, sizes = (
                        batch.select(names).take(owners).columns,
                        pa.array(found.sizes[owners], pa.int32()),
                    )
                    yield pa.record_batch([*repeated, *own.columns[1:], sizes], names=[*names, *columns])

        typed = reviews.select(*(F.lit(None).cast(kind).alias(name) for name, kind in columns.items()))
        given = reviews.schema
        fields = [StructField(name, given[name].dataType) for name in names]
        return map_batches(reviews, score, StructType([*fields, *typed.schema]), gpu=self.shipped.wants_gpu)

    def _counts(self) -> list[Column]:
        conditions = {"reviews": FIRST_ROW[self.unit], **{label: f"label = '{label}'" for label in LABELS}}
        if self.unit == "sentence":  # The model knows only how its sentences' scores were spread.
            conditions |= {
                f"from_{edge}": f"score >= {edge / profile.SCORE_BINS}d" for edge in range(1, profile.SCORE_BINS)
            }
        sentences = F.expr(f"sum(if({FIRST_ROW[self.unit]}, {SIZE}, 0))").alias("sentences")
        return [sentences, *(F.expr(f"count_if({sql})").alias(name) for name, sql in conditions.items())]

    def tally(self, written: DataFrame | None = None) -> Tally:
        """What the written tables held, or these rows of a sized one. Warns if the model cannot read their text."""
        observed = [observation.get for observation in self._observations]
        observed += [] if written is None else [written.agg(*self._counts()).collect()[0].asDict()]

        def total(name: str) -> int:
            return sum(each[name] or 0 for each in observed)

        if not (rows := sum(map(total, LABELS))):
            return Tally()
        seen: Seen = self._sample if self._seen is None else self._seen.value
        metrics = {f"share.{label}": total(label) / rows for label in LABELS} | seen.judge(self.model)
        if self.unit == "sentence":
            at_least = [rows, *(total(f"from_{edge}") for edge in range(1, profile.SCORE_BINS)), 0]
            spread = (-np.diff(at_least)).tolist()
            metrics["drift.scores"] = profile.score_drift(self.model.manifest["profile"], spread)
        return Tally(total("reviews"), total("sentences"), rows, metrics)


def quoted(name: str) -> Column:
    """The column of this exact name, dots and backticks included."""
    return F.col(f"`{name.replace('`', '``')}`")


def score_dataframe(
    df: DataFrame, model: str | os.PathLike[str] | SentimentModel, text_col: str = "text", unit: Unit = "sentence"
) -> DataFrame:
    """Score every sentence, clause or review of `text_col`, in the caller's own SparkSession.

    `model` is a folder, an MLflow URI or a loaded model. The result has one row for each unit: the
    other columns of `df`, then the unit's own. A column whose name is taken gets the
    prefix `source_`. An empty review gives no rows. The executors need gicf installed;
    over Spark Connect, only its dependencies.
    """
    if text_col not in df.columns:
        raise InputError(f"The DataFrame has no column '{text_col}'. It has: {', '.join(df.columns)}.")
    own = COLUMNS[check_unit(unit)]
    loaded = model if isinstance(model, SentimentModel) else load_model(os.fspath(model))
    others = [name for name in df.columns if name != text_col]
    slots = [f"column_{index}" for index in range(len(others))]
    renamed = [quoted(name).alias(slot) for name, slot in zip(others, slots, strict=True)]
    reviews = df.select(quoted(text_col).cast("string").alias("text"), *renamed)
    scored = Scorer(df.sparkSession, loaded, unit).rows(reviews, slots, Rejects(None)).drop(SIZE)

    taken = {name.lower() for name in [*others, *own]}

    def free_name(name: str) -> str:
        while name.lower() in taken:
            name = f"source_{name}"
        return name

    return scored.toDF(*(free_name(name) if name.lower() in own else name for name in others), *own)
