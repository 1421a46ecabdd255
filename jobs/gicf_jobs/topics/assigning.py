"""Giving rows their topics on the executors."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from gicf_core.encoders import Encoder, Files, Precision, Runtime, load_encoder, read_config
from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.choosing import TOPIC_ENCODER, Encoders, new_topics
from gicf_core.topics.matching import Matcher
from gicf_core.topics.reviews import ReviewClauses, whole_reviews
from gicf_core.units import COLUMNS, Unit
from gicf_jobs.base import console
from gicf_jobs.base.outputs import identity
from gicf_jobs.config import Settings
from gicf_jobs.inference.known_vectors import RememberingEncoder, known_vectors
from gicf_jobs.spark.session import is_remote
from gicf_jobs.spark.workers import BatchFunction, Shipped, map_batches, ship
from gicf_jobs.topics.distilling import stand_in
from gicf_jobs.topics.encoders import driver_encoder, fetch_encoder, topic_encoder_state
from gicf_jobs.topics.sampling import reading_order, sample_texts
from gicf_jobs.topics.topics_file import read_catalogue

TOPIC = "topic"
RAISED = "kind in ('complaint', 'request')"
"""The SQL condition for a row that raises a problem."""
SHOWN_EXAMPLE_CHARS = 200
UNASSIGNED_SAMPLE = 2_000
"""So many of the complaints without a topic are searched for a new problem. A round number; not tuned."""


def own_columns(unit: Unit) -> frozenset[str]:
    """Return the names that rows of this unit may have, and that no kept column may take."""
    names = set(COLUMNS[unit])
    if unit == "clause":
        names.add(TOPIC)
    return frozenset(names)


class AssigningEncoder(NamedTuple):
    """An encoder that assigns topics, both as files for the executors and loaded on the driver."""

    key: str
    """The name under which a worker keeps it loaded."""
    files: Files
    precision: Precision
    on_driver: Encoder


def encoder_names(catalogue: Catalogue) -> list[str]:
    """Return the catalogue's encoder, and then its encoder for other languages if it has one."""
    names = [catalogue.encoder or TOPIC_ENCODER]
    if catalogue.foreign_encoder:
        names.append(catalogue.foreign_encoder)
    return names


def assigning_encoders(catalogue: Catalogue, model: SentimentModel | None) -> list[AssigningEncoder]:
    """Return the catalogue's encoders. Where the model has a stand-in for one, that takes its place.

    What labels taught holds only for the encoder's own vectors, so taught topics get no stand-in.
    """
    encoders = []
    for name in encoder_names(catalogue):
        files = stand_in(model, name) if model and not catalogue.learned else None
        if model and files:
            encoder = AssigningEncoder(f"{model.model_id} topics", files, "float32", load_encoder(files, Runtime()))
        else:
            key = f"{name} {topic_encoder_state(name)}"
            encoder = AssigningEncoder(key, *fetch_encoder(name), driver_encoder(name))
        encoders.append(encoder)
    return encoders


