"""How long a rescoring would take, from the model's speed on an executor."""

import time
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from gicf_core.model import SentimentModel
from gicf_jobs.spark.session import task_slots
from gicf_jobs.spark.workers import map_batches, ship_model

TIMED_S = 2
SAMPLED_REVIEWS = 2_000
FIRST_BATCH_REVIEWS = 8
# Rough rates of one core, for the work around the model.
WRITTEN_CHARS_PER_S = 10e6
COPIED_BYTES_PER_S = 10e6


def scoring_seconds(reviews: DataFrame, model: SentimentModel, chars: int) -> float:
    """For `chars` of text like that of `reviews`."""
    spark = reviews.sparkSession
    shipped = ship_model(spark, model)

    def measure(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        texts = [text for batch in batches for text in batch["text"].to_pylist()]
        started = time.perf_counter()
        loading, per_char = _time_model(shipped.get(), texts, started)
        yield pa.record_batch({"loading": [loading], "per_char": [per_char]})

    sample = reviews.select("text").limit(SAMPLED_REVIEWS).coalesce(1)
    loading, per_char = map_batches(
        sample, measure, "loading double, per_char double", gpu=shipped.wants_gpu
    ).collect()[0]
    return float(loading + chars * (per_char + 1 / WRITTEN_CHARS_PER_S) / shipped.slots(spark))


def _time_model(model: SentimentModel, texts: list[str], started: float) -> tuple[float, float]:
    """Seconds to get ready, and for each character. Parts of the model load on first need, so the best batch counts."""
    model.score_reviews(texts[:FIRST_BATCH_REVIEWS])
    ready, done, rates = time.perf_counter(), 0, list[float]()
    while not rates or (done < len(texts) and time.perf_counter() - ready < TIMED_S):
        batch, before = texts[done : 2 * done + FIRST_BATCH_REVIEWS], time.perf_counter()
        model.score_reviews(batch)
        rates.append((time.perf_counter() - before) / max(1, sum(len(text.encode()) for text in batch)))
        done += len(batch)
    return ready - started, min(rates)


def copying_seconds(frame: DataFrame, size: int) -> float:
    return size / COPIED_BYTES_PER_S / task_slots(frame.sparkSession)
