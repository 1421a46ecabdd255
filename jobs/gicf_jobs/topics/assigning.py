"""Giving rows their topics on the executors, and sampling them for the driver."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from gicf_core.encoders import Encoder, Files, Precision, Runtime, load_encoder, read_config
from gicf_core.errors import InputError
from gicf_core.languages import seems_english
from gicf_core.model import SentimentModel
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.choosing import TOPIC_ENCODER
from gicf_core.topics.finding import Sample, new_themes
from gicf_core.topics.matching import Matcher
from gicf_core.topics.reviews import ReviewClauses, whole_reviews
from gicf_core.units import COLUMNS, Unit
from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.spark.workers import BatchFunction, Shipped, map_batches, ship
from gicf_jobs.topics.distilling import stand_in
from gicf_jobs.topics.encoders import driver_encoder, fetch_encoder
from gicf_jobs.topics.topics_file import read_catalogue

TOPIC = "topic"
RAISED = "kind in ('complaint', 'request')"
THEME_SAMPLE = 2_000


def own_columns(unit: Unit) -> frozenset[str]:
    """The names that rows of this unit may have, and that no kept column may take."""
    return frozenset([*COLUMNS[unit], *[TOPIC] * (unit == "clause")])


class _Chosen(NamedTuple):
    key: str
    files: Files
    precision: Precision
    on_driver: Encoder


def _choose_encoder(name: str, model: SentimentModel | None) -> _Chosen:
    if model and (files := stand_in(model, name)):
        return _Chosen(f"{model.model_id} topics", files, "float32", load_encoder(files, Runtime()))
    return _Chosen(name, *fetch_encoder(name), driver_encoder(name))


class Assigner:
    """Made before Spark starts, so that a wrong file or encoder is refused at once."""

    def __init__(self, catalogue: Catalogue, model: SentimentModel | None) -> None:
        self.catalogue = catalogue
        names = [catalogue.encoder or TOPIC_ENCODER, *filter(None, [catalogue.foreign_encoder])]
        self._encoders = [_choose_encoder(name, model) for name in names]
        self._matcher = Matcher(catalogue, [each.on_driver for each in self._encoders])
        self._shipped: list[Shipped[Encoder]] = []

    @classmethod
    def open(cls, path: str | None, unit: Unit, settings: Settings, model: SentimentModel) -> "Assigner | None":
        if path and unit != "clause":
            raise InputError("--topics gives each clause its topic. Add --unit clause.")
        return cls(with_encoder(read_catalogue(path), settings), model) if path else None

    @property
    def is_transformer(self) -> bool:
        return any(read_config(each.files)["kind"] == "transformer" for each in self._encoders)

    def assign(self, rows: DataFrame, text: str = "clause") -> DataFrame:
        """The rows with `topic`, which replaces any that they have, and else follows `kind`."""
        others = rows.drop(TOPIC)
        return map_batches(others, *self.on_executors(rows.sparkSession, others.schema, text), gpu=False)

    def on_executors(
        self, spark: SparkSession, schema: StructType, text: str = "clause"
    ) -> tuple[BatchFunction, StructType]:
        """What adds the column to batches of this schema, and the schema that they then have."""
        self._shipped = self._shipped or [
            ship(spark, each.key, each.files, each.precision, load_encoder) for each in self._encoders
        ]
        matcher, encoders = self._matcher, [each.get for each in self._shipped]
        place = schema.names.index("kind") + 1

        def assign(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in whole_reviews(batches):
                yield batch.add_column(place, TOPIC, matcher.assign(ReviewClauses.from_rows(batch, text), encoders))

        return assign, StructType([*schema.fields[:place], StructField(TOPIC, StringType()), *schema.fields[place:]])

    def report_new_themes(self, rows: DataFrame, text: str = "clause") -> list[Topic]:
        raised, unassigned = rows.where(RAISED).agg(F.count("*"), F.count_if(F.col(TOPIC).isNull())).collect()[0]
        texts = sample_texts(rows.where(f"{RAISED} and {TOPIC} is null"), text, THEME_SAMPLE, 0)
        texts = [*filter(seems_english, texts)] if self.catalogue.foreign_encoder else texts
        sample = Sample.of(texts, self.catalogue.ignore, self._encoders[0].on_driver)
        themes = new_themes(sample, raised * min(1, THEME_SAMPLE / max(1, unassigned)))
        for theme in themes:
            console.warn(
                f"A new theme is gathering outside the topics: {theme.name}, as in {theme.examples[0][:200]!r}."
            )
        return themes


def with_encoder(catalogue: Catalogue, settings: Settings) -> Catalogue:
    return catalogue.model_copy(update={"encoder": catalogue.encoder or settings.topics.encoder})


def sample_texts(rows: DataFrame, text: str, most: int, seed: int) -> list[str]:
    distinct = rows.select(F.col(text).alias("text")).where("length(text) <= 1000").distinct()
    return [row[0] for row in distinct.orderBy(F.xxhash64("text", F.lit(seed))).take(most)]
