"""Scoring batches of reviews on the executors. `score`, `rescore` and `score_dataframe` all go through here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, IntegerType, StringType, StructField, StructType, TimestampType

from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_core.text.columns import Sentences
from gicf_core.units import COLUMNS, Unit, check_unit, columns_of
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.known_vectors import MOST_KNOWN, embed_unless_stored
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.spark.workers import Shipped, map_batches, ship_model
from gicf_jobs.tracking.models import load_model

SPARK_TYPES = {"int": IntegerType(), "string": StringType(), "double": DoubleType(), "time": TimestampType()}


@dataclass(frozen=True)
class BatchScorer:
    """Turns a batch of reviews into scored rows, on an executor.

    Each row has its review's `before` columns, then the unit's own, then its review's `after` columns.
    """

    model: Shipped[SentimentModel]
    before: Sequence[str]
    after: Sequence[str] = ()
    text_columns: Sequence[str] = ()
    """The source's columns that were joined into `text`. If there are several, each row names its own."""
    vector_files: tuple[Location, ...] = ()
    """Files of the embed step, which hold the vectors that this model's encoder gives some sentences."""

    def schema(self, reviews: StructType, unit: Unit) -> StructType:
        """The schema of the rows that `score` gives for reviews of this schema."""
        own = columns_of(unit, several_fields=len(self.text_columns) > 1)
        fields = [StructField(name, reviews[name].dataType) for name in self.before]
        fields += [StructField(name, SPARK_TYPES[kind]) for name, kind in own.items()]
        fields += [StructField(name, reviews[name].dataType) for name in self.after]
        return StructType(fields)

    def score(self, reviews: pa.RecordBatch, sentences: Sentences, units: Iterable[Unit]) -> dict[Unit, pa.RecordBatch]:
        """Return the rows of each unit, given the reviews and the sentences that they were split into."""
        model = self.model.get()
        vectors = None
        if self.vector_files and len(sentences.texts) <= MOST_KNOWN:  # With more, the model encodes them in parts.
            vectors = embed_unless_stored(model, sentences.texts, self.vector_files)
        scored = model.score_batch(sentences, self.text_columns, vectors)
        rows = {}
        for unit in units:
            scores = scored.rows(unit)
            before = reviews.select(self.before).take(scores["review_index"])
            after = reviews.select(self.after).take(scores["review_index"])
            own = scores.drop_columns("review_index")
            names = [*self.before, *own.column_names, *self.after]
            rows[unit] = pa.record_batch([*before.columns, *own.columns, *after.columns], names=names)
        return rows


def quoted(name: str) -> Column:
    """The column of this exact name, dots and backticks included."""
    return F.col(sql_name(name))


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
    own_names = list(COLUMNS[check_unit(unit)])
    loaded = model if isinstance(model, SentimentModel) else load_model(os.fspath(model))

    # The caller's columns travel under plain names, which cannot clash with `text` or with the unit's own.
    other_names = [name for name in df.columns if name != text_col]
    plain_names = [f"column_{number}" for number in range(len(other_names))]
    others = [quoted(name).alias(plain) for name, plain in zip(other_names, plain_names, strict=True)]
    reviews = df.select(quoted(text_col).cast("string").alias("text"), *others)

    scored = _score_frame(reviews, BatchScorer(ship_model(df.sparkSession, loaded), plain_names), unit)
    return scored.toDF(*_without_clashes(other_names, own_names), *own_names)


def _score_frame(reviews: DataFrame, scorer: BatchScorer, unit: Unit) -> DataFrame:
    """Return one row for each unit of the reviews' `text`."""

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        splitter = scorer.model.get().splitter
        for batch in batches:
            rows = scorer.score(batch, splitter.split_all(batch["text"]), [unit])[unit]
            if len(rows):
                yield rows

    if scorer.model.local_gpus:  # Each task would put its own copy of the model on a GPU.
        reviews = reviews.coalesce(scorer.model.slots(reviews.sparkSession))
    return map_batches(reviews, score, scorer.schema(reviews.schema, unit), gpu=scorer.model.wants_gpu)


def _without_clashes(names: Sequence[str], own_names: Sequence[str]) -> list[str]:
    """Return `names`, with `source_` put before each that is one of `own_names`, as often as it takes to be unique."""
    taken = {name.lower() for name in [*names, *own_names]}
    result = []
    for name in names:
        if name.lower() in own_names:
            while name.lower() in taken:
                name = f"source_{name}"
        result.append(name)
    return result
