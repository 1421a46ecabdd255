"""Every kind of source as a DataFrame of one shape, before any row is judged.

The columns are those of `text_files.Row`, with the kept values as kept_0, kept_1 and so on.
"""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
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
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS, Sample
from gicf_jobs.sources.formats.batches import ROW_SCHEMA_DDL, BatchReader
from gicf_jobs.sources.formats.delta_tables import DeltaScan
from gicf_jobs.sources.formats.parquet_files import ParquetFiles
from gicf_jobs.sources.formats.spark_tables import SparkTable
from gicf_jobs.sources.formats.table_versions import at_current_version
from gicf_jobs.sources.formats.text_files import TextFiles
from gicf_jobs.sources.rows import typed_values
from gicf_jobs.sources.rows.typed_values import TypedColumn
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import is_remote, task_slots

HELD_FROM_BYTES = 8 << 20
"""Text files of more than this in all are parsed once, and their rows held on disk. A round number."""
_READ_FAILURES = ("FAILED_READ_FILE", "parquet", "Parquet", "SQLException", "FileNotFound", "MERGE_SCHEMAS")
"""Signs, in the JVM's chain of causes, that the data is at fault and not the cluster."""
_MISSING_JAR_SIGNS = ("No suitable driver", "ClassNotFound", "DATA_SOURCE_NOT_FOUND")
_MISSING_JAR = (
    "Give Spark the jar with --set spark.conf.spark.jars=FILE, and a JDBC driver's class with input.options.driver."
)
_LONGEST_MESSAGE_CHARS = 800


def load(spark: SparkSession, source: Source) -> tuple[DataFrame, Columns]:
    """Return the source's rows in the shape that all sources share, and which of its columns they came from."""
    reader = source.reader
    if isinstance(reader, TextFiles):
        return _load_text_files(spark, reader), reader.columns
    with failures_explained(source, opening=True):
        if isinstance(reader, ParquetFiles):
            return _load_parquet(spark, source.name, reader), reader.columns
        if isinstance(reader, DeltaScan):
            return _load_table(source, _scan_delta(spark, reader))
        return _load_spark_table(spark, source, reader)


@contextmanager
def failures_explained(source: Source, opening: bool = False) -> Iterator[None]:
    """Turn Spark's failure to read the source into a short message that holds no password.

    While `opening` a source, any failure is taken to be the source's. Later, one may also be the cluster's.
    """
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        table = source.reader if isinstance(source.reader, SparkTable) else None
        causes = _causes(error)
        blames_data = any(sign in "\n".join(causes) for sign in _READ_FAILURES)
        if not (opening or table or blames_data):
            raise
        raise InputError(f"{source.name}: cannot be read. {_explanation(causes, table)}") from None


def _causes(error: Exception) -> list[str]:
    """Return the first line of each exception in the chain, outermost first."""
    # PySpark keeps the Java exception of those that it converts under a name of its own.
    cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    causes = [] if cause else [str(error)]
    while cause is not None:
        causes.append(cause.toString())
        cause = cause.getCause()
    return [each.strip().partition("\n")[0] for each in causes]


def _explanation(causes: Sequence[str], table: SparkTable | None) -> str:
    """Make a message of the two innermost causes, without the table's secrets or Java's class names."""
    message = " ".join(dict.fromkeys(causes[-2:]))
    if table:
        message = scrub(message, secrets_in({**table.options, "": table.target or ""}))
    if any(sign in message for sign in _MISSING_JAR_SIGNS):
        message = f"{message[: _LONGEST_MESSAGE_CHARS // 2].rstrip('.')}. {_MISSING_JAR}"
    message = re.sub(r"\b(?:[a-z\d]+\.)+\w+Exception: ", "", message)
    return message[:_LONGEST_MESSAGE_CHARS]


def _load_text_files(spark: SparkSession, files: TextFiles) -> DataFrame:
    """Have the executors parse the files, with one task for each share of them."""
    reader = BatchReader.plan(files, task_slots(spark))
    tasks = spark.range(len(reader.shares), numPartitions=len(reader.shares))
    kept = [F.col("kept")[index].alias(f"kept_{index}") for index in range(len(files.columns.kept))]
    rows = tasks.mapInArrow(reader.read, ROW_SCHEMA_DDL).select("*", *kept).drop("kept")
    is_large = sum(file.size for file in files.files) > HELD_FROM_BYTES
    return _cached_on_disk(rows) if is_large and not is_remote(spark) else rows


def read_parquet(spark: SparkSession, parquet: ParquetFiles) -> DataFrame:
    """Read the files with their own columns. Unless their type is known, `key=value` folders become text columns."""
    paths = [file.for_spark_reader for file in parquet.files]
    reader = spark.read.option("mergeSchema", parquet.merge_schemas)
    if parquet.partitioned_under:
        reader = reader.option("basePath", parquet.partitioned_under.for_spark)
    else:
        reader = reader.option("recursiveFileLookup", True)

    if parquet.spark_schema:
        reader = reader.schema(T.StructType.fromJson(json.loads(parquet.spark_schema)))
    elif parquet.partition_keys:  # Left to itself, Spark would read the folder shop=007 as 7.
        schema = T.StructType()
        for field in reader.parquet(*paths).schema:
            schema.add(field.name, T.StringType() if field.name in parquet.partition_keys else field.dataType)
        reader = reader.schema(schema)
    return reader.parquet(*paths)


