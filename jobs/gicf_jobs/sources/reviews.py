"""A source's rows as reviews, each accepted or rejected with a reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.findings import Findings
from gicf_jobs.sources.detection.profile import Group, Profile, add_up, profile_rows
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.formats.delta_tables import DeltaScan
from gicf_jobs.sources.formats.spark_tables import SparkTable
from gicf_jobs.sources.loading import failures_explained, load
from gicf_jobs.sources.rows.hex_digits import lower_hex
from gicf_jobs.sources.rows.judging import hash_rows, judge_repeated_ids, judge_rows, number_identical_rows
from gicf_jobs.sources.rows.rejections import EXCERPT_CHARS, REFUSED, NoReviewsError, check_rejected
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import spark_progress

__all__ = ["Reviews", "check_rejected", "read_reviews", "take_in"]

MOST_COUNTED_FILES = 20_000


@dataclass(frozen=True)
class Reviews:
    frame: DataFrame
    """One row per source row: review_id, review_hash, text, rating, review_date, updated_at, source,
    reject_reason (null when accepted, else `text` is an excerpt), then the kept columns."""
    rows: int
    rejected: dict[str, int]
    text_chars: int
    """Of the accepted rows."""
    digest: str
    """Of the ids, texts, ratings and dates, whatever the order of the rows."""
    kept: list[str]
    columns: Columns
    scale: RatingScale | None
    ratings: list[tuple[float, int]]
    """The accepted rows' ratings on that scale, to the nearest quarter, with their counts."""
    notes: list[str]
    warnings: list[str]
    groups: list[Group]
    """By file; none if an id repeats, since a row's fate then depends on other files."""
    reading: str
    """What was settled from the whole source: the columns, the scale and the order of dates."""

    @property
    def accepted(self) -> DataFrame:
        return self.frame.where("reject_reason is null")


_taken_in: WeakKeyDictionary[Source, Reviews] = WeakKeyDictionary()


def take_in(spark: SparkSession, source: Source, unread: Sequence[Group] = ()) -> Reviews:
    """Read a source once, however many jobs use it, and tell the user what was found."""
    if source not in _taken_in:
        for note in source.notes:
            console.say(note)
        with spark_progress(spark, "Reading"):
            _taken_in[source] = reviews = read_reviews(spark, source, unread)
        for note in reviews.notes:
            console.say(note)
        for warning in reviews.warnings:
            console.warn(warning)
    return _taken_in[source]


def read_reviews(spark: SparkSession, source: Source, unread: Sequence[Group] = ()) -> Reviews:
    """Costs one pass over the source, and a second only if an id repeats.

    `unread` stands for other files of the same input. They are in every count, though not in the frame.
    """
    loaded, columns = load(spark, source)
    is_table = isinstance(source.reader, SparkTable | DeltaScan)  # Its columns are chosen now; its rows have no place.
    findings = Findings(source.name, source.request, notes=[*columns.notes] if is_table else [])
    judged = judge_rows(loaded, columns, source.request)
    rows = hash_rows(judged, columns, orders={})
    profile = _profile(source, rows, columns, unread, find_repeats=True)

    dated = {"date": columns.date, "updated": columns.updated}
    orders = {
        role: findings.date_order(name, profile.dates[role], role == "updated") for role, name in dated.items() if name
    }
    if any(orders.values()):
        rows = hash_rows(judged, columns, orders)
    if ids_repeat := profile.ids_repeat:
        rows = judge_repeated_ids(rows)
        profile = _profile(source, rows, columns, unread, find_repeats=False)
    try:
        check_rejected(profile.rejected, profile.rows, source.request, profile.examples)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None

    scale = findings.rating_scale(columns.rating, profile.ratings) if columns.rating else None
    if profile.without_id and columns.ids:
        findings.warnings.append(f"Reviews with a blank id, given a generated one: {profile.without_id:,}.")
    if profile.without_id and is_table:
        rows = number_identical_rows(rows)
    return Reviews(
        frame=_public_columns(rows, columns, scale),
        rows=profile.rows,
        rejected=dict(sorted(profile.rejected.items())),
        text_chars=profile.text_chars,
        digest=profile.digest,
        kept=list(columns.kept),
        columns=columns,
        scale=scale,
        ratings=[
            (rating.value, count)
            for rating, count in profile.ratings.items()
            if scale and rating.value is not None and scale.holds(rating)
        ],
        notes=findings.notes,
        warnings=findings.warnings,
        groups=[] if ids_repeat or not all(group.file for group in profile.groups) else profile.groups,
        reading=f"{columns.used} {scale} {orders}",
    )


def _profile(source: Source, rows: DataFrame, columns: Columns, unread: Sequence[Group], find_repeats: bool) -> Profile:
    by_file = source.request.need_id and 1 <= len(source.stamps) <= MOST_COUNTED_FILES
    with failures_explained(source):
        profile = add_up([*unread, *profile_rows(rows, columns, find_repeats, by_file)])
    if REFUSED in profile.examples:
        raise InputError(profile.examples[REFUSED])
    if not profile.rows:
        raise NoReviewsError(source.name, "It has no rows.")
    return profile


def _public_columns(rows: DataFrame, columns: Columns, scale: RatingScale | None) -> DataFrame:
    rating = "rating.value"
    if scale:
        on_scale = f"coalesce(rating.top = {scale.high}, true) and {rating} between {scale.low} and {scale.high}"
        rating = f"if({on_scale}, {rating}, null)"
    # Another scale may drop or restore a rating, and the table must then be updated.
    content = f"if(rating.value <=> {rating}, content, xxhash64(content))"
    # A generated id on a rejected row could be mistaken for one of the source's.
    generated = "if(reason is null, position, null)" if columns.ids else "position"
    # A file that turns unreadable after it was counted must stop the job, not shorten it.
    reason = f"if(damage = '{REFUSED}', cast(raise_error(source) as string), reason)"
    return rows.select(
        F.expr(f"coalesce(given_id, {generated}) as review_id"),
        F.expr(f"lpad({lower_hex(content)}, 16, '0') as review_hash"),
        F.expr(f"if(reason is null, text, left(text, {EXCERPT_CHARS})) as text"),
        F.expr(f"{rating} as rating"),
        F.expr("timestamp_micros(date_us) as review_date"),
        F.expr("timestamp_micros(updated_us) as updated_at"),
        "source",
        F.expr(f"{reason} as reject_reason"),
        *(F.col(f"kept_{index}").alias(name) for index, name in enumerate(columns.kept)),
    )
