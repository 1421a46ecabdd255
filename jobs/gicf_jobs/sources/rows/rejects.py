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
        """Keep the rows that the source layer rejected."""
        assert self.folder
        rejected = frame.where(F.col("reject_reason").isNotNull())
        rejected.select("review_id", "source", F.col("reject_reason").alias("reason"), "text").write.parquet(
            self.folder.for_spark, mode="append"
        )

    def refused(self, sizes: Ints) -> Ints:
        """The places of the reviews that have no sentence or too many; none without a limit."""
        return np.flatnonzero(((sizes == 0) | (sizes > (self.max_sentences or 0))) & bool(self.max_sentences))

    def split(
        self, batches: Iterable[pa.RecordBatch], splitter: Splitter
    ) -> Iterator[tuple[pa.RecordBatch, Sentences]]:
        """On an executor: each batch with its reviews' sentences; none for a review that is rejected here.

        The task writes those rows itself, which saves a second pass over the text. Its file is
        named after the partition, so a retried task replaces it.
        """
        rejected = []
        for batch in batches:
            sentences = splitter.split_all(batch["text"])
            sizes = sentences.sizes
            if self.folder and len(refused := self.refused(sizes)):
                rows = batch.select(["review_id", "source", "text"]).take(refused).to_pylist()
                for row, size in zip(rows, sizes[refused], strict=True):
                    reason = TOO_MANY_SENTENCES if size else NO_SENTENCES
                    rejected.append({**row, "reason": reason, "text": row["text"][:EXCERPT_CHARS]})
                sentences = sentences.without(refused)
            yield batch, sentences
        if rejected and self.folder and (task := TaskContext.get()):
            pq.write_table(pa.Table.from_pylist(rejected, _SCHEMA), content := io.BytesIO(), write_statistics=False)
            (self.folder / f"{_SPLIT_PREFIX}{task.partitionId():05}.parquet").write_bytes(content.getvalue())

    def count_split(self) -> dict[str, int]:
        """After the job: how many rows `split` rejected, by reason."""
        counts: Counter[str] = Counter()
        for file in self._split_files():
            with file.open() as content:
                counts.update(pq.ParquetFile(content).read(["reason"])["reason"].to_pylist())
        return dict(counts)

    def split_rows(self, spark: SparkSession) -> DataFrame:
        """After the job: `review_id` and `reason` of those rows, of which there must be some."""
        files = (file.for_spark_reader for file in self._split_files())
        return spark.read.schema("review_id string, reason string").parquet(*files)

    def _split_files(self) -> list[Location]:
        files = self.folder.parquet_files() if self.folder else []
        return [file for file in files if file.name.startswith(_SPLIT_PREFIX)]
