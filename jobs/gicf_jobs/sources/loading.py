"""Every kind of source as a DataFrame of one shape, before any row is judged.

The columns are those of `text_files.Row`, with the kept values as kept_0, kept_1 and so on.
"""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce

from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from gicf_core.errors import InputError
from gicf_core.fields import MARK, SEPARATOR
from gicf_core.text.prose import READ_CHARS
from gicf_jobs.sources.credentials import scrub, secrets_in
from gicf_jobs.sources.detection.columns import Columns, choose_columns
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS
from gicf_jobs.sources.formats.batches import ROW_SCHEMA_DDL, BatchReader
from gicf_jobs.sources.formats.delta_tables import DeltaScan
from gicf_jobs.sources.formats.parquet_files import ParquetFiles
from gicf_jobs.sources.formats.spark_tables import SparkTable
from gicf_jobs.sources.formats.text_files import TextFiles
from gicf_jobs.sources.rows import typed_values
from gicf_jobs.sources.rows.typed_values import Field
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import is_remote, task_slots

HELD_FROM_BYTES = 8 << 20
"""Larger text files are parsed once."""
_PARTITION_TYPES = "spark.sql.sources.partitionColumnTypeInference.enabled"
# Signs, in the JVM's chain of causes, that the data is at fault and not the cluster.
_READ_FAILURES = ("FAILED_READ_FILE", "parquet", "Parquet", "SQLException", "FileNotFound", "MERGE_SCHEMAS")
_MISSING_JAR = (
    "Give Spark the jar with --set spark.conf.spark.jars=FILE, and a JDBC driver's class with input.options.driver."
)


def load(spark: SparkSession, source: Source) -> tuple[DataFrame, Columns]:
    reader = source.reader
    if isinstance(reader, TextFiles):
        rows, is_large = _load_text_files(spark, reader), sum(file.size for file in reader.files) > HELD_FROM_BYTES
        return _read_once(rows) if is_large else rows, reader.columns
    with failures_explained(source, opening=True):
        if isinstance(reader, ParquetFiles):
            return _load_parquet(spark, source.name, reader), reader.columns
        return _load_table(spark, source, reader)


