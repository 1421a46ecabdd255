"""The forget job: erase reviews from the table, its history, its rejected rows and unfinished work."""

from __future__ import annotations

import io
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs import console
from gicf_jobs.access import check_shared
from gicf_jobs.config import Settings
from gicf_jobs.session import spark_progress, start_spark
from gicf_jobs.sources.rejections import REJECTED_FOLDER
from gicf_jobs.storage import Location
from gicf_jobs.warehouse.files import FILE_NAME, DataFile, named, read_files, whole_files
from gicf_jobs.warehouse.ids import IdList
from gicf_jobs.warehouse.layout import Layout, stored_schema
from gicf_jobs.warehouse.rewriting import rewrite
from gicf_jobs.warehouse.table import LOG_FOLDER, WORK_FOLDER, Table
from gicf_jobs.warehouse.work import Work, is_scored_file

OTHER_COPIES = (
    "the source, from which the next `gicf rescore` would add these reviews again",
    "the work folders of `gicf run` (prepared/, vectors/, scores/), and a model trained on these reviews",
    "tables from `gicf score` and `gicf entities`, and reports, including those logged to MLflow",
    "backups, snapshots, trash and object versions of the storage, and tables derived from this one",
)


def forget(table: Table, id_list: IdList, settings: Settings, run_id: str) -> dict[str, int]:
    """Safe to repeat, which also finishes an erasure that was interrupted."""
    spark = start_spark(settings.spark)
    check_shared(spark, table.location)
    ids = id_list.read(spark)
    wanted = spark.createDataFrame([(each,) for each in ids], "review_id string")
    work = Work(table, "forget", run_id)
    with work.kept_on_failure(), spark_progress(spark, "forget"):
        # Listed before the commit. A run that starts earlier can then never commit, and one that
        # starts later writes other files, so none of these can become part of the table.
        leftovers = _leftovers(table)
        readable = whole_files(file for file in leftovers if _may_stay(table, file))
        dirty = named(readable, {name for (name,) in _holding(readable, wanted).select("file").distinct().collect()})
        doomed = set(leftovers) - {file.location for file in set(readable) - set(dirty)}

        found = _holding(table.files, wanted).groupBy("review_id")
        changes = found.agg(F.expr("collect_set(file) as stored_files"), F.expr("count(*) as stored_rows")).cache()
        try:
            reviews, sentences = changes.selectExpr("count(*)", "coalesce(sum(stored_rows), 0)").collect()[0]
            layout = Layout(stored_schema(table), same_kept=True, rebuild=False)
            dropped = changes.selectExpr("*", "true as dropped", "cast(null as timestamp) as updated_at")
            rewritten = rewrite(table, layout, dropped, work.folder / "rewritten")
        finally:
            changes.unpersist()
        # Even with no row to remove, so that a rescoring in progress cannot bring the text back.
        with work.publishing(rewritten.added) as added:
            table.commit(added, rewritten.removed, run_id, columns=layout.schema.jsonValue()["fields"], forgetting=True)

    for file in [*doomed, *(file.location for file in rewritten.removed), work.folder]:
        file.delete()
    rejected = [entry for entry, info in (table.location / REJECTED_FOLDER).entries(recursive=True) if info.is_file]
    counts = {
        "ids": len(ids),
        "reviews_forgotten": reviews,
        "sentences_forgotten": sentences,
        "rejected_rows_forgotten": sum(_scrub_rejected(file, ids) for file in rejected),
        "files_deleted": len(doomed) + len(rewritten.removed),
        "bytes_rewritten": sum(file.size for file in added),
        "table_version": table.version + 1,
    }
    console.say(f"Erased {reviews:,} reviews ({sentences:,} sentences) from {table.location} and its history.")
    if reviews < len(ids):
        console.warn(f"Ids that the current version did not hold: {len(ids) - reviews:,}. Any older copy is erased.")
    console.say("Copies may remain in:\n" + "\n".join(f"  - {place}" for place in OTHER_COPIES))
    return counts


def _top_folder(table: Table, file: Location) -> str:
    return file.path_below(table.location).partition("/")[0]


def _leftovers(table: Table) -> list[Location]:
    """Files that may hold sentences and are not in the current version: history, and the work of dead runs."""
    current = {file.location for file in table.files}
    found = [entry for entry, info in table.location.entries(recursive=True) if info.is_file and entry not in current]
    return [
        file
        for file in found
        if (top := _top_folder(table, file)) == WORK_FOLDER
        or (top not in (LOG_FOLDER, REJECTED_FOLDER) and ".parquet" in file.name)
    ]


def _may_stay(table: Table, file: Location) -> bool:
    """Whether the file is worth keeping if it holds none of the reviews."""
    if file.name.startswith((".", "_")):  # Spark would pass over it, and find nothing.
        return False
    return is_scored_file(file) if _top_folder(table, file) == WORK_FOLDER else file.name.endswith(".parquet")


def _holding(files: list[DataFile], ids: DataFrame) -> DataFrame:
    rows = read_files(ids.sparkSession, files, "review_id string").selectExpr("review_id", f"{FILE_NAME} as file")
    return rows.join(F.broadcast(ids), "review_id", "left_semi")


def _scrub_rejected(file: Location, ids: Collection[str]) -> int:
    """Drop the reviews' rows. A row without an id could be anyone's, so it loses its text."""
    if not file.name.endswith(".parquet"):
        file.delete()  # Half written by an earlier erasure.
        return 0
    erased, dropped, blanked = pa.array(ids, pa.string()), 0, 0
    with file.open() as stream:
        rows = pq.ParquetFile(stream)
        with pq.ParquetWriter(content := io.BytesIO(), rows.schema_arrow, write_statistics=False) as writer:
            for batch in rows.iter_batches():
                kept = batch.filter(pc.invert(pc.is_in(batch["review_id"], erased)))
                text = pc.if_else(kept["review_id"].is_null(), None, kept["text"])
                dropped += len(batch) - len(kept)
                blanked += text.null_count - kept["text"].null_count
                writer.write_batch(kept.set_column(kept.schema.get_field_index("text"), "text", text))
    if dropped or blanked:
        file.write_bytes(content.getvalue())
    return dropped
