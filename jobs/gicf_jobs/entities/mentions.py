"""The clauses that mention each entity, from every review, and their figures by context."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gicf_core.entities import Entity, mention_interval
from gicf_core.mentions import score_mentions
from gicf_core.model import SentimentModel
from gicf_jobs.spark.workers import Shipped, map_batches

QUOTES_PER_SIDE = 2
QUOTE_CHARS = 500
"""These two keep a row of the table small. Round numbers; not tuned."""


def find_mentions(
    reviews: DataFrame, entities: Sequence[Entity], shipped: Shipped[SentimentModel], fields: Sequence[str]
) -> DataFrame:
    """One row for each clause and entity that it names. `fields` names the columns that were joined into `text`."""

    def find(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            mentions = list(score_mentions(shipped.get(), batch["text"].to_pylist(), entities, fields))
            if not mentions:
                continue
            their_reviews = batch.take([mention.review_index for mention in mentions])
            yield pa.record_batch(
                {
                    "context": their_reviews["context"],
                    "review_id": their_reviews["review_id"],
                    "entity": [mention.entity for mention in mentions],
                    "quote": [mention.text[:QUOTE_CHARS] for mention in mentions],
                    "score": [mention.score for mention in mentions],
                }
            )

    schema = "context string, review_id string, entity string, quote string, score double"
    return map_batches(reviews.select("context", "review_id", "text"), find, schema, gpu=shipped.wants_gpu)


def mention_figures(mentions: DataFrame) -> DataFrame:
    """By context and entity: `mentions`, `mentioning_reviews`, and the `mean` score with its `low` and `high` ends."""
    by_review = mentions.groupBy("context", "entity", "review_id").agg(
        F.count("*").alias("n"), F.sum("score").alias("total")
    )
    count = F.col("n")
    total = F.col("total")
    mean = F.sum(total) / F.sum(count)
    # The sum over reviews of (total - mean * count) squared, multiplied out so that one aggregation gives it.
    residuals = F.sum(total * total) - 2 * mean * F.sum(total * count) + mean * mean * F.sum(count * count)
    sums = by_review.groupBy("context", "entity").agg(
        mean.alias("mean"),
        F.sum(count).alias("mentions"),
        F.count("*").alias("mentioning_reviews"),
        residuals.alias("residuals"),
    )

    def add_intervals(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            low, high = mention_interval(
                mean=batch["mean"].to_numpy(),
                mentions=batch["mentions"].to_numpy(),
                reviews=batch["mentioning_reviews"].to_numpy(),
                squared_residuals=batch["residuals"].to_numpy(),
            )
            yield batch.drop_columns(["residuals"]).append_column("low", low).append_column("high", high)

    schema = (
        "context string, entity string, mean double, mentions long, mentioning_reviews long, low double, high double"
    )
    return sums.mapInArrow(add_intervals, schema)


def strongest_quotes(mentions: DataFrame) -> DataFrame:
    """By context and entity: `quotes`, the mentions furthest from 0.5 on each side of it, the strongest first."""
    distinct = mentions.groupBy("context", "entity", "quote").agg(F.max("score").alias("score"))
    distinct = distinct.withColumn("weakness", -F.abs(F.col("score") - 0.5))
    each_side = Window.partitionBy("context", "entity", F.col("score") > 0.5).orderBy("weakness", "quote")
    strongest = distinct.withColumn("place", F.row_number().over(each_side)).where(F.col("place") <= QUOTES_PER_SIDE)
    in_order = F.sort_array(F.collect_list(F.struct("weakness", "quote")))
    return strongest.groupBy("context", "entity").agg(in_order["quote"].alias("quotes"))
