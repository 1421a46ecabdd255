"""Bounded samples of a table for the driver. They are drawn by hash, so the same rows always give the same sample."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.topics.reviews import RAISING_KINDS, Complaints
from gicf_jobs.sources.labels import uniform_hash
from gicf_jobs.stores.frames import frame_of_ids

# Round numbers that bound the driver's memory; not tuned.
LONGEST_SAMPLED_CHARS = 1_000
MOST_REVIEW_ROWS = 200
"""A sampled review is cut after this many sentences or clauses."""
CANDIDATES_PER_TEXT = 8
"""A sample of distinct texts is first sought among this many times as many rows."""


def sample_texts(rows: DataFrame, text_column: str, most: int, seed: int, row_count: int) -> Complaints:
    """Return up to `most` of the distinct texts in random order, each with the id of a review that holds it.

    `row_count` is about how many rows there are. It only saves time.
    """
    texts = rows.select(F.col(text_column).alias("text"), "review_id")
    draw = F.xxhash64("text", F.lit(seed))

    def first_drawn(candidates: DataFrame) -> Complaints:
        short = candidates.where(F.length("text") <= LONGEST_SAMPLED_CHARS)
        distinct = short.groupBy("text").agg(F.min("review_id").alias("review_id"))
        return {row["text"]: row["review_id"] for row in distinct.orderBy(draw).take(most)}

    # Leaving out the high hashes first spares a shuffle of all the text. Too few stay only if many texts repeat.
    share = CANDIDATES_PER_TEXT * most / max(row_count, 1)
    if share < 1:
        highest_draw = int((share - 0.5) * 2**64)  # The hash is a signed number of 64 bits.
        sample = first_drawn(texts.where(draw < highest_draw))
        if len(sample) == most:
            return sample
    return first_drawn(texts)


def reading_order(rows: DataFrame) -> list[str]:
    """Return the columns by which one review's rows sort into the order in which they were written."""
    return [name for name in ("sentence_index", "clause_index") if name in rows.columns]


@dataclass(frozen=True)
class ReviewPool:
    """Reviews from which to draw whole ones. Each is several `rows`, which have `review_id` and `text`."""

    rows: DataFrame
    size: int
    """How many reviews there are."""
    seed: int

    def of_reviews(self, review_ids: Collection[str]) -> "ReviewPool":
        """Return the pool of just these reviews. Its size is given as 0, since the table may lack any of them."""
        wanted = frame_of_ids(self.rows.sparkSession, frozenset(review_ids)).hint("broadcast")
        return ReviewPool(self.rows.join(wanted, "review_id", "left_semi"), 0, self.seed)

    def sample(self, columns: list[str], most: int) -> pa.Table:
        """Return `review_id` and these columns for a simple random sample of the reviews, in the order of the draw.

        Those with the lowest hashes are drawn, so a smaller sample is the start of a larger one, and a table that grows
        keeps much of its sample.
        """
        draw = uniform_hash("review_id", F.lit(f"topics {self.seed}"))  # The word sets it apart from other samples.
        # Leaving out the high hashes first spares a shuffle of all the text. The margin is many standard deviations.
        candidates = self.rows.where(draw < (2 * most + 100) / max(self.size, 1))
        cut = candidates.withColumn("text", F.substring("text", 1, LONGEST_SAMPLED_CHARS))
        in_order = F.sort_array(F.collect_list(F.struct(*reading_order(cut), *columns)))
        reviews = cut.groupBy("review_id").agg(F.slice(in_order, 1, MOST_REVIEW_ROWS).alias("rows"))
        drawn = reviews.orderBy(draw, "review_id").take(most)
        rows = [{"review_id": review["review_id"], **row.asDict()} for review in drawn for row in review["rows"]]
        types = {name: pa.float64() if name == "score" else pa.string() for name in ["review_id", *columns]}
        return pa.Table.from_pylist(rows, pa.schema(types))


def review_texts(rows: pa.Table) -> dict[str, str]:
    """Return the text of each review in a sample, by id and in the sample's order."""
    pieces: dict[str, list[str]] = {}
    for review_id, text in zip(rows["review_id"].to_pylist(), rows["text"].to_pylist(), strict=True):
        pieces.setdefault(review_id, []).append(text)
    return {review_id: " ".join(texts) for review_id, texts in pieces.items()}


def raised_topics(rows: pa.Table) -> dict[str, list[str]]:
    """Return the topics that each review in a sample of mentions complains of or asks about, each of them once."""
    topics: dict[str, list[str]] = {}
    for row in rows.select(["review_id", "kind", "topic"]).to_pylist():
        own = topics.setdefault(row["review_id"], [])
        if row["kind"] in RAISING_KINDS and row["topic"] and row["topic"] not in own:
            own.append(row["topic"])
    return topics
