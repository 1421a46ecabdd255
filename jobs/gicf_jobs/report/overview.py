"""A first look at the table: its size, and how it divides into groups, periods and ratings."""

from dataclasses import asdict, dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.units import KINDS
from gicf_jobs.inference.groups import BLANK_GROUP, Groups, place_in
from gicf_jobs.inference.periods import Periods
from gicf_jobs.sources.detection.ratings import Rating, RatingScale, detect_scale
from gicf_jobs.sources.labels import proportion, side
from gicf_jobs.spark.session import held

MOST_MODEL_IDS = 20
COMMONEST_RATINGS = 1_000
"""So many distinct ratings reach the driver to decide the scale. A round number; not tuned."""
MOST_SINGLE_RATINGS = 11
"""A scale of 0 to 10 has so many values. With more, the page filters only by low, middle and high ratings."""
_SIDES = ("negative", "middle", "positive")


@dataclass(frozen=True)
class RatingBand:
    """The ratings that the page's filter cannot tell apart: one value, or all those of one side."""

    side: str
    rating: float | None


@dataclass(frozen=True)
class TableOverview:
    """A table's size and how it divides."""

    reviews: int
    chars: int
    clauses_by_kind: dict[str, int]
    model_ids: list[str]
    scale: RatingScale | None
    bands: list[RatingBand]
    agreement: dict[str, list[int]]
    """For each side that ratings take, the reviews whose mean score takes it too, and all its reviews."""
    groups: Groups
    periods: Periods

    def group_number(self) -> Column:
        """Return the number by which the page knows the row's `group`."""
        return self.groups.number(F.col("group"))

    def band_number(self) -> Column:
        """Return the place of the row's `rating` among the bands, or -1 if it has none."""
        if not (self.scale and self.bands):
            return F.lit(-1)
        if self.bands[0].rating is None:
            place = place_in(F.array(*map(F.lit, _SIDES)), side(proportion(self.scale)))
        else:
            place = place_in(F.array(*(F.lit(band.rating) for band in self.bands)), F.col("rating"))
        return F.when(F.col("rating").isNull(), -1).otherwise(place)

    def describe(self) -> dict[str, Any]:
        """Return what the page needs of this."""
        return {
            "reviews": self.reviews,
            "model_ids": self.model_ids,
            "scale": self.scale and [self.scale.low, self.scale.high],
            "bands": [asdict(band) for band in self.bands],
            "agreement": self.agreement,
            "groups": [name or BLANK_GROUP for name in self.groups.names],
            "all_groups": self.groups.total,
        }


def survey(clauses: DataFrame, is_grouped: bool, scale: RatingScale | None) -> TableOverview:
    """Take a first look at the table. Without a `scale`, the ratings decide it."""
    by_review = clauses.groupBy("review_id", "group", "rating", "date", "review_score", "model_id").agg(
        F.sum(F.length("text")).alias("chars"), *(F.count_if(F.col("kind") == kind).alias(kind) for kind in KINDS)
    )
    with held(by_review.drop("review_id")) as reviews:
        seen = reviews.selectExpr(
            "count(*) as reviews",
            *(f"coalesce(sum({name}), 0) as {name}" for name in ("chars", *KINDS)),
            f"slice(sort_array(collect_set(model_id)), 1, {MOST_MODEL_IDS}) as model_ids",
            "min(rating) as lowest",
            "max(rating) as highest",
        ).collect()[0]
        if seen["lowest"] is None:
            scale = None
        elif scale is None:
            scale = _find_scale(reviews, seen["lowest"], seen["highest"])
        bands, agreement = _divide_ratings(reviews, scale) if scale else ([], {})
        return TableOverview(
            reviews=seen["reviews"],
            chars=seen["chars"],
            clauses_by_kind={kind: seen[kind] for kind in KINDS},
            model_ids=seen["model_ids"],
            scale=scale,
            bands=bands,
            agreement=agreement,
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


def _divide_ratings(reviews: DataFrame, scale: RatingScale) -> tuple[list[RatingBand], dict[str, list[int]]]:
    """Return the `bands` and the `agreement`."""
    rated = reviews.where("rating is not null").withColumn("side", side(proportion(scale)))
    sides = rated.groupBy("side").agg(
        F.expr("count(*) as reviews"),
        F.expr("count_if((review_score > 0.5) = (side = 'positive')) as agreeing"),
        F.slice(F.collect_set("rating"), 1, MOST_SINGLE_RATINGS + 1).alias("ratings"),
    )
    rows = sides.collect()
    values = sorted((rating, row["side"]) for row in rows for rating in row["ratings"])
    if len(values) <= MOST_SINGLE_RATINGS:
        bands = [RatingBand(name, rating) for rating, name in values]
    else:
        bands = [RatingBand(name, None) for name in _SIDES]
    return bands, {row["side"]: [row["agreeing"], row["reviews"]] for row in rows if row["side"] != "middle"}
