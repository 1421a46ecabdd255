"""All that the driver needs to know about the rows, from one Spark action."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.ratings import Rating

# Halves stay exact and the rest fall between them, so that a column of prices cannot flood the driver.
_COARSE_RATING = "(floor(2 * {0}) + ceil(2 * {0})) / 4d"
_CLAMPED = "if({0} is null, null, greatest(-1000d, least(1000d, {0})))"
_DATE_KIND = """case
    when {0} is null then 'absent'
    when {0}.day_first = {0}.month_first then 'clear'
    when {0}.day_first != {0}.month_first then 'ambiguous'
    when {0}.day_first is not null then 'day-first'
    when {0}.month_first is not null then 'month-first'
    else 'unreadable'
end"""


FILE = "regexp_replace(source, ':[^:]*$', '')"
"""SQL for the file that a row came from."""


class Group(NamedTuple):
    """Rows that are alike. Groups add up, so those of a file that has not changed need not be counted again."""

    file: str
    reason: str | None
    without_id: bool
    rated: bool
    value: float | None
    top: float | None
    date: str
    updated: str
    rows: int
    chars: int
    example: str | None
    identity: int
    copies: int


@dataclass
class Profile:
    groups: list[Group]
    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    """The source of one row, by reason."""
    ids_repeat: bool = False
    digest: str = ""
    dates: dict[str, Counter[str]] = field(default_factory=dict)
    """For `date` and `updated`, how many values are of each kind."""
    # The rest covers accepted rows only.
    text_chars: int = 0
    without_id: int = 0
    ratings: Counter[Rating] = field(default_factory=Counter)


def profile_rows(rows: DataFrame, columns: Columns, find_repeats: bool, by_file: bool) -> list[Group]:
    # The text is dropped before the shuffle that finds repeated ids.
    slim = rows.selectExpr(
        f"{FILE if by_file else repr('')} as file",
        "reason",
        "given_id is null as without_id",
        "rating is not null as rated",
        f"{_COARSE_RATING.format(_CLAMPED.format('rating.value'))} as value",
        f"{_COARSE_RATING.format(_CLAMPED.format('rating.top'))} as top",
        f"{_DATE_KIND.format('date')} as date",
        f"{_DATE_KIND.format('updated')} as updated",
        "if(reason is null, octet_length(text), 0) as chars",
        "if(reason is null, null, source) as example",
        "xxhash64(own_content, given_id, isnull(updated), updated, isnull(date), date) as identity",
        "if(given_id is null, monotonically_increasing_id(), xxhash64(given_id)) as id_key",
    )
    copies = "count(*) over (partition by id_key)" if find_repeats and columns.ids else "1"
    groups = (
        slim.selectExpr("*", f"{copies} as copies")
        .groupBy("file", "reason", "without_id", "rated", "value", "top", "date", "updated")
        .agg(
            F.expr("count(*) as rows"),
            F.expr("sum(chars) as chars"),
            F.expr("min(example) as example"),
            F.expr("sum(cast(identity as decimal(20, 0))) as identity"),
            F.expr("max(copies) as copies"),
        )
        .collect()
    )
    return [Group(**{**group.asDict(), "identity": int(group.identity)}) for group in groups]


def add_up(groups: list[Group]) -> Profile:
    profile = Profile(groups, dates={"date": Counter(), "updated": Counter()})
    for group in groups:
        profile.rows += group.rows
        profile.ids_repeat |= group.copies > 1
        for role, kinds in profile.dates.items():
            kinds[getattr(group, role)] += group.rows
        if group.reason and group.example:
            profile.rejected[group.reason] += group.rows
            profile.examples[group.reason] = min(group.example, profile.examples.get(group.reason, group.example))
            continue
        profile.text_chars += group.chars
        profile.without_id += group.rows * group.without_id
        if group.rated:
            profile.ratings[Rating(group.value, group.top)] += group.rows
    total = sum(group.identity for group in groups)
    profile.digest = hashlib.sha256(f"{profile.rows}:{total}".encode()).hexdigest()[:32]
    return profile
