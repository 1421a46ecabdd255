"""What a run must do with each review, from ids, hashes and times alone."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.inference.writing import DataFile
from gicf_jobs.rescoring.files import FILE_NAME, read_files
from gicf_jobs.rescoring.layout import UPDATED, Layout
from gicf_jobs.rescoring.removals import ID_HASH, latest_removals
from gicf_jobs.sources.rows.judging import whole_id
from gicf_jobs.sources.rows.rejections import BAD_ENCODING, BLANK_TEXT, MALFORMED, ROUNDED_ID, SUPERSEDED, TOO_LONG
from gicf_jobs.spark.session import held

NEW = "new"
EDITED = "edited"
OUTDATED = "outdated"
"""The same review, scored by another model or stored with other columns."""
UNCHANGED = "unchanged"
RESTAMPED = "restamped"
"""The same review with a later time, which must be stored or a version in between could replace it."""
OLDER = "older"
"""An earlier version than the table's, or than the review's blanking or erasure."""
BLANKED = "blanked"
"""Its author has removed the text."""
REJECTED = "rejected"
MISSING = "missing"
UNIDENTIFIED = "unidentified"
"""A damaged row that shows no id."""
PENDING = (NEW, EDITED, OUTDATED)

ID_SUM = "sum(cast(xxhash64(review_id) as decimal(20, 0)))"

_FINISHED = "review_id string, review_hash string"


@dataclass(frozen=True)
class Plan:
    frame: DataFrame
    """One row for each review of the source or the table: review_id, review_hash, updated_at, chars and source from
    the source; stored_model, stored_rows and stored_files from the table; finished_file; removed_at;
    tied; and state."""
    counts: Counter[str]
    """Reviews by state."""
    stored: int
    """Reviews in the table."""
    stored_ids: int
    """Their ID_SUM."""
    recovered: int
    """Pending reviews that an earlier run scored and did not commit."""
    recovered_rows: int
    chars: int
    """Of the reviews that are still to be scored."""
    blanked: int
    """Of the reviews in the table."""
    tied: int
    """Edits that have the same time as the version that they replace."""

    @property
    def to_score(self) -> int:
        return sum(self.counts[state] for state in PENDING) - self.recovered

    def having(self, *states: str) -> DataFrame:
        return self.frame.where(F.col("state").isin(*states))


_on_disk = partial(held, level=StorageLevel.DISK_ONLY)


@contextmanager
def planned(
    reviews: DataFrame,
    stored: DataFrame,
    finished: Sequence[DataFile],
    removals: DataFrame,
    layout: Layout,
    model_id: str,
    snapshot: bool,
    hold: Callable[[DataFrame], AbstractContextManager[DataFrame]] = _on_disk,
) -> Iterator[Plan]:
    """`stored` counts the table's rows: review_id, review_hash, model_id, updated_at, file and row_count."""
    with hold(_compare(reviews, stored, finished, latest_removals(removals, snapshot), layout, model_id)) as frame:
        totals = (
            frame.groupBy("state", F.expr("finished_file is not null as finished"))
            .agg(*map(F.expr, ("count(*) as reviews", "count(stored_rows) as stored", "sum(chars) as chars")),
                 F.expr("sum(finished_rows) as rows"), F.expr("count_if(tied) as tied"),
                 F.expr(f"{ID_SUM} filter (where stored_rows is not null) as stored_ids"))
            .collect()
        )  # fmt: skip
        counts: Counter[str] = Counter()
        for total in totals:
            counts[total.state] += total.reviews
        pending = [total for total in totals if total.state in PENDING]
        yield Plan(
            frame,
            counts,
            stored=sum(total.stored for total in totals),
            stored_ids=sum(int(total.stored_ids or 0) for total in totals),
            recovered=sum(total.reviews for total in pending if total.finished),
            recovered_rows=sum(total.rows for total in pending if total.finished),
            chars=sum(total.chars for total in pending if not total.finished),
            blanked=sum(total.stored for total in totals if total.state == BLANKED),
            tied=sum(total.tied for total in totals if total.state == EDITED),
        )


