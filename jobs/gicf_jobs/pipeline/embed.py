"""The embed job: sentence vectors for the reviews that `train` will use."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from gicf_core.encoders import Encoder, load_encoder
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import identity
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.pools import VALIDATION, balanced_quotas, read_pools, sample_pools, thin, write_pools
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.spark.workers import Shipped, map_batches, ship

VALIDATION_LIMITS = (100, 1_000)
"""Validation reviews of each class: a twelfth of `train.max_reviews`, within these."""
SCHEMA = "review_id string, pool string, label double, draw double, size int, vectors binary, sentences array<string>"


def inputs(context: Context) -> dict[str, Any]:
    return {"pretrain": context.done["pretrain"]["identity"], **context.settings.public("train.max_reviews")}


def run(context: Context, draft: Draft) -> dict[str, Any]:
    spark, prepared, pretrained = context.spark, context.done["prepare"], context.done["pretrain"]
    counts, most = prepared["reviews"], context.settings.train.max_reviews
    held = int(np.clip(most // 12, *VALIDATION_LIMITS))
    quotas = balanced_quotas(counts, most) | {pool: min(held, counts[pool]) for pool in VALIDATION}
    files = pretrained.read_files("files")
    encoder = ship(spark, pretrained["identity"], files, pretrained["precision"], load_encoder)

    sample = sample_pools(read_pools(spark, prepared), counts, quotas)
    tasks = encoder.tasks_for(spark, int(sum(quotas.values()) * prepared["mean_chars"]))
    with spark_progress(spark, "embed"):
        write_pools(embed_reviews(sample, encoder, tasks), draft.folder / "reviews")
    return {"identity": identity(draft.inputs), "reviews": quotas, "metrics": {"embed.reviews": sum(quotas.values())}}


def embed_reviews(reviews: DataFrame, encoder: Shipped[Encoder], tasks: int) -> DataFrame:
    def embed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            kept = [thin(sentences) for sentences in batch["sentences"].to_pylist()]
            vectors = encoder.get().encode([sentence for review in kept for sentence in review]).astype("<f4")
            bounds = np.cumsum([0, *map(len, kept)])
            yield pa.record_batch(
                {
                    **{name: batch[name] for name in ("review_id", "pool", "label", "draw")},
                    "size": pa.array(map(len, kept), pa.int32()),
                    "vectors": pa.array([vectors[first:end].tobytes() for first, end in pairwise(bounds)], pa.binary()),
                    "sentences": pa.array(kept, pa.list_(pa.string())),
                }
            )

    needed = reviews.select("review_id", "pool", "label", "draw", "sentences").repartition(tasks, "draw")
    return map_batches(needed, embed, SCHEMA, gpu=encoder.wants_gpu)


JOB = Job("embed", "vectors", inputs, run)
