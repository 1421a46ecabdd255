"""Small helpers for the DataFrames that stores and rescoring join."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gicf_jobs.sources.rows.generated_ids import GENERATED_ID, first_copies
from gicf_jobs.sources.rows.judging import whole_id

BROADCAST_ROWS = 500_000
"""The most ids that the driver collects or broadcasts: some tens of megabytes. A round number; not tuned."""


def no_rows(spark: SparkSession, schema: StructType | str) -> DataFrame:
    """An empty frame that Spark's optimiser knows to be empty, so that it drops the joins that read it."""
    return spark.createDataFrame([], schema).where("false")


def as_lookup(frame: DataFrame, rows: int) -> DataFrame:
    """Mark the small side of a join for broadcasting, if its `rows` are few enough.

    Spark cannot guess that side's size, and a broadcast saves shuffling the text on the other side.
    """
    return frame.hint("broadcast") if rows <= BROADCAST_ROWS else frame


def frame_of_ids(spark: SparkSession, ids: frozenset[str]) -> DataFrame:
    """A frame with the one column `review_id`."""
    return spark.createDataFrame([(review_id,) for review_id in ids], "review_id string")


def rows_of_reviews(rows: DataFrame, ids: frozenset[str]) -> DataFrame:
    """Those of `rows` whose `review_id` is among `ids`. A row written as `100.0` belongs to the review `100`."""
    wanted = frame_of_ids(rows.sparkSession, ids).hint("broadcast")
    return with_whole_ids(rows).join(wanted, "review_id", "left_semi")


def with_identical_reviews(ids: frozenset[str], rows: DataFrame) -> frozenset[str]:
    """The ids, and those among `rows` that were generated from the same content, as `rX-2` is with `rX`."""
    firsts = first_copies(ids)
    if not firsts:
        return ids
    generated = rows.where(F.col("review_id").rlike(GENERATED_ID))
    keyed = generated.selectExpr("review_id as stored_id", "substring_index(review_id, '-', 1) as review_id")
    identical = rows_of_reviews(keyed, firsts).select("stored_id").distinct()
    return ids | {row["stored_id"] for row in identical.collect()}


def with_whole_ids(rows: DataFrame) -> DataFrame:
    """The rows with the `.0` taken off ids that went through a float, which a table of format 1 may hold."""
    return rows.withColumn("review_id", F.expr(whole_id("review_id")))
