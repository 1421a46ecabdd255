"""The embed step: sentence vectors for the sample of reviews that the train step will use."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from gicf_core.encoders import Encoder, load_encoder
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import identity
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import VALIDATION, balanced_quotas, read_pools, sample_pools, thin, write_pools
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, identities
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.spark.workers import Shipped, map_batches, ship

SCHEMA = "review_id string, pool string, label double, draw double, size int, vectors binary, sentences array<string>"

# These are round numbers, with no record of tuning.
TRAINING_PER_VALIDATION_REVIEW = 12
MIN_VALIDATION_REVIEWS = 100
MAX_VALIDATION_REVIEWS = 1_000
"""Each class has one validation review for so many of `train.max_reviews`, within these limits."""
SHARD_REVIEWS = 25_000
MIN_SHARDS = 2


def step() -> Step:
    """The embed step, which encodes a sample of the prepared reviews with the pretrain step's encoder."""
    return Step(job="embed", folder="vectors", command="embed", inputs=_inputs, run=_embed)


def _inputs(context: Context) -> Inputs:
    return identities(context, "prepare", "pretrain") | context.settings.public("train.max_reviews")


def _embed(context: Context, draft: Draft) -> Summary:
    """Write the sampled reviews with their sentences' vectors, in the same pools as they were prepared in."""
    spark = context.spark
    prepared = context.done["prepare"]
    pretrained = context.done["pretrain"]
    quotas = _quotas(prepared["reviews"], context.settings.train.max_reviews)
    review_count = sum(quotas.values())
    encoder = ship(spark, pretrained["identity"], pretrained.read_files("files"), pretrained["precision"], load_encoder)

    sample = sample_pools(read_pools(spark, prepared), prepared["reviews"], quotas)
    tasks = encoder.tasks_for(spark, int(review_count * prepared["mean_chars"]))
    # The files decide the order of the training batches, so their number must not follow the cluster's size.
    shards = max(MIN_SHARDS, math.ceil(review_count / SHARD_REVIEWS))
    with spark_progress(spark, "embed"):
        write_pools(embed_reviews(sample, encoder, tasks).repartition(shards, "draw"), draft.folder / "reviews")
    return {"identity": identity(draft.inputs), "reviews": quotas, "metrics": {"embed.reviews": review_count}}


def _quotas(counts: Mapping[str, int], max_reviews: int) -> dict[str, int]:
    """How many reviews to embed from each pool, given how many it has."""
    held_out = int(
        np.clip(max_reviews // TRAINING_PER_VALIDATION_REVIEW, MIN_VALIDATION_REVIEWS, MAX_VALIDATION_REVIEWS)
    )
    return balanced_quotas(counts, max_reviews) | {pool: min(held_out, counts[pool]) for pool in VALIDATION}


def embed_reviews(reviews: DataFrame, encoder: Shipped[Encoder], tasks: int) -> DataFrame:
    """Thin each review's `sentences`, and add their number as `size` and their `vectors` as float32 bytes."""

    def embed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            kept = [thin(sentences) for sentences in batch["sentences"].to_pylist()]
            sizes = [len(sentences) for sentences in kept]
            vectors = encoder.get().encode([sentence for review in kept for sentence in review]).astype("<f4")
            bounds = np.cumsum([0, *sizes])
            yield pa.record_batch(
                {
                    **{name: batch[name] for name in ("review_id", "pool", "label", "draw")},
                    "size": pa.array(sizes, pa.int32()),
                    "vectors": pa.array([vectors[first:end].tobytes() for first, end in pairwise(bounds)], pa.binary()),
                    "sentences": pa.array(kept, pa.list_(pa.string())),
                }
            )

    needed = reviews.select("review_id", "pool", "label", "draw", "sentences").repartition(tasks, "draw")
    return map_batches(needed, embed, SCHEMA, gpu=encoder.wants_gpu)
