"""The teach step: a teacher model scores sentences and embeds a vocabulary, for a student CNN to learn from."""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.encoders.wordpieces import TOKENIZER_FILE, Wordpieces
from gicf_core.head import Head
from gicf_core.model import SentimentModel
from gicf_core.text.tokens import UNKNOWN, tokeniser
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import Output, identity
from gicf_jobs.config import Settings
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import TRAINING, balanced_quotas, read_pools, row_vectors, sample_pools, sentences_of
from gicf_jobs.pipeline.prepare import VOCABULARY_FILE
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, identities
from gicf_jobs.sources.labels import uniform_hash
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.spark.workers import Shipped, map_batches, ship_model
from gicf_jobs.tracking.models import load_model

# These are round numbers, with no record of tuning.
SHORT_SENTENCE_CHARS = 160
"""Short sentences are taken first: they cost the teacher least, and say most about each of their words."""
OVERSAMPLING = 1.6
"""The sampled reviews hold this many times the wanted sentences, so that enough are short and distinct."""
SHARDS = 8
CORPUS_WORDS = 22_000
ALL_WORDS = 26_000
"""The teacher's own words fill the vocabulary up to this, so that words new to the corpus mean something."""

_EMOJI_RANGES = ((0x1F600, 0x1F64F), (0x1F910, 0x1F92F), (0x1F970, 0x1F97A), (0x1F44A, 0x1F44F), (0x1F493, 0x1F4AF))
EMOJI = [chr(code) for first, last in _EMOJI_RANGES for code in range(first, last + 1)] + list("❤⭐✅❌☹☺🔥🎉")
"""Faces, hands, hearts and a few signs, which are in every student's vocabulary."""
_SCORED_SCHEMA = "tokens string, score double"

_teach_step = partial(Step, job="teach", folder="lessons", command="pretrain")


def from_trained_teacher(model_step: str, vectors_step: str) -> Step:
    """The teach step, given the names of the earlier steps that wrote the teacher and the vectors it trained on."""

    def inputs(context: Context) -> Inputs:
        return _inputs(context, context.done[model_step]["identity"], context.done[vectors_step])

    def run(context: Context, draft: Draft) -> Summary:
        teacher = load_model(str(context.done[model_step].location))
        return _teach(context, draft, teacher, context.done[vectors_step])

    return _teach_step(inputs=inputs, run=run)


def from_named_teacher(name: str, settings: Settings) -> Step:
    """The teach step for an existing model: a folder or an MLflow URI."""

    @cache  # Read once, since an alias may move while the run is in progress.
    def teacher() -> SentimentModel:
        return load_model(name, settings)

    def check_it_loads(context: Context) -> None:
        teacher()

    return _teach_step(
        inputs=lambda context: _inputs(context, teacher().model_id, vectors=None),
        run=lambda context, draft: _teach(context, draft, teacher(), vectors=None),
        check_settings=check_it_loads,
    )


def _inputs(context: Context, teacher_id: str, vectors: Output | None) -> Inputs:
    """The teacher's vectors count too: with them, other sentences are scored than without."""
    return {
        **identities(context, "prepare"),
        "teacher": teacher_id,
        "teacher.vectors": vectors["identity"] if vectors else None,
        **context.settings.public("teacher.sentences"),
    }


