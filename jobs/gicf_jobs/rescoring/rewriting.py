"""Replacing the files that hold changed reviews. The rest of their rows are copied, not scored again."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.rescoring.direct import copy_without, has_legacy_dates
from gicf_jobs.rescoring.files import BROADCAST_ROWS, as_lookup, check_rows, count_rows, named, read_files, write_files
from gicf_jobs.rescoring.layout import UPDATED, Layout, stored_schema
from gicf_jobs.rescoring.table import Table
from gicf_jobs.sources.rows.judging import whole_id
from gicf_jobs.topics.assigning import Assigner


@dataclass(frozen=True)
class Rewrite:
    removed: list[DataFile]
    added: list[DataFile]


def files_holding(table: Table, reviews: DataFrame) -> list[DataFile]:
    """`reviews` has the plan's `stored_files`."""
    names = reviews.select(F.explode("stored_files")).distinct().collect()
    return named(table.files, {name for (name,) in names})


def rewrite(
    table: Table, layout: Layout, changes: DataFrame, most: int, folder: Location, assigner: Assigner | None = None
) -> Rewrite:
    """`changes` are at `most` so many rows of the plan, with `dropped`. A review that is not dropped gets its new time.

    With an `assigner`, the rows that are copied get their topics again.
    """
    is_simple = most <= BROADCAST_ROWS and not layout.rebuild
    totals = ["sum(if(dropped, stored_rows, 0)) as rows", "count(*) as reviews", "every(dropped) as only_drops"]
    totals += ["collect_list(review_id) as ids"] * is_simple
    by_files = changes.groupBy("stored_files").agg(*map(F.expr, totals)).collect()
    names = {name for each in by_files for name in each.stored_files}
    removed = table.files if layout.rebuild else named(table.files, names)
    staying = count_rows(removed) - sum(each.rows for each in by_files)
    if not staying:
        return Rewrite(removed, [])
    spark = changes.sparkSession
    if is_simple and all(each.only_drops for each in by_files) and not any(map(has_legacy_dates, removed)):
        ids = pa.array([review for each in by_files for review in each.ids], pa.string())
        added = copy_without(spark, removed, layout.schema, ids, folder)
    else:
        rows = layout.conform(read_files(spark, removed, stored_schema(table)))
        rows = _changed(rows, layout, changes, sum(each.reviews for each in by_files))
        added = write_files(assigner.assign(rows) if assigner else rows, folder)
    check_rows(added, staying)
    return Rewrite(removed, added)


def _changed(rows: DataFrame, layout: Layout, changes: DataFrame, reviews: int) -> DataFrame:
    rows = rows.withColumn("review_id", F.expr(whole_id("review_id")))
    if not layout.same_kept:
        rows = rows.withColumn("review_hash", F.lit(""))  # Matches no review, so each is redone once it is accepted.
    rows = rows.join(as_lookup(changes.where("dropped").select("review_id"), reviews), "review_id", "left_anti")
    if layout.versioned:
        # `source` is a name that no kept column has.
        times = changes.where("not dropped").select("review_id", F.col(UPDATED).alias("source"))
        rows = rows.join(as_lookup(times, reviews), "review_id", "left").withColumn(
            UPDATED, F.coalesce("source", UPDATED)
        )
    return layout.conform(rows)
