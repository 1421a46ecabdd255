"""Tasks that read the table's files with Arrow. In the JVM, each row of a large file would cost many times more."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile, PartWriter
from gicf_jobs.rescoring.files import no_rows, whole_files
from gicf_jobs.rescoring.layout import UPDATED
from gicf_jobs.sources.formats.delta_tables import arrow_schema
from gicf_jobs.sources.rows.judging import POINT_ZERO
from gicf_jobs.spark.session import task_slots

COPIED_TASK_BYTES, SCANNED_TASK_BYTES = 24 << 20, 2 << 30
READ_ROWS = 8_192
_VERSION = pa.schema(
    {**dict.fromkeys(("review_id", "review_hash", "model_id"), pa.string()), UPDATED: pa.timestamp("us", "UTC")}
)
_VERSIONS = f"review_id string, review_hash string, model_id string, {UPDATED} timestamp, row_count long, file string"

Batches = Iterator[pa.RecordBatch]


def stored_versions(spark: SparkSession, files: Sequence[DataFile], ids: pa.Array | None = None) -> DataFrame:
    """The `stored` of `planned`, for these reviews or for all."""

    def count(own: Iterable[DataFile]) -> Batches:
        for file in own:
            held = None if ids is None else _held_in(file, ids)
            for batch in _read(file, _VERSION) if held is None or len(held) else ():
                found = pa.table(batch).group_by(_VERSION.names, use_threads=False).aggregate([([], "count_all")])
                found = found if held is None else found.filter(pc.is_in(_whole_ids(found["review_id"]), held))
                found = found.rename_columns({"count_all": "row_count"})
                yield from found.append_column("file", pa.repeat(file.location.name, len(found))).to_batches()

    return _map_files(spark, files, SCANNED_TASK_BYTES, count, _VERSIONS) if files else no_rows(spark, _VERSIONS)


def has_legacy_dates(file: DataFile) -> bool:
    """Spark can be set to write ancient dates in the Julian calendar, which only it reads back."""
    with file.location.open() as content:
        return any(key.startswith(b"org.apache.spark.legacy") for key in pq.read_metadata(content).metadata or ())


def copy_without(
    spark: SparkSession, files: Sequence[DataFile], schema: StructType, ids: pa.Array, folder: Location
) -> list[DataFile]:
    """New files with the rows of all other reviews."""
    writer, arrow = PartWriter.like_spark(spark, folder, schema), arrow_schema(schema.json())

    def staying(own: Iterable[DataFile]) -> Batches:
        for file in own:
            held = _held_in(file, ids)
            for batch in _read(file, arrow):
                batch = batch.set_column(arrow.names.index("review_id"), "review_id", _whole_ids(batch["review_id"]))
                if len(batch := batch.filter(pc.invert(pc.is_in(batch["review_id"], held)))):
                    yield batch

    def copy(own: Iterable[DataFile]) -> Batches:
        if file := writer.write(staying(own)):
            yield pa.record_batch({"name": [file.location.name]})

    names = _map_files(spark, files, COPIED_TASK_BYTES, copy, "name string").collect()
    return whole_files(folder / name for (name,) in names)


def _map_files(
    spark: SparkSession,
    files: Sequence[DataFile],
    task_bytes: int,
    function: Callable[[Iterable[DataFile]], Batches],
    schema: str,
) -> DataFrame:
    tasks = min(len(files), max(task_slots(spark), sum(file.size for file in files) // task_bytes))
    return spark.range(len(files), numPartitions=tasks).mapInArrow(
        lambda batches: function(files[index] for batch in batches for index in batch["id"].to_pylist()), schema
    )


def _read(file: DataFile, schema: pa.Schema) -> Batches:
    """A column that the file lacks is null, as in Delta."""
    with file.location.open() as content:
        rows = pq.ParquetFile(content, coerce_int96_timestamp_unit="us")
        present = [name for name in schema.names if name in rows.schema_arrow.names]
        for batch in rows.iter_batches(READ_ROWS, columns=present, use_threads=False):
            columns = [batch[name] if name in present else pa.nulls(len(batch)) for name in schema.names]
            yield pa.record_batch(columns, schema.names).cast(schema)


def _held_in(file: DataFile, ids: pa.Array) -> pa.Array:
    """From the file's distinct ids alone. `is_in` hashes its whole set for each batch, so a batch gets only these."""
    with file.location.open() as content:
        rows = pq.ParquetFile(content, read_dictionary=["review_id"]).read(["review_id"], use_threads=False)
    own = pa.chunked_array([part.dictionary.cast(pa.string()) for part in rows["review_id"].chunks], pa.string())
    return ids.filter(pc.is_in(ids, _whole_ids(own)))


def _whole_ids(ids: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Format 1 may hold the review `100` as `100.0`."""
    if not pc.any(pc.match_substring(ids, ".0")).as_py():
        return ids
    return pa.array([re.sub(POINT_ZERO, r"\1\2", each, flags=re.ASCII) for each in ids.to_pylist()], ids.type)
