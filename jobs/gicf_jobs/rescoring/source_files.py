"""Counting the source file by file, so that the next run can leave out the files that have not changed."""

from collections import Counter, defaultdict
from urllib.parse import unquote

from pyspark.sql import Row
from pyspark.sql import functions as F

from gicf_jobs.base.storage import Location
from gicf_jobs.rescoring.comparison import Comparison
from gicf_jobs.rescoring.fates import Fates
from gicf_jobs.rescoring.last_run import SourceFile
from gicf_jobs.rescoring.plan import ID_SUM, PENDING, State
from gicf_jobs.sources.rows.rejections import NO_SENTENCES
from gicf_jobs.sources.rows.repeats import FILE

_IN_STORE_AFTER_RUN = (State.UNCHANGED, State.RESTAMPED, *PENDING)


def count_source_files(comparison: Comparison, fates: Fates) -> dict[str, SourceFile]:
    """Return the counts of each of the source's files, by path, and have the store list their reviews' ids.

    There are none unless the store ends up with exactly the reviews that the source accepts. It may not, as when a
    stored review's row is damaged.
    """
    stamps = comparison.request.source.stamps
    if len(stamps) < 2 or not comparison.request.snapshot:
        return {}
    if not comparison.reviews.groups or comparison.plan.counts[State.OLDER]:
        return {}

    groups = defaultdict(list)
    has_rejected_id = set()
    for group in comparison.reviews.groups:
        path = _path_of(group.file, stamps)
        groups[path].append(group)
        if group.reason and not group.without_id:
            has_rejected_id.add(path)
    if not groups.keys() <= stamps.keys():
        return {}

    reviews: Counter[str] = Counter()
    id_sums: Counter[str] = Counter()
    for total in _totals_by_file(fates):
        is_rejected = total.state == State.REJECTED or total.reason not in (None, NO_SENTENCES)
        if is_rejected and total.stored:
            return {}
        if total.reason:
            has_rejected_id.add(_path_of(total.file, stamps))
        elif total.state in _IN_STORE_AFTER_RUN:
            reviews[_path_of(total.file, stamps)] += total.reviews
            id_sums[_path_of(total.file, stamps)] += int(total.id_sum)
    # With this list, a later run can tell which reviews a changed file has lost without reading the others.
    stored = fates.frame.where(F.col("reason").isNull() & F.col("state").isin([*map(str, _IN_STORE_AFTER_RUN)]))
    id_list = comparison.request.store.write_id_list(stored.selectExpr(f"{FILE} as file", "review_id"))
    read = {
        path: SourceFile(groups[path], reviews[path], id_sums[path], path not in has_rejected_id, id_list)
        for path in stamps
    }
    return read | comparison.unchanged.files


def _totals_by_file(fates: Fates) -> list[Row]:
    """Count the reviews by `file`, `state` and the `reason` for which they could not be split, if any."""
    totals = ["count(*) as reviews", "count(stored_rows) as stored", f"{ID_SUM} as id_sum"]
    return fates.frame.groupBy(F.expr(f"{FILE} as file"), "state", "reason").agg(*map(F.expr, totals)).collect()


def _path_of(shown: str, stamps: dict[str, str]) -> str:
    """Return the key in `stamps` of a file that a row names. Spark shows a Parquet file as an escaped URI."""
    path = Location.parse(shown).path
    return path if path in stamps else unquote(path)
