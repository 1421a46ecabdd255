"""Scoring a source's accepted reviews into the rows of scores tables, in one `mapInArrow` pass.

The tasks either write the rows as Parquet files, or give them to Spark as a frame. They do the same work either way,
and each ends with a report of what it counted.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Protocol, Self

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from gicf_core.model import SentimentModel
from gicf_core.text.columns import Sentences
from gicf_core.units import Unit
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.scoring import BatchScorer, quoted
from gicf_jobs.inference.tally import Tally
from gicf_jobs.inference.text_sample import TextSample
from gicf_jobs.inference.writing import DataFile, PartFormat, PartWriter
from gicf_jobs.sources.rows.rejections import NO_SENTENCES, TOO_MANY_SENTENCES
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.spark.workers import BatchFunction, map_batches, ship_model

SAMPLED_BATCHES = 4
"""A task samples the text of this many of its batches. A round number; not tuned."""
# Two columns of `as_frame`, which are null in a scored row. A row that has one of them is no scored row.
_REASON = "_gicf_reason"
_REPORT = "_gicf_report"


class TopicAssigner(Protocol):
    """What scoring needs of `topics.assigning.Assigner`, which lies in a package above this one."""

    @property
    def is_transformer(self) -> bool:
        """Whether it encodes with a transformer, and so is slow."""

    def on_executors(self, spark: SparkSession, schema: StructType) -> tuple[BatchFunction, StructType]:
        """Return a function that adds `topic` to batches of this schema, and the schema that they then have."""

    def assign(self, rows: DataFrame) -> DataFrame:
        """Return the rows with `topic`, which replaces any that they have."""


@dataclass(frozen=True)
class ScoredRows:
    """What a scoring gave for one unit."""

    rows: DataFrame | None = None
    """None if no review was scored."""
    tally: Tally = field(default_factory=Tally)
    metrics: dict[str, float] = field(default_factory=dict)
    """Label shares, drift of the scores, and the text's familiarity."""
    unsplit: DataFrame | None = None
    """`review_id` and `reason` of the reviews that have no sentence or too many; None if there are none."""
    unsplit_counts: dict[str, int] = field(default_factory=dict)
    """How many those are, by reason."""
    files: list[DataFile] = field(default_factory=list)
    """The files that hold `rows`, if the tasks wrote any. Others in their folder are those of failed attempts."""


@dataclass
class _Report:
    """What one task did, or the sum of several."""

    tallies: dict[Unit, Tally]
    sample: TextSample = field(default_factory=TextSample)
    files: list[tuple[Unit, str, int, int]] = field(default_factory=list)
    """The unit, name, size and rows of each file that was written."""

    @classmethod
    def empty(cls, units: Iterable[Unit]) -> Self:
        return cls({unit: Tally() for unit in units})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def add_json(self, written: str) -> None:
        """Add the report of a task, as `to_json` wrote it."""
        report = json.loads(written)
        for unit, tally in self.tallies.items():
            tally.add(Tally(**report["tallies"][unit]))
        self.sample.add(TextSample(**report["sample"]))
        self.files += report["files"]


@dataclass(frozen=True)
class _Task:
    """The work on one partition of the reviews. It is sent to the executors."""

    scorer: BatchScorer
    add_topics: dict[Unit, BatchFunction]
    """For the unit that gets topics, if there is one."""
    schemas: dict[Unit, StructType]
    max_sentences: int

    def write_files(
        self,
        batches: Iterable[pa.RecordBatch],
        targets: Mapping[Unit, tuple[Location, PartFormat]],
        rejected_folder: Location,
    ) -> Iterator[pa.RecordBatch]:
        """Write one file for each unit, and yield the report."""
        report = _Report.empty(targets)
        split = Rejects(rejected_folder, self.max_sentences).split(batches, self.scorer.model.get().splitter)
        with ExitStack() as stack:
            writers = {unit: stack.enter_context(PartWriter(*target)) for unit, target in targets.items()}
            for number, (reviews, sentences) in enumerate(split):
                for unit, rows in self._score(reviews, sentences, number, report).items():
                    writers[unit].add(rows)
            for unit, writer in writers.items():
                file = writer.finish()
                if file:
                    report.files.append((unit, file.location.name, file.size, file.rows))
        yield pa.record_batch({"report": [report.to_json()]})

    def yield_rows(self, batches: Iterable[pa.RecordBatch], unit: Unit) -> Iterator[pa.RecordBatch]:
        """Yield the scored rows, a row for each review that cannot be split, and last a row with the report."""
        report = _Report.empty([unit])
        names = [*self.schemas[unit].names, _REASON, _REPORT]
        rows = None
        for number, reviews in enumerate(batches):
            sentences = self.scorer.model.get().splitter.split_all(reviews["text"])
            refused = Rejects(None, self.max_sentences).refused(sentences.sizes)
            reasons = [TOO_MANY_SENTENCES if size else NO_SENTENCES for size in sentences.sizes[refused]]
            rows = self._score(reviews, sentences.without(refused) if reasons else sentences, number, report)[unit]
            if len(rows):
                yield _padded(rows, names, rows.schema)
            if reasons:
                unsplit = pa.record_batch({"review_id": reviews["review_id"].take(refused), _REASON: reasons})
                yield _padded(unsplit, names, rows.schema)
        if rows is not None:
            yield _padded(pa.record_batch({_REPORT: [report.to_json()]}), names, rows.schema)

    def _score(
        self, reviews: pa.RecordBatch, sentences: Sentences, batch_number: int, report: _Report
    ) -> dict[Unit, pa.RecordBatch]:
        """Return one batch's rows for each of the report's units, and count them in the report."""
        scored = self.scorer.score(reviews, sentences, report.tallies)
        for unit, rows in scored.items():
            report.tallies[unit].add(Tally.of_batch(rows, sentences.sizes, unit))
            if unit in self.add_topics and len(rows):
                scored[unit] = pa.concat_batches(list(self.add_topics[unit]([rows])))
        if batch_number < SAMPLED_BATCHES and len(sentences.texts):
            report.sample.add(TextSample.of_batch(self.scorer.model.get(), sentences))
        return scored


