"""The prepare job: label, split and tokenise the reviews into shuffled shards, and count the vocabulary."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import NoRatingsError
from gicf_core.languages import READ_CHARS, describe_shares, language_shares
from gicf_core.text.splitting import Splitter
from gicf_core.text.tokens import Style, tokeniser
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import identity
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.pools import TRAINING, VALIDATION, write_pools
from gicf_jobs.sources.labels import count_sides, labelled, uniform_hash
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER, check_rejected
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.spark.session import spark_progress

VALIDATION_REVIEWS = 1_250
VALIDATION_OF_RARER_CLASS = 25
VALIDATION_SHARE_LIMITS = (0.05, 0.2)
SHARD_CHARS = 12_000_000
MIN_SHARDS = 4
LANGUAGE_REVIEWS = 2_000
MAX_WORDS = 100_000
MIN_TRAINING, MIN_VALIDATION = 15, 3
"""Reviews of each class."""
SCHEMA = (
    "review_id string, pool string, label double, draw double, "
    "sentences array<string>, start_offsets array<int>, end_offsets array<int>, tokens array<string>"
)


def token_style(context: Context) -> Style:
    return "paper" if context.settings.preset == "paper" else "literal"


def own_settings(context: Context) -> dict[str, Any]:
    return {"tokens": token_style(context), **context.settings.public("prepare.")}


def inputs(context: Context) -> dict[str, Any]:
    assert context.source
    return {
        "source": context.source.fingerprint,
        **context.settings.public("input.max_sentences"),
        **own_settings(context),
    }


def run(context: Context, draft: Draft) -> dict[str, Any]:
    spark, settings, source = context.spark, context.settings, context.source
    assert source
    reviews = take_in(spark, source)
    assigned = assign_pools(labelled(reviews, source.name), settings.prepare.labels == "binary", reviews)
    if min(sides := count_sides(reviews)) < MIN_TRAINING + MIN_VALIDATION:
        raise _too_few(source.name, reviews, *sides)

    splitter, style = Splitter(), token_style(context)
    folder = draft.folder / REJECTED_FOLDER
    rejects = Rejects(folder, settings.input.max_sentences)
    # Sources are often sorted by class, so the shards are dealt by hash.
    shuffled = assigned.repartition(max(MIN_SHARDS, math.ceil(reviews.text_chars / SHARD_CHARS)), "draw")
    with spark_progress(spark, "prepare"):
        write_pools(split_reviews(shuffled, splitter, style, rejects), draft.folder / "reviews")
        if reviews.rejected:
            rejects.write_unreadable(reviews.frame)
        rejected = reviews.rejected | rejects.count_split()
        check_rejected(rejected, reviews.rows, source.request)
        prepared = spark.read.schema(SCHEMA).parquet((draft.folder / "reviews").for_spark_reader)
        content = F.sum(F.xxhash64("draw", "label").cast("decimal(20, 0)"))
        sizes = prepared.groupBy("pool").agg(F.count("*"), F.sum(F.size("start_offsets")), content).collect()
        counts = {pool: count for pool, count, _, _ in sizes}
        training, held = ([counts.get(pool, 0) for pool in pools] for pools in (TRAINING[:2], VALIDATION))
        if min(training) < MIN_TRAINING or min(held) < MIN_VALIDATION:
            raise _too_few(source.name, reviews, training[0] + held[0], training[1] + held[1])
        words = count_vocabulary(prepared, settings.prepare.min_count)
        sample = prepared.where(F.col("draw") < LANGUAGE_REVIEWS / sum(counts.values())).orderBy("draw")
        openings = sample.selectExpr(f"left(array_join(sentences, ' '), {READ_CHARS})").take(2 * LANGUAGE_REVIEWS)
    languages = language_shares(text for (text,) in openings)
    (draft.folder / "vocabulary.json").write_json(words)

    sentences = {pool: count for pool, _, count, _ in sizes}
    unused = reviews.rows - sum(counts.values()) - sum(rejected.values())
    lacking = "a middle rating or none" if settings.prepare.labels == "binary" else "no usable rating"
    console.say(f"Reviews: {console.describe_counts(counts)}; {unused:,} left out with {lacking}.")
    console.say(f"Sentences: {sum(sentences.values()):,}. Vocabulary: {len(words):,} words.")
    console.say(f"Languages: {describe_shares(languages) or 'unknown'}.")
    if rejected:
        console.say(f"Rejected: {console.describe_counts(rejected)}; see {draft.target / REJECTED_FOLDER}.")
    metrics = {f"prepare.{pool}_reviews": count for pool, count in counts.items()}
    return {
        # Of the texts and labels alone, so that another --keep or --by column trains nothing again.
        "identity": identity([sorted(list(map(str, row)) for row in sizes), str(reviews.scale), own_settings(context)]),
        "source": source.name,
        "digest": reviews.digest,
        "rating_scale": [reviews.scale.low, reviews.scale.high] if reviews.scale else None,
        "splitter": splitter.words,
        "languages": languages,
        "reviews": counts,
        "sentences": sentences,
        "mean_chars": reviews.text_chars / (reviews.rows - sum(reviews.rejected.values())),
        "metrics": {**metrics, "prepare.sentences": sum(sentences.values()), "prepare.vocabulary": len(words)},
    }


def assign_pools(rated: DataFrame, binary: bool, reviews: Reviews) -> DataFrame:
    """Validation goes by a hash of the text, so copies of a review never fall on both sides."""
    least, most = VALIDATION_SHARE_LIMITS
    wanted = max(VALIDATION_REVIEWS / reviews.rows, VALIDATION_OF_RARER_CLASS / max(1, min(count_sides(reviews))))
    is_polar = F.col("side") != "middle"
    held_out = is_polar & (uniform_hash("text") < min(most, max(least, wanted)))
    return (rated.where(is_polar) if binary else rated).select(
        "review_id",
        F.when(held_out, F.concat(F.lit("validation_"), "side")).otherwise(F.col("side")).alias("pool"),
        (F.round("proportion") if binary else F.col("proportion")).alias("label"),
        uniform_hash("text", "review_id").alias("draw"),
        "text",
        "source",
    )


def split_reviews(assigned: DataFrame, splitter: Splitter, style: Style, rejects: Rejects) -> DataFrame:
    words = splitter.words

    def split(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tokenise, splitter = tokeniser(style), Splitter(words)
        for batch, found in rejects.split(batches, splitter):
            texts = splitter.as_read(found.texts)
            columns = {
                **{name: batch[name] for name in ("review_id", "pool", "label", "draw")},
                "sentences": found.by_review(texts.cast(pa.string())),
                "start_offsets": found.by_review(pa.array(found.starts, pa.int32())),
                "end_offsets": found.by_review(pa.array(found.ends, pa.int32())),
                "tokens": found.by_review(pa.array(map(tokenise, texts.to_pylist()), pa.string())),
            }
            yield pa.record_batch(columns).filter(found.sizes > 0)

    return assigned.mapInArrow(split, SCHEMA)


def count_vocabulary(prepared: DataFrame, min_count: int) -> list[str]:
    """The training reviews' words, most frequent first."""
    training = prepared.where(F.col("pool").isin(*TRAINING))
    words = training.select(F.explode(F.split(F.array_join("tokens", " "), " ")).alias("word"))
    counts = words.groupBy("word").count().where((F.col("count") >= min_count) & (F.col("word") != ""))
    return [row["word"] for row in counts.orderBy(F.desc("count"), "word").limit(MAX_WORDS).collect()]


def _too_few(name: str, reviews: Reviews, negative: int, positive: int) -> NoRatingsError:
    if missing := [side for side, count in (("negative", negative), ("positive", positive)) if not count]:
        return NoRatingsError(
            f"{name} has no {' and no '.join(missing)} reviews on the scale {reviews.scale}, and training needs both "
            "classes. If the scale is wrong, set input.rating_scale."
        )
    return NoRatingsError(
        f"Too few reviews to train on: {negative:,} negative and {positive:,} positive. Each class needs "
        f"{MIN_TRAINING} for training and {MIN_VALIDATION} among those held out by a hash of their text, which takes "
        "about 30 different ones. A few hundred give far better scores."
    )


JOB = Job("prepare", "prepared", inputs, run)