def _given(reviews: DataFrame) -> DataFrame:
    """One row for each id of the source. Of the rows with one id, at most one is accepted."""
    unidentified = f"reject_reason in ('{MALFORMED}', '{BAD_ENCODING}', '{TOO_LONG}', '{ROUNDED_ID}')"
    accepted = {"review_hash": "review_hash", "chars": "octet_length(text)", "source": "source"}
    return (
        reviews.where(f"review_id is not null or {unidentified}")
        .groupBy("review_id")
        .agg(
            F.expr("true as in_source"),
            *(F.expr(f"max(if(reject_reason is null, {value}, null)) as {name}") for name, value in accepted.items()),
            F.expr(f"max(if(coalesce(reject_reason = '{BLANK_TEXT}', true), {UPDATED}, null)) as {UPDATED}"),
            F.expr(f"every(coalesce(reject_reason in ('{BLANK_TEXT}', '{SUPERSEDED}'), false)) as blank"),
        )
    )


def _by_review(stored: DataFrame) -> DataFrame:
    """Compaction may leave one review in two files, and format 1 may hold it under both `100` and `100.0`."""
    return (
        stored.withColumnRenamed("review_id", "written_id")
        .groupBy(F.expr(f"{whole_id('written_id')} as review_id"))
        .agg(
            F.expr("min(review_hash) as stored_hash"),
            F.expr("min(model_id) as stored_model"),
            F.expr(f"max({UPDATED}) as stored_at"),
            F.expr("sum(row_count) as stored_rows"),
            F.expr("collect_set(file) as stored_files"),
            F.expr("min(written_id) != max(written_id) as doubled"),
        )
    )


def _compare(
    reviews: DataFrame,
    stored: DataFrame,
    finished: Sequence[DataFile],
    removals: DataFrame,
    layout: Layout,
    model_id: str,
) -> DataFrame:
    spark = reviews.sparkSession
    # Two dead runs may both have scored a review.
    scored = (
        read_files(spark, finished, _FINISHED)
        .groupBy("review_id", "review_hash", F.col(FILE_NAME).alias("file"))
        .count()
        .groupBy("review_id", "review_hash")
        .agg(F.expr("min(file) as finished_file"), F.expr("min_by(count, file) as finished_rows"))
    )
    # A version without a time is older than any with one: often the time is set only by an edit.
    known_at = "if(stored_rows is null, removed_at, stored_at)"
    older = f"{layout.versioned} and coalesce({UPDATED} < {known_at}, {UPDATED} is null and {known_at} is not null)"
    state = f"""case
        when in_source is null then '{MISSING}'
        when review_id is null then '{UNIDENTIFIED}'
        when review_hash is null then if(blank and not ({older}), '{BLANKED}', '{REJECTED}')
        when stored_rows is null then if({older}, '{OLDER}', '{NEW}')
        when review_hash != stored_hash then if({older}, '{OLDER}', '{EDITED}')
        when stored_model != '{model_id}' or not {layout.same_kept} or doubled then '{OUTDATED}'
        when {layout.versioned} and not ({older}) and not ({UPDATED} <=> stored_at) then '{RESTAMPED}'
        else '{UNCHANGED}'
    end"""
    joined = (
        _given(reviews)
        .join(_by_review(stored), "review_id", "full")
        .join(scored, ["review_id", "review_hash"], "left")
        .join(removals, F.expr(f"id_hash = {ID_HASH}"), "left")
    )
    return joined.selectExpr(
        "review_id",
        "review_hash",
        f"greatest({UPDATED}, stored_at) as {UPDATED}",
        "removed_at",
        f"{UPDATED} = stored_at as tied",
        "chars",
        "source",
        "stored_model",
        "stored_rows",
        "stored_files",
        "finished_file",
        "finished_rows",
        f"{state} as state",
    )