def _padded(rows: pa.RecordBatch, names: Sequence[str], types: pa.Schema) -> pa.RecordBatch:
    """Return the rows with all of these columns. One that they lack is null, of its type in `types` or else text."""
    columns = []
    for name in names:
        if name in rows.column_names:
            columns.append(rows[name])
        else:
            columns.append(pa.nulls(len(rows), types.field(name).type if name in types.names else pa.string()))
    return pa.record_batch(columns, names=names)


class TableScoring:
    """A scoring that is ready to run: the reviews, already spread over tasks, and how to score them."""

    def __init__(
        self,
        reviews: DataFrame,
        model: SentimentModel,
        units: Sequence[Unit],
        *,
        kept: Sequence[str],
        text_columns: Sequence[str],
        max_sentences: int,
        assigner: TopicAssigner | None,
        vector_files: Sequence[Location] = (),
    ) -> None:
        """`reviews` has the columns of `Reviews.frame`, of which `kept` are copied. Only clauses get topics."""
        spark = reviews.sparkSession
        before = ["review_id", "review_hash"]
        after = ["rating", "review_date", *kept]
        scorer = BatchScorer(ship_model(spark, model), before, after, text_columns, tuple(vector_files))
        self._model = model
        self._reviews = reviews.select("text", "source", *before, *map(quoted, after))

        schemas = {unit: scorer.schema(self._reviews.schema, unit) for unit in units}
        add_topics: dict[Unit, BatchFunction] = {}
        if assigner:
            add_topics["clause"], schemas["clause"] = assigner.on_executors(spark, schemas["clause"])
        self._task = _Task(scorer, add_topics, schemas, max_sentences)

    def schema(self, unit: Unit) -> StructType:
        """Return the schema of this unit's rows."""
        return self._task.schemas[unit]

    def write_files(self, folders: Mapping[Unit, Location], rejected_folder: Location) -> dict[Unit, ScoredRows]:
        """Have each task write one file for each unit, and write the reviews that it cannot split."""
        spark = self._reviews.sparkSession
        task = self._task
        targets = {unit: (folder, PartFormat.like_spark(spark, task.schemas[unit])) for unit, folder in folders.items()}
        reports = self._map(lambda batches: task.write_files(batches, targets, rejected_folder), "report string")
        total = self._add_up(reports, folders)
        text_metrics = self._check_text(total)

        rejects = Rejects(rejected_folder, task.max_sentences)
        unsplit_counts = rejects.count_split()
        unsplit = rejects.split_rows(spark) if unsplit_counts else None
        scored = {}
        for unit, tally in total.tallies.items():
            files = [DataFile(folders[unit] / name, size, rows) for own, name, size, rows in total.files if own == unit]
            paths = [file.location.for_spark_reader for file in files]
            frame = spark.read.schema(task.schemas[unit]).parquet(*paths) if paths else None
            metrics = tally.metrics(self._model) | text_metrics
            scored[unit] = ScoredRows(frame, tally, metrics, unsplit, unsplit_counts, files)
        return scored

    def as_frame(self, unit: Unit) -> DataFrame:
        """Return all that the tasks give, as one frame. Keep it somewhere, and give it to `read_frame`."""
        task = self._task
        extra = [StructField(_REASON, StringType()), StructField(_REPORT, StringType())]
        return self._map(lambda batches: task.yield_rows(batches, unit), StructType([*task.schemas[unit], *extra]))

    def read_frame(self, frame: DataFrame, unit: Unit) -> ScoredRows:
        """Separate the result of `as_frame` into the scored rows, the unsplit reviews and the counts."""
        total = self._add_up(frame.where(f"{_REPORT} is not null").select(_REPORT), [unit])
        tally = total.tallies[unit]
        rows = frame.where("label is not null").drop(_REASON, _REPORT) if tally.rows else None
        unsplit = frame.where(f"{_REASON} is not null").selectExpr("review_id", f"{_REASON} as reason")
        unsplit_counts = {row["reason"]: row["count"] for row in unsplit.groupBy("reason").count().collect()}
        metrics = tally.metrics(self._model) | self._check_text(total)
        return ScoredRows(rows, tally, metrics, unsplit if unsplit_counts else None, unsplit_counts)

    def _map(self, function: BatchFunction, schema: StructType | str) -> DataFrame:
        return map_batches(self._reviews, function, schema, gpu=self._task.scorer.model.wants_gpu)

    def _add_up(self, reports: DataFrame, units: Iterable[Unit]) -> _Report:
        total = _Report.empty(units)
        for row in reports.collect():
            total.add_json(row[0])
        return total

    def _check_text(self, total: _Report) -> dict[str, float]:
        """Warn of text that the model cannot read, and return its familiarity, if any was scored."""
        return total.sample.check(self._model) if total.sample.openings else {}


def is_slow_to_score(spark: SparkSession, model: SentimentModel, assigner: TopicAssigner | None) -> bool:
    """Whether a transformer is at work, so that even a few reviews are worth spreading over the cores."""
    return ship_model(spark, model).is_transformer or bool(assigner and assigner.is_transformer)
