"""Rejected rows, kept as Parquet with their source and reason."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.arrays import Ints
from gicf_core.text.columns import Sentences
from gicf_core.text.splitting import Splitter
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.rows.rejections import EXCERPT_CHARS, NO_SENTENCES, TOO_MANY_SENTENCES

_SCHEMA = pa.schema([(name, pa.string()) for name in ("review_id", "source", "reason", "text")])
_SPLIT_PREFIX = "split-"


@dataclass(frozen=True)
class Rejects:
    """One run's folder of rejected rows. Without a folder, nothing is kept."""

    folder: Location | None
    max_sentences: int | None = None

    def write_unreadable(self, frame: DataFrame) -> None:
        """Write the rows of a `Reviews.frame` that were rejected as they were read."""
        assert self.folder
        rejected = frame.where(F.col("reject_reason").isNotNull())
        rejected.select("review_id", "source", F.col("reject_reason").alias("reason"), "text").write.parquet(
            self.folder.for_spark, mode="append"
        )

    def refused(self, sizes: Ints) -> Ints:
        """Return the indices of the reviews that have no sentence or too many, given each one's number of sentences.

        Without `max_sentences`, no review is refused.
        """
        if not self.max_sentences:
            return np.empty(0, dtype=np.int64)
        return np.flatnonzero((sizes == 0) | (sizes > self.max_sentences))

    def split(
        self, batches: Iterable[pa.RecordBatch], splitter: Splitter
    ) -> Iterator[tuple[pa.RecordBatch, Sentences]]:
        """On an executor, yield each batch with its reviews' sentences. A review that is refused gets none.

        The task writes the refused rows itself, which saves a second pass over the text.
        """
        rejected = []
        for batch in batches:
            sentences = splitter.split_all(batch["text"])
            sizes = sentences.sizes
            refused = self.refused(sizes)
            if self.folder and len(refused):
                rows = batch.select(["review_id", "source", "text"]).take(refused).to_pylist()
                for row, size in zip(rows, sizes[refused], strict=True):
                    reason = TOO_MANY_SENTENCES if size else NO_SENTENCES
                    rejected.append({**row, "reason": reason, "text": row["text"][:EXCERPT_CHARS]})
                sentences = sentences.without(refused)
            yield batch, sentences
        if rejected:
            self._write_from_task(pa.Table.from_pylist(rejected, _SCHEMA))

    def _write_from_task(self, rows: pa.Table) -> None:
        """Write a task's rejected rows to a file named after its partition, so that a retried task replaces it."""
        task = TaskContext.get()
        if self.folder is None or task is None:
            return
        content = io.BytesIO()
        pq.write_table(rows, content, write_statistics=False)  # Statistics would hold copies of the text.
        (self.folder / f"{_SPLIT_PREFIX}{task.partitionId():05}.parquet").write_bytes(content.getvalue())

    def count_split(self) -> dict[str, int]:
        """Once the job has run, count the rows that `split` rejected, by reason."""
        counts: Counter[str] = Counter()
        for file in self._split_files():
            with file.open() as content:
                counts.update(pq.ParquetFile(content).read(["reason"])["reason"].to_pylist())
        return dict(counts)

    def split_rows(self, spark: SparkSession) -> DataFrame:
        """Once the job has run, read `review_id` and `reason` of the rows that `split` rejected. There must be some."""
        files = (file.for_spark_reader for file in self._split_files())
        return spark.read.schema("review_id string, reason string").parquet(*files)

    def _split_files(self) -> list[Location]:
        """List the files that `split` wrote."""
        files = self.folder.parquet_files() if self.folder else []
        return [file for file in files if file.name.startswith(_SPLIT_PREFIX)]