def _teach(context: Context, draft: Draft, teacher: SentimentModel, vectors: Output | None) -> Summary:
    """Write `sentences/`, with the teacher's scores, and `words/`, with its vectors and scores.

    The sentences that are among its `vectors` cost nothing to score, so they come first and others make up the number.
    """
    spark = context.spark
    prepared = context.done["prepare"]
    shipped = ship_model(spark, teacher)
    wanted = context.settings.teacher.sentences
    sentences_a_review = sum(prepared["sentences"].values()) / sum(prepared["reviews"].values())
    quotas = balanced_quotas(prepared["reviews"], math.ceil(OVERSAMPLING * wanted / sentences_a_review))
    reviews = sample_pools(read_pools(spark, prepared), prepared["reviews"], quotas)
    already_scored = spark.createDataFrame([], _SCORED_SCHEMA)
    if vectors:
        embedded = read_pools(spark, vectors).where(F.col("pool").isin(*TRAINING))
        reviews = reviews.join(embedded.select("review_id"), "review_id", "left_anti")
        already_scored = _score_vectors(embedded, teacher.head)
        (totals,) = embedded.agg(F.sum("size").alias("sentences")).collect()
        wanted = max(0, wanted - totals["sentences"])

    tasks = shipped.tasks_for(spark, wanted * SHORT_SENTENCE_CHARS // 2)
    sentences = choose_sentences(reviews, wanted).repartition(tasks, "draw").select("text", "tokens")
    vocabulary = choose_words((prepared.location / VOCABULARY_FILE).read_json(), teacher)
    words = spark.createDataFrame(list(enumerate(vocabulary)), "position int, text string").repartition(tasks)
    sentences_folder = draft.folder / "sentences"
    with spark_progress(spark, "teach"):
        scored = _ask_teacher(sentences, shipped).select("tokens", "score").unionByName(already_scored)
        shuffled = scored.withColumn("draw", uniform_hash("tokens")).repartition(SHARDS, "draw")
        shuffled.sortWithinPartitions("draw", "score").write.parquet(sentences_folder.for_spark)
        _ask_teacher(words, shipped).write.parquet((draft.folder / "words").for_spark, mode="overwrite")
    count = spark.read.parquet(sentences_folder.for_spark_reader).count()
    return {"identity": identity(draft.inputs), "sentences": count, "metrics": {"teach.sentences": count}}


def choose_sentences(reviews: DataFrame, most: int) -> DataFrame:
    """Up to `most` distinct sentences of the reviews, as `text`, `tokens` and `draw`: short ones first, by a hash."""
    sentences = reviews.select(F.inline(F.arrays_zip("sentences", "tokens"))).toDF("text", "tokens").distinct()
    drawn = sentences.withColumn("draw", uniform_hash("text"))
    return drawn.orderBy(F.length("text") > SHORT_SENTENCE_CHARS, "draw").limit(most)


def choose_words(corpus_words: list[str], teacher: SentimentModel) -> list[str]:
    """The student's vocabulary: the corpus's commonest words, emoji, and then the words that the teacher knows."""
    teachers_words = Wordpieces(teacher.files).whole_words() if TOKENIZER_FILE in teacher.files else []
    return list(dict.fromkeys([UNKNOWN, *corpus_words[:CORPUS_WORDS], *EMOJI, *teachers_words]))[:ALL_WORDS]


def _score_vectors(embedded: DataFrame, head: Head) -> DataFrame:
    """The `tokens` and the teacher's `score` of each sentence of reviews that it has already embedded."""

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tokenise = tokeniser("literal")
        for batch in batches:
            rows = batch.to_pylist()
            if rows:
                tokens = [tokenise(sentence) for sentence in sentences_of(rows)]
                scores = head.scores(np.concatenate([row_vectors(row) for row in rows]))
                yield pa.record_batch({"tokens": tokens, "score": scores})

    return embedded.select("size", "vectors", "sentences").mapInArrow(score, _SCORED_SCHEMA)


def _ask_teacher(frame: DataFrame, teacher: Shipped[SentimentModel]) -> DataFrame:
    """Add the teacher's `vector`, as float32 bytes, and its `score` for each row's `text`."""

    def ask(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = teacher.get()
        for batch in batches:
            vectors = model.embed(batch["text"].to_pylist())
            packed = pa.array([row.astype("<f4").tobytes() for row in vectors], pa.binary())
            yield batch.append_column("vector", packed).append_column("score", model.head.scores(vectors))

    schema = frame.withColumns({"vector": F.lit(None).cast("binary"), "score": F.lit(None).cast("double")}).schema
    return map_batches(frame, ask, schema, gpu=teacher.wants_gpu)
