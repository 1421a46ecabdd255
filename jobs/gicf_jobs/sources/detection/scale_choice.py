"""Settling the scale and the direction of a source's ratings, or saying which setting must do so."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gicf_core.errors import InputError
from gicf_jobs.base.section import DEFAULT_ALLOWANCE
from gicf_jobs.sources.detection.direction import PRAISED_SHARE, Direction, Opinions, judge_direction
from gicf_jobs.sources.detection.ratings import STRAY_SHARE, Rating, RatingScale, detect_scale
from gicf_jobs.sources.settings import Request


@dataclass(frozen=True)
class RatingColumn:
    """What a whole source's rating column holds, as it is written."""

    label: str
    """Names the source and the column, to start a message."""
    counts: Mapping[Rating, int]
    """Of the readable ratings."""
    opinions: Opinions

    def count_outside(self, scale: RatingScale) -> int:
        """Count the ratings that do not lie on the scale."""
        return sum(count for rating, count in self.counts.items() if not scale.holds(rating))

    @property
    def total(self) -> int:
        """The number of readable ratings."""
        return sum(self.counts.values())

    @property
    def values(self) -> list[float]:
        """The different ratings that occur."""
        return [rating.value for rating in self.counts if rating.value is not None]


def choose_scale(column: RatingColumn, request: Request) -> RatingScale | None:
    """Return the scale as the source writes it: as given, as remembered, or as detected. None if its ends are unclear.

    Raises if the text leaves in doubt which end is best, since every result could then be upside down.
    """
    if request.settings.rating_scale:
        given = RatingScale.parse(request.settings.rating_scale)
        _refuse_if_contradicted(column, given, "input.rating_scale says")
        return given
    if request.remembered.rating_scale:
        return _confirm_remembered(column, RatingScale.parse(request.remembered.rating_scale))
    return _detect(column, request.expected_scale)


def _refuse_if_contradicted(column: RatingColumn, scale: RatingScale, claim: str) -> None:
    """Raise if the text clearly shows the scale's other end to be best. A stated scale settles any lesser doubt."""
    if judge_direction(column.opinions, scale) is Direction.REVERSED:
        best, worst = (scale.low, scale.high) if scale.low_is_best else (scale.high, scale.low)
        raise InputError(
            f"{column.label}: {claim} that {best:g} is best, but the reviews clearly praise towards {worst:g} and "
            f"complain towards {best:g}. Set input.rating_scale={scale.opposite.as_setting}, or check --rating-col."
        )


def _confirm_remembered(column: RatingColumn, scale: RatingScale) -> RatingScale:
    """Return the scale that earlier reads settled, unless these ratings show that the source now uses another."""
    detected = detect_scale(column.counts)
    if detected and detected.high == scale.high and detected.low < scale.low and not scale.low_is_best:
        scale = detected  # The first 0 of 0 to 10. No stored rating changes by it.
    highest = detected.high if detected else max(column.values, default=scale.high)
    outside = column.count_outside(scale)
    is_mostly_outside = outside > max(DEFAULT_ALLOWANCE, column.total / 2)
    if (outside and highest > scale.high) or is_mostly_outside:
        raise InputError(
            f"{column.label}: {outside:,} of {column.total:,} ratings lie outside the scale {scale} of the table's "
            "earlier reviews. Set input.rating_scale to the worst rating and then the best."
        )
    _refuse_if_contradicted(column, scale, "the table's earlier reviews were read as saying")
    return scale


def _detect(column: RatingColumn, expected: RatingScale | None) -> RatingScale | None:
    """Find the scale from the ratings, and its direction from the text."""
    reversed_scale = _likely_range(column, expected, low_is_best=True)
    if reversed_scale and judge_direction(column.opinions, reversed_scale.upright) is Direction.REVERSED:
        return reversed_scale
    scale = _likely_range(column, expected, low_is_best=False)
    if judge_direction(column.opinions, scale) is Direction.UNOPPOSED:
        return scale
    likely = reversed_scale or scale or RatingScale(min(column.values), max(column.values))
    raise InputError(
        f"{column.label}: it is unclear which end of the scale is best, since higher ratings do not go with happier "
        f"text. Set input.rating_scale to the worst rating and then the best: {likely.upright.as_setting} if "
        f"{likely.high:g} is best, or {likely.upright.opposite.as_setting} if {likely.low:g} is. If these are not "
        "ratings, give --rating-col another column, or none."
    )


def _likely_range(column: RatingColumn, expected: RatingScale | None, low_is_best: bool) -> RatingScale | None:
    """Return the scale that the ratings are most likely on, supposing that it runs in this direction."""
    detected = detect_scale(column.counts, low_is_best)
    top_share = column.opinions.praised_share(detected.high) if detected else None
    top_is_praised = top_share is not None and top_share >= PRAISED_SHARE

    if expected and column.total and column.count_outside(expected) <= STRAY_SHARE * column.total:
        # Ratings of 1 to 5 also fit 1 to 10. They are its lower half only if the 5s are unhappy too.
        fits_lower_half = detected is not None and detected.high <= expected.middle
        if not (fits_lower_half and (top_is_praised or low_is_best)):
            return replace(expected, low_is_best=low_is_best)
    if detected == RatingScale(1, 4) and top_share is not None and not top_is_praised:
        return None  # The unhappy part of a longer scale.
    return detected
