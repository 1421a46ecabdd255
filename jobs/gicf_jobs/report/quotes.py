"""The sentences and reviews that the report shows. Their number and length are capped, whatever the corpus."""

from collections.abc import Collection, Iterable
from typing import Any

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from gicf_core.neutral import LABELS
from gicf_jobs.inference.groups import NO_GROUP
from gicf_jobs.inference.quoting import quote_rank
from gicf_jobs.sources.labels import uniform_hash

# Round numbers that keep the page small; not tuned.
QUOTE_CHARS = 400
ID_CHARS = 200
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
    """Return each `wording` that many sentences have, with the `first_review`, from which alone it may be quoted."""
    wordings = sentences.groupBy("wording").agg(F.count("*").alias("uses"), F.min("review").alias("first_review"))
    return wordings.where(F.col("uses") >= REPEATS).drop("uses")


def mark_repeats(sentences: DataFrame, repeats: DataFrame) -> DataFrame:
    """Add `is_repeat`, for a sentence that is quoted from another review, and `is_boilerplate`."""
    marks = {
        "is_repeat": F.coalesce(F.col("review") != F.col("first_review"), F.lit(False)),
        "is_boilerplate": F.col("first_review").isNotNull() & (F.length("sentence") >= BOILERPLATE_CHARS),
    }
    return sentences.join(repeats, "wording", "left").withColumns(marks).drop("first_review")


def ranked_quote() -> Column:
    """Return a sentence as a struct, with what the page shows of its review. In ascending order the best is first."""
    return F.struct(*_shown_columns())


def _shown_columns() -> list[Column]:
    return [
        quote_rank("sentence").alias("rank"),
        *map(F.col, ("review", "sentence_index", "score", "label", "group", "side", "rating")),
        F.col("date").cast("string").alias("date"),
        _shortened("review_id", ID_CHARS).alias("review_id"),
        _shortened("sentence", QUOTE_CHARS).alias("sentence"),
    ]


def _shortened(name: str, chars: int) -> Column:
    return F.expr(f"if(length({name}) > {chars}, concat(left({name}, {chars}), '…'), {name})")


def strongest(sentences: DataFrame) -> tuple[list[Row], list[Row]]:
    """Return the best complaints and praise of the whole table, and those of each large group.

    Sentences that go against their review's rating are also ranked among themselves, so that some are always shown.
    """
    goes_against_rating = F.expr("side in ('positive', 'negative') and side != label")
    # NO_GROUP stands for the ranking of the whole table.
    scopes = F.array_distinct(F.array(F.lit(NO_GROUP), F.col("group")))
    selections = F.when(goes_against_rating, F.array(F.lit("all"), F.lit("against"))).otherwise(F.array(F.lit("all")))
    polar = sentences.where("label != 'neutral' and not is_repeat")
    entries = polar.select("label", ranked_quote().alias("quote"), selections.alias("among"), scopes.alias("scope"))
    entries = entries.withColumn("among", F.explode("among")).withColumn("scope", F.explode("scope"))
    # Plain columns sort several times faster than the whole struct.
    ranking = Window.partitionBy("label", "among", "scope").orderBy(
        "quote.rank", "quote.review", "quote.sentence_index"
    )
    best = entries.withColumn("place", F.row_number().over(ranking)).where(F.col("place") <= OVERALL_QUOTES)
    rows = best.where(f"place <= {GROUP_QUOTES} or scope = {NO_GROUP}").collect()
    overall = [row["quote"] for row in rows if row["scope"] == NO_GROUP]
    by_group = [row["quote"] for row in rows if row["scope"] != NO_GROUP]
    return overall, by_group


def whole_reviews(sentences: DataFrame, wanted: Collection[int], all_reviews: int) -> list[Row]:
    """Return the opening sentences of the wanted reviews and of a fair sample of the others."""
    is_chosen = _is_among(wanted) | (uniform_hash("review") < SAMPLED_REVIEWS / all_reviews)
    is_opening = (F.col("sentence_index") < REVIEW_SENTENCES) & (F.col("start_offset") < REVIEW_CHARS)
    return sentences.where(is_chosen & is_opening).select(*_shown_columns()).collect()


def review_lengths(reviews: DataFrame, wanted: Collection[int]) -> dict[int, int]:
    """Return the number of sentences in each wanted review, from rows that count a review's sentences by label."""
    lengths = reviews.where(_is_among(wanted)).selectExpr("review", f"{' + '.join(LABELS)} as length")
    return {row["review"]: row["length"] for row in lengths.collect()}


def _is_among(reviews: Collection[int]) -> Column:
    """Return whether the row's `review` is one of these. It is SQL because `isin` calls the JVM for each value."""
    listed = ", ".join(f"{review}L" for review in reviews)
    return F.expr(f"review in ({listed or 'null'})")


def arrange(rows: Iterable[Row], lengths: dict[int, int]) -> list[dict[str, Any]]:
    """Return each review once, with whichever of its sentences were collected, as [score, label, text, rank]."""
    reviews: dict[int, dict[str, Any]] = {}
    for row in sorted(rows, key=lambda row: (row["review"], row["sentence_index"])):
        about = {name: row[name] for name in ("review_id", "group", "side", "rating", "date")}
        review = reviews.setdefault(row["review"], {**about, "length": lengths.get(row["review"]), "sentences": {}})
        sentence = [round(row["score"], 6), row["label"], row["sentence"], round(row["rank"], 6)]
        review["sentences"][row["sentence_index"]] = sentence
    return [{"key": str(key), **review} for key, review in reviews.items()]
