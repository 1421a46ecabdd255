"""Measuring a model on rated reviews and labelled sentences. `run`, `evaluate` and `promote` share it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.arrays import Floats, Ints, group_means
from gicf_core.errors import InputError
from gicf_core.metrics import Estimate, measure
from gicf_core.model import STARTER, SentimentModel
from gicf_core.neutral import NEGATIVE, POSITIVE
from gicf_core.text.columns import as_column
from gicf_jobs.base.outputs import identity
from gicf_jobs.config import Settings
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.labelled_sentences import LabelledSentences
from gicf_jobs.sources.labels import labelled, uniform_hash
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import spark_progress, start_spark
from gicf_jobs.spark.workers import map_batches, ship_model

_SCORED_SCHEMA = (
    "key double, review_id string, positive boolean, score double, verdict double, "
    "vector binary, sentences array<string>"
)
_VECTOR_TYPE = "<f4"
"""A vector travels to the driver as bytes, which is quicker than an array of numbers."""


@dataclass(frozen=True)
class ScoredReviews:
    """A bounded sample of the reviews that take a side, in an order that depends only on the data."""

    digest: str
    review_ids: list[str]
    classes: Ints
    """NEGATIVE or POSITIVE, by each review's rating."""
    scores: Floats
    """The mean of each review's sentence scores."""
    verdicts: Floats
    sentences: list[list[str]]
    vectors: Floats
    """The mean sentence vector of each. This and `sentences` are empty unless details were asked for."""


def score_rated_reviews(
    model: SentimentModel, source: Source, settings: Settings, details: bool = False
) -> ScoredReviews:
    """Score up to `evaluate.max_reviews` of the source's positive and negative reviews, and bring them to the driver.

    `details` adds their sentences and vectors, which the baselines need.
    """
    spark = start_spark(settings.spark)
    reviews = take_in(spark, _on_the_models_scale(source, model))
    sample_size = min(settings.evaluate.max_reviews, reviews.rows)
    sample = _polar_sample(reviews, source.name, sample_size)
    shipped = ship_model(spark, model)
    tasks = shipped.tasks_for(spark, reviews.text_chars * sample_size // reviews.rows)
    fields = reviews.columns.texts

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield _score_batch(shipped.get(), batch, fields, details)

    with spark_progress(spark, "evaluate"):
        rows = map_batches(sample.repartition(tasks), score, _SCORED_SCHEMA, gpu=shipped.wants_gpu).collect()
    if not rows:
        raise InputError(f"{source.name} has no positive or negative reviews to measure on.")
    rows.sort(key=lambda row: (row["key"], row["review_id"]))
    return ScoredReviews(
        digest=identity([reviews.digest, len(rows)]),
        review_ids=[row["review_id"] for row in rows],
        classes=np.array([POSITIVE if row["positive"] else NEGATIVE for row in rows]),
        scores=np.array([row["score"] for row in rows]),
        verdicts=np.array([row["verdict"] for row in rows]),
        sentences=[row["sentences"] for row in rows],
        vectors=np.stack([np.frombuffer(row["vector"], dtype=_VECTOR_TYPE) for row in rows]),
    )


def _on_the_models_scale(source: Source, model: SentimentModel) -> Source:
    """The source, to be read on the scale of the model's training ratings unless its own are plainly on another.

    A small test set may lack the ends of its scale. Ratings of 2 to 5 out of 10 would then be taken for stars.
    """
    if model.manifest["preset"] == STARTER:  # Its training ratings were not the user's.
        return source
    return source.expecting(RatingScale(*model.manifest["rating_scale"]))


def _polar_sample(reviews: Reviews, name: str, size: int) -> DataFrame:
    """At most `size` of the reviews whose rating takes a side, chosen by `key`, a hash of their text."""
    polar = labelled(reviews, name).where("side != 'middle'")
    is_positive = F.col("side") == "positive"
    sample = polar.select(uniform_hash("text").alias("key"), "review_id", is_positive.alias("positive"), "text")
    if size < reviews.rows:
        return sample.orderBy("key", "review_id").limit(size)
    return sample


def _score_batch(model: SentimentModel, batch: pa.RecordBatch, fields: Sequence[str], details: bool) -> pa.RecordBatch:
    """A row of _SCORED_SCHEMA for each review that holds a sentence. `fields` names the columns joined into `text`."""
    sentences = model.splitter.split_all(batch["text"])
    has_sentences = sentences.sizes > 0
    kept = batch.filter(has_sentences)
    if details:
        vectors = model.embed(sentences.texts)
        scored = model.score_batch(sentences, fields, vectors)
        means = group_means(vectors, sentences.sizes[has_sentences]).astype(_VECTOR_TYPE)
        mean_vectors = [mean.tobytes() for mean in means]
        texts = sentences.by_review(sentences.texts).filter(has_sentences).to_pylist()
    else:
        scored = model.score_batch(sentences, fields)
        mean_vectors = [b""] * len(kept)
        texts = [[]] * len(kept)
    return pa.record_batch(
        {
            "key": kept["key"],
            "review_id": kept["review_id"],
            "positive": kept["positive"],
            "score": pa.array(scored.review_scores, pa.float64()),
            "verdict": pa.array(scored.verdicts, pa.float64()),
            "vector": pa.array(mean_vectors, pa.binary()),
            "sentences": pa.array(texts, pa.list_(pa.string())),
        }
    )


def verdict_figures(rated: ScoredReviews) -> dict[str, Estimate]:
    """The accuracy and the AUC of the reviews' verdicts. There is no AUC if the reviews are all of one class."""
    figures = measure(rated.verdicts, rated.classes)
    return {f"verdict_{name}": figures[name] for name in ("accuracy", "auc") if name in figures}


def score_labelled(model: SentimentModel, labelled: LabelledSentences, vectors: Floats | None = None) -> Floats:
    """Score each labelled sentence or clause, in context where the file has whole reviews.

    A caller that has already embedded the texts passes their `vectors`.
    """
    texts = as_column(labelled.texts)
    sizes = np.bincount(labelled.groups)
    if labelled.counts is not None:
        return model.score_clauses(texts, sizes, labelled.counts)
    readings = model.read(texts) if vectors is None else model.head.read(vectors)
    return model.in_context(model.with_answers(readings, texts, sizes), texts, sizes)


def as_metrics(prefix: str, figures: Mapping[str, Estimate]) -> dict[str, float]:
    """Figures and the ends of their intervals under MLflow's names, which are the same in every command."""
    metrics = {}
    for name, figure in figures.items():
        metrics[f"{prefix}.{name}"] = figure.value
        metrics[f"{prefix}.{name}_low"] = figure.low
        metrics[f"{prefix}.{name}_high"] = figure.high
    return metrics


def describe_figures(figures: Mapping[str, Estimate]) -> str:
    """The figures on one line, as in "accuracy 91.0% (89.2% to 92.6%), auc ..."."""
    return ", ".join(f"{name} {each.value:.1%} ({each.low:.1%} to {each.high:.1%})" for name, each in figures.items())
