"""The source file by file: comparing only the changed files with the table, and recording each for the next night."""

from collections import Counter, defaultdict
from dataclasses import replace
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.base.storage import Location
from gicf_jobs.rescoring import plan as states
from gicf_jobs.rescoring.comparison import Comparison
from gicf_jobs.rescoring.last_night import Part, Unchanged
from gicf_jobs.rescoring.plan import ID_SUM, Plan
from gicf_jobs.sources.rows.rejections import NO_SENTENCES
from gicf_jobs.sources.rows.repeats import FILE

_SYNCED = (states.UNCHANGED, states.RESTAMPED, *states.PENDING)


def with_unchanged(plan: Plan, unchanged: Unchanged) -> Plan | None:
    """The whole night's plan, from that of the changed files against the table's reviews with their ids.

    That holds only if those reviews are exactly the ones that these files had before. Otherwise one was deleted,
    or is also in an unread file.
    """
    if plan.stored_ids != unchanged.other_ids:
        return None
    counts = plan.counts + Counter({states.UNCHANGED: unchanged.reviews})
    return replace(plan, counts=counts, stored=plan.stored + unchanged.reviews)


def count_parts(run: Comparison, unsplit: DataFrame | None, unchanged: Unchanged) -> dict[str, Part]:
    """None of them if the table keeps a review that the source does not vouch for, as when its row is damaged."""
    stamps, rows = run.request.source.stamps, run.plan.frame
    if len(stamps) < 2 or not run.reviews.groups or run.plan.counts[states.OLDER] or not run.request.snapshot:
        return {}
    rows = rows.join(unsplit, "review_id", "left") if unsplit else rows.withColumn("reason", F.lit(None).cast("string"))
    totals = rows.groupBy(F.expr(f"{FILE} as file"), "state", "reason").agg(
        F.expr("count(*) as reviews"), F.expr("count(stored_rows) as stored"), F.expr(f"{ID_SUM} as ids")
    )
    groups = defaultdict(list)
    counts, with_rejects = defaultdict[str, Counter[str]](Counter), set()
    for group in run.reviews.groups:
        groups[_path_of(group.file, stamps)].append(group)
        if group.reason and not group.without_id:
            with_rejects.add(_path_of(group.file, stamps))
    for total in totals.collect():
        if total.stored and (total.state == states.REJECTED or total.reason not in (None, NO_SENTENCES)):
            return {}
        if total.reason:
            with_rejects.add(_path_of(total.file, stamps))
        elif total.state in _SYNCED:
            counts[_path_of(total.file, stamps)].update(reviews=total.reviews, ids=int(total.ids))
    if not groups.keys() <= stamps.keys():
        return {}
    read = {
        path: Part(groups[path], counts[path]["reviews"], counts[path]["ids"], path not in with_rejects)
        for path in stamps
    }
    return read | unchanged.parts


def _path_of(shown: str, stamps: dict[str, str]) -> str:
    """Spark shows a Parquet file as an escaped URI."""
    path = Location.parse(shown).path
    return path if path in stamps else unquote(path)