def _load_parquet(spark: SparkSession, name: str, parquet: ParquetFiles) -> DataFrame:
    """Read Parquet files in the shared shape, with each row's file and row number as its place."""
    path = F.col("_metadata.file_path")
    row_number = F.col("_metadata.row_index") + 1
    shown_path = F.lit(str(parquet.files[0])) if len(parquet.files) == 1 else path
    place = F.concat_ws(":", shown_path, row_number)

    frames = []
    for group in parquet.alike or [parquet]:
        frame = read_parquet(spark, group)
        fields = typed_values.fields_of(frame.schema, group.nanosecond_columns)
        shared = _shared_columns(name, fields, parquet.columns, parquet.compared_columns)
        frames.append(frame.select(place.alias("source"), *shared))
    return reduce(lambda first, second: first.union(second), frames)


def _scan_delta(spark: SparkSession, scan: DeltaScan) -> DataFrame:
    """Read a Delta table through the deltalake library, in one task."""
    schema = T.StructType.fromJson(json.loads(scan.spark_schema))
    return spark.range(1, numPartitions=1).mapInArrow(lambda _: scan.batches(), schema)


def _load_spark_table(spark: SparkSession, source: Source, table: SparkTable) -> tuple[DataFrame, Columns]:
    """Read a catalog table, a database or another data source as it is now, so that the rows scored are those counted.

    A table with versions is read at its current one. Any other is read once and held, unless it is a folder of files,
    which Spark lists only once.
    """
    reader = spark.read.options(**table.options)
    latest = reader.format(table.format).load(table.target) if table.format else reader.table(table.target or "")
    pinned = at_current_version(table, latest)
    if pinned is not None:
        return _load_table(source, pinned)
    rows, columns = _load_table(source, latest)
    is_plain_folder = table.location is not None and table.format not in ("delta", "iceberg")
    return rows if is_plain_folder else _held(rows), columns


def _load_table(source: Source, frame: DataFrame) -> tuple[DataFrame, Columns]:
    """Choose a table's columns from its first rows, and select them in the shared shape."""
    fields = typed_values.fields_of(frame.schema)
    columns = choose_columns(source.name, list(fields), source.request, _first_rows(frame, fields))
    shared = _shared_columns(source.name, fields, columns)
    return frame.select(F.lit(source.name).alias("source"), *shared), columns


def _first_rows(frame: DataFrame, fields: dict[str, TypedColumn]) -> Sample:
    """Fetch the start of each field's first values, as text."""
    starts = [F.substring(field.column.cast("string"), 1, READ_CHARS) for field in fields.values()]
    rows = frame.select(*starts).take(SAMPLED_ROWS)
    values_by_field = zip(*rows, strict=True)
    return dict(zip(fields, values_by_field, strict=False))  # An empty table has no values for any field.


def _held(rows: DataFrame) -> DataFrame:
    """Keep the rows as the first pass over them finds them, whatever is written to their table later."""
    spark = rows.sparkSession
    if not is_remote(spark) and str(spark.sparkContext.master).startswith("local"):
        # Spark refills a cache when its own session writes to the table. A checkpoint stays as it is, but cannot
        # survive the loss of an executor, so it suits only one machine.
        return rows.localCheckpoint(eager=False)
    with suppress(PySparkException):  # Serverless compute has no cache.
        return _cached_on_disk(rows)
    return rows


def _cached_on_disk(rows: DataFrame) -> DataFrame:
    """Cache the rows on the executors' disks."""
    # The filter is always true: it keeps Spark from answering a later read of the same source from this copy.
    return rows.where(F.lit(uuid.uuid4().hex).isNotNull()).persist(StorageLevel.DISK_ONLY)


def _shared_columns(
    name: str, fields: dict[str, TypedColumn], columns: Columns, compared: Sequence[str] = ()
) -> list[Column]:
    """Return the columns of the shared shape, from `damage` on, for a source whose values have types."""
    _check_fields(name, fields, columns)

    def field_named(column: str | None) -> TypedColumn | None:
        return fields[column] if column else None

    ids = [typed_values.as_id(fields[column]) for column in columns.ids]
    kept = [fields[column].column.alias(f"kept_{index}") for index, column in enumerate(columns.kept.values())]
    return [
        F.lit(None).cast("string").alias("damage"),
        _joined_text([fields[column] for column in columns.texts]).alias("text"),
        typed_values.as_rating(field_named(columns.rating)).alias("rating"),
        typed_values.as_readings(field_named(columns.date)).alias("date"),
        typed_values.as_readings(field_named(columns.updated)).alias("updated"),
        F.array(*ids).cast("array<string>").alias("ids"),
        _other_cells(fields, compared).alias("other_cells"),
        *kept,
    ]


def _check_fields(name: str, fields: dict[str, TypedColumn], columns: Columns) -> None:
    """Raise unless Spark sees every chosen column, and the text columns hold text."""
    for column in columns.used:
        if column not in fields:
            raise InputError(f"{name}: Spark finds no column '{column}'. Do the files' columns differ in case?")
    for column in columns.texts:
        if not typed_values.is_text(fields[column]) and column not in columns.ids:  # `forget` reads only ids.
            kind = fields[column].type.simpleString()
            raise InputError(f"{name}: the column '{column}' holds {kind}, not text. Set --text-col.")


def _joined_text(fields: Sequence[TypedColumn]) -> Column:
    """Join several text columns into one review, as `gicf_core.fields.join` does."""
    texts = [field.column.cast("string") for field in fields]
    if len(texts) == 1:
        return texts[0]
    without_marks = [F.translate(F.coalesce(text, F.lit("")), MARK, " ") for text in texts]
    return F.concat_ws(SEPARATOR, *without_marks)


def _other_cells(fields: dict[str, TypedColumn], compared: Sequence[str]) -> Column:
    """Join the names and values of these columns, leaving out nulls, so that whole rows can be compared."""
    cells = [F.concat(F.lit(f"{name}="), fields[name].column.cast("string")) for name in compared if name in fields]
    return F.concat_ws(SEPARATOR, F.lit(""), *cells)
