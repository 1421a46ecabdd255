"""The words and phrases that are over-represented in complaints: found on a sample, then counted in every row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from gicf_core.text.word_lists import uninformative_words
from gicf_jobs.report.quotes import ranked_quote
from gicf_jobs.sources.labels import uniform_hash

# Round numbers; not tuned.
SAMPLED_SENTENCES = 60_000
CANDIDATES = 300
"""Of single words, and again of longer phrases."""
SHOWN = {"phrases": 20, "words": 15}
FEWEST_REVIEWS = 3
SMOOTHING = 5
"""Uses added at the corpus's own complaint rate, so that three complaints out of three do not come first."""
LONGEST_CHARS = 40
QUOTES = 12
GROUP_QUOTES = 3

_NEGATIONS = frozenset(["no", "not", "never", "cannot", "can’t", "won’t", "doesn’t", "didn’t", "wouldn’t", "couldn’t"])


@dataclass
class CountedPhrase:
    """A word or a short run of words, with its counts in the whole table."""

    text: str
    complaints: int = 0
    """Negative sentences that use it."""
    uses: int = 0
    """Sentences of any label that use it."""
    reviews: dict[int, int] = field(default_factory=dict)
    """How many reviews complain with it, by group."""
    quotes: list[Row] = field(default_factory=list)


def complaint_phrases(sentences: DataFrame, total: int, complaint_rate: float) -> list[CountedPhrase]:
    """Return the phrases that mark complaints, commonest first.

    `total` is the number of sentences, and `complaint_rate` the share of them that are negative.
    """
    if not 0 < complaint_rate < 1:
        return []
    usable = sentences.where("not is_boilerplate")
    sample = usable.where(uniform_hash("review") < SAMPLED_SENTENCES / total)
    chosen = _without_overlaps(_best_candidates(_phrase_uses(sample), complaint_rate))
    counted = _count(usable, chosen) if chosen else []
    over_represented = [phrase for phrase in counted if phrase.complaints > complaint_rate * phrase.uses]
    return sorted(over_represented, key=lambda phrase: (-sum(phrase.reviews.values()), phrase.text))


def _spaced_words() -> Column:
    """Return the sentence's words between spaces, with a bar for each punctuation mark so that no phrase spans one."""
    plain = F.replace(F.lower("sentence"), F.lit("'"), F.lit("’"))
    return F.concat(F.lit(" "), F.regexp_replace(plain, r"[^a-z ’\p{L}\p{M}\p{N}]", " | "), F.lit(" "))


def _is_one_of(column: str, words: Collection[str]) -> Column:
    """Return whether the column holds one of the words. It is SQL because `isin` calls the JVM for each value."""
    return F.expr(f"{column} in {tuple(sorted(words))}")


def _is_informative(column: str) -> Column:
    """Return whether the column holds a word that can name a subject: no number, bar, negation or empty word."""
    is_word = F.expr(f"length({column}) > 1 and {column} >= 'a'")
    return is_word & ~_is_one_of(column, uninformative_words() | _NEGATIONS)


def _phrase_uses(sentences: DataFrame) -> DataFrame:
    """Return a row for each use of a `phrase`: one to three words, of which the first and the last are informative.

    A longer phrase may also begin with a negation.
    """
    split = sentences.select("review", "label", F.split(F.trim(_spaced_words()), " ").alias("words"))
    starts = split.select("*", F.posexplode("words").alias("at", "one"))
    triples = starts.where(_is_informative("one") | _is_one_of("one", _NEGATIONS)).selectExpr(
        "review", "label", "one", "get(words, at + 1) as two", "get(words, at + 2) as three"
    )
    starting_here = F.array(
        F.when(_is_informative("one"), F.col("one")),
        F.when(_is_informative("two"), F.concat_ws(" ", "one", "two")),
        F.when(_is_informative("three") & ~F.col("two").isin("|", ""), F.concat_ws(" ", "one", "two", "three")),
    )
    uses = triples.select("review", "label", F.explode(starting_here).alias("phrase"))
    return uses.where(F.length("phrase") <= LONGEST_CHARS)


