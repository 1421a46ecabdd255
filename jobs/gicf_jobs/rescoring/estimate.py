"""How long a scoring would take, from the model's speed on an executor."""

import time
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from gicf_core.model import SentimentModel
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.spark.session import task_slots
from gicf_jobs.spark.workers import map_batches, ship_model

# How much is timed. Round numbers; not tuned.
TIMED_S = 2
SAMPLED_REVIEWS = 2_000
FIRST_BATCH_REVIEWS = 8
# Rough rates of one core, for the work around the model. A judgement.
WRITTEN_CHARS_PER_S = 10e6
COPIED_BYTES_PER_S = 10e6
FAST_CHARS_PER_S = 3.5e6
"""One core's rate with a `fast` model, clauses and topics included, as benchmarks/speed.py measures it."""
LARGE_CHARS_PER_SLOT = 2_000_000
"""About a minute of a transformer's work on one core. Less is not worth the seconds that an estimate takes."""


def announce_slow_scoring(reviews: DataFrame, model: SentimentModel, chars: int, unit: Unit) -> None:
    """If a transformer is about to score much text, say how long that will take, and what `fast` would take."""
    spark = reviews.sparkSession
    shipped = ship_model(spark, model)
    if not shipped.is_transformer or chars < LARGE_CHARS_PER_SLOT * shipped.slots(spark):
        return
    own = console.describe_duration(scoring_seconds(reviews, model, chars, unit))
    fast = console.describe_duration(max(1, chars / FAST_CHARS_PER_S / task_slots(spark)))
    console.say(
        f"Scoring {chars / 1e6:,.0f} MB of text with this model will take about {own}, and any topics come on top. "
        f"A model of --preset fast would take about {fast}, once it is trained, and is a little less accurate."
    )


def scoring_seconds(reviews: DataFrame, model: SentimentModel, chars: int, unit: Unit) -> float:
    """Estimate the time to score and write `chars` of text like that of `reviews`, by timing a sample."""
    spark = reviews.sparkSession
    shipped = ship_model(spark, model)

    def measure(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        texts = []
        for batch in batches:
            texts += batch["text"].to_pylist()
        started = time.perf_counter()
        shipped.get().score_reviews(texts[:FIRST_BATCH_REVIEWS])
        loading = time.perf_counter() - started
        yield pa.record_batch({"loading": [loading], "per_char": [_seconds_per_char(shipped.get(), texts, unit)]})

    sample = reviews.select("text").limit(SAMPLED_REVIEWS).coalesce(1)
    timed = map_batches(sample, measure, "loading double, per_char double", gpu=shipped.wants_gpu).collect()[0]
    per_char = timed["per_char"] + 1 / WRITTEN_CHARS_PER_S
    return float(timed["loading"] + chars * per_char / shipped.slots(spark))


def _seconds_per_char(model: SentimentModel, texts: list[str], unit: Unit) -> float:
    """Time batches of doubling size, and return the best rate, since parts of the model load when first needed."""
    deadline = time.perf_counter() + TIMED_S
    rates = []
    done = 0
    while True:
        batch = texts[done : 2 * done + FIRST_BATCH_REVIEWS]
        started = time.perf_counter()
        model.score_reviews(batch, unit)
        chars = sum(len(text.encode()) for text in batch)
        rates.append((time.perf_counter() - started) / max(1, chars))
        done += len(batch)
        if done >= len(texts) or time.perf_counter() >= deadline:
            return min(rates)


def copying_seconds(spark: SparkSession, size: int) -> float:
    """Estimate the time to write `size` bytes of stored rows again."""
    return size / COPIED_BYTES_PER_S / task_slots(spark)
