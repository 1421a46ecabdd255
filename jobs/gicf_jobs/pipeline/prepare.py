"""The prepare step: label, split and tokenise the reviews into shuffled shards, and count the vocabulary."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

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
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import POLAR, TRAINING, VALIDATION, write_pools
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, other_inputs_error
from gicf_jobs.sources.labels import count_sides, labelled, uniform_hash
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.rows.generated_ids import IDS_VERSION
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER, check_rejected
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.spark.session import spark_progress

FOLDER = "prepared"
VOCABULARY_FILE = "vocabulary.json"
SCHEMA = (
    "review_id string, pool string, label double, draw double, "
    "sentences array<string>, start_offsets array<int>, end_offsets array<int>, tokens array<string>"
)

# These are round numbers, with no record of tuning.
VALIDATION_REVIEWS = 1_250
VALIDATION_OF_RARER_CLASS = 25
MIN_VALIDATION_SHARE = 0.05
MAX_VALIDATION_SHARE = 0.2
"""The held-out share aims at both counts above, within these limits."""
MIN_TRAINING = 15
MIN_VALIDATION = 3
"""The fewest reviews of each class that a model is trained and checked on."""
SHARD_CHARS = 12_000_000
MIN_SHARDS = 4
LANGUAGE_REVIEWS = 2_000
"""About how many reviews have their language identified."""
MAX_WORDS = 100_000
_IDLE_SETTINGS = ("input.keep", "input.max_rejected_share")
"""The `input.` settings that change nothing that a model learns from."""


@dataclass(frozen=True)
class PoolSizes:
    """What was written to each pool, by its name."""

    reviews: dict[str, int]
    sentences: dict[str, int]
    checksums: dict[str, str]
    """Of the reviews' ids, texts and labels, whatever their order."""


def step(token_style: Style) -> Step:
    """The prepare step, which writes tokens in this style for a CNN to learn from."""
    return Step(
        job="prepare",
        folder=FOLDER,
        command="prepare",
        inputs=partial(_inputs, token_style),
        environment=_source_state,
        run=partial(_prepare, token_style),
    )


def _inputs(token_style: Style, context: Context) -> Inputs:
    return {"tokens": token_style, **context.settings.public("prepare.")}


def _source_state(context: Context) -> Inputs:
    """What was read, and how. A later command may be given no source, so it uses `check_same_reviews` instead."""
    assert context.source
    reading = {key: value for key, value in context.settings.public("input.").items() if key not in _IDLE_SETTINGS}
    return {
        "source": context.source.fingerprint,
        "generated_ids": IDS_VERSION,
        **reading,
    }


def check_same_reviews(context: Context) -> None:
    """Refuse a later command's `--input` unless it holds the prepared reviews. A database is taken as it was read."""
    prepared = context.done["prepare"]
    if context.source is None or context.source.is_live:
        return
    state = _source_state(context)
    changed = [key for key in ("source", "input.max_sentences") if prepared.inputs[key] != state[key]]
    if changed == ["source"]:  # A copy of a file has another fingerprint, so the reviews themselves decide.
        reviews = take_in(context.spark, context.source)
        if reviews.digest == prepared["digest"] and scale_ends(reviews) == prepared["rating_scale"]:
            return
    if changed:
        raise other_inputs_error(prepared.location, changed, "prepare")


