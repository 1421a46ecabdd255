"""The sentences and reviews that the report shows. Their number and length are capped, whatever the corpus."""

from collections.abc import Collection, Iterable
from typing import Any

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from gicf_jobs.report.counts import NO_GROUP
from gicf_jobs.sources.labels import uniform_hash

QUOTE_CHARS = 400
ID_CHARS = 200
READABLE_CHARS = (25, 300)
"""Sentences of this length are quoted first: shorter ones name nothing, and longer ones go unread."""
OVERALL_QUOTES = 100
GROUP_QUOTES = 5
SAMPLED_REVIEWS = 320
REVIEW_SENTENCES = 40
REVIEW_CHARS = 3_000
REPEATS = 5
"""A sentence that occurs this often is quoted from one review only."""
BOILERPLATE_CHARS = 40
"""A repeated sentence this long is boilerplate. A shorter one, such as "Stopped working.", recurs naturally."""


def find_repeats(sentences: DataFrame) -> DataFrame:
    copies = sentences.groupBy("wording").agg(F.count("*").alias("copies"), F.min("review").alias("first_review"))
    return copies.where(F.col("copies") >= REPEATS).drop("copies")


def mark_repeats(sentences: DataFrame, repeats: DataFrame) -> DataFrame:
    marks = {
        "is_copy": F.coalesce(F.col("review") != F.col("first_review"), F.lit(False)),
        "is_boilerplate": F.col("first_review").isNotNull() & (F.length("sentence") >= BOILERPLATE_CHARS),
    }
    return sentences.join(repeats, "wording", "left").withColumns(marks).drop("first_review")


def ranked_quote() -> Column:
    """A sentence with what the page shows of its review. In ascending order the best quote comes first."""
    return F.struct(
        (~F.length("sentence").between(*READABLE_CHARS)).alias("awkward"),
        (-F.abs(F.col("score") - 0.5)).alias("weakness"),
        *_shown(),
    )


def _shown() -> list[Column]:
    return [
        *map(F.col, ("review", "sentence_index", "score", "label", "group", "side", "rating")),
        F.col("date").cast("string").alias("date"),
        shortened("review_id", ID_CHARS).alias("review_id"),
        shortened("sentence", QUOTE_CHARS).alias("sentence"),
    ]


def shortened(name: str, chars: int) -> Column:
    return F.expr(f"if(length({name}) > {chars}, concat(left({name}, {chars}), '…'), {name})")


def strongest(sentences: DataFrame) -> tuple[list[Row], list[Row]]:
    """Of each label, the strongest of all and the strongest that go against their rating: overall, then by group."""
    against = F.expr("side in ('positive', 'negative') and side != label")
    contests = F.array(
        *(
            F.when(
                (against if hidden else F.lit(True)) & (F.lit(overall) | (F.col("group") != NO_GROUP)),
                F.struct(F.lit(hidden).alias("hidden"), (F.lit(NO_GROUP) if overall else F.col("group")).alias("of")),
            )
            for hidden in (False, True)
            for overall in (False, True)
        )
    )
    entries = sentences.where("label != 'neutral' and not is_copy").select(
        "label", ranked_quote().alias("quote"), F.explode(contests).alias("contest")
    )
    entries = entries.where("contest is not null").selectExpr("label", "contest.*", "quote")
    # Plain columns sort several times faster than the whole struct.
    order = (f"quote.{name}" for name in ("weakness", "review", "sentence_index"))
    place = F.row_number().over(Window.partitionBy("label", "hidden", "of").orderBy("quote.awkward", *order))
    winners = entries.withColumn("place", place).where(F.col("place") <= OVERALL_QUOTES)
    rows = winners.where(f"place <= {GROUP_QUOTES} or `of` = {NO_GROUP}").collect()
    overall = [row["quote"] for row in rows if row["of"] == NO_GROUP]
    return overall, [row["quote"] for row in rows if row["of"] != NO_GROUP]


def among(reviews: Collection[int]) -> Column:
    """As SQL, because `isin` makes several calls to the JVM for each value."""
    return F.expr(f"review in ({', '.join(f'{review}L' for review in reviews) or 'null'})")


def whole_reviews(sentences: DataFrame, wanted: Collection[int], reviews: int) -> list[Row]:
    """The opening sentences of the wanted reviews and of a fair sample of the others."""
    chosen = among(wanted) | (uniform_hash("review") < SAMPLED_REVIEWS / reviews)
    opening = (F.col("sentence_index") < REVIEW_SENTENCES) & (F.col("start_offset") < REVIEW_CHARS)
    return sentences.where(chosen & opening).select(*_shown()).collect()


def arrange(rows: Iterable[Row], lengths: dict[int, int]) -> list[dict[str, Any]]:
    """Each review once, with whichever of its sentences were collected."""
    reviews: dict[int, dict[str, Any]] = {}
    for row in sorted(rows, key=lambda row: (row["review"], row["sentence_index"])):
        about = {name: row[name] for name in ("review_id", "group", "side", "rating", "date")}
        review = reviews.setdefault(row["review"], {**about, "length": lengths.get(row["review"]), "sentences": {}})
        review["sentences"][row["sentence_index"]] = [round(row["score"], 6), row["label"], row["sentence"]]
    return [{"key": str(key), **review} for key, review in reviews.items()]