@contextmanager
def failures_explained(source: Source, opening: bool = False) -> Iterator[None]:
    """Turn Spark's failure to read the source into a short message that holds no password."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        table = source.reader if isinstance(source.reader, SparkTable) else None
        causes = _causes(error)
        if not (opening or table or any(sign in cause for cause in causes for sign in _READ_FAILURES)):
            raise
        message = " ".join(dict.fromkeys(causes[-2:]))
        if table:
            message = scrub(message, secrets_in({**table.options, "": table.target or ""}))
        if any(sign in message for sign in ("No suitable driver", "ClassNotFound", "DATA_SOURCE_NOT_FOUND")):
            message = f"{message[:400].rstrip('.')}. {_MISSING_JAR}"
        message = re.sub(r"\b(?:[a-z\d]+\.)+\w+Exception: ", "", message)
        raise InputError(f"{source.name}: cannot be read. {message[:800]}") from None


def _causes(error: Exception) -> list[str]:
    """The first line of each exception in the chain, outermost first."""
    # PySpark keeps the Java exception of those that it converts under a name of its own.
    cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    causes = [] if cause else [str(error)]
    while cause is not None:
        causes.append(cause.toString())
        cause = cause.getCause()
    return [each.strip().partition("\n")[0] for each in causes]


def _load_text_files(spark: SparkSession, files: TextFiles) -> DataFrame:
    reader = BatchReader.plan(files, task_slots(spark))
    tasks = spark.range(0, len(reader.shares), 1, len(reader.shares))
    kept = [F.col("kept")[index].alias(f"kept_{index}") for index in range(len(files.columns.kept))]
    return tasks.mapInArrow(reader.read, ROW_SCHEMA_DDL).select("*", *kept).drop("kept")


def read_parquet(spark: SparkSession, parquet: ParquetFiles) -> DataFrame:
    reader = spark.read.option("mergeSchema", parquet.merge_schemas)
    if parquet.partitioned_under:
        reader = reader.option("basePath", parquet.partitioned_under.for_spark)
    else:
        reader = reader.option("recursiveFileLookup", True)
    if parquet.spark_schema:
        reader = reader.schema(T.StructType.fromJson(json.loads(parquet.spark_schema)))
    inferring = spark.conf.get(_PARTITION_TYPES) or "true"
    spark.conf.set(_PARTITION_TYPES, "false")  # or the folder shop=007 would come back as 7
    try:
        return reader.parquet(*(file.for_spark_reader for file in parquet.files))
    finally:
        spark.conf.set(_PARTITION_TYPES, inferring)


def _load_parquet(spark: SparkSession, name: str, parquet: ParquetFiles) -> DataFrame:
    path, row = F.col("_metadata.file_path"), F.col("_metadata.row_index") + 1
    # As much of the path as tells the files apart, so that moving the folder keeps generated ids.
    parts = [file.path.split("/") for file in parquet.files]
    depth = next(n for n in range(1, 1000) if len({tuple(each[-n:]) for each in parts}) == len(parts))
    position = F.concat_ws(":", F.substring_index(path, "/", -depth), row)
    place = F.lit(str(parquet.files[0])) if len(parts) == 1 else path

    def rows_of(group: ParquetFiles) -> DataFrame:
        frame = read_parquet(spark, group)
        fields = typed_values.fields_of(frame.schema, group.nanosecond_columns)
        return _select(name, frame, fields, parquet.columns, F.concat_ws(":", place, row), position)

    return reduce(lambda one, other: one.union(other), map(rows_of, parquet.alike or [parquet]))


def _open_table(spark: SparkSession, table: SparkTable | DeltaScan) -> DataFrame:
    if isinstance(table, DeltaScan):
        schema = T.StructType.fromJson(json.loads(table.spark_schema))
        return spark.range(0, 1, 1, 1).mapInArrow(lambda _: table.batches(), schema)
    reader = spark.read.options(**table.options)
    return reader.format(table.format).load(table.target) if table.format else reader.table(table.target or "")


def _load_table(spark: SparkSession, source: Source, table: SparkTable | DeltaScan) -> tuple[DataFrame, Columns]:
    frame = _open_table(spark, table)
    fields = typed_values.fields_of(frame.schema)
    first = frame.select(*(F.substring(each.column.cast("string"), 1, READ_CHARS) for each in fields.values())).take(
        SAMPLED_ROWS
    )
    sample = dict(zip(fields, zip(*first, strict=True), strict=False))
    columns = choose_columns(source.name, list(fields), source.request, sample)
    rows = _select(source.name, frame, fields, columns, F.lit(source.name), F.lit(None).cast("string"))
    # A live database is read once, so that the rows scored are the rows counted.
    is_database = isinstance(table, SparkTable) and table.format and not table.location
    return _read_once(rows) if is_database else rows, columns


def _read_once(rows: DataFrame) -> DataFrame:
    """Held on the executors' disks, except over Spark Connect."""
    if is_remote(rows.sparkSession):
        return rows
    # The filter is always true: it keeps Spark from answering a later read of the same source from this copy.
    return rows.where(F.lit(uuid.uuid4().hex).isNotNull()).persist(StorageLevel.DISK_ONLY)


def _select(
    name: str, frame: DataFrame, fields: dict[str, Field], columns: Columns, source: Column, position: Column
) -> DataFrame:
    if missing := [column for column in columns.used if column not in fields]:
        raise InputError(f"{name}: Spark finds no column '{missing[0]}'. Do the files' columns differ in case?")
    for column in columns.texts:
        if not typed_values.is_text(fields[column]) and column not in columns.ids:  # `forget` reads only ids.
            kind = fields[column].type.simpleString()
            raise InputError(f"{name}: the column '{column}' holds {kind}, not text. Set --text-col.")
    texts = [fields[column].column.cast("string") for column in columns.texts]
    joined = F.concat_ws(SEPARATOR, *(F.translate(F.coalesce(text, F.lit("")), MARK, " ") for text in texts))
    rating, date, updated = (fields[c] if c else None for c in (columns.rating, columns.date, columns.updated))
    return frame.select(
        source.alias("source"),
        position.alias("position"),
        F.lit(None).cast("string").alias("damage"),
        (joined if len(texts) > 1 else texts[0]).alias("text"),
        typed_values.as_rating(rating).alias("rating"),
        typed_values.as_readings(date).alias("date"),
        typed_values.as_readings(updated).alias("updated"),
        F.array(*(typed_values.as_id(fields[c]) for c in columns.ids)).cast("array<string>").alias("ids"),
        *(fields[c].column.alias(f"kept_{index}") for index, c in enumerate(columns.kept.values())),
    )
