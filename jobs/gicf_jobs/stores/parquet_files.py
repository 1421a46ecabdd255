"""Listing, reading and writing the Parquet files of the stores that are folders."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from gicf_core.errors import GicfError
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.sources.rows.judging import POINT_ZERO
from gicf_jobs.spark.session import task_slots
from gicf_jobs.stores.frames import no_rows

FILE_NAME = "_metadata.file_name"
"""SQL for the name of a row's file. Every writer puts a UUID in each name, so the name identifies the file."""
PARALLEL_READS = 16
"""Small files that the driver reads at once, to hide an object store's latency. A round number; not tuned."""
COPIED_TASK_BYTES = 24 << 20
"""The size of the files that one task rewrites, which is also that of the tasks that read a source."""

Batches = Iterator[pa.RecordBatch]


def whole_files(locations: Iterable[Location]) -> list[DataFile]:
    """Describe those of the locations that are complete Parquet files with at least one row."""
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        return [file for file in pool.map(_describe, locations) if file and file.rows]


def _describe(location: Location) -> DataFile | None:
    """The file's size and rows; None if it has gone, or its writer died before the footer."""
    try:
        with location.open() as content:
            return DataFile(location, content.size(), pq.read_metadata(content).num_rows)
    except (FileNotFoundError, pa.ArrowInvalid):
        return None


def count_rows(files: Iterable[DataFile]) -> int:
    """The number of rows in all the files."""
    return sum(file.rows for file in files)


def count_bytes(files: Iterable[DataFile]) -> int:
    """The size of all the files."""
    return sum(file.size for file in files)


def check_rows(files: Iterable[DataFile], expected: int) -> None:
    """Stop the run unless the files hold `expected` rows. This is the last defence against a lost or repeated task."""
    found = count_rows(files)
    if found != expected:
        raise GicfError(f"Spark wrote {found:,} rows where {expected:,} were due. Nothing was committed; run again.")


def read_files(spark: SparkSession, files: Sequence[DataFile], schema: StructType | str) -> DataFrame:
    """The files' rows, from which FILE_NAME can be selected even if there are no files."""
    if not files:
        return no_rows(spark, schema).selectExpr("*", "named_struct('file_name', '') as _metadata")
    reader = spark.read.schema(schema).options(ignoreMissingFiles=False, ignoreCorruptFiles=False)
    return reader.parquet(*(file.location.for_spark_reader for file in files))


def write_files(frame: DataFrame, folder: Location) -> list[DataFile]:
    """Write one file for each task, and return all that the folder then holds.

    A file appears as soon as its task ends, and stays if the job then dies.
    """
    options = {"mapreduce.fileoutputcommitter.algorithm.version": "2", "maxRecordsPerFile": "0"}
    frame.write.options(**options).parquet(folder.for_spark, mode="append")
    return whole_files(folder.parquet_files())


def map_files(
    spark: SparkSession,
    files: Sequence[DataFile],
    task_bytes: int,
    function: Callable[[Iterable[DataFile]], Batches],
    schema: str,
) -> DataFrame:
    """Share the files out among tasks of about `task_bytes`, and call `function` in each task with its files.

    The result has the batches that the calls yield. The tasks open the files with Arrow: passing each row of a large
    file through the JVM would cost many times more.
    """

    def run_task(batches: Iterable[pa.RecordBatch]) -> Batches:
        numbers: list[int] = []
        for batch in batches:
            numbers += batch["id"].to_pylist()
        return function([files[number] for number in numbers])

    return spark.range(len(files), numPartitions=count_tasks(spark, files, task_bytes)).mapInArrow(run_task, schema)


def count_tasks(spark: SparkSession, files: Sequence[DataFile], task_bytes: int) -> int:
    """How many tasks to share the files among: one for each `task_bytes`, and enough to use every core."""
    return min(len(files), max(task_slots(spark), count_bytes(files) // task_bytes))


def ids_in_file(file: Location, ids: pa.Array) -> pa.Array:
    """Those of `ids` that have a row in the file, found from its distinct ids alone.

    Filter the file's batches by this subset: `is_in` hashes its whole set again for each batch.
    """
    with file.open() as content:
        rows = pq.ParquetFile(content, read_dictionary=["review_id"]).read(["review_id"], use_threads=False)
    dictionaries = [chunk.dictionary.cast(pa.string()) for chunk in rows["review_id"].chunks]
    return ids.filter(pc.is_in(ids, whole_ids(pa.chunked_array(dictionaries, pa.string()))))


def whole_ids(ids: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The ids without the `.0` of a float, since a table of format 1 may hold the review `100` as `100.0`."""
    if not pc.any(pc.match_substring(ids, ".0")).as_py():
        return ids
    point_zero = re.compile(POINT_ZERO, re.ASCII)
    return pa.array([written and point_zero.sub(r"\1\2", written) for written in ids.to_pylist()], ids.type)
