"""How each review of the source stands to the store, found from ids, hashes and times alone."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.rescoring.last_run import UnchangedFiles
from gicf_jobs.rescoring.layout import TableLayout
from gicf_jobs.sources.rows import rejections
from gicf_jobs.sources.rows.judging import whole_id
from gicf_jobs.stores.removals import ID_HASH
from gicf_jobs.stores.schema import UPDATED


class State(StrEnum):
    """How one review stands to the store."""

    NEW = "new"
    EDITED = "edited"
    OUTDATED = "outdated"
    """The same review, scored by another model or stored with other columns."""
    UNCHANGED = "unchanged"
    RESTAMPED = "restamped"
    """The same review with a later time, which must be stored or a version in between could replace it."""
    OLDER = "older"
    """An earlier version than the store's, or than the review's blanking."""
    BLANKED = "blanked"
    """Its author has removed the text."""
    REJECTED = "rejected"
    MISSING = "missing"
    """It is in the store and not in the source."""
    UNIDENTIFIED = "unidentified"
    """A damaged row that shows no id."""


PENDING = (State.NEW, State.EDITED, State.OUTDATED)
"""The states of the reviews that need scores."""
IS_PENDING = f"state in {tuple(state.value for state in PENDING)}"
ID_SUM = "sum(cast(xxhash64(review_id) as decimal(20, 0)))"
"""SQL for a number that stands for a set of reviews, and that can be added up over parts of the set."""
MAY_HIDE_AN_ID = (rejections.MALFORMED, rejections.BAD_ENCODING, rejections.TOO_LONG, rejections.ROUNDED_ID)


@dataclass(frozen=True)
class RescorePlan:
    """The result of `compare`, and its totals."""

    frame: DataFrame
    counts: Counter[str]
    """Reviews by state."""
    stale: Counter[str]
    """Stored reviews whose rows cannot stay, by state."""
    stored: int
    """Reviews in the store."""
    stored_id_sum: int
    """Their ID_SUM."""
    recovered: int
    """Pending reviews that an earlier run scored and did not commit."""
    recovered_rows: int
    chars_to_score: int
    blanked: int
    """Stored reviews that are now blank."""
    tied: int
    """Edits that have the same time as the version that they replace."""

    @classmethod
    def of(cls, frame: DataFrame) -> Self:
        """Count a frame that `compare` returned, in one Spark job."""
        sums = [
            "count(*) as reviews",
            "count(stored_rows) as stored",
            "count_if(stale) as stale",
            "count_if(tied) as tied",
            "sum(chars) as chars",
            "sum(recovered_rows) as recovered_rows",
            f"{ID_SUM} filter (where stored_rows is not null) as stored_id_sum",
        ]
        groups = frame.groupBy("state", F.expr("recovered_in is not null as is_recovered"))
        totals = groups.agg(*map(F.expr, sums)).collect()
        counts: Counter[str] = Counter()
        stale: Counter[str] = Counter()
        for total in totals:
            counts[total.state] += total.reviews
            stale[total.state] += total.stale
        pending = [total for total in totals if total.state in PENDING]
        return cls(
            frame,
            counts,
            stale,
            stored=sum(total.stored for total in totals),
            stored_id_sum=sum(int(total.stored_id_sum or 0) for total in totals),
            recovered=sum(total.reviews for total in pending if total.is_recovered),
            recovered_rows=sum(total.recovered_rows for total in pending if total.is_recovered),
            chars_to_score=sum(total.chars for total in pending if not total.is_recovered),
            blanked=sum(total.stored for total in totals if total.state == State.BLANKED),
            tied=sum(total.tied for total in totals if total.state == State.EDITED),
        )

    @property
    def to_score(self) -> int:
        """How many reviews this run must score itself."""
        return sum(self.counts[state] for state in PENDING) - self.recovered

    def with_unchanged(self, unchanged: UnchangedFiles) -> Self | None:
        """Turn the plan of the changed files, against the reviews that they have or had, into the whole source's.

        That holds only if the stored ones among those reviews are exactly the ones that these files had before.
        Otherwise one is also in an unread file, or its deletion went unseen, and this returns None.
        """
        if self.stored_id_sum != sum(file.id_sum for file in unchanged.others):
            return None
        counts = self.counts + Counter({State.UNCHANGED.value: unchanged.reviews})
        return replace(self, counts=counts, stored=self.stored + unchanged.reviews)


def compare(
    source_rows: DataFrame,
    versions: DataFrame,
    scored_earlier: DataFrame,
    blankings: DataFrame,
    layout: TableLayout,
    model_id: str,
) -> DataFrame:
    """Return one row for each review of the source or the store, with its `state`.

    `source_rows` is `Reviews.frame`. The next three are what the store's methods and its log give under those names.
    """
    joined = (
        _in_source(source_rows)
        .join(_in_store(versions), "review_id", "full")
        .join(_recoverable(scored_earlier), ["review_id", "review_hash"], "left")
        .join(blankings, F.expr(f"id_hash = {ID_HASH}"), "left")
    )
    is_outdated = f"stored_model != '{model_id}' or not {layout.fits_stored_rows}"
    return joined.selectExpr(
        "review_id",
        "review_hash",
        f"{_state(layout, is_outdated)} as state",
        f"stored_rows is not null and ({is_outdated} or erased is true) as stale",
        f"greatest({UPDATED}, stored_at) as {UPDATED}",
        f"{UPDATED} = stored_at as tied",
        "removed_at",
        "chars",
        "source",
        "stored_rows",
        "stored_in",
        "recovered_rows",
        "recovered_in",
    )


def _state(layout: TableLayout, is_outdated: str) -> str:
    """Return SQL for a review's state."""
    known_at = "if(stored_rows is null, removed_at, stored_at)"
    # A version without a time is older than any with one: often the time is set only by an edit.
    is_before = f"coalesce({UPDATED} < {known_at}, {UPDATED} is null and {known_at} is not null)"
    is_older = f"({layout.is_versioned} and {is_before})"
    return f"""case
        when in_source is null then '{State.MISSING}'
        when review_id is null then '{State.UNIDENTIFIED}'
        when review_hash is null then if(blank and not {is_older}, '{State.BLANKED}', '{State.REJECTED}')
        when stored_rows is null then if({is_older}, '{State.OLDER}', '{State.NEW}')
        when review_hash != stored_hash then if({is_older}, '{State.OLDER}', '{State.EDITED}')
        when {is_outdated} or doubled then '{State.OUTDATED}'
        when {layout.is_versioned} and not {is_older} and not ({UPDATED} <=> stored_at) then '{State.RESTAMPED}'
        else '{State.UNCHANGED}'
    end"""


