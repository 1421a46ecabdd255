"""The refit: train GICF further on one context's reviews, and score each entity's mentions with that head.

The paper scores the bare name instead. That follows the context's mean rating, whatever the reviews say of the name.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from threadpoolctl import threadpool_limits

from gicf_core.entities import FEWEST_REFIT_REVIEWS, refit_head
from gicf_core.head import Head
from gicf_core.model import SentimentModel
from gicf_core.objective import Batch
from gicf_core.text.clauses import without_connectives
from gicf_core.text.columns import as_column
from gicf_jobs.spark.workers import Shipped, map_batches

MOST_REVIEWS = 200
"""A refit sees this many of a context's reviews, and of each entity's mentions. A round number; not tuned."""
MOST_SENTENCES = 100
"""A refit reads this many sentences of a review, which bounds its memory. A round number; not tuned."""

Row = dict[str, Any]


def refit_scores(rated: DataFrame, mentions: DataFrame, shipped: Shipped[SentimentModel], tasks: int) -> DataFrame:
    """By context and entity: `refit`, the mean score of its mentions under the context's own head.

    Each task takes a share of the contexts, and holds one context's sample at a time.
    """
    # One frame carries both: a rated review has no `entity`, and a mention has no `proportion`.
    reviews = rated.select("context", "review_id", "text", "proportion")
    clauses = mentions.select("context", "review_id", F.col("quote").alias("text"), "entity")
    both = reviews.unionByName(clauses, allowMissingColumns=True)
    # Spark applies this limit before the shuffle too, so no task receives all of a huge context.
    by_hash = Window.partitionBy("context", "entity").orderBy(F.xxhash64("text", "proportion"), "review_id")
    sample = both.withColumn("place", F.row_number().over(by_hash)).where(F.col("place") <= MOST_REVIEWS)
    ordered = sample.repartition(tasks, "context").sortWithinPartitions("context", "entity", "place")

    def refit(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = shipped.get()
        rows = chain.from_iterable(batch.to_pylist() for batch in batches)
        # One thread: the matrices are small, and the result then does not depend on the executor's cores.
        with threadpool_limits(1, user_api="blas"):
            for context, own_rows in groupby(rows, itemgetter("context")):
                scores = _scores_by_entity(model, own_rows)
                if scores:
                    contexts = pa.array([context] * len(scores), pa.string())
                    yield pa.record_batch({"context": contexts, "entity": list(scores), "refit": list(scores.values())})

    needed = ordered.select("context", "entity", "text", "proportion")
    return map_batches(needed, refit, "context string, entity string, refit double", gpu=shipped.wants_gpu)


def _scores_by_entity(model: SentimentModel, rows: Iterable[Row]) -> dict[str, float]:
    """From one context's reviews and mentions. Empty if it has too few reviews to refit on."""
    reviews = []
    mentions_by_entity = defaultdict(list)
    for row in rows:
        if row["entity"] is None:
            reviews.append(row)
        else:
            mentions_by_entity[row["entity"]].append(row["text"])
    head = _refitted_head(model, reviews)
    if head is None:
        return {}
    scores = {}
    for entity, clauses in mentions_by_entity.items():
        vectors = model.embed(without_connectives(as_column(clauses)))
        scores[entity] = float(head.scores(vectors).mean())
    return scores


def _refitted_head(model: SentimentModel, reviews: Sequence[Row]) -> Head | None:
    """The model's head after further training on these reviews; None if too few of them hold a sentence."""
    sentences: list[str] = []
    sizes = []
    labels = []
    for review in reviews:
        spans = model.splitter.split(review["text"])[:MOST_SENTENCES]
        if spans:
            sentences += [sentence for _, _, sentence in spans]
            sizes.append(len(spans))
            labels.append(review["proportion"])
    if len(sizes) < FEWEST_REFIT_REVIEWS:
        return None
    return refit_head(model.head, Batch(model.embed(sentences), np.array(sizes), np.array(labels)))
