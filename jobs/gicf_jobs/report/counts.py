"""The report's counts: every review, by group, period and the side that its rating takes."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.neutral import LABELS
from gicf_jobs.inference.groups import Groups
from gicf_jobs.inference.periods import Periods
from gicf_jobs.sources.detection.ratings import Rating, RatingScale, detect_scale
from gicf_jobs.sources.labels import proportion, side

MOST_MODEL_IDS = 20
COMMONEST_RATINGS = 1_000
"""So many distinct ratings reach the driver to decide the scale. A round number; not tuned."""


@dataclass(frozen=True)
class TableOverview:
    """A table's size and how it divides, as found by a first look at it."""

    reviews: int
    sentences: int
    complaints: int
    """How many of the sentences are negative."""
    model_ids: list[str]
    scale: RatingScale | None
    groups: Groups
    periods: Periods

    def group_number(self) -> Column:
        """Return the number by which the page knows the row's `group`."""
        return self.groups.number(F.col("group"))

    def side(self) -> Column:
        """Return the side that the row's `rating` takes: negative, middle or positive. Without a scale it is null."""
        return side(proportion(self.scale)) if self.scale else F.lit(None).cast("string")


def by_review(sentences: DataFrame) -> DataFrame:
    """Return a row for each review, with a column for each label that counts its sentences of that label."""
    counts = [F.count_if(F.col("label") == label).alias(label) for label in LABELS]
    return sentences.groupBy("review", "group", "rating", "date", "review_score", "model_id").agg(*counts)


def survey(reviews: DataFrame, is_grouped: bool, scale: RatingScale | None) -> TableOverview:
    """Take a first look at the rows of `by_review`. Without a `scale`, the ratings decide it."""
    seen = reviews.selectExpr(
        "count(*) as reviews",
        f"sum({' + '.join(LABELS)}) as sentences",
        "sum(negative) as complaints",
        f"slice(sort_array(collect_set(model_id)), 1, {MOST_MODEL_IDS}) as model_ids",
        "min(rating) as lowest",
        "max(rating) as highest",
    ).collect()[0]
    if seen["lowest"] is None:
        scale = None
    elif scale is None:
        scale = _find_scale(reviews, seen["lowest"], seen["highest"])
    return TableOverview(
        reviews=seen["reviews"],
        sentences=seen["sentences"],
        complaints=seen["complaints"],
        model_ids=seen["model_ids"],
        scale=scale,
        groups=Groups.largest(reviews, "group") if is_grouped else Groups(),
        periods=Periods.choose(reviews),
    )


def _find_scale(reviews: DataFrame, lowest: float, highest: float) -> RatingScale | None:
    """Return a usual scale if the ratings fit one, and else their own range."""
    counts = reviews.where("rating is not null").groupBy("rating").count()
    commonest = counts.orderBy(F.desc("count"), F.xxhash64("rating")).take(COMMONEST_RATINGS)
    usual = detect_scale({Rating(row["rating"]): row["count"] for row in commonest})
    if usual and usual.low <= lowest and highest <= usual.high:
        return usual
    return RatingScale(lowest, highest) if lowest < highest else None


def count_cells(reviews: DataFrame, overview: TableOverview) -> dict[str, Any]:
    """Return a table with a row for each group, period and side. The page adds up those that its filters leave."""
    placed = reviews.withColumns(
        {"group": overview.group_number(), "period": overview.periods.start(), "side": overview.side()}
    )
    cells = placed.groupBy("group", "period", "side").agg(
        F.expr("count(*) as reviews"),
        *(F.sum(label).alias(label) for label in LABELS),
        F.expr("count_if(negative > 0) as with_complaint"),
        F.expr("count_if(positive > 0) as with_praise"),
        F.expr("count_if(review_score > 0.5) as scored_positive"),
        F.expr("round(coalesce(sum(rating), 0), 2) as rating_sum"),
        F.expr("count(rating) as rated"),
    )
    rows = [list(row) for row in cells.collect()]
    return {"columns": cells.columns, "rows": sorted(rows, key=repr)}  # Any fixed order gives the same page each time.
