"""Prepared reviews and their vectors lie in one folder for each pool, so that batches can be balanced."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count, cycle, islice
from typing import Any, TypeVar

import numpy as np
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from gicf_core.arrays import Floats
from gicf_core.errors import InputError
from gicf_core.objective import Batch
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location

TRAINING = ("negative", "positive", "middle")
VALIDATION = ("validation_negative", "validation_positive")
MIDDLE_EVERY = 7
"""One review in this many has a middle rating, where those are used."""
MIN_MIDDLE_REVIEWS = 15
MAX_TRAINING_SENTENCES = 100
"""A longer review is thinned for training, which bounds a batch's memory. Scoring reads every sentence."""
READ_ROWS = 256
ROW_GROUP_BYTES = 8 << 20

Row = dict[str, Any]
Item = TypeVar("Item")


def write_pools(frame: DataFrame, folder: Location) -> None:
    ordered = frame.sortWithinPartitions("pool", "draw")
    writer = ordered.write.option("parquet.block.size", ROW_GROUP_BYTES).partitionBy("pool")
    writer.parquet(folder.for_spark, mode="overwrite")


def read_pools(spark: SparkSession, output: Output) -> DataFrame:
    files = [file.for_spark_reader for pool in (*TRAINING, *VALIDATION) for file in pool_files(output, pool)]
    return spark.read.option("basePath", (output.location / "reviews").for_spark).parquet(*files)


def pool_files(output: Output, pool: str) -> list[Location]:
    return output.files_in(f"reviews/pool={pool}")


def training_pools(counts: Mapping[str, int]) -> list[str]:
    """A handful of middle ratings would be drawn over and over, so they are left out."""
    return list(TRAINING if counts.get("middle", 0) >= MIN_MIDDLE_REVIEWS else TRAINING[:2])


def read_rows(file: Location, columns: Sequence[str]) -> Iterator[list[Row]]:
    with file.open() as content:
        for batch in pq.ParquetFile(content).iter_batches(READ_ROWS, columns=list(columns), use_threads=False):
            yield batch.to_pylist()


def read_pool(output: Output, pool: str, columns: Sequence[str]) -> Iterator[Row]:
    return (row for file in pool_files(output, pool) for rows in read_rows(file, columns) for row in rows)


@dataclass(frozen=True)
class Share:
    """One worker's part of some shuffled shards, reread without end in a seeded order."""

    rank: int = 0
    workers: int = 1
    seed: int = 0

    def rows(self, files: Sequence[Location], columns: Sequence[str]) -> Iterator[Row]:
        if not files or not files[0].exists():
            raise InputError("The work folder has lost some of its files. Delete it and run again.")
        mine = files[self.rank % len(files) :: self.workers]
        # With fewer files than workers, those who read one file take turns at its rows.
        turn, sharing = self.rank // len(files), len(range(self.rank % len(files), self.workers, len(files)))
        for epoch in count():
            rng = np.random.default_rng([self.seed, self.rank, epoch])
            for index in rng.permutation(len(mine)):
                for rows in read_rows(mine[index], columns):
                    own = rows[turn::sharing] or rows
                    yield from (own[position] for position in rng.permutation(len(own)))

    def balanced(self, output: Output, pools: Sequence[str], columns: Sequence[str], size: int) -> Iterator[list[Row]]:
        """Batches with as many negative reviews as positive ones, however rare either is."""
        streams = {pool: self.rows(pool_files(output, pool), columns) for pool in pools}
        turns = cycle([*TRAINING[:2] * (MIDDLE_EVERY // 2), *pools[2:]])
        while True:
            yield [next(streams[pool]) for pool in islice(turns, size)]


def thin(sentences: Sequence[Item], most: int = MAX_TRAINING_SENTENCES) -> list[Item]:
    """At most `most` sentences, evenly spaced, with the first and the last."""
    if len(sentences) <= most:
        return list(sentences)
    return [sentences[index * (len(sentences) - 1) // (most - 1)] for index in range(most)]


def sample_pools(prepared: DataFrame, counts: Mapping[str, int], wanted: Mapping[str, int]) -> DataFrame:
    """Up to the wanted number of reviews from each pool. A smaller sample is part of a larger one."""
    parts = []
    for pool, most in wanted.items():
        part = prepared.where(prepared["pool"] == pool)
        if most < counts[pool]:
            # The filter spares the sort nearly all the rows, and is loose enough to leave it `most`.
            part = part.where(part["draw"] < (1.5 * most + 100) / counts[pool]).orderBy("draw").limit(most)
        parts.append(part)
    return reduce(lambda left, right: left.unionByName(right), parts)


def balanced_quotas(counts: Mapping[str, int], total: int) -> dict[str, int]:
    """How many training reviews to take from each pool. A rare class leaves its unused room to the others."""
    pools = training_pools(counts)
    quotas = {"middle": min(counts["middle"], total // MIDDLE_EVERY)} if "middle" in pools else {}
    rarer, commoner = sorted(pools[:2], key=counts.__getitem__)
    quotas[rarer] = min(counts[rarer], (total - sum(quotas.values())) // 2)
    quotas[commoner] = min(counts[commoner], total - sum(quotas.values()))
    return quotas


def row_vectors(row: Row) -> Floats:
    """A review's sentence vectors, which are stored as little-endian float32 bytes."""
    return np.frombuffer(row["vectors"], dtype="<f4").reshape(row["size"], -1)


def as_batch(rows: Sequence[Row]) -> Batch:
    sizes, labels = (np.array([row[name] for row in rows]) for name in ("size", "label"))
    return Batch(np.concatenate([row_vectors(row) for row in rows]), sizes, labels)
