"""The reviews that the page holds whole: all of them up to a limit, and above it a random sample."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from gicf_core.arrays import Ints
from gicf_jobs.inference.groups import BLANK_GROUP, NO_GROUP, group_key, place_in
from gicf_jobs.inference.quoting import quote_rank
from gicf_jobs.report.overview import TableOverview
from gicf_jobs.report.subjects import PAGE_KINDS, Subjects
from gicf_jobs.sources.labels import uniform_hash

CHARS_PER_REVIEW = 750
"""The page has room for this much text for each review of its limit. Reviews of shops and restaurants average 700."""
RANK_STEPS = 8
"""The page tells quotes' ranks apart to this fraction of 1. Finer ones would compress worse."""


@dataclass(frozen=True)
class HeldReviews:
    """Reviews in the page's order, which is the newest first."""

    texts: list[str]
    """Each review's clauses, one to a line."""
    columns: dict[str, list[Any]]
    """What `data/reviews.js` reads: lists with an entry for each review, phrase or further group."""
    clause_numbers: Ints
    """Each clause's kind, then each one's topic, and then the rank, from 0, of each whose kind is not `other`."""

    @property
    def count(self) -> int:
        """How many reviews there are."""
        return len(self.texts)


def is_held(overview: TableOverview, max_reviews: int, sampled_ids: Sequence[str]) -> Column:
    """Return whether the page holds the row's review. It always holds the random sample that people label."""
    share = min(max_reviews / max(overview.reviews, 1), max_reviews * CHARS_PER_REVIEW / max(overview.chars, 1))
    if share >= 1:
        return F.lit(True)
    return (uniform_hash("review_id", F.lit("report")) < share) | F.col("review_id").isin(list(sampled_ids))


def collect_reviews(clauses: DataFrame, overview: TableOverview, subjects: Subjects) -> HeldReviews:
    """Bring these clauses, which `subjects` has marked, to the driver as reviews."""
    kind_number = place_in(F.array(*map(F.lit, PAGE_KINDS)), F.col("kind"))
    rank = F.when(kind_number > 0, F.round(RANK_STEPS * quote_rank("text", subjects.topics)).cast("int"))
    clause = F.struct(
        "place",
        F.translate("text", "\n", " ").alias("text"),
        kind_number.alias("kind"),
        "topic_number",
        F.coalesce(rank, F.lit(0)).alias("rank"),
        "phrases",
    )
    in_order = F.sort_array(F.collect_list(clause)).alias("clauses")
    reviews = clauses.groupBy("review_id", "group", "rating", "date").agg(in_order)
    rows = reviews.select(
        "review_id",
        "rating",
        F.unix_date("date").alias("day"),
        F.col("group").alias("group_name"),
        group_key(F.col("group")).alias("group_key"),
        overview.group_number().alias("group"),
        overview.band_number().alias("band"),
        F.array_join("clauses.text", "\n").alias("text"),
        *(F.col(f"clauses.{name}").alias(name) for name in ("kind", "topic_number", "rank", "phrases")),
    ).collect()
    rows.sort(key=lambda row: (row["day"] is None, -(row["day"] or 0), row["review_id"]))

    clauses_by_phrase: list[list[int]] = [[] for _ in subjects.phrases]
    for number, phrases in enumerate(phrases for row in rows for phrases in row["phrases"]):
        for phrase in phrases:
            clauses_by_phrase[phrase].append(number)
    groups, further_groups = _number_groups(rows, len(overview.groups.names))
    columns = {
        "ids": [row["review_id"] for row in rows],
        "days": [row["day"] for row in rows],
        "ratings": [row["rating"] for row in rows],
        "bands": [row["band"] for row in rows],
        "groups": groups,
        "further_groups": further_groups,
        "sizes": [len(row["kind"]) for row in rows],
        "clauses_by_phrase": clauses_by_phrase,
    }
    return HeldReviews([row["text"] for row in rows], columns, _clause_numbers(rows))


def _clause_numbers(rows: Sequence[Row]) -> Ints:
    kinds, topics, ranks = (
        np.array([number for row in rows for number in row[name]], np.int32)
        for name in ("kind", "topic_number", "rank")
    )
    return np.concatenate([kinds, topics, ranks[kinds > 0] - ranks.min(initial=0)])


def _number_groups(rows: Sequence[Row], largest_groups: int) -> tuple[list[int], list[str]]:
    """Return each review's group, and the names of those that are numbered on from the table's largest, by size."""
    spellings: dict[str | None, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if largest_groups and row["group"] == NO_GROUP:
            spellings[row["group_key"]][row["group_name"].strip() if row["group_key"] else BLANK_GROUP] += 1
    keys = sorted(spellings, key=lambda key: -spellings[key].total())
    numbers = {key: largest_groups + place for place, key in enumerate(keys)}
    groups = [numbers.get(row["group_key"], row["group"]) for row in rows]
    return groups, [spellings[key].most_common(1)[0][0] for key in keys]
