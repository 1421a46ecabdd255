"""Everything that the page shows, gathered by Spark."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.inference.copies import IS_COPY, find_copies
from gicf_jobs.report.held_reviews import HeldReviews, collect_reviews, is_held
from gicf_jobs.report.other_reviews import count_other_reviews
from gicf_jobs.report.overview import survey
from gicf_jobs.report.phrases import find_phrases
from gicf_jobs.report.spans import Calendar
from gicf_jobs.report.subjects import Subjects
from gicf_jobs.report.topics import PageTopics
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.spark.session import held
from gicf_jobs.stores.reading import ScoresTable
from gicf_jobs.topics.mentions import renamed_columns, with_kinds
from gicf_jobs.topics.sampling import reading_order


@dataclass(frozen=True)
class PageContent:
    """What a page is made of."""

    about: dict[str, Any]
    """The small part, which the page holds as plain JSON."""
    reviews: HeldReviews
    other_reviews: dict[str, list[Any]]
    """The counts of the reviews that the page has no room for, as columns."""


def gather(
    spark: SparkSession,
    table: ScoresTable,
    by: str | None,
    scale: RatingScale | None,
    topics: PageTopics | None,
    max_reviews: int,
) -> PageContent:
    """Return the page's content. `by` is a column of the table, and `topics` is what `gicf topics` made of it."""
    if topics:
        rows = table.read_mentions(spark, topics.output)
    else:
        rows = with_kinds(table.read(spark).withColumnsRenamed(renamed_columns(table)))
        rows = rows.withColumn("topic", F.lit(None).cast("string"))
    group_column = by
    if f"source_{by}" in set(rows.columns) - set(table.columns):  # The mentions needed its name for their own column.
        group_column = f"source_{by}"

    with held(_copies(rows, table, topics.output if topics else None)) as copies:
        copies_set_aside = copies.count()
        originals = rows.join(copies, "review_id", "left_anti") if copies_set_aside else rows
        clauses = _as_clauses(originals, group_column, table.unit)
        overview = survey(clauses, by is not None, scale)
        calendar = Calendar(overview.periods, topics.alerts(overview.periods) if topics else [])
        phrases = find_phrases(clauses, overview.clauses_by_kind, topics.catalogue if topics else None)
        subjects = Subjects(topics.catalogue.topics if topics else [], phrases)

        marked = subjects.mark(clauses)
        holds = is_held(overview, max_reviews, topics.sampled_ids if topics else [])
        reviews = collect_reviews(marked.where(holds), overview, subjects)
        is_sample = reviews.count < overview.reviews
        others = count_other_reviews(marked.where(~holds), overview, calendar, subjects) if is_sample else None

    about = {
        "by": by,
        "piece": table.unit,
        "copies": copies_set_aside,
        "wholly_counted_groups": others.groups if others else None,
        "phrases": [{"text": phrase.text, "kind": phrase.kind} for phrase in phrases],
        "themes": subjects.themes,
        "topics": topics and topics.describe(),
        **overview.describe(),
        **calendar.describe(),
    }
    return PageContent(about, reviews, others.columns if others else {})


def _copies(rows: DataFrame, table: ScoresTable, topics: Output | None) -> DataFrame:
    """Return the `review_id` of each copy that is set aside. With topics, they are those that the topics left out."""
    if topics is None:
        return find_copies(rows, table.unit)
    if "copies_set_aside" not in (topics.summary or {}):
        console.warn(f"An earlier release made {topics.location}, and counted copies of a review. Make it again.")
        return rows.select("review_id").limit(0)
    return rows.where(IS_COPY).select("review_id").distinct()


def _as_clauses(rows: DataFrame, group_column: str | None, unit: Unit) -> DataFrame:
    """Return the columns that the report reads. It treats a table's sentences as it would clauses."""
    group = F.col(sql_name(group_column)) if group_column else F.lit(None)
    return rows.select(
        *("review_id", "rating", "review_score", "model_id", "score", "kind", "topic"),
        F.struct(*reading_order(rows)).alias("place"),
        F.col(unit).alias("text"),
        group.cast("string").alias("group"),
        F.to_date("review_date").alias("date"),
    )
