"""Tasks write their rows as Parquet themselves, which costs a fraction of sending each row through the JVM."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

from gicf_jobs.base.storage import Location

ROW_GROUP_BYTES = 32 << 20
COLUMNS_WITH_STATISTICS = ("score", "rating", "review_date")
"""Any other column's least and greatest values could copy a review's text into a footer."""
_SELDOM_REPEATED = {"sentence", "clause", "main_complaint", "score", "verdict"}


@dataclass(frozen=True)
class DataFile:
    location: Location
    size: int
    rows: int


@dataclass(frozen=True)
class PartWriter:
    """Each attempt at a task writes a file of its own, so only the files that Spark's result names are to be used."""

    folder: Location
    codec: str
    footer: dict[str, str]

    @classmethod
    def like_spark(cls, spark: SparkSession, folder: Location, schema: StructType) -> Self:
        codec = (spark.conf.get("spark.sql.parquet.compression.codec", None) or "snappy").lower()
        # With these, Spark reads every type and every ancient date back as it was.
        footer = {"org.apache.spark.version": spark.version, "org.apache.spark.sql.parquet.row.metadata": schema.json()}
        return cls(folder, {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec), footer)

    def write(self, batches: Iterable[pa.RecordBatch]) -> DataFile | None:
        """On an executor. The file appears when it is whole; none does if there are no rows."""
        groups, task = _row_groups(batches), TaskContext.get()
        if (first := next(groups, None)) is None:
            return None
        file = self.folder / f"part-{task.partitionId() if task else 0:05}-{uuid.uuid4()}-c000.{self.codec}.parquet"
        names, rows = first.column_names, 0
        with file.writing() as stream:
            with pq.ParquetWriter(
                stream,
                first.schema,
                compression=self.codec,
                use_dictionary=[name for name in names if name not in _SELDOM_REPEATED],
                write_statistics=[name for name in names if name in COLUMNS_WITH_STATISTICS],
                store_schema=False,
            ) as writer:
                for group in chain([first], groups):
                    writer.write_table(group)
                    rows += len(group)
                writer.add_key_value_metadata(self.footer)
            size = stream.tell()
        return DataFile(file, size, rows)


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= ROW_GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)
