"""DataFrame transforms that give each loaded row its id, its hash and any reason of its own to reject it."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.ratings import NEUTRAL, RatingScale
from gicf_jobs.sources.rows import rejections
from gicf_jobs.sources.settings import DateOrder, Request

_VISIBLE = r"'[^\\s\\p{Z}\\p{Cc}\\p{Cf}]'"
# Pandas and Excel hold whole numbers as floats. They write 100 as 100.0, and a long id as 1.23457E+17.
POINT_ZERO = r"(^|\|)(-?\d+)\.0+(?=\||$)"
_ROUNDED = r"(^|\|)-?(\d\.\d+[eE]\+?\d+|\d[eE]\+\d+|\d{16,}\.0+)(\||$)"
_IS_NEUTRAL = f"rating.value <=> {NEUTRAL.value} and rating.top <=> {NEUTRAL.top}"


def whole_id(value: str) -> str:
    """Return SQL for an id without the `.0` of a float."""
    return f"if(contains({value}, '.0'), regexp_replace({value}, r'{POINT_ZERO}', '$1$2'), {value})"


def is_rounded_id(value: str) -> str:
    """Return SQL for whether an id went through a float and lost digits, as 1.23457E+17 has."""
    return f"coalesce({value} rlike r'{_ROUNDED}', false)"


def is_on_scale(scale: RatingScale) -> str:
    """Return SQL for `scale.holds(rating)`."""
    in_range = f"coalesce(rating.top = {scale.high}, true) and rating.value between {scale.low} and {scale.high}"
    return f"({_IS_NEUTRAL}) or ({in_range})"


def judge_rows(rows: DataFrame, columns: Columns, request: Request) -> DataFrame:
    """Add `given_id`, the source's own id, and `reason`, which is null unless the row by itself must be rejected."""
    limit = request.settings.max_review_chars
    # In both tests the first half is quick, and settles an ordinary review.
    too_long = f"octet_length(text) > {limit} and length(text) > {limit}"
    blank = f"text is null or not (left(text, 8) rlike {_VISIBLE} or text rlike {_VISIBLE})"
    reason = f"""case
        when damage is not null then damage
        when rounded then '{rejections.ROUNDED_ID}'
        when {too_long} then '{rejections.TOO_LONG}'
        when {blank} then '{rejections.BLANK_TEXT}'
        when {request.need_id} and given_id is null then '{rejections.MISSING_ID}'
    end"""
    written_id = _joined_id(len(columns.ids))
    marked = rows.selectExpr("*", f"{request.need_id} and {is_rounded_id(written_id)} as rounded")
    with_id = marked.selectExpr("*", f"if(rounded, null, {whole_id(written_id)}) as given_id")
    return with_id.selectExpr("*", f"{reason} as reason").drop("rounded")


def _joined_id(parts: int) -> str:
    """Return SQL that joins this many values of the array `ids` with `|`. It is null if any of them is."""
    if parts == 0:
        return "cast(null as string)"
    if parts == 1:
        return "ids[0]"
    # Escaped, so that ('a|b', 'c') and ('a', 'b|c') stay two reviews.
    escaped = [rf"replace(replace(ids[{index}], '\\', '\\\\'), '|', '\\|')" for index in range(parts)]
    return "concat(" + ", '|', ".join(escaped) + ")"


def hash_rows(
    rows: DataFrame, columns: Columns, orders: Mapping[str, DateOrder | None], scale: RatingScale | None = None
) -> DataFrame:
    """Add each row's values as they will be stored, and two hashes of them.

    The values are `date_us` and `updated_us`, read in these `orders`, and `stars`, the rating with higher better.
    `content` hashes all that the scores table shows of a review, and `own_content` leaves the kept columns out.
    """
    valued = rows.selectExpr(
        "*",
        f"{_moment('date', orders.get('date'))} as date_us",
        f"{_moment('updated', orders.get('updated'))} as updated_us",
        f"{_higher_is_better(scale)} as stars",
    )
    own = ["text", "stars", "date_us"]
    # In the order of their names, and as text, so that neither the order of --keep nor the file's format matters.
    kept_names = list(columns.kept)
    kept = [f"nullif(cast(kept_{kept_names.index(name)} as string), '')" for name in sorted(kept_names)]
    if len(columns.texts) > 1:  # The rows show these names as their `field`.
        text_names = "|".join(columns.texts)
        kept.append(f"X'{text_names.encode().hex()}'")
    return valued.selectExpr("*", f"{_hash(own + kept)} as content", f"{_hash(own)} as own_content")


def _higher_is_better(scale: RatingScale | None) -> str:
    """Return SQL for the rating on this scale, turned round if its low end is best."""
    value = "rating.value"
    if scale is None:
        return value
    if scale.low_is_best:
        # Rounded, so that 6 - 1.9 is the same double as 4.1, and has the same hash.
        value = f"if({is_on_scale(scale)}, round({scale.low + scale.high}d - {value}, 9), {value})"
    return f"if({_IS_NEUTRAL}, {scale.middle}d, {value})"


def _hash(values: list[str]) -> str:
    """Return SQL that hashes these values. xxhash64 passes over nulls, so each is preceded by whether it is one."""
    arguments = ", ".join(f"isnull({value}), {value}" for value in values)
    return f"xxhash64({arguments})"


def _moment(column: str, order: DateOrder | None) -> str:
    """Return SQL that picks one of a date's two readings. With no order, a date whose readings differ is null."""
    day_first = f"{column}.day_first"
    month_first = f"{column}.month_first"
    if order:
        return day_first if order == "day-first" else month_first
    return f"if({day_first} != {month_first}, null, coalesce({day_first}, {month_first}))"
