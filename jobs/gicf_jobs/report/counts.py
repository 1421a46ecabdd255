"""The report's counts: every review, by group, period and the side that its rating takes."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.neutral import LABELS
from gicf_jobs.inference.periods import Periods
from gicf_jobs.sources.detection.ratings import Rating, RatingScale, detect_scale
from gicf_jobs.sources.labels import proportion, side

MOST_GROUPS = 100
MOST_PERIODS = 60
REVIEWS_PER_PERIOD = 25
NO_GROUP = -1
"""The number of every group beyond the largest MOST_GROUPS."""

_COMMONEST_RATINGS = 1_000


@dataclass(frozen=True)
class Layout:
    """How the table divides, as found by a first look at it."""

    reviews: int
    sentences: int
    model_ids: list[str]
    scale: RatingScale | None
    groups: list[str | None]
    """The largest, in order."""
    all_groups: int
    periods: Periods

    def group_number(self) -> Column:
        if not self.groups:
            return F.lit(NO_GROUP)
        named = [name for name in self.groups if name is not None]
        pairs = [F.lit(each) for name in named for each in (name, self.groups.index(name))]
        blank = self.groups.index(None) if None in self.groups else NO_GROUP
        found = F.try_element_at(F.create_map(*pairs), F.col("group")) if named else F.lit(None)
        return F.when(F.col("group").isNull(), blank).otherwise(F.coalesce(found, F.lit(NO_GROUP)))

    def side(self) -> Column:
        return side(proportion(self.scale)) if self.scale else F.lit(None).cast("string")


def by_review(sentences: DataFrame) -> DataFrame:
    counts = (F.count_if(F.col("label") == label).alias(label) for label in LABELS)
    return sentences.groupBy("review", "group", "rating", "date", "review_score", "model_id").agg(*counts)


def find_layout(reviews: DataFrame, grouped: bool, scale: RatingScale | None) -> Layout:
    seen = reviews.selectExpr(
        "count(*) as reviews",
        f"sum({' + '.join(LABELS)}) as sentences",
        "slice(sort_array(collect_set(model_id)), 1, 20) as model_ids",
        "min(rating) as worst",
        "max(rating) as best",
        "count(date) as dated",
        f"{Periods.USUAL_DAYS} as usual_days",
    ).collect()[0]
    if seen["worst"] is None:
        scale = None
    elif scale is None:
        scale = _find_scale(reviews, seen["worst"], seen["best"])
    groups, all_groups = _largest_groups(reviews) if grouped else ([], 0)
    periods = Periods.choose(seen["dated"], seen["usual_days"], MOST_PERIODS, REVIEWS_PER_PERIOD)
    return Layout(seen["reviews"], seen["sentences"], seen["model_ids"], scale, groups, all_groups, periods)


def _find_scale(reviews: DataFrame, worst: float, best: float) -> RatingScale | None:
    """A usual scale if the ratings fit one, and else their own range."""
    counts = reviews.where("rating is not null").groupBy("rating").count()
    commonest = counts.orderBy(F.desc("count"), F.xxhash64("rating")).take(_COMMONEST_RATINGS)
    usual = detect_scale({Rating(rating): count for rating, count in commonest})
    if usual and usual.low <= worst and best <= usual.high:
        return usual
    return RatingScale(worst, best) if worst < best else None


def _largest_groups(reviews: DataFrame) -> tuple[list[str | None], int]:
    sizes = reviews.groupBy("group").count()
    largest = [row["group"] for row in sizes.orderBy(F.desc("count"), "group").take(MOST_GROUPS + 1)]
    return largest[:MOST_GROUPS], sizes.count() if len(largest) > MOST_GROUPS else len(largest)


def count_cells(reviews: DataFrame, layout: Layout) -> dict[str, Any]:
    """One row for each group, period and side. The page adds them up for whichever filter is set."""
    placed = reviews.withColumns(
        {"group": layout.group_number(), "period": layout.periods.start(), "side": layout.side()}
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
    return {"columns": cells.columns, "rows": sorted(map(list, cells.collect()), key=repr)}
