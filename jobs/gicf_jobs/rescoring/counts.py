"""The counts that a rescoring reports, and what it tells the user about them."""

from collections import Counter
from collections.abc import Mapping

from gicf_jobs.base import console
from gicf_jobs.rescoring.comparison import Comparison
from gicf_jobs.rescoring.fates import Fates
from gicf_jobs.rescoring.plan import State
from gicf_jobs.sources.rows.rejections import SUPERSEDED

COUNT_NAMES = (
    "reviews_read",
    "reviews_scored",
    "reviews_reused",
    "reviews_recovered",
    "reviews_new",
    "reviews_edited",
    "reviews_outdated",
    "reviews_deleted",
    "reviews_blanked",
    "reviews_withdrawn",
    "reviews_held",
    "sentences",
)
"""The keys of `count_reviews`."""
_RARE_CHANGES = {
    "reviews_blanked": "blanked",
    "reviews_outdated": "with an earlier model or columns",
    "reviews_withdrawn": "withdrawn",
    "reviews_recovered": "already scored by a run that died",
}


def count_reviews(comparison: Comparison, fates: Fates, scored: int, sentences: int) -> dict[str, int]:
    """Return the counts of a run that scores so many reviews and sentences."""
    plan = comparison.plan
    missing = plan.counts[State.MISSING]
    is_holding = comparison.request.snapshot and not comparison.deletes_missing
    return {
        "reviews_read": comparison.reviews.rows,
        "reviews_scored": scored,
        "reviews_reused": plan.counts[State.UNCHANGED] + plan.counts[State.RESTAMPED] + plan.recovered,
        "reviews_recovered": plan.recovered,
        "reviews_new": plan.counts[State.NEW],
        "reviews_edited": plan.counts[State.EDITED],
        "reviews_outdated": plan.counts[State.OUTDATED],
        "reviews_deleted": missing if comparison.deletes_missing else 0,
        "reviews_blanked": fates.blanked,
        "reviews_withdrawn": fates.withdrawn,
        "reviews_held": missing - plan.stale[State.MISSING] if is_holding else 0,
        "sentences": sentences,
    }


def count_rejected(comparison: Comparison, unsplit_counts: Mapping[str, int]) -> dict[str, int]:
    """Return the rejected rows by reason: those of the source, those older than the store's, and the unsplit."""
    older = Counter({SUPERSEDED: comparison.plan.counts[State.OLDER]})
    return dict(Counter(comparison.reviews.rejected) + older + Counter(unsplit_counts))


def describe_changes(counts: Mapping[str, int]) -> str:
    """Put the counts in words, as in `3 new, 1 edited, 0 deleted, 2 blanked`."""
    parts = [f"{counts[f'reviews_{change}']:,} {change}" for change in ("new", "edited", "deleted")]
    parts += [f"{counts[name]:,} {words}" for name, words in _RARE_CHANGES.items() if counts[name]]
    return ", ".join(parts)


def warn_of_exceptions(counts: Mapping[str, int], tied: int) -> None:
    """Warn of the reviews for which the store does not simply follow the source."""
    if counts["reviews_held"]:
        console.warn(
            f"Reviews missing from the source, but not deleted: {counts['reviews_held']:,}. Any of them could be a "
            "damaged row that shows no id. Mend those rows, or add --set rescore.hold_deletions=false."
        )
    if counts["reviews_withdrawn"]:
        console.warn(
            f"Reviews withdrawn from the table: {counts['reviews_withdrawn']:,}. Their stored rows were erased, or are "
            "of another model or other columns, and the source has no good row to score. Each returns once it has."
        )
    if tied:
        console.warn(f"Reviews that changed while their --updated-col did not: {tied:,}. Today's text wins.")
