"""Everything that the page shows, gathered by Spark as JSON values."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.inference.copies import find_copies
from gicf_jobs.report import counts, quotes
from gicf_jobs.report.phrases import CountedPhrase, complaint_phrases
from gicf_jobs.report.topics import describe_topics, topic_quotes
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.spark.session import held
from gicf_jobs.stores.reading import ScoresTable

GROUP_CHARS = 80


def gather(
    spark: SparkSession, table: ScoresTable, by: str | None, scale: RatingScale | None, topics: Output | None
) -> dict[str, Any]:
    """Return the page's content. `by` is a column of the table, and `topics` is what `gicf topics` made of it."""
    rows = table.read_mentions(spark, topics) if topics else table.read(spark)
    group_column = by
    if f"source_{by}" in set(rows.columns) - set(table.columns):  # The mentions needed its name for their own column.
        group_column = f"source_{by}"
    copies = find_copies(rows, table.unit)
    if topics and "copies_set_aside" not in (topics.summary or {}):
        console.warn(f"An earlier release made {topics.location}, and counted copies of a review. Make it again.")
        copies = copies.limit(0)  # The page must agree with those topics.
    with held(copies):
        copies_set_aside = copies.count()
        originals = rows.join(copies, "review_id", "left_anti") if copies_set_aside else rows
        sentences = _as_sentences(originals, group_column, table.unit, has_topics=topics is not None)
        about = {"by": by, "copies": copies_set_aside, "piece": table.unit}
        return {**about, **_count_and_quote(sentences, by is not None, scale, topics)}


def _count_and_quote(
    sentences: DataFrame, is_grouped: bool, scale: RatingScale | None, topics: Output | None
) -> dict[str, Any]:
    with held(counts.by_review(sentences)) as reviews, held(quotes.find_repeats(sentences)) as repeats:
        overview = counts.survey(reviews, is_grouped, scale)
        cells = counts.count_cells(reviews, overview)

        placed = sentences.withColumns({"group": overview.group_number(), "side": overview.side()})
        marked = quotes.mark_repeats(placed, repeats)
        overall, by_group = quotes.strongest(marked)
        by_topic = topic_quotes(marked, topics) if topics else []
        # Common wording stands in for topics where there are none.
        complaint_rate = overview.complaints / overview.sentences
        phrases = [] if topics else complaint_phrases(marked, overview.sentences, complaint_rate)

        shown_in_review = overall + [row["quote"] for row in by_topic]
        whole = quotes.whole_reviews(placed, {row["review"] for row in shown_in_review}, overview.reviews)
        lengths = quotes.review_lengths(reviews, {row["review"] for row in whole})

    by_phrase = [quote for phrase in phrases for quote in phrase.quotes]
    return {
        "groups": [name and name[:GROUP_CHARS] for name in overview.groups.names],
        "all_groups": overview.groups.total,
        "scale": overview.scale and [overview.scale.low, overview.scale.high],
        "unit": overview.periods.unit,
        "model_ids": overview.model_ids,
        "cells": cells,
        "topics": topics and describe_topics(topics, overview.groups.names, by_topic),
        "reviews": quotes.arrange(shown_in_review + by_group + whole + by_phrase, lengths),
        "phrases": [_describe_phrase(phrase) for phrase in phrases],
    }


def _describe_phrase(phrase: CountedPhrase) -> dict[str, Any]:
    """Return a phrase for the page, which finds each quote by its review and its place in it."""
    return {**vars(phrase), "quotes": [[str(row["review"]), row["sentence_index"]] for row in phrase.quotes]}


def _as_sentences(rows: DataFrame, group_column: str | None, unit: Unit, has_topics: bool) -> DataFrame:
    """Return the columns that the report reads. The page shows each clause as it would a sentence."""
    if unit == "clause":
        place = F.expr("row_number() over (partition by review_id order by sentence_index, clause_index) - 1")
        label = F.expr("if(kind = 'request', 'neutral', label)")  # A request is no complaint.
        rows = rows.withColumns({"sentence": F.col("clause"), "sentence_index": place, "label": label})
    group = F.col(sql_name(group_column)) if group_column else F.lit(None)
    copied = ["review_id", "sentence_index", "start_offset", "sentence", "score", "label", "review_score", "model_id"]
    if has_topics:
        copied += ["topic", "kind"]
    return rows.select(
        F.xxhash64("review_id").alias("review"),
        # Without digits, so that a template is still one wording when its order numbers differ.
        F.xxhash64(F.regexp_replace("sentence", "[0-9]+", "")).alias("wording"),
        group.cast("string").alias("group"),
        F.to_date("review_date").alias("date"),
        "rating",
        *copied,
    )
