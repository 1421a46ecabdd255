"""Everything that the page shows, gathered by Spark as JSON values."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.neutral import LABELS
from gicf_core.units import Unit
from gicf_jobs.base.outputs import Output
from gicf_jobs.inference.scoring import quoted
from gicf_jobs.inference.tables import ScoresTable
from gicf_jobs.report import counts, quotes
from gicf_jobs.report.phrases import complaint_phrases
from gicf_jobs.report.topics import describe_topics, read_mentions, topic_quotes
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.spark.session import held

GROUP_CHARS = 80


def gather(
    spark: SparkSession, table: ScoresTable, by: str | None, scale: RatingScale | None, topics: Output | None
) -> dict[str, Any]:
    rows = read_mentions(spark, table, topics) if topics else table.read(spark)
    column = f"source_{by}" if topics and by and by in table.kept and by.lower() in ("topic", "kind") else by
    sentences = _sentences(rows, column, table.unit, ["topic", "kind"] if topics else [])
    reviews, repeats = counts.by_review(sentences), quotes.find_repeats(sentences)
    with held(reviews), held(repeats):
        layout = counts.find_layout(reviews, by is not None, scale)
        cells = counts.count_cells(reviews, layout)
        complaints = sum(row[cells["columns"].index("negative")] for row in cells["rows"])

        placed = sentences.withColumns({"group": layout.group_number(), "side": layout.side()})
        marked = quotes.mark_repeats(placed, repeats)
        overall, by_group = quotes.strongest(marked)
        # Common wording stands in for topics where there are none.
        phrases = [] if topics else complaint_phrases(marked, layout.sentences, complaints / layout.sentences)
        by_topic = topic_quotes(marked, topics) if topics else []
        overall += [row["quote"] for row in by_topic]
        whole = quotes.whole_reviews(placed, {row["review"] for row in overall}, layout.reviews)
        opened = reviews.where(quotes.among({row["review"] for row in whole}))
        lengths = {row[0]: sum(row[1:]) for row in opened.select("review", *LABELS).collect()}

    return {
        "by": by,
        "groups": [name and name[:GROUP_CHARS] for name in layout.groups],
        "all_groups": layout.all_groups,
        "scale": layout.scale and [layout.scale.low, layout.scale.high],
        "unit": layout.periods.unit,
        "model_ids": layout.model_ids,
        "cells": cells,
        "topics": topics and describe_topics(topics, layout.groups, by_topic),
        "reviews": quotes.arrange([*overall, *by_group, *whole, *(row for p in phrases for row in p.quotes)], lengths),
        "readable_chars": quotes.READABLE_CHARS,
        "phrases": [
            {**vars(phrase), "quotes": [[str(row["review"]), row["sentence_index"]] for row in phrase.quotes]}
            for phrase in phrases
        ],
    }


def _sentences(table: DataFrame, by: str | None, unit: Unit, further: list[str]) -> DataFrame:
    if unit == "clause":  # The page shows each clause as it would a sentence. A request is no complaint.
        place = F.expr("row_number() over (partition by review_id order by sentence_index, clause_index) - 1")
        label = F.expr("if(kind = 'request', 'neutral', label)")
        table = table.withColumns({"sentence": F.col("clause"), "sentence_index": place, "label": label})
    group = quoted(by).cast("string") if by else F.lit(None).cast("string")
    return table.select(
        F.xxhash64("review_id").alias("review"),
        # Without digits, so that a template is still one wording when its order numbers differ.
        F.xxhash64(F.regexp_replace("sentence", "[0-9]+", "")).alias("wording"),
        F.when(F.trim(group) != "", group).alias("group"),
        F.to_date("review_date").alias("date"),
        *("review_id", "sentence_index", "start_offset", "sentence", "score", "label"),
        *("review_score", "model_id", "rating", *further),
    )
