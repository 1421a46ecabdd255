"""Prepared reviews and their vectors lie in one folder for each pool, so that batches can be balanced.

A pool is the reviews of one class and one use: `negative`, `positive` and `middle` are trained on, and
`validation_negative` and `validation_positive` are held out. Each review has a `draw`, a hash from 0 to 1 that stands
in for a random number when reviews are shuffled or sampled.
"""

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

POLAR = ("negative", "positive")
TRAINING = (*POLAR, "middle")
VALIDATION = ("validation_negative", "validation_positive")

# These are round numbers, with no record of tuning.
MIDDLE_EVERY = 7
"""One review in this many has a middle rating, where those are used."""
MIN_MIDDLE_REVIEWS = 15
"""Fewer middle ratings than this would be drawn over and over, so they are left out."""
MAX_TRAINING_SENTENCES = 100
"""A longer review is thinned for training, which bounds a batch's memory. Scoring reads every sentence."""
READ_ROWS = 256
"""How many rows are in memory, and are shuffled, at once."""
ROW_GROUP_BYTES = 8 << 20
"""Small, since a reader holds a whole row group."""
SAMPLE_MARGIN_FACTOR = 1.5
SAMPLE_MARGIN_ROWS = 100
"""A filter on `draw` aims at this many times the wanted rows, plus this many, so that chance never leaves too few."""

Row = dict[str, Any]
Item = TypeVar("Item")


def write_pools(frame: DataFrame, folder: Location) -> None:
    """Write the rows as Parquet, with a subfolder for each pool and each file in the order of `draw`."""
    ordered = frame.sortWithinPartitions("pool", "draw")
    writer = ordered.write.option("parquet.block.size", ROW_GROUP_BYTES).partitionBy("pool")
    writer.parquet(folder.for_spark, mode="overwrite")


def read_pools(spark: SparkSession, output: Output) -> DataFrame:
    """All the pools of the prepare or embed step's output, with their `pool` column."""
    files = [file.for_spark_reader for pool in (*TRAINING, *VALIDATION) for file in pool_files(output, pool)]
    return spark.read.option("basePath", (output.location / "reviews").for_spark).parquet(*files)


def pool_files(output: Output, pool: str) -> list[Location]:
    """One pool's Parquet files, in the order of their names."""
    return sorted(output.files_in(f"reviews/pool={pool}"), key=str)


def training_pools(counts: Mapping[str, int]) -> list[str]:
    """The pools to train on, given each one's number of reviews: `middle` is among them only if it has enough."""
    return list(TRAINING if counts.get("middle", 0) >= MIN_MIDDLE_REVIEWS else POLAR)


def count_training_reviews(counts: Mapping[str, int]) -> int:
    """How many reviews are in the pools that are trained on."""
    return sum(counts[pool] for pool in training_pools(counts))


def read_rows(file: Location, columns: Sequence[str]) -> Iterator[list[Row]]:
    """A Parquet file's rows, READ_ROWS at a time, without Spark."""
    with file.open() as content:
        for batch in pq.ParquetFile(content).iter_batches(READ_ROWS, columns=list(columns), use_threads=False):
            yield batch.to_pylist()


def read_pool(output: Output, pool: str, columns: Sequence[str]) -> Iterator[Row]:
    """One pool's rows, once and in their stored order, without Spark."""
    for file in pool_files(output, pool):
        for rows in read_rows(file, columns):
            yield from rows


