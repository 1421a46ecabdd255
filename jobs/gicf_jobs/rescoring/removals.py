"""When reviews were blanked or erased, so that replaying an earlier day does not bring their text back.

Only tables made with --updated-col keep these, in `_removed/`. A row has a hash of the id and a time, and no text.
"""

import re

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base.outputs import PART_FILE
from gicf_jobs.rescoring.files import read_files, whole_files
from gicf_jobs.rescoring.table import REMOVED_FOLDER, Table

ID_HASH = "sha2(review_id, 256)"
SCHEMA = "id_hash string, removed_at timestamp, erased boolean"


def read_removals(spark: SparkSession, table: Table) -> DataFrame:
    found = (entry for entry, _ in (table.location / REMOVED_FOLDER).entries(recursive=True))
    return read_files(spark, whole_files(file for file in found if re.fullmatch(PART_FILE, file.name)), SCHEMA)


def latest_removals(rows: DataFrame, snapshot: bool) -> DataFrame:
    """`id_hash` and its latest `removed_at`. A snapshot is the source as it is now, so it overrules an erasure."""
    rows = rows.where("not erased") if snapshot else rows
    return rows.groupBy("id_hash").agg(F.expr("max(removed_at) as removed_at"))


def blanking_rows(blank: DataFrame) -> DataFrame:
    """From rows of a plan."""
    return _rows(blank.where("coalesce(updated_at > removed_at, true)"), "updated_at", erased=False)


def erasure_rows(ids: DataFrame) -> DataFrame:
    return _rows(ids, "current_timestamp()", erased=True)


def _rows(reviews: DataFrame, time: str, erased: bool) -> DataFrame:
    rows = reviews.selectExpr(f"{ID_HASH} as id_hash", f"{time} as removed_at", f"{erased} as erased")
    return rows.where("removed_at is not null").repartition(1)
