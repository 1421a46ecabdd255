"""The Parquet files of the table, and those on their way into it."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from gicf_core.errors import GicfError
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile

FILE_NAME = "_metadata.file_name"
"""Spark's and deltalake's writers put a UUID in each name, so the name identifies the file."""
_PARALLEL_READS = 16
BROADCAST_ROWS = 500_000


def whole_files(locations: Iterable[Location]) -> list[DataFile]:
    """Those that are complete Parquet files with at least one row."""
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        return [file for file in pool.map(_described, locations) if file and file.rows]


def _described(location: Location) -> DataFile | None:
    try:
        with location.open() as content:
            return DataFile(location, content.size(), pq.read_metadata(content).num_rows)
    except (FileNotFoundError, pa.ArrowInvalid):
        return None


def named(files: Iterable[DataFile], names: Collection[str]) -> list[DataFile]:
    return [file for file in files if file.location.name in names]


def count_rows(files: Iterable[DataFile]) -> int:
    return sum(file.rows for file in files)


def read_files(spark: SparkSession, files: Sequence[DataFile], schema: StructType | str) -> DataFrame:
    reader = spark.read.schema(schema).options(ignoreMissingFiles=False, ignoreCorruptFiles=False)
    if not files:
        return no_rows(spark, schema).selectExpr("*", "named_struct('file_name', '') as _metadata")
    return reader.parquet(*(file.location.for_spark_reader for file in files))


def no_rows(spark: SparkSession, schema: StructType | str) -> DataFrame:
    return spark.createDataFrame([], schema).where("false")  # Lets Spark drop the joins that read it.


def as_lookup(frame: DataFrame, rows: int) -> DataFrame:
    """For the small side of a join, whose size Spark cannot guess: a broadcast saves shuffling the text."""
    return frame.hint("broadcast") if rows <= BROADCAST_ROWS else frame


def write_files(frame: DataFrame, folder: Location) -> list[DataFile]:
    """One file for each task, which appears as soon as the task ends and stays if the job then dies."""
    options = {"mapreduce.fileoutputcommitter.algorithm.version": "2", "maxRecordsPerFile": "0"}
    frame.write.options(**options).parquet(folder.for_spark, mode="append")
    return whole_files(folder.parquet_files())


def check_rows(files: Iterable[DataFile], expected: int) -> None:
    """The last defence against a lost or repeated task."""
    if (found := count_rows(files)) != expected:
        raise GicfError(f"Spark wrote {found:,} rows where {expected:,} were due. Nothing was committed; run again.")
