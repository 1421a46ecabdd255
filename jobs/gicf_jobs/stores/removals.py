"""A store's log of the reviews that were erased or blanked, which stops a later run from bringing their text back.

The log only grows, and holds hashes and times but no text. A row is one of three events:

- a blanking (`erased` is false): the author removed the text at `removed_at`. Only tables made with --updated-col
  log these;
- an erasure (`erased` is true): `gicf forget` erased the review at `removed_at`;
- a readmission (`readmitted` is true): a copy of the erasure that it cancels, so that no two clocks are compared.
"""

import hashlib
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base.outputs import PART_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.sources.rows.generated_ids import GENERATED_ID
from gicf_jobs.stores.frames import frame_of_ids
from gicf_jobs.stores.parquet_files import PARALLEL_READS, read_files, whole_files, write_files

REMOVED_FOLDER = "_removed"
ID_HASH = "sha2(review_id, 256)"
STAND_IN_KEY = "sha2(review_hash, 256)"
"""SQL for a stored review's content hash, for want of its erasure key. It changes with the kept columns."""
LOG_SCHEMA = "id_hash string, removed_at timestamp, erased boolean, content_hash string, readmitted boolean"
"""Rows that an earlier release wrote lack the last two columns."""

LogRow = dict[str, Any]


class RemovalLog(ABC):
    """The log, wherever it is kept. A subclass only reads and appends its rows."""

    @abstractmethod
    def read(self, spark: SparkSession) -> DataFrame:
        """Every row, with the columns of LOG_SCHEMA."""

    @abstractmethod
    def read_erasures(self) -> list[LogRow]:
        """The rows whose `erased` is true, on the driver."""

    @abstractmethod
    def append(self, rows: DataFrame) -> None:
        """Add rows that have the columns of LOG_SCHEMA."""

    def erased_hashes(self) -> frozenset[str]:
        """The hashes by which a source recognises the reviews that are erased and were not readmitted."""
        erasures = self._erasures_in_force()
        of_ids = {row["id_hash"] for row in erasures}
        of_content = {row["content_hash"] for row in erasures if row.get("content_hash")}
        return frozenset(of_ids | of_content)

    def count_erased(self, ids: Collection[str]) -> int:
        """How many of these reviews are being kept out."""
        return len(_hashes_of(ids) & self.erased_hashes())

    def record_erasures(self, spark: SparkSession, ids: frozenset[str], keys: DataFrame | None = None) -> None:
        """Keep these reviews out from now on.

        A source knows a review that has no id of its own only by a hash of its content. A generated id holds that.
        For the ids that earlier releases generated, `keys` has it: its columns are `review_id` and `erasure_key`.
        """
        reviews = frame_of_ids(spark, ids)
        if keys is None:
            reviews = reviews.withColumn("erasure_key", F.lit(None).cast("string"))
        else:
            reviews = reviews.join(keys.select("review_id", "erasure_key").distinct(), "review_id", "left")
        key_in_id = f"nullif(regexp_extract(review_id, r'{GENERATED_ID}'), '')"
        rows = reviews.selectExpr(
            f"{ID_HASH} as id_hash",
            "current_timestamp() as removed_at",
            "true as erased",
            f"coalesce({key_in_id}, erasure_key) as content_hash",
            "false as readmitted",
        )
        self.append(rows)

    def readmit(self, spark: SparkSession, ids: frozenset[str]) -> int:
        """Let erased reviews in again, and return how many of `ids` were being kept out."""
        erased = self.count_erased(ids)
        if erased:
            hashes = frame_of_ids(spark, ids).selectExpr(f"{ID_HASH} as id_hash")
            erasures = self.read(spark).where("erased").join(hashes, "id_hash", "left_semi")
            self.append(erasures.withColumn("readmitted", F.lit(True)).distinct())
        return erased

    def record_blankings(self, reviews: DataFrame) -> None:
        """Log that each `review_id` had no text as of its `updated_at`."""
        rows = reviews.where("updated_at is not null").selectExpr(
            f"{ID_HASH} as id_hash",
            "updated_at as removed_at",
            "false as erased",
            "cast(null as string) as content_hash",
            "false as readmitted",
        )
        self.append(rows)

    def latest_blankings(self, spark: SparkSession) -> DataFrame:
        """One row for each review that was ever blanked: its `id_hash` and its latest `removed_at`."""
        return self.read(spark).where("not erased").groupBy("id_hash").agg(F.max("removed_at").alias("removed_at"))

    def _erasures_in_force(self) -> list[LogRow]:
        """The erasures that no readmission has cancelled."""
        rows = self.read_erasures()
        cancelled = {(row["id_hash"], row["removed_at"]) for row in rows if row.get("readmitted")}
        return [row for row in rows if (row["id_hash"], row["removed_at"]) not in cancelled]


@dataclass(frozen=True)
class FolderRemovalLog(RemovalLog):
    """A log kept as Parquet files in `_removed/` inside `folder`. Its erasures are read without starting Spark."""

    folder: Location

    def read(self, spark: SparkSession) -> DataFrame:
        return read_files(spark, self._files(), LOG_SCHEMA).drop("_metadata")

    def read_erasures(self) -> list[LogRow]:
        erasures = []
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            for rows in pool.map(_read_erasures, self._files()):
                erasures += rows
        return erasures

    def append(self, rows: DataFrame) -> None:
        write_files(rows.repartition(1), self.folder / REMOVED_FOLDER / uuid.uuid4().hex)

    def _files(self) -> list[DataFile]:
        """The log's finished files. Those that Spark is still writing lie in deeper folders."""
        root = self.folder / REMOVED_FOLDER
        entries = [entry for entry, _ in root.entries(recursive=True)]
        return whole_files(entry for entry in entries if re.fullmatch(rf"[\w-]+/{PART_FILE}", entry.path_below(root)))


def _read_erasures(file: DataFile) -> list[LogRow]:
    with file.location.open() as content:
        rows = pq.ParquetFile(content, coerce_int96_timestamp_unit="us").read()
    # As numbers, the times compare equal whichever timestamp type each file was written with.
    times = rows["removed_at"].cast(pa.int64())
    erasures: list[LogRow] = (
        rows.drop_columns("removed_at").append_column("removed_at", times).filter(rows["erased"]).to_pylist()
    )
    return erasures


def _hashes_of(ids: Collection[str]) -> set[str]:
    """What ID_HASH gives for each id."""
    return {hashlib.sha256(review_id.encode()).hexdigest() for review_id in ids}