def _prepare(token_style: Style, context: Context, draft: Draft) -> Summary:
    """Write the pools, the rejected rows and the vocabulary. Raise NoRatingsError if a class is too small."""
    spark = context.spark
    settings = context.settings
    source = context.source
    assert source
    reviews = take_in(spark, source)
    is_binary = settings.prepare.labels == "binary"
    assigned = assign_pools(labelled(reviews, source.name), is_binary, reviews)
    negative, positive = count_sides(reviews)
    if min(negative, positive) < MIN_TRAINING + MIN_VALIDATION:
        raise _too_few(source.name, reviews, negative, positive)

    splitter = Splitter()
    rejects = Rejects(draft.folder / REJECTED_FOLDER, settings.input.max_sentences)
    shards = max(MIN_SHARDS, math.ceil(reviews.text_chars / SHARD_CHARS))
    with spark_progress(spark, "prepare"):
        # Sources are often sorted by class, so the shards are dealt by hash.
        shuffled = assigned.repartition(shards, "draw")
        write_pools(split_reviews(shuffled, splitter, token_style, rejects), draft.folder / "reviews")
        if reviews.rejected:
            rejects.write_unreadable(reviews.frame)
        rejected = reviews.rejected | rejects.count_split()
        check_rejected(rejected, reviews.rows, source.request)
        prepared = spark.read.schema(SCHEMA).parquet((draft.folder / "reviews").for_spark_reader)
        sizes = _measure_pools(prepared)
        _check_pool_sizes(sizes.reviews, source.name, reviews)
        words = count_vocabulary(prepared, settings.prepare.min_count)
        languages = _sample_languages(prepared, sum(sizes.reviews.values()))
    (draft.folder / VOCABULARY_FILE).write_json(words)

    sentences = sum(sizes.sentences.values())
    unused = reviews.rows - sum(sizes.reviews.values()) - sum(rejected.values())
    lacking = "a middle rating or none" if is_binary else "no usable rating"
    console.say(f"Reviews: {console.describe_counts(sizes.reviews)}; {unused:,} left out with {lacking}.")
    console.say(f"Sentences: {sentences:,}. Vocabulary: {len(words):,} words.")
    console.say(f"Languages: {describe_shares(languages) or 'unknown'}.")
    if rejected:
        console.say(f"Rejected: {console.describe_counts(rejected)}; see {draft.target / REJECTED_FOLDER}.")

    # Of what was written and not of the source, so that another --keep or --by column trains nothing again.
    # The number of shards counts because it decides the order of the training batches.
    without_source = {key: value for key, value in draft.inputs.items() if key not in _source_state(context)}
    metrics = {f"prepare.{pool}_reviews": count for pool, count in sizes.reviews.items()}
    return {
        "identity": identity([vars(sizes), shards, str(reviews.scale), without_source]),
        "source": source.name,
        "digest": reviews.digest,
        "rating_scale": scale_ends(reviews),
        "splitter": splitter.words,
        "languages": languages,
        "reviews": sizes.reviews,
        "sentences": sizes.sentences,
        "mean_chars": reviews.text_chars / (reviews.rows - sum(reviews.rejected.values())),
        "metrics": {**metrics, "prepare.sentences": sentences, "prepare.vocabulary": len(words)},
    }


def assign_pools(rated: DataFrame, is_binary: bool, reviews: Reviews) -> DataFrame:
    """Give each rated review its `pool`, its `label` from 0 to 1, and its `draw` for shuffling.

    Validation goes by a hash of the text, so copies of a review never fall on both sides.
    """
    rarer_class = max(1, min(count_sides(reviews)))
    wanted_share = max(VALIDATION_REVIEWS / reviews.rows, VALIDATION_OF_RARER_CLASS / rarer_class)
    held_out_share = min(MAX_VALIDATION_SHARE, max(MIN_VALIDATION_SHARE, wanted_share))
    is_polar = F.col("side") != "middle"
    is_held_out = is_polar & (uniform_hash("text") < held_out_share)
    return (rated.where(is_polar) if is_binary else rated).select(
        "review_id",
        F.when(is_held_out, F.concat(F.lit("validation_"), "side")).otherwise(F.col("side")).alias("pool"),
        (F.round("proportion") if is_binary else F.col("proportion")).alias("label"),
        uniform_hash("text", "review_id").alias("draw"),
        "text",
        "source",
    )


