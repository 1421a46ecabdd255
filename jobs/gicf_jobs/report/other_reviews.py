"""The reviews that the page has no room for. It holds their counts, and adds them to those of the ones that it has."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.inference.groups import NO_GROUP
from gicf_jobs.report.overview import TableOverview
from gicf_jobs.report.spans import Calendar
from gicf_jobs.report.subjects import PAGE_KINDS, Subjects
from gicf_jobs.spark.session import held

MOST_CELLS = 400_000
"""So many add about 2 MB to the page. A round number; not tuned."""
_PLACE = ("subject", "group", "band", "day")
_COUNTS = ("reviews", *PAGE_KINDS[1:], "rating_sum")


@dataclass(frozen=True)
class OtherReviews:
    """A table with a row, or cell, for each subject, group, band of ratings and span of days."""

    columns: dict[str, list[Any]]
    groups: int
    """How many of the largest groups have cells of their own. The others share theirs."""


def count_other_reviews(
    clauses: DataFrame, overview: TableOverview, calendar: Calendar, subjects: Subjects
) -> OtherReviews:
    """Count the reviews of these clauses, which `subjects` has marked: those with any mention, and with each kind."""
    mentions = clauses.withColumn("subject", F.explode(subjects.of_clause()))
    kinds = [F.max((F.col("kind") == kind).cast("int")).alias(kind) for kind in PAGE_KINDS[1:]]
    by_review = mentions.groupBy("review_id", "subject", "group", "rating", "date").agg(*kinds)
    placed = by_review.select(
        *("subject", *PAGE_KINDS[1:]),
        overview.group_number().alias("group"),
        overview.band_number().alias("band"),
        calendar.span_start().alias("day"),
        F.lit(1).alias("reviews"),
        F.expr("if(subject = 0, coalesce(rating, 0), 0) as rating_sum"),
    )
    with held(_add_up(placed)) as cells:
        sizes = {row["group"]: row["count"] for row in cells.groupBy("group").count().collect()}
        so_far = accumulate(sizes.get(group, 0) for group in range(len(overview.groups.names)))
        groups = sum(size <= MOST_CELLS for size in so_far)
        folded = cells.withColumn("group", F.when(F.col("group") < groups, F.col("group")).otherwise(NO_GROUP))
        rows = _add_up(folded).withColumn("rating_sum", F.round("rating_sum", 4)).orderBy(*_PLACE).collect()
    return OtherReviews({name: [row[name] for row in rows] for name in (*_PLACE, *_COUNTS)}, groups)


def _add_up(cells: DataFrame) -> DataFrame:
    return cells.groupBy(*_PLACE).agg(*(F.sum(name).alias(name) for name in _COUNTS))
