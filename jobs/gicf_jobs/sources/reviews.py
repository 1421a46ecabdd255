"""A source's rows as reviews, each accepted or rejected with a reason."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.findings import Findings
from gicf_jobs.sources.detection.profile import Group, Profile, add_up, profile_rows
from gicf_jobs.sources.detection.ratings import NEUTRAL, RatingScale
from gicf_jobs.sources.loading import failures_explained, load
from gicf_jobs.sources.rows import repeats
from gicf_jobs.sources.rows.erasure import reject_erased
from gicf_jobs.sources.rows.generated_ids import with_generated_ids
from gicf_jobs.sources.rows.hex_digits import lower_hex
from gicf_jobs.sources.rows.judging import hash_rows, is_on_scale, judge_rows
from gicf_jobs.sources.rows.rejections import EXCERPT_CHARS, REFUSED, NoReviewsError, check_rejected
from gicf_jobs.sources.settings import Conventions, DateOrder
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import spark_progress

__all__ = ["Reviews", "check_rejected", "read_reviews", "take_in"]

MOST_COUNTED_FILES = 20_000
"""More files are not counted one by one, since the driver holds those counts. A round number; not tuned."""

DateOrders = Mapping[str, DateOrder | None]
"""The order of the columns `date` and `updated`, for those that the source has."""


@dataclass(frozen=True)
class Reviews:
    """The rows of a source, with their counts and all that reading them settled."""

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
    """Of the frame's ratings, of which higher is always better."""
    ratings: list[tuple[float, int]]
    """The accepted rows' ratings on that scale, to the nearest quarter, with their counts."""
    notes: list[str]
    warnings: list[str]
    groups: list[Group]
    """By file; none if a review repeats, since a row's fate then depends on other files."""
    reading: str
    """Changes with what was settled from the whole source: the columns, the scale and the order of dates."""
    conventions: Conventions
    """To give back as `Request.remembered` when more rows of the same source arrive."""
    generated_ids: int
    """How many accepted rows have no id of their own."""

    @property
    def accepted(self) -> DataFrame:
        """The rows that were not rejected."""
        return self.frame.where("reject_reason is null")


_taken_in: WeakKeyDictionary[Source, Reviews] = WeakKeyDictionary()


def take_in(spark: SparkSession, source: Source, unread: Sequence[Group] = ()) -> Reviews:
    """Read a source once, however many jobs use it, and tell the user what was found."""
    if source in _taken_in:
        return _taken_in[source]
    for note in source.notes:
        console.say(note)
    with spark_progress(spark, "Reading"):
        reviews = read_reviews(spark, source, unread)
    for note in reviews.notes:
        console.say(note)
    for warning in reviews.warnings:
        console.warn(warning)
    _taken_in[source] = reviews
    return reviews


def read_reviews(spark: SparkSession, source: Source, unread: Sequence[Group] = ()) -> Reviews:
    """Judge and count a source's rows, and settle how it writes ratings and dates.

    That costs one pass over the source, and further ones only if reviews repeat or the ratings are turned round.
    `unread` stands for other files of the same input. They are in every count, though not in the frame.
    """
    request = source.request
    loaded, columns = load(spark, source)
    judged = reject_erased(judge_rows(loaded, columns, request), request.erased)
    # A table's columns are chosen only now, so the user has not yet been told of them.
    findings = Findings(source.name, request, notes=[*columns.notes] if source.is_table else [])

    unsettled = hash_rows(judged, columns, orders={})
    overlap_key = repeats.overlap_key(columns) if source.may_overlap and not columns.ids else None
    profile = _profile(source, unsettled, unread, compares_ids=True, overlap_key=overlap_key)
    has_identical = profile.has_identical
    orders = _settle_date_orders(findings, columns, profile)
    has_repeats = profile.has_repeats and (bool(columns.ids) or repeats.has_real_times(unsettled, columns))

    def rows_read(orders: DateOrders, scale: RatingScale | None) -> DataFrame:
        """The rows with their dates and ratings read in this way, and with repeats rejected."""
        rows = hash_rows(judged, columns, orders, scale)
        if not has_repeats:
            return rows
        return repeats.judge_repeated_ids(rows) if columns.ids else repeats.judge_overlapping_files(rows, columns)

    if has_repeats:
        profile = _profile(source, rows_read(orders, None), unread)
    _check_rejected_rows(source, profile)

    scale = findings.rating_scale(columns.rating, profile.ratings, profile.opinions) if columns.rating else None
    if scale and scale.low_is_best:
        # Counted as above but for the ratings, so that the digest is that of the same reviews rated the usual way.
        profile = _profile(source, rows_read(orders if has_repeats else {}, scale), unread)

    rows = rows_read(orders, scale)
    if profile.without_id and columns.ids:
        findings.warnings.append(f"Reviews with a blank id, given a generated one: {profile.without_id:,}.")
    if profile.without_id:
        rows = with_generated_ids(rows, has_identical, has_own_ids=bool(columns.ids))
    else:
        rows = rows.withColumn("generated_id", F.col("given_id"))
    is_counted_by_file = not has_repeats and all(group.file for group in profile.groups)
    return Reviews(
        frame=_public_columns(rows, columns, scale),
        rows=profile.rows,
        rejected=dict(sorted(profile.rejected.items())),
        text_chars=profile.text_chars,
        digest=profile.digest,
        kept=list(columns.kept),
        columns=columns,
        scale=scale.upright if scale else None,
        ratings=_ratings_on(scale, profile) if scale else [],
        notes=findings.notes,
        warnings=findings.warnings,
        groups=profile.groups if is_counted_by_file else [],
        reading=f"{columns.used} {scale.as_setting if scale else None} {orders}",
        conventions=_conventions(request.remembered, scale, orders),
        generated_ids=profile.without_id,
    )


