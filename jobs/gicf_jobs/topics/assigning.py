"""Giving rows their topics on the executors, and sampling them for the driver."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from gicf_core.encoders import Encoder, load_encoder
from gicf_core.errors import InputError
from gicf_core.languages import seems_english
from gicf_core.units import COLUMNS, Unit
from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.spark.workers import BatchFunction, Shipped, map_batches, ship
from gicf_jobs.topics.catalogue import Catalogue, Topic
from gicf_jobs.topics.finding import Sample, new_themes
from gicf_jobs.topics.matching import TOPIC_ENCODER, Matcher, assign_by_language, driver_encoder, fetch_encoder

TOPIC = "topic"
RAISED = "kind in ('complaint', 'request')"
THEME_SAMPLE = 2_000


def own_columns(unit: Unit) -> frozenset[str]:
    """The names that rows of this unit may have, and that no kept column may take."""
    return frozenset([*COLUMNS[unit], *[TOPIC] * (unit == "clause")])


class Assigner:
    """Made before Spark starts, so that a wrong file or encoder is refused at once."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._names = [catalogue.encoder or TOPIC_ENCODER, *filter(None, [catalogue.foreign_encoder])]
        self._matchers = [Matcher(catalogue, driver_encoder(name)) for name in self._names]
        self._shipped: list[Shipped[Encoder]] = []

    @classmethod
    def open(cls, path: str | None, unit: Unit, settings: Settings) -> "Assigner | None":
        if path and unit != "clause":
            raise InputError("--topics gives each clause its topic. Add --unit clause.")
        return cls(with_encoder(Catalogue.read(path), settings)) if path else None

    def assign(self, rows: DataFrame, text: str = "clause") -> DataFrame:
        """The rows with `topic`, which replaces any that they have, and else follows `kind`."""
        others = rows.drop(TOPIC)
        return map_batches(others, *self.on_executors(rows.sparkSession, others.schema, text), gpu=False)

    def on_executors(
        self, spark: SparkSession, schema: StructType, text: str = "clause"
    ) -> tuple[BatchFunction, StructType]:
        """What adds the column to batches of this schema, and the schema that they then have."""
        self._shipped = self._shipped or [ship(spark, name, *fetch_encoder(name), load_encoder) for name in self._names]
        matchers, encoders = self._matchers, [each.get for each in self._shipped]
        place = schema.names.index("kind") + 1

        def assign(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                topics = assign_by_language(matchers, encoders, batch[text].to_pylist())
                yield batch.add_column(place, TOPIC, pa.array(topics, pa.string()))

        return assign, StructType([*schema.fields[:place], StructField(TOPIC, StringType()), *schema.fields[place:]])

    def report_new_themes(self, rows: DataFrame, text: str = "clause") -> list[Topic]:
        raised, unassigned = rows.where(RAISED).agg(F.count("*"), F.count_if(F.col(TOPIC).isNull())).collect()[0]
        texts = sample_texts(rows.where(f"{RAISED} and {TOPIC} is null"), text, THEME_SAMPLE, 0)
        texts = [*filter(seems_english, texts)] if self.catalogue.foreign_encoder else texts
        sample = Sample.of(texts, self.catalogue.ignore, driver_encoder(self._names[0]))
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