def _best_candidates(uses: DataFrame, complaint_rate: float) -> list[Row]:
    """Return the longer phrases that most mark complaints, best first, and then the single words that do."""
    counts = uses.groupBy("phrase").agg(
        F.expr("count(*) as uses"),
        F.expr("count_if(label = 'negative') as complaints"),
        # Each review sets one of 64 bits, which gives a cheap floor under the number of distinct reviews.
        F.expr("bit_count(bit_or(if(label = 'negative', shiftleft(1L, int(review & 63)), 0L))) as reviews"),
    )
    # The excess share of complaints, weighted gently by their number: a z-score would favour the commonest words.
    excess = (F.col("complaints") + SMOOTHING * complaint_rate) / (F.col("uses") + SMOOTHING) - complaint_rate
    scored = counts.where(F.col("reviews") >= FEWEST_REVIEWS).withColumn("merit", excess * F.log1p("complaints"))
    best = scored.where("merit > 0").withColumn("kind", F.expr("if(contains(phrase, ' '), 'phrases', 'words')"))
    ranked = best.withColumn("place", F.expr("row_number() over (partition by kind order by merit desc, phrase)"))
    return sorted(ranked.where(F.col("place") <= CANDIDATES).collect(), key=lambda row: (row["kind"], row["place"]))


def _without_overlaps(candidates: Sequence[Row]) -> list[str]:
    """Return the first candidates of each kind, without those that mostly repeat an earlier one."""
    chosen: list[Row] = []
    for candidate in candidates:
        has_room = sum(row["kind"] == candidate["kind"] for row in chosen) < SHOWN[candidate["kind"]]
        if has_room and not any(_overlap(candidate, row) for row in chosen):
            chosen.append(candidate)
    return [row["phrase"] for row in chosen]


def _overlap(one: Row, other: Row) -> bool:
    """Say whether most complaints with the shorter phrase have it in the longer, as "service" in "customer service"."""
    short, long = sorted((one, other), key=lambda row: len(row["phrase"]))
    return f" {short['phrase']} " in f" {long['phrase']} " and 2 * long["complaints"] > short["complaints"]


def _count(sentences: DataFrame, chosen: Sequence[str]) -> list[CountedPhrase]:
    """Count the chosen phrases in all the sentences, and collect their quotes."""
    # The explode makes Spark tidy each sentence once, not once for each phrase.
    spaced = sentences.select("*", F.explode(F.array(_spaced_words())).alias("spaced"))
    numbers = [F.when(F.col("spaced").contains(f" {text} "), number) for number, text in enumerate(chosen)]
    uses = spaced.select("*", F.explode(F.array(*numbers)).alias("phrase")).where("phrase is not null")
    complains = F.col("label") == "negative"
    # The best quote in each of three lots of reviews needs no sort, unlike the best three.
    lot = F.pmod("review", F.lit(GROUP_QUOTES))
    best_of_each_lot = [F.min(F.when(complains & (lot == number), ranked_quote())) for number in range(GROUP_QUOTES)]
    by_group = uses.groupBy("phrase", "group").agg(
        F.count("*").alias("uses"),
        F.count_if(complains).alias("complaints"),
        F.count_distinct(F.when(complains, F.col("review"))).alias("reviews"),
        F.array_compact(F.array(*best_of_each_lot)).alias("quotes"),
    )
    phrases = [CountedPhrase(text) for text in chosen]
    for row in by_group.collect():
        phrase = phrases[row["phrase"]]
        phrase.uses += row["uses"]
        phrase.complaints += row["complaints"]
        phrase.reviews[row["group"]] = row["reviews"]
        quotes = sorted(phrase.quotes + row["quotes"], key=lambda quote: (quote["rank"], quote["review"]))
        phrase.quotes = quotes[:QUOTES]
    return phrases
