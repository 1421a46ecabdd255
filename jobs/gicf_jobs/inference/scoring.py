"""Reviews in, scored rows out, in one `mapInArrow` pass. `score`, `rescore` and `score_dataframe` share it."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, IntegerType, StringType, StructField, StructType, TimestampType

from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_core.text.columns import Sentences
from gicf_core.units import COLUMNS, Unit, check_unit, columns_of
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.seen import BATCH_SAMPLE, Seen
from gicf_jobs.inference.tally import SIZE, Tally, count_batch, count_frame
from gicf_jobs.inference.writing import DataFile, PartWriter
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.spark.workers import BatchFunction, Shipped, map_batches, ship_model
from gicf_jobs.tracking.models import load_model

SAMPLED_BATCHES = 4
"""A task shows this many of its batches to `Seen`."""
SPARK_TYPES = {"int": IntegerType(), "string": StringType(), "double": DoubleType(), "time": TimestampType()}
_LEADING = ["review_id", "review_hash"]


class Assigning(Protocol):
    @property
    def is_transformer(self) -> bool: ...

    def on_executors(self, spark: SparkSession, schema: StructType) -> tuple[BatchFunction, StructType]: ...

    def assign(self, rows: DataFrame) -> DataFrame: ...


@dataclass(frozen=True)
class _Scoring:
    """A task's work. Each row has its review's `before` columns, then the unit's own, then its `after` columns."""

    shipped: Shipped[SentimentModel]
    unit: Unit
    fields: Sequence[str]
    rejects: Rejects
    before: list[str]
    after: list[str]

    def schema(self, reviews: StructType) -> StructType:
        own = [
            StructField(name, SPARK_TYPES[kind]) for name, kind in columns_of(self.unit, len(self.fields) > 1).items()
        ]
        before, after = ([StructField(n, reviews[n].dataType) for n in names] for names in (self.before, self.after))
        return StructType([*before, *own, *after])

    def scored(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.RecordBatch, Sentences, np.ndarray]]:
        """The rows, their sentences and each row's SIZE.

        If `rejects` has a limit and no folder, a review that it refuses gets one row, without a label.
        """
        model = self.shipped.get()
        for batch, found in self.rejects.split(batches, model.splitter):
            refused = self.rejects.refused(found.sizes) if self.rejects.folder is None else np.empty(0, dtype=int)
            sentences = found.without(refused) if len(refused) else found
            own = model.score_split(sentences, unit=self.unit, fields=self.fields)
            owners = np.r_[own["review_index"].to_numpy(), refused]
            if len(refused):
                own = own.take(pa.array(np.arange(len(owners)), mask=np.arange(len(owners)) >= own.num_rows))
            if len(owners):
                before, after = (batch.select(names).take(owners).columns for names in (self.before, self.after))
                names = [*self.before, *own.column_names[1:], *self.after]
                yield pa.record_batch([*before, *own.columns[1:], *after], names=names), sentences, found.sizes[owners]


class Scorer:
    """Ships a model once, for any number of frames."""

    def __init__(
        self, spark: SparkSession, model: SentimentModel, unit: Unit = "sentence", fields: Sequence[str] = ()
    ) -> None:
        self.model, self.unit, self.shipped, self._fields = model, unit, ship_model(spark, model), fields

    def is_slow(self, assigner: Assigning | None) -> bool:
        """Whether even a few reviews are worth spreading over the cores."""
        return self.shipped.is_transformer or bool(assigner and assigner.is_transformer)

    def write(
        self, reviews: DataFrame, kept: Sequence[str], rejects: Rejects, folder: Location, assigner: Assigning | None
    ) -> tuple[list[DataFile], Tally]:
        """The scores table of accepted reviews, as a file for each task. Others in the folder are failed attempts'."""
        reviews, scoring = self._for_table(reviews, kept, rejects)
        spark, schema = reviews.sparkSession, scoring.schema(reviews.schema)
        assign, schema = assigner.on_executors(spark, schema) if assigner else (iter, schema)
        writer = PartWriter.like_spark(spark, folder, schema)

        def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            counts, seen = Counter[str](), Seen()

            def counted() -> Iterator[pa.RecordBatch]:
                for number, (rows, sentences, _) in enumerate(scoring.scored(batches)):
                    counts.update(count_batch(rows, sentences.sizes, scoring.unit))
                    if number < SAMPLED_BATCHES:
                        seen.add(Seen.of(scoring.shipped.get(), sentences))
                    yield rows

            if file := writer.write(assign(counted())):
                report = [file.location.name, file.size, file.rows, counts, asdict(seen)]
                yield pa.record_batch({"report": [json.dumps(report)]})

        files, counts, seen = [], Counter[str](), Seen()
        for (report,) in map_batches(reviews, write, "report string", gpu=self.shipped.wants_gpu).collect():
            name, size, rows, own_counts, own_seen = json.loads(report)
            files.append(DataFile(folder / name, size, rows))
            counts.update(own_counts)
            seen.add(Seen(**own_seen))
        return files, Tally.of(counts, seen, self.model, self.unit)

    def table(self, reviews: DataFrame, kept: Sequence[str], rejects: Rejects) -> DataFrame:
        """The same table as a frame, with SIZE."""
        return _as_frame(*self._for_table(reviews, kept, rejects))

    def tally(self, table: DataFrame, reviews: DataFrame) -> Tally:
        """Of such a table, once it is stored."""
        texts = [text for (text,) in reviews.select("text").take(BATCH_SAMPLE)]
        seen = Seen.of(self.model, self.model.splitter.split_all(texts))
        return Tally.of(count_frame(table, self.unit), seen, self.model, self.unit)

    def rows(self, reviews: DataFrame, carried: Sequence[str]) -> DataFrame:
        """One row for each unit of `text`, after the review's `carried` columns."""
        scoring = _Scoring(self.shipped, self.unit, self._fields, Rejects(None), [*carried], [])
        if self.shipped.local_gpus:
            reviews = reviews.coalesce(self.shipped.slots(reviews.sparkSession))
        return _as_frame(reviews, scoring).drop(SIZE)

    def _for_table(self, reviews: DataFrame, kept: Sequence[str], rejects: Rejects) -> tuple[DataFrame, _Scoring]:
        after = ["rating", "review_date", *kept]
        needed = reviews.select("text", "source", *_LEADING, *map(quoted, after))
        return needed, _Scoring(self.shipped, self.unit, self._fields, rejects, _LEADING, after)


def _as_frame(reviews: DataFrame, scoring: _Scoring) -> DataFrame:
    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (rows.append_column(SIZE, pa.array(sizes, pa.int32())) for rows, _, sizes in scoring.scored(batches))

    schema = scoring.schema(reviews.schema).add(SIZE, IntegerType())
    return map_batches(reviews, score, schema, gpu=scoring.shipped.wants_gpu)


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
    own = COLUMNS[check_unit(unit)]
    loaded = model if isinstance(model, SentimentModel) else load_model(os.fspath(model))
    others = [name for name in df.columns if name != text_col]
    slots = [f"column_{index}" for index in range(len(others))]
    renamed = [quoted(name).alias(slot) for name, slot in zip(others, slots, strict=True)]
    reviews = df.select(quoted(text_col).cast("string").alias("text"), *renamed)
    scored = Scorer(df.sparkSession, loaded, unit).rows(reviews, slots)

    taken = {name.lower() for name in [*others, *own]}

    def free_name(name: str) -> str:
        while name.lower() in taken:
            name = f"source_{name}"
        return name

    return scored.toDF(*(free_name(name) if name.lower() in own else name for name in others), *own)
