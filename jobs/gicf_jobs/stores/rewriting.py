"""Counting and copying the rows in a folder's files.

The tasks open the files with Arrow. In the JVM, each row of a large file would cost many times more.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile, PartFormat, PartWriter
from gicf_jobs.sources.formats.delta_tables import arrow_schema
from gicf_jobs.stores.frames import no_rows
from gicf_jobs.stores.parquet_files import (
    COPIED_TASK_BYTES,
    Batches,
    count_tasks,
    ids_in_file,
    map_files,
    whole_files,
    whole_ids,
)
from gicf_jobs.stores.schema import UPDATED
from gicf_jobs.stores.store import VERSIONS_SCHEMA

SCANNED_TASK_BYTES = 2 << 30
"""The size of the files of which one task reads the ids, which are a small part of them. A round number; not tuned."""
READ_ROWS = 8_192
"""Rows in a batch. A round number; not tuned."""
_VERSION_COLUMNS = pa.schema(
    {"review_id": pa.string(), "review_hash": pa.string(), "model_id": pa.string(), UPDATED: pa.timestamp("us", "UTC")}
)
_CALENDAR_KEYS = (b"org.apache.spark.legacy", b"org.apache.spark.timeZone")
"""Spark can be set to write ancient dates in the Julian calendar, and then says so under these keys of the footer."""


def count_versions(spark: SparkSession, files: Sequence[DataFile], ids: frozenset[str] | None = None) -> DataFrame:
    """Count the rows that each review has in each file, for these reviews or for all. `part` is the file's name."""
    wanted = None if ids is None else pa.array(list(ids), pa.string())

    def count(files_of_task: Iterable[DataFile]) -> Batches:
        for file in files_of_task:
            yield from _count_in_file(file.location, wanted)

    if not files:
        return no_rows(spark, VERSIONS_SCHEMA)
    return map_files(spark, files, SCANNED_TASK_BYTES, count, VERSIONS_SCHEMA)


def _count_in_file(file: Location, ids: pa.Array | None) -> Batches:
    present = None if ids is None else ids_in_file(file, ids)
    if present is not None and not len(present):
        return
    for batch in _read_as(file, _VERSION_COLUMNS):
        counts = pa.table(batch).group_by(_VERSION_COLUMNS.names, use_threads=False).aggregate([([], "count_all")])
        if present is not None:
            counts = counts.filter(pc.is_in(whole_ids(counts["review_id"]), present))
        counts = counts.rename_columns({"count_all": "row_count"})
        yield from counts.append_column("part", pa.repeat(file.name, len(counts))).to_batches()


def copy_files(
    files: Sequence[DataFile],
    edits: DataFrame,
    schema: StructType,
    folder: Location,
    *,
    keep_unlisted: bool,
) -> list[DataFile]:
    """Copy each file into `folder` with the columns of `schema`, editing its rows on the way, and return the copies.

    `edits` has a row for a review in a file: `part`, which is the file's name, `review_id`, `dropped` and `updated_at`.
    A review that is not dropped gets that time. `keep_unlisted` says whether the reviews that it does not list stay.
    """
    spark = edits.sparkSession
    copier = _Copier(arrow_schema(schema.json()), keep_unlisted, folder, PartFormat.like_spark(spark, schema))
    locations = {file.location.name: file.location for file in files}

    def copy(batches: Iterable[pa.RecordBatch]) -> Batches:
        for batch in batches:
            for name, own_edits in zip(batch["part"].to_pylist(), batch["edits"], strict=True):
                file = copier.copy(locations[name], own_edits.values)
                if file:
                    yield pa.record_batch({"name": [file.location.name]})

    # Each task gets its files' own edits, so no process holds them all.
    by_file = edits.groupBy("part").agg(F.expr(f"collect_list(struct(review_id, dropped, {UPDATED})) as edits"))
    spread = by_file.repartition(count_tasks(spark, files, COPIED_TASK_BYTES))
    return whole_files(folder / row["name"] for row in spread.mapInArrow(copy, "name string").collect())


@dataclass(frozen=True)
class _Copier:
    """The part of `copy_files` that runs on the executors."""

    schema: pa.Schema
    keep_unlisted: bool
    folder: Location
    part_format: PartFormat

    def copy(self, file: Location, edits: pa.StructArray) -> DataFile | None:
        """Write an edited copy of one file. Returns None if none of its rows stays."""
        part_format = replace(self.part_format, footer=self.part_format.footer | _calendar_of(file))
        with PartWriter(self.folder, part_format) as writer:
            for batch in _read_as(file, self.schema):
                writer.add(self._edit(batch, edits))
            return writer.finish()

    def _edit(self, rows: pa.RecordBatch, edits: pa.StructArray) -> pa.RecordBatch:
        """Return the rows that stay, with their new times."""
        ids = whole_ids(rows["review_id"])
        rows = rows.set_column(self.schema.get_field_index("review_id"), "review_id", ids)
        own_edit = edits.take(pc.index_in(ids, edits.field("review_id")))  # Null where the review is not listed.
        _, dropped, new_time = own_edit.flatten()
        if UPDATED in self.schema.names:
            time = pc.coalesce(new_time.cast(rows[UPDATED].type), rows[UPDATED])
            rows = rows.set_column(self.schema.get_field_index(UPDATED), UPDATED, time)
        return rows.filter(pc.invert(dropped).fill_null(self.keep_unlisted))


def _read_as(file: Location, schema: pa.Schema) -> Batches:
    """Yield the file's rows with the columns of `schema`. One that the file lacks is null, as in Delta."""
    with file.open() as content:
        rows = pq.ParquetFile(content, coerce_int96_timestamp_unit="us")
        present = [name for name in schema.names if name in rows.schema_arrow.names]
        for batch in rows.iter_batches(READ_ROWS, columns=present, use_threads=False):
            columns = [batch[name] if name in present else pa.nulls(len(batch)) for name in schema.names]
            yield pa.record_batch(columns, schema.names).cast(schema)


def _calendar_of(file: Location) -> dict[str, str]:
    """Return the footer's properties that a copy needs for Spark to read its dates as it did the file's."""
    with file.open() as content:
        footer = pq.read_metadata(content).metadata or {}
    return {key.decode(): value.decode() for key, value in footer.items() if key.startswith(_CALENDAR_KEYS)}
