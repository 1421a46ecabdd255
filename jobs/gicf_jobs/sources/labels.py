"""From ratings to review labels."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.reviews import Reviews

MIDDLE_WIDTH = 0.09
"""Ratings this close to the middle of the scale take neither side: 3 of 1-5, and 5 and 6 of 1-10."""


def labelled(reviews: Reviews, name: str) -> DataFrame:
    """The accepted, rated reviews, with `proportion` from 0 to 1 and `side`: negative, middle or positive."""
    if reviews.scale is None:
        raise InputError(f"{name}: the ratings fit no known scale. Check --rating-col, or set input.rating_scale.")
    share = proportion(reviews.scale)
    return reviews.accepted.where("rating is not null").withColumns({"proportion": share, "side": side(share)})


def count_sides(reviews: Reviews) -> list[int]:
    """How many reviews are negative, and how many positive."""
    assert reviews.scale
    low, high = reviews.scale.low, reviews.scale.high
    leanings = [((rating - low) / (high - low) - 0.5, count) for rating, count in reviews.ratings]
    return [sum(count for leaning, count in leanings if sign * leaning > MIDDLE_WIDTH) for sign in (-1, 1)]


def proportion(scale: RatingScale) -> Column:
    return (F.col("rating") - scale.low) / (scale.high - scale.low)


def side(share: Column) -> Column:
    return (
        F.when(share > 0.5 + MIDDLE_WIDTH, "positive")
        .when(share < 0.5 - MIDDLE_WIDTH, "negative")
        .when(share.isNotNull(), "middle")
    )


def uniform_hash(*columns: Column | str) -> Column:
    """A number from 0 to 1 that depends only on these values."""
    return F.shiftrightunsigned(F.xxhash64(*columns), 11) / float(2**53)
