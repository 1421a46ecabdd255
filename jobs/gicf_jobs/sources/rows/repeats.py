"""DataFrame transforms for rows that stand for the same review: by their id, or else by all that they hold."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.rows import rejections

FILE = "regexp_replace(source, ':[^:]*$', '')"
"""SQL for the file that a row came from."""
SOURCE_ORDER = "length(source), source"
"""The first of two equal rows is that of the earlier line, or of the file with the shorter or earlier name."""
MANY_DAYS = 10
"""If this many days all have the same whole hour, that is a zone's midnight and no time of day. Not tuned."""

_MOMENT_US = "coalesce(date.day_first, date.month_first)"
_HOUR_US = 3_600 * 10**6
_TIME_OF_DAY_US = f"pmod({_MOMENT_US}, {24 * _HOUR_US})"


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
        f"row_number() over ({same_id} order by older, updated_us desc, {SOURCE_ORDER}) as copy",
    )
    reason = f"""case
        when given_id is null then reason
        when older then '{rejections.SUPERSEDED}'
        when reason is not null then reason
        when disputed then '{rejections.CONFLICTING_ID}'
        when copy > 1 then '{rejections.DUPLICATE}'
    end"""
    return ranked.withColumn("reason", F.expr(reason)).select(*rows.columns)


def overlap_key(columns: Columns) -> str:
    """Return SQL for a hash of all of a row's cells; null unless the row is accepted and has a time of day.

    Many people write just "Good" on one day, but hardly two in the same second.
    """
    has_time = "true" if columns.has_time_column else f"{_TIME_OF_DAY_US} != 0"
    return f"if(reason is null and {has_time}, xxhash64(content, {_MOMENT_US}, other_cells), null)"


def has_real_times(rows: DataFrame, columns: Columns) -> bool:
    """Whether the rows' times of day tell reviews apart. Midnight in Paris is 23:00 or 22:00 in UTC on every day."""
    if columns.has_time_column:
        return True
    seen = rows.selectExpr(
        f"approx_count_distinct({_MOMENT_US}) as moments",
        f"approx_count_distinct({_TIME_OF_DAY_US}) as times",
        f"max(pmod({_MOMENT_US}, {_HOUR_US // 2})) = 0 as on_half_hours",  # Some zones are half an hour off.
    ).head()
    assert seen is not None
    return not (seen.moments >= MANY_DAYS and seen.times <= 2 and seen.on_half_hours)


def judge_overlapping_files(rows: DataFrame, columns: Columns) -> DataFrame:
    """Reject the rows that another file also holds, as where two exports cover some of the same days.

    Equal rows of one file are separate reviews, so a row that each of two files holds twice is two reviews.
    """
    keyed = rows.selectExpr("*", f"{overlap_key(columns)} as overlap_key", f"{FILE} as file")
    # Rows without a key are spread out, and left as they are. The second window reuses the first one's shuffle.
    spread = keyed.withColumn("bucket", F.expr("coalesce(overlap_key, xxhash64(source))")).repartition("bucket")
    in_file = spread.selectExpr("*", f"row_number() over (partition by bucket, file order by {SOURCE_ORDER}) as nth")
    ranked = in_file.selectExpr("*", "row_number() over (partition by bucket, nth order by file) as copy")
    reason = f"if(overlap_key is not null and copy > 1, '{rejections.DUPLICATE}', reason)"
    return ranked.withColumn("reason", F.expr(reason)).select(*rows.columns)
