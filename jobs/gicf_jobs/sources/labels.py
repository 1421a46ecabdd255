"""From ratings to review labels."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.reviews import Reviews

MIDDLE_WIDTH = 0.09
"""Ratings this close to the middle, as a share of the scale, take neither side.

Chosen so that those are 3 of 1-5, and 5 and 6 of 1-10.
"""
_DOUBLE_BITS = 53
"""A double holds a whole number of this many bits exactly."""


def labelled(reviews: Reviews, name: str) -> DataFrame:
    """Return the accepted, rated reviews, with `proportion` from 0 to 1 and `side`: negative, middle or positive."""
    if reviews.scale is None:
        raise InputError(f"{name}: the ratings fit no known scale. Check --rating-col, or set input.rating_scale.")
    share = proportion(reviews.scale)
    return reviews.accepted.where("rating is not null").withColumns({"proportion": share, "side": side(share)})


def count_sides(reviews: Reviews) -> list[int]:
    """Count the negative reviews and the positive ones, in that order, without another pass over the source."""
    scale = reviews.scale
    assert scale
    negative = 0
    positive = 0
    for rating, count in reviews.ratings:
        share = (rating - scale.low) / (scale.high - scale.low)
        if share < 0.5 - MIDDLE_WIDTH:
            negative += count
        elif share > 0.5 + MIDDLE_WIDTH:
            positive += count
    return [negative, positive]


def proportion(scale: RatingScale) -> Column:
    """Return where the column `rating` lies on the scale, from 0 for the worst to 1 for the best."""
    return (F.col("rating") - scale.low) / (scale.high - scale.low)


def side(share: Column) -> Column:
    """Name the side that a rating's `proportion` is on: negative, middle or positive; null if there is no rating."""
    return (
        F.when(share > 0.5 + MIDDLE_WIDTH, "positive")
        .when(share < 0.5 - MIDDLE_WIDTH, "negative")
        .when(share.isNotNull(), "middle")
    )


def uniform_hash(*columns: Column | str) -> Column:
    """Return a number from 0 to 1 that looks random but depends only on these values, for repeatable sampling."""
    return F.shiftrightunsigned(F.xxhash64(*columns), 64 - _DOUBLE_BITS) / float(2**_DOUBLE_BITS)
