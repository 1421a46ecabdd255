"""Copies of one long review, such as an advert that was posted a hundred times. The answers count them once."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_jobs.base import console

IS_COPY = "is_copy"
FEWEST_LETTERS = 40
"""A shorter text may be written by many people. A round number: in 8,672 reviews of apps, the longest text that
recurs has 21 letters."""
_NOT_LETTERS = r"[^\p{L}\p{M}]+"
_WIDE_LETTER = r"[\p{IsHan}\p{IsHiragana}\p{IsKatakana}\p{IsHangul}]"
"""One of these says about as much as two or three letters of an alphabet, so it counts as two."""


def find_copies(rows: DataFrame, text_column: str) -> DataFrame:
    """Return the `review_id` of each long review that repeats an earlier one, but for case, spacing, marks or numbers.

    `rows` are the sentences or clauses of a scores table.
    """
    piece = F.struct("sentence_index", "start_offset", _letters(F.col(text_column)).alias("letters"))
    reviews = rows.groupBy("review_id").agg(
        F.array_join(F.sort_array(F.collect_list(piece))["letters"], "").alias("letters"),
        F.min("review_date").alias("review_date"),
    )
    is_long = (
        F.length(F.regexp_replace(F.substring("letters", 1, FEWEST_LETTERS), _WIDE_LETTER, "xx")) >= FEWEST_LETTERS
    )
    long_reviews = reviews.where(is_long).select("review_id", "review_date", F.md5("letters").alias("wording"))
    place = F.expr("row_number() over (partition by wording order by review_date nulls last, review_id)")
    return long_reviews.withColumn("place", place).where("place > 1").select("review_id")


def mark_copies(rows: DataFrame, copies: DataFrame | None) -> DataFrame:
    """Return the rows with a last column, `is_copy`, which is true in the reviews that `find_copies` gave, if any."""
    if copies is None:  # This spares every later Spark job a join.
        return rows.withColumn(IS_COPY, F.lit(False))
    return rows.join(copies.withColumn(IS_COPY, F.lit(True)), "review_id", "left").fillna(False, IS_COPY)


def say_copies(count: int) -> None:
    """Tell the user how many copies were set aside, if any were."""
    if count:
        console.say(f"Copies set aside: {count:,}. A long text that was posted several times counts once.")


def _letters(text: Column) -> Column:
    """Return the text's letters alone. They are in upper case, in which "ß" and "SS" agree."""
    return F.regexp_replace(F.upper(text), _NOT_LETTERS, "")
