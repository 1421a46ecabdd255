"""DataFrame transforms that give each loaded row its id, its hash and any reason to reject it."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.rows import rejections
from gicf_jobs.sources.rows.hex_digits import lower_hex
from gicf_jobs.sources.settings import DateOrder, Request

_VISIBLE = r"'[^\\s\\p{Z}\\p{Cc}\\p{Cf}]'"
# Pandas and Excel hold whole numbers as floats. They write 100 as 100.0, and a long id as 1.23457E+17.
POINT_ZERO = r"(^|\|)(-?\d+)\.0+(?=\||$)"
_ROUNDED = r"(^|\|)-?(\d\.\d+[eE]\+?\d+|\d[eE]\+\d+|\d{16,}\.0+)(\||$)"


def whole_id(value: str) -> str:
    """SQL for an id without the `.0` of a float."""
    return f"if(contains({value}, '.0'), regexp_replace({value}, r'{POINT_ZERO}', '$1$2'), {value})"


def is_rounded_id(value: str) -> str:
    return f"coalesce({value} rlike r'{_ROUNDED}', false)"


def judge_rows(rows: DataFrame, columns: Columns, request: Request) -> DataFrame:
    """Add `given_id` and `reason`, from what each row shows by itself."""
    limit = request.settings.max_review_chars
    # Both tests look at little of an ordinary review.
    too_long = f"octet_length(text) > {limit} and length(text) > {limit}"
    blank = f"text is null or not (left(text, 8) rlike {_VISIBLE} or text rlike {_VISIBLE})"
    reason = f"""case
        when damage is not null then damage
        when rounded then '{rejections.ROUNDED_ID}'
        when {too_long} then '{rejections.TOO_LONG}'
        when {blank} then '{rejections.BLANK_TEXT}'
        when {request.need_id} and given_id is null then '{rejections.MISSING_ID}'
    end"""
    written = _joined_id(len(columns.ids))
    marked = rows.selectExpr("*", f"{request.need_id} and {is_rounded_id(written)} as rounded")
    with_id = marked.selectExpr("*", f"if(rounded, null, {whole_id(written)}) as given_id")
    return with_id.selectExpr("*", f"{reason} as reason").drop("rounded")


def _joined_id(parts: int) -> str:
    if parts < 2:
        return "ids[0]" if parts else "cast(null as string)"
    # Escaped, so that ('a|b', 'c') and ('a', 'b|c') stay two reviews.
    escaped = [rf"replace(replace(ids[{index}], '\\', '\\\\'), '|', '\\|')" for index in range(parts)]
    return "concat(" + ", '|', ".join(escaped) + ")"


def hash_rows(rows: DataFrame, columns: Columns, orders: Mapping[str, DateOrder | None]) -> DataFrame:
    """Add `date_us`, `updated_us` and two hashes: `content`, of all that the scores table shows of a review,
    and `own_content`, which leaves the kept columns out."""
    dated = rows.selectExpr("*", *(f"{_moment(c, orders.get(c))} as {c}_us" for c in ("date", "updated")))
    by_name = sorted(enumerate(columns.kept), key=lambda pair: pair[1])
    own = ["text", "rating.value", "date_us"]
    # As text, because a CSV file and a Parquet file of the same reviews differ in their types.
    kept = [f"nullif(cast(kept_{i} as string), '')" for i, _ in by_name]
    if len(columns.texts) > 1:  # The rows show these names as their `field`.
        kept.append(f"X'{'|'.join(columns.texts).encode().hex()}'")
    return dated.selectExpr("*", f"{_hash(own + kept)} as content", f"{_hash(own)} as own_content")


def _hash(values: list[str]) -> str:
    """xxhash64 passes over nulls, so each value is preceded by whether it is one."""
    return f"xxhash64({', '.join(f'isnull({value}), {value}' for value in values)})"


def _moment(readings: str, order: DateOrder | None) -> str:
    if order:
        return f"{readings}.{order.replace('-', '_')}"
    one, other = f"{readings}.day_first", f"{readings}.month_first"
    return f"if({one} != {other}, null, coalesce({one}, {other}))"


def judge_repeated_ids(rows: DataFrame) -> DataFrame:
    """Of the rows with one id, accept the newest, unless different rows have a claim to be it."""
    # Rows without an id are spread out, and left as they are.
    same_id = "partition by given_id, if(given_id is null, content, 0)"
    # A version without a time may be the newest.
    versions = rows.selectExpr("*", f"coalesce(updated_us < max(updated_us) over ({same_id}), false) as older")
    newest = "if(older, null, content)"
    ranked = versions.selectExpr(
        "*",
        f"min({newest}) over ({same_id}) != max({newest}) over ({same_id}) as disputed",
        f"row_number() over ({same_id} order by older, updated_us desc, length(source), source) as copy",
    )
    reason = f"""case
        when given_id is null then reason
        when older then '{rejections.SUPERSEDED}'
        when reason is not null then reason
        when disputed then '{rejections.CONFLICTING_ID}'
        when copy > 1 then '{rejections.DUPLICATE}'
    end"""
    return ranked.selectExpr(*(f"{reason} as reason" if c == "reason" else c for c in rows.columns))


def number_identical_rows(rows: DataFrame) -> DataFrame:
    """Give a position to the rows of a table, which has no order: the hash, and which copy the row is."""
    copy = "row_number() over (partition by content order by given_id, updated_us)"
    position = f"concat({lower_hex('content')}, ':', {copy}) as position"
    return rows.selectExpr(*(position if column == "position" else column for column in rows.columns))