@dataclass(frozen=True)
class Share:
    """One worker's part of some shuffled files, reread without end in a seeded order. By default, all of them."""

    rank: int = 0
    """Which worker this is, from 0."""
    workers: int = 1
    seed: int = 0

    def rows(self, files: Sequence[Location], columns: Sequence[str]) -> Iterator[Row]:
        """This worker's rows of the files, for ever, shuffled anew on each pass.

        The files are dealt out to the workers. With fewer files than workers, those who get the same file take turns
        at its rows.
        """
        if not files or not files[0].exists():
            raise InputError("The work folder has lost some of its files. Delete it and run again.")
        first_file = self.rank % len(files)
        own_files = files[first_file :: self.workers]
        workers_on_file = len(range(first_file, self.workers, len(files)))
        turn = self.rank // len(files)
        for epoch in count():
            rng = np.random.default_rng([self.seed, self.rank, epoch])
            for index in rng.permutation(len(own_files)):
                for rows in read_rows(own_files[index], columns):
                    own_rows = rows[turn::workers_on_file] or rows  # With too few rows to share, all read them all.
                    for position in rng.permutation(len(own_rows)):
                        yield own_rows[position]

    def balanced(self, output: Output, pools: Sequence[str], columns: Sequence[str], size: int) -> Iterator[list[Row]]:
        """Endless batches of `size` reviews, with as many negative ones as positive ones, however rare either is."""
        streams = {pool: self.rows(pool_files(output, pool), columns) for pool in pools}
        order = list(POLAR) * (MIDDLE_EVERY // 2)
        if "middle" in pools:
            order.append("middle")
        turns = cycle(order)
        while True:
            yield [next(streams[pool]) for pool in islice(turns, size)]


def balanced_sample(output: Output, columns: Sequence[str], size: int, seed: int = 0) -> list[Row]:
    """One balanced batch of an output's training reviews. Those of a rare class may repeat."""
    return next(Share(seed=seed).balanced(output, training_pools(output["reviews"]), columns, size))


def thin(sentences: Sequence[Item], most: int = MAX_TRAINING_SENTENCES) -> list[Item]:
    """At most `most` sentences, evenly spaced, with the first and the last."""
    if len(sentences) <= most:
        return list(sentences)
    return [sentences[index * (len(sentences) - 1) // (most - 1)] for index in range(most)]


def sentences_of(rows: Sequence[Row]) -> list[str]:
    """The reviews' sentences, end to end."""
    return [sentence for row in rows for sentence in row["sentences"]]


def sample_pools(prepared: DataFrame, counts: Mapping[str, int], wanted: Mapping[str, int]) -> DataFrame:
    """Up to the wanted number of reviews from each pool: those of lowest `draw`, so a larger sample holds a smaller."""
    samples = []
    for pool, most in wanted.items():
        sample = prepared.where(prepared["pool"] == pool)
        if most < counts[pool]:
            # The filter spares the sort nearly all the rows.
            highest_draw = (SAMPLE_MARGIN_FACTOR * most + SAMPLE_MARGIN_ROWS) / counts[pool]
            sample = sample.where(sample["draw"] < highest_draw).orderBy("draw").limit(most)
        samples.append(sample)
    return reduce(lambda left, right: left.unionByName(right), samples)


def balanced_quotas(counts: Mapping[str, int], total: int) -> dict[str, int]:
    """How many of `total` training reviews to take from each pool. A rare class leaves its room to the other."""
    quotas = {}
    if "middle" in training_pools(counts):
        quotas["middle"] = min(counts["middle"], total // MIDDLE_EVERY)
    rarer, commoner = sorted(POLAR, key=lambda pool: counts[pool])
    quotas[rarer] = min(counts[rarer], (total - sum(quotas.values())) // 2)
    quotas[commoner] = min(counts[commoner], total - sum(quotas.values()))
    return quotas


def row_vectors(row: Row) -> Floats:
    """A review's sentence vectors, which are stored as little-endian float32 bytes."""
    return np.frombuffer(row["vectors"], dtype="<f4").reshape(row["size"], -1)


def as_batch(rows: Sequence[Row]) -> Batch:
    """Embedded reviews as GICF takes them: all their vectors, each review's number of sentences, and its label."""
    vectors = np.concatenate([row_vectors(row) for row in rows])
    sizes = np.array([row["size"] for row in rows])
    labels = np.array([row["label"] for row in rows])
    return Batch(vectors, sizes, labels)
