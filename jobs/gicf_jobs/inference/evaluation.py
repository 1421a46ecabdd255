"""Measuring a model on rated reviews and labelled sentences. `run`, `evaluate` and `promote` share it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.arrays import Floats, Ints, group_means
from gicf_core.errors import InputError
from gicf_core.metrics import Estimate, measure
from gicf_core.model import SentimentModel
from gicf_core.neutral import NEGATIVE, POSITIVE
from gicf_core.text.clauses import without_connectives
from gicf_core.text.columns import as_column
from gicf_jobs.base import console
from gicf_jobs.base.outputs import identity
from gicf_jobs.config import Settings
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.labelled_sentences import LabelledSentences
from gicf_jobs.sources.labels import labelled, uniform_hash
from gicf_jobs.sources.reviews import take_in
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import spark_progress, start_spark
from gicf_jobs.spark.workers import map_batches, ship_model

_SCHEMA = (
    "key double, review_id string, positive boolean, score double, verdict double, vector binary, sentences "
    "array<string>"
)


@dataclass(frozen=True)
class ScoredReviews:
    """A bounded sample of the reviews that take a side, in an order that depends only on the data."""

    digest: str
    review_ids: list[str]
    classes: Ints
    scores: Floats
    verdicts: Floats
    sentences: list[list[str]]
    vectors: Floats
    """The mean sentence vector of each. This and `sentences` are empty unless details were asked for."""


def score_rated_reviews(
    model: SentimentModel, source: Source, settings: Settings, details: bool = False
) -> ScoredReviews:
    spark, most = start_spark(settings.spark), settings.evaluate.max_reviews
    reviews, shipped = take_in(spark, source), ship_model(spark, model)
    polar = labelled(reviews, source.name).where("side != 'middle'")
    trained_on = RatingScale(*model.manifest["rating_scale"])
    if reviews.scale != trained_on and not settings.input.rating_scale:
        console.warn(
            f"These ratings seem to run from {reviews.scale}, and the model's ran from {trained_on}. "
            "If they share a scale, set input.rating_scale, or the figures will be wrong."
        )
    sample = polar.select(uniform_hash("text").alias("key"), "review_id", polar["side"] == "positive", "text")
    sample = sample.toDF("key", "review_id", "positive", "text")
    if reviews.rows > most:
        sample = sample.orderBy("key", "review_id").limit(most)
    tasks = shipped.tasks_for(spark, reviews.text_chars * min(most, reviews.rows) // reviews.rows)

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer = shipped.get()
        for batch in batches:
            found = scorer.splitter.split_all(batch["text"])
            filled = found.sizes > 0
            sizes, vectors = found.sizes[filled], scorer.embed(found.texts)
            means, sentences = group_means(vectors, sizes).astype("<f4"), found.by_review(found.texts).filter(filled)
            read = scorer.head.read(vectors)
            added = {
                "score": scorer.head.review_scores(scorer.in_context(read, found.texts, sizes), sizes),
                "verdict": scorer.verdicts(read, found.texts, sizes),
                "vector": pa.array([mean.tobytes() if details else b"" for mean in means], pa.binary()),
                "sentences": pa.array(sentences.to_pylist() if details else [[]] * len(sizes), pa.list_(pa.string())),
            }
            kept = batch.filter(filled)
            yield pa.record_batch({**{name: kept[name] for name in ("key", "review_id", "positive")}, **added})

    with spark_progress(spark, "evaluate"):
        rows = map_batches(sample.repartition(tasks), score, _SCHEMA, gpu=shipped.wants_gpu).collect()
    if not rows:
        raise InputError(f"{source.name} has no positive or negative reviews to measure on.")
    rows.sort(key=lambda row: row[:2])
    return ScoredReviews(
        digest=identity([reviews.digest, len(rows)]),
        review_ids=[row["review_id"] for row in rows],
        classes=np.array([POSITIVE if row["positive"] else NEGATIVE for row in rows]),
        scores=np.array([row["score"] for row in rows]),
        verdicts=np.array([row["verdict"] for row in rows]),
        sentences=[row["sentences"] for row in rows],
        vectors=np.stack([np.frombuffer(row["vector"], dtype="<f4") for row in rows]),
    )


def verdict_figures(rated: ScoredReviews) -> dict[str, Estimate]:
    return {
        f"verdict_{name}": figure
        for name, figure in measure(rated.verdicts, rated.classes).items()
        if name in ("accuracy", "auc")
    }


def score_labelled(model: SentimentModel, labelled: LabelledSentences, vectors: Floats | None = None) -> Floats:
    """In context, where the file has whole reviews."""
    texts = as_column(labelled.texts)
    if (counts := labelled.counts) is not None:
        read = model.read(pc.if_else(np.repeat(counts > 1, counts), without_connectives(texts), texts))
    else:
        read = model.read(texts) if vectors is None else model.head.read(vectors)
    return model.in_context(read, texts, np.bincount(labelled.groups), labelled.counts)


def as_metrics(prefix: str, figures: Mapping[str, Estimate]) -> dict[str, float]:
    """MLflow's names for figures and their intervals, the same in every command."""
    return {
        f"{prefix}.{name}{suffix}": value
        for name, figure in figures.items()
        for suffix, value in (("", figure.value), ("_low", figure.low), ("_high", figure.high))
    }


def describe_figures(figures: Mapping[str, Estimate]) -> str:
    return ", ".join(f"{name} {each.value:.1%} ({each.low:.1%} to {each.high:.1%})" for name, each in figures.items())
