"""The paper's entity figure: refit GICF on a context's reviews, then score the embedding of each name."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from threadpoolctl import threadpool_limits

from gicf_core.entities import FEWEST_REFIT_REVIEWS, refit_head
from gicf_core.head import Head
from gicf_core.model import SentimentModel
from gicf_core.objective import Batch
from gicf_jobs.spark.workers import Shipped, map_batches

MOST_REVIEWS = 200
MOST_SENTENCES = 100
"""Of one review."""


def refit_scores(rated: DataFrame, names: Sequence[str], shipped: Shipped[SentimentModel], tasks: int) -> DataFrame:
    """By context and entity. Each task takes a share of the contexts and holds one capped sample at a time."""
    # Spark applies this limit before the shuffle too, so no task receives all of a huge context.
    place = F.expr("row_number() over (partition by context order by xxhash64(text, proportion), review_id)")
    sample = rated.withColumn("place", place).where(F.col("place") <= MOST_REVIEWS)
    ordered = sample.repartition(tasks, "context").sortWithinPartitions("context", "place")

    def refit(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = shipped.get()
        vectors = model.embed(names)
        rows = (row for batch in batches for row in batch.to_pylist())
        # One thread: the matrices are small, and the result then does not depend on the executor's cores.
        with threadpool_limits(1, user_api="blas"):
            for context, reviews in groupby(rows, itemgetter("context")):
                if (head := _refit(model, reviews)) is not None:
                    contexts = pa.array([context] * len(names), pa.string())
                    yield pa.record_batch({"context": contexts, "entity": names, "refit": head.scores(vectors)})

    schema = "context string, entity string, refit double"
    return map_batches(ordered.select("context", "text", "proportion"), refit, schema, gpu=shipped.wants_gpu)


def _refit(model: SentimentModel, reviews: Iterable[dict[str, Any]]) -> Head | None:
    split = [(model.splitter.split(review["text"])[:MOST_SENTENCES], review["proportion"]) for review in reviews]
    usable = [(spans, label) for spans, label in split if spans]
    if len(usable) < FEWEST_REFIT_REVIEWS:
        return None
    features = model.embed([sentence for spans, _ in usable for _, _, sentence in spans])
    sizes, labels = np.array([len(spans) for spans, _ in usable]), np.array([label for _, label in usable])
    return refit_head(model.head, Batch(features, sizes, labels))