def _in_source(rows: DataFrame) -> DataFrame:
    """Return one row for each id of the source. Of the rows with one id, at most one is accepted."""

    def of_accepted_row(value: str) -> str:
        return f"max(if(reject_reason is null, {value}, null))"

    is_accepted_or_blank = f"coalesce(reject_reason = '{rejections.BLANK_TEXT}', true)"
    columns = [
        "true as in_source",
        f"{of_accepted_row('review_hash')} as review_hash",
        f"{of_accepted_row('octet_length(text)')} as chars",
        f"{of_accepted_row('source')} as source",
        f"max(if({is_accepted_or_blank}, {UPDATED}, null)) as {UPDATED}",
        f"every(coalesce(reject_reason in {(rejections.BLANK_TEXT, rejections.SUPERSEDED)}, false)) as blank",
        f"bool_or(reject_reason = '{rejections.ERASED}') as erased",
    ]
    relevant = rows.where(f"review_id is not null or reject_reason in {MAY_HIDE_AN_ID}")
    return relevant.groupBy("review_id").agg(*map(F.expr, columns))


def _in_store(versions: DataFrame) -> DataFrame:
    """Return one row for each stored review. It may lie in two parts, and be `doubled` under `100` and `100.0`."""
    columns = [
        "min(review_hash) as stored_hash",
        "min(model_id) as stored_model",
        f"max({UPDATED}) as stored_at",
        "sum(row_count) as stored_rows",
        "collect_set(part) as stored_in",
        "min(written_id) != max(written_id) as doubled",
    ]
    written = versions.withColumnRenamed("review_id", "written_id")
    return written.groupBy(F.expr(f"{whole_id('written_id')} as review_id")).agg(*map(F.expr, columns))


def _recoverable(scored_earlier: DataFrame) -> DataFrame:
    """Return one row for each version of a review that a dead run scored. If two did, one of them is chosen."""
    by_part = scored_earlier.groupBy("review_id", "review_hash", "part").count()
    columns = ["min(part) as recovered_in", "min_by(count, part) as recovered_rows"]
    return by_part.groupBy("review_id", "review_hash").agg(*map(F.expr, columns))