def split_reviews(assigned: DataFrame, splitter: Splitter, style: Style, rejects: Rejects) -> DataFrame:
    """Replace each review's text by its sentences, their offsets and their tokens.

    A review with no sentence, or with too many, goes to `rejects` and has no row.
    """
    word_lists = splitter.words

    def split(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tokenise = tokeniser(style)
        splitter = Splitter(word_lists)
        for batch, sentences in rejects.split(batches, splitter):
            texts = splitter.as_read(sentences.texts)
            columns = {
                **{name: batch[name] for name in ("review_id", "pool", "label", "draw")},
                "sentences": sentences.by_review(texts.cast(pa.string())),
                "start_offsets": sentences.by_review(pa.array(sentences.starts, pa.int32())),
                "end_offsets": sentences.by_review(pa.array(sentences.ends, pa.int32())),
                "tokens": sentences.by_review(pa.array(map(tokenise, texts.to_pylist()), pa.string())),
            }
            yield pa.record_batch(columns).filter(sentences.sizes > 0)

    return assigned.mapInArrow(split, SCHEMA)


def count_vocabulary(prepared: DataFrame, min_count: int) -> list[str]:
    """The words that occur at least `min_count` times in the training reviews, most frequent first."""
    training = prepared.where(F.col("pool").isin(*TRAINING))
    words = training.select(F.explode(F.split(F.array_join("tokens", " "), " ")).alias("word"))
    counts = words.groupBy("word").count().where((F.col("count") >= min_count) & (F.col("word") != ""))
    return [row["word"] for row in counts.orderBy(F.desc("count"), "word").limit(MAX_WORDS).collect()]


def scale_ends(reviews: Reviews) -> list[float] | None:
    """The worst and the best rating, as the prepare step records them; None if the reviews have no scale."""
    return [reviews.scale.low, reviews.scale.high] if reviews.scale else None


def _measure_pools(prepared: DataFrame) -> PoolSizes:
    totals = prepared.groupBy("pool").agg(
        F.count("*").alias("reviews"),
        F.sum(F.size("start_offsets")).alias("sentences"),
        F.sum(F.xxhash64("draw", "label").cast("decimal(20, 0)")).alias("checksum"),
    )
    rows = totals.collect()
    return PoolSizes(
        reviews={row["pool"]: row["reviews"] for row in rows},
        sentences={row["pool"]: row["sentences"] for row in rows},
        checksums={row["pool"]: str(row["checksum"]) for row in rows},
    )


def _check_pool_sizes(counts: Mapping[str, int], source_name: str, reviews: Reviews) -> None:
    """Raise NoRatingsError unless each class has enough reviews both to train on and to hold out."""
    fewest_training = min(counts.get(pool, 0) for pool in POLAR)
    fewest_held_out = min(counts.get(pool, 0) for pool in VALIDATION)
    if fewest_training < MIN_TRAINING or fewest_held_out < MIN_VALIDATION:
        negative = counts.get("negative", 0) + counts.get("validation_negative", 0)
        positive = counts.get("positive", 0) + counts.get("validation_positive", 0)
        raise _too_few(source_name, reviews, negative, positive)


def _sample_languages(prepared: DataFrame, review_count: int) -> dict[str, float]:
    """Each language's share of the reviews, judged by how a sample of them begin."""
    sample = prepared.where(F.col("draw") < LANGUAGE_REVIEWS / review_count).orderBy("draw")
    openings = sample.selectExpr(f"left(array_join(sentences, ' '), {READ_CHARS}) as opening")
    return language_shares(row["opening"] for row in openings.take(2 * LANGUAGE_REVIEWS))


def _too_few(source_name: str, reviews: Reviews, negative: int, positive: int) -> NoRatingsError:
    """The error for a source with these counts of negative and positive reviews, of which one is too small."""
    missing = [side for side, count in (("negative", negative), ("positive", positive)) if not count]
    if missing:
        return NoRatingsError(
            f"{source_name} has no {' and no '.join(missing)} reviews on the scale {reviews.scale}, and training needs "
            "both classes. If the scale is wrong, set input.rating_scale."
        )
    return NoRatingsError(
        f"Too few reviews to train on: {negative:,} negative and {positive:,} positive. Each class needs "
        f"{MIN_TRAINING} for training and {MIN_VALIDATION} among those held out by a hash of their text, which takes "
        "about 30 different ones. A few hundred give far better scores."
    )
