"""What a repeated `gicf run` takes from a topics folder's last output, so that earlier reviews keep their topics."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base.outputs import Output
from gicf_jobs.config import Settings
from gicf_jobs.inference.scoring import quoted
from gicf_jobs.sources.rows.generated_ids import GENERATED_ID, is_former_id
from gicf_jobs.stores.frames import BROADCAST_ROWS, as_lookup, rows_of_reviews
from gicf_jobs.stores.reading import ScoresTable
from gicf_jobs.stores.store import MENTIONS
from gicf_jobs.topics.assigning import TOPIC, Assigner
from gicf_jobs.topics.sampling import reading_order
from gicf_jobs.topics.user_labels import LabelMemory

_VERSION = ["review_id", "review_hash", "model_id"]
"""Rows that agree in these are of the same review, with the same text and scores."""


def earlier_mentions(spark: SparkSession, earlier: Output | None) -> DataFrame | None:
    """Return the mentions that lie in the output's folder, if it has any that name their reviews' versions."""
    files = earlier.files_in(MENTIONS) if earlier else []
    if not files or not all(file.exists() for file in files):
        return None
    mentions = spark.read.parquet(*(file.for_spark_reader for file in files))
    return mentions if set(_VERSION) <= set(mentions.columns) else None


def assign_only_new(
    rows: DataFrame, row_count: int, mentions: DataFrame, assigner: Assigner, text: str, tasks: int
) -> DataFrame:
    """Return what `assigner.assign` would, given the `mentions` that the same assigner made of an earlier table."""
    keys = [*_VERSION, *reading_order(rows)]
    # The new rows are found by their keys alone and then looked up, so that the others' text is not shuffled for it.
    new_keys = rows.select(keys).join(mentions.select(keys), keys, "left_anti")
    most_new = row_count if row_count <= BROADCAST_ROWS else new_keys.count()
    unassigned = rows.join(as_lookup(new_keys, most_new), keys, "left_semi").select(*map(quoted, rows.columns))
    new = assigner.assign(unassigned, text, tasks)
    known = rows.drop("kind", TOPIC).join(mentions.select(*keys, "kind", TOPIC), keys)
    return new.unionByName(known)


def move_labels_to_new_ids(table: ScoresTable, earlier: Output, settings: Settings) -> None:
    """Where the folder knows its sample and labels by ids that an earlier release generated, give them today's ids.

    to_label.csv is left as it is, since its rows are recognised by their text.
    """
    memory = LabelMemory.read(earlier.location)
    former_ids = frozenset(filter(is_former_id, [*memory.sample, *memory.given, *memory.filled]))
    if not former_ids or "review_hash" not in table.columns:
        return
    spark = table.session_for_mentions(settings.spark, earlier.location)
    mentions = earlier_mentions(spark, earlier)
    if mentions is None:
        return
    place = F.expr("row_number() over (partition by review_hash order by length(review_id), review_id)")

    def numbered(rows: DataFrame) -> DataFrame:
        """Each review's id and hash, and its place among those with that hash."""
        return rows.select("review_id", "review_hash").distinct().withColumn("place", place)

    before = numbered(rows_of_reviews(mentions, former_ids)).withColumnRenamed("review_id", "former_id")
    now = numbered(table.read(spark).where(F.col("review_id").rlike(GENERATED_ID)))
    new_ids = {row["former_id"]: row["review_id"] for row in before.join(now, ["review_hash", "place"]).collect()}
    if new_ids:
        memory.sample, memory.given, memory.filled = (
            {new_ids.get(review_id, review_id): value for review_id, value in by_review.items()}
            for by_review in (memory.sample, memory.given, memory.filled)
        )
        memory.write(earlier.location)
