"""What a run does with each review's stored rows. That follows from the plan, and from what could not be split."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.rescoring.plan import IS_PENDING, RescorePlan, State
from gicf_jobs.sources.rows.rejections import NO_SENTENCES
from gicf_jobs.stores.change import Edits
from gicf_jobs.stores.schema import UPDATED


class Fate(StrEnum):
    """What happens to a review's stored rows. With no fate, they stay as they are."""

    BLANKED = "blanked"
    """They go, since the review's text is now blank or has no sentence."""
    REPLACED = "replaced"
    DELETED = "deleted"
    WITHDRAWN = "withdrawn"
    """They go, since they are stale and the source has no good row from which to score the review again."""
    RESTAMPED = "restamped"
    """They get a new time."""


@dataclass(frozen=True)
class Fates:
    """The fate of each review, and the counts that the plan alone cannot give."""

    frame: DataFrame
    """The plan's frame, with `fate`, and the `reason` for which a review could not be split."""
    blanked: int
    withdrawn: int
    edits: Edits

    @classmethod
    def decide(cls, plan: RescorePlan, unsplit: DataFrame | None, deletes_missing: bool) -> Self:
        """`unsplit` has the `review_id` and `reason` of the pending reviews that have no sentence, or too many."""
        if unsplit is None:
            frame = plan.frame.withColumn("reason", F.lit(None).cast("string"))
        else:
            frame = plan.frame.join(unsplit, "review_id", "left")
        fate = f"""case
            when state = '{State.BLANKED}' or reason = '{NO_SENTENCES}' then '{Fate.BLANKED}'
            when {IS_PENDING} and reason is null then '{Fate.REPLACED}'
            when state = '{State.MISSING}' and {deletes_missing} then '{Fate.DELETED}'
            when stale then '{Fate.WITHDRAWN}'
            when state = '{State.RESTAMPED}' then '{Fate.RESTAMPED}'
        end"""
        frame = frame.withColumn("fate", F.expr(fate))
        stored = _count_from_plan(plan, deletes_missing) if unsplit is None else _count_in_frame(frame)
        edits = frame.where("fate is not null").selectExpr(
            "review_id", f"fate != '{Fate.RESTAMPED}' as dropped", UPDATED, "stored_rows", "stored_in"
        )
        return cls(frame, stored[Fate.BLANKED], stored[Fate.WITHDRAWN], Edits(edits, sum(stored.values())))

    def leaving(self) -> DataFrame:
        """Return the reviews that the store will lack as of their `updated_at`, where its log does not yet say so.

        Without that record, replaying an earlier day would bring back an older version of them.
        """
        is_news = f"coalesce({UPDATED} > removed_at, true)"
        return self.frame.where(f"fate in ('{Fate.BLANKED}', '{Fate.WITHDRAWN}') and {is_news}")


def _count_from_plan(plan: RescorePlan, deletes_missing: bool) -> dict[Fate, int]:
    """Count the stored reviews by fate without a Spark job, which can be done if every pending review was split."""
    withdrawn = plan.stale[State.REJECTED] + plan.stale[State.OLDER]
    if not deletes_missing:
        withdrawn += plan.stale[State.MISSING]
    return {
        Fate.BLANKED: plan.blanked,
        Fate.REPLACED: plan.counts[State.EDITED] + plan.counts[State.OUTDATED],
        Fate.DELETED: plan.counts[State.MISSING] if deletes_missing else 0,
        Fate.WITHDRAWN: withdrawn,
        Fate.RESTAMPED: plan.counts[State.RESTAMPED],
    }


def _count_in_frame(frame: DataFrame) -> dict[Fate, int]:
    """Count the stored reviews by fate."""
    totals = frame.where("stored_rows is not null and fate is not null").groupBy("fate").count().collect()
    return dict.fromkeys(Fate, 0) | {Fate(total["fate"]): total["count"] for total in totals}
