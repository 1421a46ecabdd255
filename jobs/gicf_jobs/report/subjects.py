"""The subjects that the page counts, numbered as `data/model.js` numbers them.

Subject 0 is every review. Then come the topics, the themes and the phrases.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.topics.catalogue import Topic
from gicf_jobs.inference.groups import place_in
from gicf_jobs.report.phrases import CommonPhrase, phrases_used
from gicf_jobs.topics.counting import themes_of

PAGE_KINDS = ("other", "complaint", "request", "praise")
"""The kinds, in the order in which the page numbers them."""


@dataclass(frozen=True)
class Subjects:
    """What a clause can be about."""

    topics: Sequence[Topic]
    phrases: Sequence[CommonPhrase]

    @property
    def themes(self) -> list[str]:
        """The topics' themes."""
        return themes_of(self.topics)

    def mark(self, clauses: DataFrame) -> DataFrame:
        """Add each clause's `topic_number`, which is 0 for none, and its `phrases`, as places among the phrases."""
        keys = F.array(*(F.lit(topic.key) for topic in self.topics)).cast("array<string>")
        topic_number = F.coalesce(place_in(keys, F.col("topic")) + 1, F.lit(0))
        return clauses.withColumns({"topic_number": topic_number, "phrases": phrases_used(self.phrases)})

    def of_clause(self) -> Column:
        """Return the numbers of all the subjects of a row that `mark` has marked."""
        first_theme = 1 + len(self.topics)
        first_phrase = first_theme + len(self.themes)
        theme_numbers = [first_theme + self.themes.index(topic.theme) if topic.theme else 0 for topic in self.topics]
        theme = F.array(*map(F.lit, [0, *theme_numbers]))[F.col("topic_number")]
        phrases = F.transform("phrases", lambda place: place + first_phrase)
        return F.array_union(F.array(F.lit(0), "topic_number", theme), phrases)