def _profile(
    source: Source, rows: DataFrame, unread: Sequence[Group], compares_ids: bool = False, overlap_key: str | None = None
) -> Profile:
    """Count the rows in one pass, and raise if a file cannot be read or there are no rows."""
    by_file = source.request.need_id and 1 <= len(source.stamps) <= MOST_COUNTED_FILES
    with failures_explained(source):
        profile = add_up([*unread, *profile_rows(rows, by_file, compares_ids, overlap_key)])
    if REFUSED in profile.examples:
        raise InputError(profile.examples[REFUSED])
    if not profile.rows:
        raise NoReviewsError(source.name, "It has no rows.")
    return profile


def _settle_date_orders(findings: Findings, columns: Columns, profile: Profile) -> DateOrders:
    """Decide for each column of dates whether the day or the month comes first."""
    remembered = findings.request.remembered
    orders = {}
    if columns.date:
        orders["date"] = findings.date_order(columns.date, profile.dates, remembered=remembered.date_order)
    if columns.updated:
        orders["updated"] = findings.date_order(
            columns.updated, profile.updated_times, orders_versions=True, remembered=remembered.updated_order
        )
    return orders


def _check_rejected_rows(source: Source, profile: Profile) -> None:
    """Raise, naming the source, if too many of its rows are bad."""
    try:
        check_rejected(profile.rejected, profile.rows, source.request, profile.examples)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None


def _ratings_on(scale: RatingScale, profile: Profile) -> list[tuple[float, int]]:
    """List the ratings that lie on the scale, with higher better, and how often each occurs."""
    counts: Counter[float] = Counter()
    for rating, count in profile.ratings.items():
        if rating.value is not None and scale.holds(rating):
            counts[scale.middle if rating == NEUTRAL else scale.higher_is_better(rating.value)] += count
    return list(counts.items())


def _conventions(remembered: Conventions, scale: RatingScale | None, orders: DateOrders) -> Conventions:
    """Combine what this read settled with what earlier ones did."""
    return Conventions(
        rating_scale=scale.as_setting if scale else remembered.rating_scale,
        date_order=orders.get("date") or remembered.date_order,
        updated_order=orders.get("updated") or remembered.updated_order,
    )


def _public_columns(rows: DataFrame, columns: Columns, scale: RatingScale | None) -> DataFrame:
    """Select the columns of `Reviews.frame` from the judged and hashed rows."""
    rating = f"if({is_on_scale(scale)}, stars, null)" if scale else "stars"
    # Another scale may drop or restore a rating, and the table must then be updated.
    content = f"if(stars <=> {rating}, content, xxhash64(content))"
    # A file that turns unreadable after it was counted must stop the job, not shorten it.
    reason = f"if(damage = '{REFUSED}', cast(raise_error(source) as string), reason)"
    kept = [F.col(f"kept_{index}").alias(name) for index, name in enumerate(columns.kept)]
    return rows.select(
        F.expr("coalesce(given_id, generated_id) as review_id"),
        F.expr(f"lpad({lower_hex(content)}, 16, '0') as review_hash"),
        F.expr(f"if(reason is null, text, left(text, {EXCERPT_CHARS})) as text"),
        F.expr(f"{rating} as rating"),
        F.expr("timestamp_micros(date_us) as review_date"),
        F.expr("timestamp_micros(updated_us) as updated_at"),
        "source",
        F.expr(f"{reason} as reject_reason"),
        *kept,
    )