class Assigner:
    """Adds the column `topic` to rows. Its encoders are loaded by `load`, or when they are first needed."""

    def __init__(self, catalogue: Catalogue, model: SentimentModel | None, revises_kinds: bool = False) -> None:
        """With `revises_kinds`, a neutral clause that states one of the problems becomes a complaint."""
        self.catalogue = catalogue
        self._revises_kinds = revises_kinds
        self._model = model
        self._shipped: list[Shipped[Encoder]] = []

    def load(self) -> Matcher:
        """Load the encoders now. That needs no Spark, so a job can refuse a wrong file or encoder before any work."""
        return self._matcher

    @cached_property
    def _encoders(self) -> list[AssigningEncoder]:
        return assigning_encoders(self.catalogue, self._model)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.catalogue, [each.on_driver for each in self._encoders])

    @classmethod
    def open(cls, path: str | None, unit: Unit, settings: Settings, model: SentimentModel) -> Self | None:
        """Return the assigner for the `--topics` of `score` or `rescore`, or None if that option was not given."""
        if not path:
            return None
        if unit != "clause":
            raise InputError("--topics gives each clause its topic. Add --unit clause.")
        return cls(with_encoder(read_catalogue(path), settings), model)

    @property
    def identity(self) -> str:
        """A hash that changes when any clause's topic could: with the catalogue, the rules or an encoder's weights."""
        encoders = [topic_encoder_state(name) for name in encoder_names(self.catalogue)]
        return identity([self.catalogue.identity, encoders])

    @property
    def encoder_keys(self) -> list[str]:
        """A name for each encoder that does the work, which tells a model's stand-in from the encoder itself."""
        return [each.key for each in self._encoders]

    @property
    def is_transformer(self) -> bool:
        """Whether a transformer assigns any of the rows, which makes each of them slow."""
        return any(read_config(each.files)["kind"] == "transformer" for each in self._encoders)

    def assign(self, rows: DataFrame, text: str = "clause", tasks: int | None = None) -> DataFrame:
        """Return the rows with `topic` after `kind`, in place of any that they have. `text` names their text column.

        A clause's topic depends on the rest of its review, so each review's rows are first brought together.
        """
        others = rows.drop(TOPIC)
        together = others.repartition(tasks, "review_id") if tasks else others.repartition("review_id")
        in_order = together.sortWithinPartitions("review_id", *reading_order(rows))
        return map_batches(in_order, *self.on_executors(rows.sparkSession, others.schema, text), gpu=False)

    def on_executors(
        self, spark: SparkSession, schema: StructType, text: str = "clause"
    ) -> tuple[BatchFunction, StructType]:
        """Return the function that adds `topic` to batches of this schema, and the schema that they then have.

        The batches must hold each review's rows together and in order.
        """
        if not self._shipped:
            self._shipped = [ship(spark, each.key, each.files, each.precision, load_encoder) for each in self._encoders]
        matcher = self._matcher  # The function must not refer to `self`, which cannot be pickled.
        shipped = self._shipped
        # What the driver has encoded, above all to find the topics, the executors need not. A classic session
        # broadcasts a large function by itself, but Spark Connect would send the vectors with every request.
        known = [{} if is_remote(spark) else known_vectors(each.on_driver) for each in self._encoders]
        revises_kinds = self._revises_kinds
        place = schema.names.index("kind") + 1

        def assign(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            @cache
            def encoder(number: int) -> Encoder:
                loaded = shipped[number].get()
                return RememberingEncoder(loaded, known[number]) if known[number] else loaded

            for batch in whole_reviews(batches):
                clauses = ReviewClauses.from_rows(batch, text)
                matches = matcher.match(clauses, encoder)
                if revises_kinds:
                    kinds = pc.if_else(matches.is_raising & ~clauses.is_raised, "complaint", batch["kind"])
                    batch = batch.set_column(place - 1, "kind", kinds)
                yield batch.add_column(place, TOPIC, matcher.keys_of(matches))

        return assign, StructType([*schema.fields[:place], StructField(TOPIC, StringType()), *schema.fields[place:]])

    def find_new_topics(
        self, rows: DataFrame, text: str, load: Encoders, unwanted: Sequence[Topic] = ()
    ) -> list[Topic]:
        """Return a topic for each problem that many assigned rows raise, and that is neither a topic nor `unwanted`."""
        raised = rows.where(RAISED)
        all_raised, unassigned = raised.agg(F.count("*"), F.count_if(F.col(TOPIC).isNull())).collect()[0]
        if not unassigned:
            return []
        texts = sample_texts(raised.where(F.col(TOPIC).isNull()), text, UNASSIGNED_SAMPLE, 0, unassigned)
        sampled_count = round(all_raised * len(texts) / unassigned)
        known = self.catalogue.model_copy(update={"topics": [*self.catalogue.topics, *unwanted]})
        return new_topics(known, texts, sampled_count, load)

    def report_new_themes(self, rows: DataFrame, text: str = "clause") -> list[Topic]:
        """Warn of each problem that many of the assigned rows raise and that no topic covers, and return them."""
        loaded = dict(zip(encoder_names(self.catalogue), self._encoders, strict=True))
        topics = self.find_new_topics(rows, text, lambda name: loaded[name].on_driver)
        for topic in topics:
            example = topic.examples[0][:SHOWN_EXAMPLE_CHARS]
            console.warn(f"A new problem is gathering outside the topics: {topic.name}, as in {example!r}.")
        return topics


def with_encoder(catalogue: Catalogue, settings: Settings) -> Catalogue:
    """Return the catalogue with the setting `topics.encoder` as its encoder, unless it names one itself."""
    return catalogue.model_copy(update={"encoder": catalogue.encoder or settings.topics.encoder})
