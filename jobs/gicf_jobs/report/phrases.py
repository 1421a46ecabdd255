"""The words and phrases that are over-represented in complaints: found on a sample, then counted in every row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from gicf_jobs.report.quotes import ranked_quote
from gicf_jobs.sources.labels import uniform_hash

SAMPLED_SENTENCES = 60_000
CANDIDATES = 300
"""Of single words, and again of longer phrases."""
SHOWN = {"phrases": 20, "words": 15}
FEWEST_REVIEWS = 3
SMOOTHING = 5
"""Uses added at the corpus's own complaint rate, so that three complaints out of three do not come first."""
LONGEST_CHARS = 40
QUOTES = 12
_NEGATIONS = "no not never cannot can’t won’t doesn’t didn’t wouldn’t couldn’t"


@dataclass
class Phrase:
    text: str
    complaints: int = 0
    uses: int = 0
    """Sentences of any label."""
    reviews: dict[int, int] = field(default_factory=dict)
    """How many complain with it, by group."""
    quotes: list[Row] = field(default_factory=list)


def complaint_phrases(sentences: DataFrame, total: int, complaint_rate: float) -> list[Phrase]:
    usable = sentences.where("not is_boilerplate")
    sample = usable.where(uniform_hash("review") < SAMPLED_SENTENCES / total)
    chosen = _without_overlaps(_candidates(sample, complaint_rate)) if 0 < complaint_rate < 1 else []
    counted = _count(usable, chosen) if chosen else []
    over = [phrase for phrase in counted if phrase.complaints > complaint_rate * phrase.uses]
    return sorted(over, key=lambda phrase: (-sum(phrase.reviews.values()), phrase.text))


def _spaced() -> Column:
    """The sentence's words between spaces, with a bar for each punctuation mark so that no phrase spans one."""
    plain = F.replace(F.lower("sentence"), F.lit("'"), F.lit("’"))
    return F.concat(F.lit(" "), F.regexp_replace(plain, r"[^a-z ’\p{L}\p{M}\p{N}]", " | "), F.lit(" "))


def _candidates(sample: DataFrame, rate: float) -> list[Row]:
    uninformative = (resources.files("gicf_core.text") / "uninformative_words.txt").read_text("utf-8")

    def is_one_of(word: str, words: str) -> Column:
        return F.expr(f"{word} in {tuple(words.split())}")

    def tells(word: str) -> Column:
        return ~is_one_of(word, f"{uninformative} {_NEGATIONS}") & F.expr(f"length({word}) > 1 and {word} >= 'a'")

    split = sample.select("review", "label", F.split(F.trim(_spaced()), " ").alias("words"))
    places = split.select("*", F.posexplode("words").alias("at", "one"))
    places = places.where(tells("one") | is_one_of("one", _NEGATIONS)).selectExpr(
        "review", "label", "one", "get(words, at + 1) as two", "get(words, at + 2) as three"
    )
    starting_here = F.array(
        F.when(tells("one"), F.col("one")),
        F.when(tells("two"), F.concat_ws(" ", "one", "two")),
        F.when(tells("three") & ~F.col("two").isin("|", ""), F.concat_ws(" ", "one", "two", "three")),
    )
    uses = places.select("review", "label", F.explode(starting_here).alias("phrase"))
    counts = (
        uses.where(F.length("phrase") <= LONGEST_CHARS)
        .groupBy("phrase")
        .agg(
            F.expr("count(*) as uses"),
            F.expr("count_if(label = 'negative') as complaints"),
            # A bit for each of 64 lots of reviews: a cheap floor under the number of distinct ones.
            F.expr("bit_count(bit_or(if(label = 'negative', shiftleft(1L, int(review & 63)), 0L))) as reviews"),
        )
    )
    # The excess share of complaints, weighted gently by their number: a z-score would favour the commonest words.
    excess = (F.col("complaints") + SMOOTHING * rate) / (F.col("uses") + SMOOTHING) - rate
    scored = counts.where(F.col("reviews") >= FEWEST_REVIEWS).withColumn("merit", excess * F.log1p("complaints"))
    best = scored.where("merit > 0").withColumn("kind", F.expr("if(contains(phrase, ' '), 'phrases', 'words')"))
    ranked = best.withColumn("place", F.expr("row_number() over (partition by kind order by merit desc, phrase)"))
    return sorted(ranked.where(F.col("place") <= CANDIDATES).collect(), key=lambda row: (row["kind"], row["place"]))


def _without_overlaps(candidates: Sequence[Row]) -> list[str]:
    """Leave out what mostly repeats a better entry, as "service" does beside "customer service"."""
    chosen: list[Row] = []

    def repeats(one: Row, other: Row) -> bool:
        short, long = sorted((one, other), key=lambda row: len(row["phrase"]))
        return f" {short['phrase']} " in f" {long['phrase']} " and 2 * long["complaints"] > short["complaints"]

    for row in candidates:
        has_room = sum(each["kind"] == row["kind"] for each in chosen) < SHOWN[row["kind"]]
        if has_room and not any(repeats(row, each) for each in chosen):
            chosen.append(row)
    return [row["phrase"] for row in chosen]


def _count(sentences: DataFrame, chosen: Sequence[str]) -> list[Phrase]:
    # The explode makes Spark tidy each sentence once, not once for each phrase.
    spaced = sentences.select("*", F.explode(F.array(_spaced())).alias("spaced"))
    found = F.array(*(F.when(F.col("spaced").contains(f" {text} "), index) for index, text in enumerate(chosen)))
    uses = spaced.select("*", F.explode(found).alias("phrase")).where("phrase is not null")
    complains = F.col("label") == "negative"
    # The best quote in each of three lots of reviews needs no sort, unlike the best three.
    lots = (complains & (F.pmod("review", F.lit(3)) == lot) for lot in range(3))
    rows = uses.groupBy("phrase", "group").agg(
        F.count("*").alias("uses"),
        F.count_if(complains).alias("complaints"),
        F.count_distinct(F.when(complains, F.col("review"))).alias("reviews"),
        F.array(*(F.min(F.when(lot, ranked_quote())) for lot in lots)).alias("quotes"),
    )
    phrases = [Phrase(text) for text in chosen]
    for row in rows.collect():
        phrase = phrases[row["phrase"]]
        phrase.uses += row["uses"]
        phrase.complaints += row["complaints"]
        phrase.reviews[row["group"]] = row["reviews"]
        phrase.quotes = sorted([*phrase.quotes, *filter(None, row["quotes"])], key=lambda quote: quote[:4])[:QUOTES]
    return phrases
