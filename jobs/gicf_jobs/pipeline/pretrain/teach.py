"""The first half of pretraining for `fast`: the teacher scores sentences, and embeds the vocabulary."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.encoders.wordpieces import TOKENIZER_FILE, Wordpieces
from gicf_core.head import Head
from gicf_core.model import SentimentModel
from gicf_core.text.tokens import UNKNOWN, tokeniser
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import identity
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.pools import TRAINING, balanced_quotas, read_pools, row_vectors, sample_pools
from gicf_jobs.sources.labels import uniform_hash
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.spark.workers import Shipped, map_batches, ship_model

MAX_SENTENCE_CHARS = 160
"""Short sentences cost the teacher least, and say most about each of their words."""
SHARDS = 8
_SCORED = "tokens string, score double"
CORPUS_WORDS = 22_000
ALL_WORDS = 26_000
"""The teacher's own words fill the vocabulary up to this, so that words new to the corpus mean something."""
_EMOJI_RANGES = ((0x1F600, 0x1F64F), (0x1F910, 0x1F92F), (0x1F970, 0x1F97A), (0x1F44A, 0x1F44F), (0x1F493, 0x1F4AF))
EMOJI = [chr(code) for first, last in _EMOJI_RANGES for code in range(first, last + 1)] + list("❤⭐✅❌☹☺🔥🎉")


def inputs(context: Context) -> dict[str, Any]:
    assert context.teacher
    upstream = {"prepare": context.done["prepare"]["identity"], "teacher": context.teacher.model_id}
    return upstream | context.settings.public("teacher.sentences")


def run(context: Context, draft: Draft) -> dict[str, Any]:
    spark, prepared, teacher = context.spark, context.done["prepare"], context.teacher
    assert teacher
    shipped, wanted = ship_model(spark, teacher), context.settings.teacher.sentences
    folder = draft.folder / "sentences"

    per_review = sum(prepared["sentences"].values()) / sum(prepared["reviews"].values())
    quotas = balanced_quotas(prepared["reviews"], math.ceil(1.6 * wanted / per_review))
    reviews = sample_pools(read_pools(spark, prepared), prepared["reviews"], quotas)
    known = spark.createDataFrame([], _SCORED)
    if embedded := context.done.get("teacher.embed"):
        vectors = read_pools(spark, embedded).where(F.col("pool").isin(*TRAINING))
        reviews = reviews.join(vectors.select("review_id"), "review_id", "left_anti")
        known = _score_vectors(vectors, teacher.head)
        wanted = max(0, wanted - vectors.agg(F.sum("size")).collect()[0][0])
    tasks = shipped.tasks_for(spark, wanted * MAX_SENTENCE_CHARS // 2)
    sentences = choose_sentences(reviews, wanted).repartition(tasks, "draw")
    words = choose_words((prepared.location / "vocabulary.json").read_json(), teacher)
    listed = spark.createDataFrame(list(enumerate(words)), "position int, text string").repartition(tasks)
    with spark_progress(spark, "teach"):
        scored = _consult(sentences.select("text", "tokens"), shipped).select("tokens", "score")
        shuffled = scored.unionByName(known).withColumn("draw", uniform_hash("tokens")).repartition(SHARDS, "draw")
        shuffled.sortWithinPartitions("draw").write.parquet(folder.for_spark)
        _consult(listed, shipped).write.parquet((draft.folder / "words").for_spark, mode="overwrite")
    taught = spark.read.parquet(folder.for_spark_reader).count()
    return {"identity": identity(draft.inputs), "sentences": taught, "metrics": {"teach.sentences": taught}}


def choose_sentences(reviews: DataFrame, most: int) -> DataFrame:
    pairs = reviews.select(F.inline(F.arrays_zip("sentences", "tokens"))).toDF("text", "tokens").distinct()
    drawn = pairs.withColumn("draw", uniform_hash("text"))
    return drawn.orderBy(F.length("text") > MAX_SENTENCE_CHARS, "draw").limit(most)


def choose_words(corpus_words: list[str], teacher: SentimentModel) -> list[str]:
    own = Wordpieces(teacher.files).whole_words() if TOKENIZER_FILE in teacher.files else []
    return list(dict.fromkeys([UNKNOWN, *corpus_words[:CORPUS_WORDS], *EMOJI, *own]))[:ALL_WORDS]


def _score_vectors(embedded: DataFrame, head: Head) -> DataFrame:
    """The sentences that the teacher was trained on are already embedded, so their scores cost nothing."""

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tokenise = tokeniser("literal")
        for rows in filter(None, (batch.to_pylist() for batch in batches)):
            tokens = [tokenise(sentence) for row in rows for sentence in row["sentences"]]
            scores = head.scores(np.concatenate([row_vectors(row) for row in rows]))
            yield pa.record_batch({"tokens": tokens, "score": scores})

    return embedded.select("size", "vectors", "sentences").mapInArrow(score, _SCORED)


def _consult(frame: DataFrame, teacher: Shipped[SentimentModel]) -> DataFrame:
    """Add the teacher's `vector` and `score` for each `text`."""

    def consult(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = teacher.get()
        for batch in batches:
            vectors = model.embed(batch["text"].to_pylist())
            packed = pa.array([row.astype("<f4").tobytes() for row in vectors], pa.binary())
            yield batch.append_column("vector", packed).append_column("score", model.head.scores(vectors))

    schema = frame.withColumns({"vector": F.lit(None).cast("binary"), "score": F.lit(None).cast("double")}).schema
    return map_batches(frame, consult, schema, gpu=teacher.wants_gpu)


JOB = Job("teach", "lessons", inputs, run)
