"""Counting reviews with Spark, for each topic or theme, group and period. Only small totals reach the driver."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.arrays import Ints
from gicf_core.metrics import Estimate
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_jobs.inference.groups import NO_GROUP, Groups, place_in
from gicf_jobs.inference.periods import Periods
from gicf_jobs.inference.quoting import quote_rank
from gicf_jobs.spark.session import held
from gicf_jobs.topics.assigning import RAISED
from gicf_jobs.topics.costs import star_costs

QUOTES = 3
QUOTE_CHARS = 300
ALL_GROUPS = -2
"""The group number that stands for all the groups together."""
EVERY_REVIEW = -1
"""The topic number that every review has, so that the totals are counted along with the topics."""

_COUNTED_ROWS = {
    "reviews": "true",
    "complaints": "kind = 'complaint'",
    "requests": "kind = 'request'",
    "praises": "kind = 'praise'",
    "raised": RAISED,
}
"""Each count is of the reviews that have such a row in the topic."""


class Subject(NamedTuple):
    """What a row of the tables is about: a topic or a theme, in one group."""

    level: str
    """Either `topic` or `theme`."""
    number: int
    """Its place among the catalogue's topics, or among `themes_of` them."""
    group: int

    @property
    def whole_group(self) -> "Subject":
        """The subject under which all the reviews of this one's group are counted."""
        return self._replace(number=EVERY_REVIEW)


@dataclass(frozen=True)
class ReviewCounts:
    """Everything that Spark counted. What is absent from a mapping is zero or unknown."""

    groups: Groups
    periods: Periods
    by_period: dict[Subject, dict[str | None, Counter[str]]]
    """The counts of `_COUNTED_ROWS`, by the period's first day. None holds the reviews that are in no period."""
    costs: dict[Subject, Estimate]
    quotes: dict[Subject, list[str]]

    def in_period(self, subject: Subject, start: str) -> Counter[str]:
        """Return the subject's counts in the period that begins on that day."""
        return self.by_period.get(subject, {}).get(start, Counter())

    def total(self, subject: Subject) -> Counter[str]:
        """Return the subject's counts over all time."""
        return sum(self.by_period.get(subject, {}).values(), Counter())

    def starts(self) -> list[str]:
        """Return the first day of each period that has reviews, in order."""
        return sorted(filter(None, self.by_period.get(Subject("topic", EVERY_REVIEW, ALL_GROUPS), {})))

    def series(self, subject: Subject) -> tuple[Ints, Ints]:
        """Return, for each of the `starts`, the reviews that complain of the subject and all those of its group."""
        starts = self.starts()
        complaints = [self.in_period(subject, start)["complaints"] for start in starts]
        reviews = [self.in_period(subject.whole_group, start)["reviews"] for start in starts]
        return np.array(complaints, int), np.array(reviews, int)

    def group_numbers(self) -> list[int]:
        """Return ALL_GROUPS, and then the number of each group that is counted by itself."""
        return [ALL_GROUPS, *range(len(self.groups.names))]


def themes_of(topics: Iterable[Topic]) -> list[str]:
    """Return the themes that the topics name, in the order in which they first appear."""
    return list(dict.fromkeys(topic.theme for topic in topics if topic.theme))


def count_reviews(mentions: DataFrame, catalogue: Catalogue, is_grouped: bool) -> ReviewCounts:
    """Count, cost and quote rows that have review_id, group, rating, date, text, score, kind and topic."""
    keys = F.array(*(F.lit(topic.key) for topic in catalogue.topics))
    rows = mentions.withColumn("number", place_in(keys, F.col("topic")))
    topic_sets = [F.expr(f"collect_set(if({rule}, number, null)) as {name}") for name, rule in _COUNTED_ROWS.items()]
    reviews = rows.groupBy("review_id", "group", "rating", "date").agg(*topic_sets).drop("review_id")
    with held(reviews):
        groups = Groups.largest(reviews, "group") if is_grouped else Groups()
        periods = Periods.choose(reviews)
        placed = _at_each_level(in_each_group(reviews, groups), catalogue, list(_COUNTED_ROWS))
        by_period = _count_by_period(placed.withColumn("period", periods.start()))
        rated = placed.where("rating is not null").select("level", "group", "rating", "complaints")
        costs = {Subject(*subject): cost for subject, cost in star_costs(rated, len(catalogue.topics)).items()}
    return ReviewCounts(groups, periods, by_period, costs, _best_quotes(rows, catalogue, groups))


