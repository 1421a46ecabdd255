"""Bounded samples of a table for the driver. They are drawn by hash, so the same rows always give the same sample."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_jobs.sources.labels import uniform_hash

# Round numbers that bound the driver's memory; not tuned.
LONGEST_SAMPLED_CHARS = 1_000
MOST_REVIEW_ROWS = 200
"""A sampled review is cut after this many sentences or clauses."""


def sample_texts(rows: DataFrame, text_column: str, most: int, seed: int) -> list[str]:
    """Return up to `most` of the distinct texts, in random order."""
    distinct = rows.select(F.col(text_column).alias("text")).where(F.length("text") <= LONGEST_SAMPLED_CHARS).distinct()
    return [row["text"] for row in distinct.orderBy(F.xxhash64("text", F.lit(seed))).take(most)]


def reading_order(rows: DataFrame) -> list[str]:
    """Return the columns by which one review's rows sort into the order in which they were written."""
    return [name for name in ("sentence_index", "clause_index") if name in rows.columns]


def sample_reviews(rows: DataFrame, columns: list[str], most: int, among: int, seed: int) -> pa.Table:
    """Return `review_id` and these columns for a simple random sample of whole reviews, in the order of the draw.

    `rows` hold about `among` reviews, of which `most` are wanted. The reviews with the lowest hashes are drawn, so a
    smaller sample is the start of a larger one, and a table that grows keeps much of its sample.
    """
    # Leaving out the high hashes first spares a shuffle of all the text. The margin is many standard deviations.
    candidates = rows.where(_draw(seed) < (2 * most + 100) / max(among, 1))
    cut = candidates.withColumn("text", F.substring("text", 1, LONGEST_SAMPLED_CHARS))
    in_order = F.sort_array(F.collect_list(F.struct(*reading_order(rows), *columns)))
    reviews = cut.groupBy("review_id").agg(F.slice(in_order, 1, MOST_REVIEW_ROWS).alias("rows"))
    drawn = reviews.orderBy(_draw(seed), "review_id").take(most)
    table = {"review_id": pa.array([review["review_id"] for review in drawn for _ in review["rows"]], pa.string())}
    for name in columns:
        values = [row[name] for review in drawn for row in review["rows"]]
        table[name] = pa.array(values, pa.float64() if name == "score" else pa.string())
    return pa.table(table)


def _draw(seed: int) -> Column:
    """Return the review's random number. The word keeps it apart from the hash that chooses validation reviews."""
    return uniform_hash("review_id", F.lit(f"topics {seed}"))
