"""The groups of `--by`. Values that differ only by case or surrounding space are one group."""

from dataclasses import dataclass, field
from typing import Self

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

MOST_GROUPS = 100
"""So many of the largest groups are counted one by one. A round number; not tuned."""
NO_GROUP = -1
"""The number of every other group."""
BLANK_GROUP = "(blank)"
"""What the tables call the group of reviews that have no value."""
_SURROUNDING_SPACE = r"^[\s\p{Z}]+|[\s\p{Z}]+$"


def group_key(value: Column) -> Column:
    """Return what all the spellings of a group have in common, or null for a blank value."""
    return F.lower(_spelling(value))


def commonest_spellings(reviews: DataFrame, column: str) -> DataFrame:
    """Return each group's `key`, its commonest spelling as `name`, and its number of `reviews`.

    `reviews` has one row for each review. Of spellings that are equally common, the first in order wins.
    """
    spellings = reviews.groupBy(_spelling(F.col(column)).alias("name")).count()
    commonest = F.min(F.struct((-F.col("count")).alias("rarity"), "name"))["name"]
    return spellings.groupBy(F.lower("name").alias("key")).agg(commonest.alias("name"), F.sum("count").alias("reviews"))


@dataclass(frozen=True)
class Groups:
    """The largest groups of a table, numbered from 0 in order of size. None stands for the blank group."""

    keys: list[str | None] = field(default_factory=list)
    names: list[str | None] = field(default_factory=list)
    total: int = 0
    """How many groups the table has, large or small."""

    @classmethod
    def largest(cls, reviews: DataFrame, column: str) -> Self:
        """Find the largest groups in `reviews`, which has one row for each review."""
        spellings = commonest_spellings(reviews, column)
        found = spellings.orderBy(F.desc("reviews"), "name").take(MOST_GROUPS + 1)
        total = spellings.count() if len(found) > MOST_GROUPS else len(found)
        largest = found[:MOST_GROUPS]
        return cls([row["key"] for row in largest], [row["name"] for row in largest], total)

    def number(self, value: Column) -> Column:
        """Return the number of the group that a value belongs to, or NO_GROUP if it is none of these."""
        if not self.keys:
            return F.lit(NO_GROUP)
        keys = F.array(*(F.lit(key or "") for key in self.keys))
        return place_in(keys, F.coalesce(group_key(value), F.lit("")))


def _spelling(value: Column) -> Column:
    stripped = F.regexp_replace(value.cast("string"), _SURROUNDING_SPACE, "")
    return F.when(~stripped.isin("", BLANK_GROUP), stripped)


def place_in(array: Column, value: Column) -> Column:
    """Return the value's index in the array, from 0, or -1 if it is absent."""
    # It is called by name because PySpark 3.5's own function takes only a constant for the value.
    return (F.call_function("array_position", array, value) - 1).cast("int")