def in_each_group(rows: DataFrame, groups: Groups) -> DataFrame:
    """Repeat each row with its `group` as ALL_GROUPS and, if that is one of the largest, as its own group's number."""
    numbers = F.array(F.lit(ALL_GROUPS), groups.number(F.col("group")))
    return rows.withColumn("group", F.explode(numbers)).where(F.col("group") != NO_GROUP)


def _at_each_level(rows: DataFrame, catalogue: Catalogue, number_columns: list[str]) -> DataFrame:
    """Repeat each row with a `level` of "topic" and of "theme". There, its arrays of topics' numbers hold themes'."""
    themes = themes_of(catalogue.topics)
    theme_numbers = [themes.index(topic.theme) if topic.theme else None for topic in catalogue.topics]
    theme_of_topic = F.array(*map(F.lit, theme_numbers)).cast("array<int>")

    def as_themes(topic_numbers: Column) -> Column:
        return F.array_distinct(F.array_compact(F.transform(topic_numbers, lambda number: theme_of_topic[number])))

    if not themes:
        return rows.withColumn("level", F.lit("topic"))
    repeated = rows.withColumn("level", F.explode(F.array(F.lit("topic"), F.lit("theme"))))
    is_theme = F.col("level") == "theme"
    return repeated.withColumns(
        {name: F.when(is_theme, as_themes(F.col(name))).otherwise(F.col(name)) for name in number_columns}
    )


def _count_by_period(reviews: DataFrame) -> dict[Subject, dict[str | None, Counter[str]]]:
    """Count reviews, each of which has an array of topics' or themes' numbers for each of `_COUNTED_ROWS`."""
    pairs = reviews.withColumn("number", F.explode(F.array_append("reviews", EVERY_REVIEW)))
    is_total = F.col("number") == EVERY_REVIEW
    counts = [F.count_if(is_total | F.array_contains(name, F.col("number"))).alias(name) for name in _COUNTED_ROWS]
    by_period: dict[Subject, dict[str | None, Counter[str]]] = defaultdict(dict)
    for row in pairs.groupBy("level", "number", "group", "period").agg(*counts).collect():
        subject = Subject(row["level"], row["number"], row["group"])
        by_period[subject][row["period"]] = Counter({name: row[name] for name in _COUNTED_ROWS})
    return dict(by_period)


def _best_quotes(rows: DataFrame, catalogue: Catalogue, groups: Groups) -> dict[Subject, list[str]]:
    """Return each subject's best few complaints and requests, no two of which are the same."""
    raised = rows.where(f"number is not null and {RAISED}").select(
        "group",
        F.array("number").alias("numbers"),
        F.substring("text", 1, QUOTE_CHARS).alias("quote"),
        quote_rank("text", catalogue.topics).alias("rank"),
    )
    placed = _at_each_level(in_each_group(raised, groups), catalogue, ["numbers"])
    candidates = placed.withColumn("number", F.explode("numbers"))
    distinct = candidates.groupBy("level", "number", "group", "quote").agg(F.min("rank").alias("rank"))
    place = F.expr("row_number() over (partition by level, number, group order by rank, quote)")
    best = distinct.withColumn("place", place).where(F.col("place") <= QUOTES).collect()
    quotes = defaultdict(list)
    for row in sorted(best, key=lambda row: row["place"]):
        quotes[Subject(row["level"], row["number"], row["group"])].append(row["quote"])
    return dict(quotes)
