"""Tasks write their rows as Parquet themselves, which costs a fraction of sending each row through the JVM."""

import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

from gicf_jobs.base.storage import Location
from gicf_jobs.spark.session import spark_property

ROW_GROUP_BYTES = 32 << 20
"""How much a task holds in memory before it writes. A round number; not tuned."""
COLUMNS_WITH_STATISTICS = ("score", "rating", "review_date")
"""Any other column's least and greatest values could copy a review's text into a footer."""
SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata"
"""The property of a Parquet footer under which Spark looks for the schema."""
_SELDOM_REPEATED = {"sentence", "clause", "main_complaint", "score", "verdict"}
"""The columns for which dictionary encoding would cost time and save no space."""
_ARROW_CODEC_NAMES = {"uncompressed": "none", "lz4_raw": "lz4"}


@dataclass(frozen=True)
class DataFile:
    """A complete Parquet file."""

    location: Location
    size: int
    rows: int


@dataclass(frozen=True)
class PartFormat:
    """How the tasks are to write their files. It is made on the driver."""

    codec: str
    footer: dict[str, str]

    @classmethod
    def like_spark(cls, spark: SparkSession, schema: StructType) -> Self:
        """The session's own compression, and the footer with which Spark reads each type and date back as it was."""
        codec = (spark_property(spark, "spark.sql.parquet.compression.codec") or "snappy").lower()
        footer = {"org.apache.spark.version": spark.version, SPARK_SCHEMA_KEY: schema.json()}
        return cls(_ARROW_CODEC_NAMES.get(codec, codec), footer)


class PartWriter(ExitStack):
    """One Parquet file that a task writes inside a `with` block. It appears when it is whole, unless it has no rows.

    Each attempt at a task writes a file of its own, so only the files that Spark's result names are to be used.
    """

    def __init__(self, folder: Location, part_format: PartFormat) -> None:
        super().__init__()
        task = TaskContext.get()
        partition = task.partitionId() if task else 0
        self._location = folder / f"part-{partition:05}-{uuid.uuid4()}-c000.{part_format.codec}.parquet"
        self._format = part_format
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0
        self._rows = 0
        self._stream: Any = None
        self._parquet: pq.ParquetWriter | None = None

    def add(self, batch: pa.RecordBatch) -> None:
        """Append rows to the file."""
        if len(batch):
            self._waiting.append(batch)
            self._waiting_bytes += batch.nbytes
        if self._waiting_bytes >= ROW_GROUP_BYTES:
            self._write_row_group()

    def finish(self) -> DataFile | None:
        """Complete the file and describe it. Returns None if no row was added."""
        if self._waiting:
            self._write_row_group()
        if self._parquet is None:
            return None
        self._parquet.add_key_value_metadata(self._format.footer)
        self._parquet.close()
        file = DataFile(self._location, self._stream.tell(), self._rows)
        self.close()
        return file

    def _write_row_group(self) -> None:
        group = pa.Table.from_batches(self._waiting)
        if self._parquet is None:
            self._parquet = self._open(group.schema)
        self._parquet.write_table(group)
        self._rows += len(group)
        self._waiting = []
        self._waiting_bytes = 0

    def _open(self, schema: pa.Schema) -> pq.ParquetWriter:
        """Start the file. If the task fails, leaving the `with` block discards it."""
        self._stream = self.enter_context(self._location.writing())
        parquet = pq.ParquetWriter(
            self._stream,
            schema,
            compression=self._format.codec,
            use_dictionary=[name for name in schema.names if name not in _SELDOM_REPEATED],
            write_statistics=[name for name in schema.names if name in COLUMNS_WITH_STATISTICS],
            store_schema=False,
        )
        return self.enter_context(parquet)
