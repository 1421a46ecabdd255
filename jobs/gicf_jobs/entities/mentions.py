"""The clauses that mention each entity, from every row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.entities import Entity, hide_stops_in_names, mention_interval
from gicf_core.model import SentimentModel
from gicf_core.text.clauses import find_cuts
from gicf_jobs.spark.workers import Shipped, map_batches

QUOTES_PER_SIDE = 2
QUOTE_CHARS = 500


def find_mentions(reviews: DataFrame, entities: Sequence[Entity], shipped: Shipped[SentimentModel]) -> DataFrame:
    """One row for each clause and entity that it names. Only those clauses are encoded."""
    patterns = [(entity.name, entity.pattern()) for entity in entities]

    def find(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = shipped.get()
        clean = model.splitter.markup.clean
        for batch in batches:
            found = []
            for row, text in enumerate(batch["text"].to_pylist()):
                plain = clean(text)
                named = [(name, pattern) for name, pattern in patterns if pattern.search(plain)]
                unbroken = hide_stops_in_names(text, [pattern for _, pattern in named])
                for start, end, _ in model.splitter.split(unbroken) if named else ():
                    sentence = clean(text[start:end])
                    found += [(row, name, each) for name, pattern in named for each in _naming(pattern, sentence)]
            if found:
                rows, names, sentences = map(list, zip(*found, strict=True))
                own = {name: batch[name].take(rows) for name in ("context", "review_id")}
                quotes = [sentence[:QUOTE_CHARS] for sentence in sentences]
                yield pa.record_batch(
                    {**own, "entity": names, "quote": quotes, "score": model.score_sentences(sentences)}
                )

    schema = "context string, review_id string, entity string, quote string, score double"
    return map_batches(reviews.select("context", "review_id", "text"), find, schema, gpu=shipped.wants_gpu)


def _naming(pattern: re.Pattern[str], sentence: str) -> list[str]:
    """The clauses that hold the name. No clause ends inside it."""
    if not (names := [found.span() for found in pattern.finditer(sentence)]):
        return []
    cuts = [cut for cut in find_cuts([sentence])[0] if not any(start < cut < end for start, end in names)]
    clauses = (sentence[start:end].strip() for start, end in pairwise([0, *cuts, len(sentence)]))
    return [clause for clause in clauses if pattern.search(clause)]


def mention_figures(mentions: DataFrame) -> DataFrame:
    """By context and entity: `mentions`, `mentioning_reviews`, and their mean score with its interval."""
    by_review = mentions.groupBy("context", "entity", "review_id").agg(
        F.count("*").alias("n"), F.sum("score").alias("total")
    )
    mean = "(sum(total) / sum(n))"
    sums = by_review.groupBy("context", "entity").agg(
        F.expr(f"{mean} as mean"),
        F.expr("sum(n) as mentions"),
        F.expr("count(*) as mentioning_reviews"),
        F.expr(f"sum(total * total) - 2 * {mean} * sum(total * n) + pow({mean}, 2) * sum(n * n) as residuals"),
    )

    def add_intervals(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            low, high = mention_interval(*(column.to_numpy() for column in batch.columns[2:]))
            yield batch.drop_columns(["residuals"]).append_column("low", low).append_column("high", high)

    schema = (
        "context string, entity string, mean double, mentions long, mentioning_reviews long, low double, high double"
    )
    return sums.mapInArrow(add_intervals, schema)


def strongest_quotes(mentions: DataFrame) -> DataFrame:
    """By context and entity: the strongest on each side of 0.5, the strongest of all first."""
    distinct = mentions.groupBy("context", "entity", "quote").agg(F.max("score").alias("score"))
    ranked = distinct.withColumn("weakness", -F.abs(F.col("score") - 0.5)).withColumn(
        "place", F.expr("row_number() over (partition by context, entity, score > 0.5 order by weakness, quote)")
    )
    best = ranked.where(F.col("place") <= QUOTES_PER_SIDE).groupBy("context", "entity")
    return best.agg(F.expr("sort_array(collect_list(struct(weakness, quote))).quote as quotes"))
