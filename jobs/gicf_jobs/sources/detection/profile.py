"""All that the driver needs to know about the rows, from one Spark action."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from gicf_jobs.sources.detection.direction import Opinions
from gicf_jobs.sources.detection.ratings import Rating
from gicf_jobs.sources.detection.tone import READ_CHARS, tone
from gicf_jobs.sources.rows.generated_ids import CONTENT_KEY
from gicf_jobs.sources.rows.repeats import FILE

SAMPLED_TEXTS = 300
"""The first partition's first texts are all read for their tone, and later ones ever more rarely. Not tuned."""
MOST_COPIES = 5
"""One text counts at most this often, so that copies of an advert cannot outvote the reviews. Not tuned."""

_ROW_BITS = 33
"""Spark's `monotonically_increasing_id` holds the row's place in these low bits, and its partition above them."""


class Group(NamedTuple):
    """The counts of rows that are alike in the fields down to `updated`.

    Groups add up, so those of a file that has not changed need not be counted again.
    """

    file: str
    """Empty unless the rows are counted file by file."""
    reason: str | None
    without_id: bool
    rated: bool
    value: float | None
    """The rating as the source writes it, to the nearest quarter."""
    top: float | None
    date: str
    """How the date can be read: absent, clear, ambiguous, day-first, month-first or unreadable."""
    updated: str
    rows: int
    chars: int
    example: str | None
    """Where one of the rows is, if they are rejected."""
    identity: int
    """The sum of the rows' hashes."""
    copies: int
    """The most rows of the source that share a key with one of these."""
    praising: int = 0
    """How many of the sampled texts praise."""
    blaming: int = 0
    identical: int = 1
    """The most rows of the source that would get the same generated id as one of these, but for their numbers."""


@dataclass
class Profile:
    """The totals of a whole source."""

    groups: list[Group]
    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    """The source of one row, by reason."""
    has_repeats: bool = False
    has_identical: bool = False
    """Whether two rows that need a generated id have the same content."""
    digest: str = ""
    dates: Counter[str] = field(default_factory=Counter)
    """How many dates can be read in each way."""
    updated_times: Counter[str] = field(default_factory=Counter)
    # The rest covers accepted rows only.
    text_chars: int = 0
    without_id: int = 0
    ratings: Counter[Rating] = field(default_factory=Counter)
    opinions: Opinions = field(default_factory=Opinions)


def profile_rows(rows: DataFrame, by_file: bool, compares_ids: bool, overlap_key: str | None) -> list[Group]:
    """Count the hashed rows in groups.

    With `compares_ids`, rows that share an id of their own are noted as copies, and those that would share a generated
    one as identical. Rows without an id are copies if they share the SQL value `overlap_key`.
    """
    is_sample = f"reason is null and rating.value is not null and {_is_sampled()}"
    # All but the sampled text is dropped before the shuffle that finds repeats.
    slim = rows.selectExpr("*", "monotonically_increasing_id() as place").selectExpr(
        f"{FILE} as file" if by_file else "'' as file",
        "reason",
        "given_id is null as without_id",
        "rating is not null as rated",
        f"{_coarse('rating.value')} as value",
        f"{_coarse('rating.top')} as top",
        f"{_date_kind('date')} as date",
        f"{_date_kind('updated')} as updated",
        "if(reason is null, octet_length(text), 0) as chars",
        "if(reason is null, null, source) as example",
        "xxhash64(own_content, given_id, isnull(updated), updated, isnull(date), date) as identity",
        f"if(given_id is null and reason is not null, place, xxhash64(given_id, {CONTENT_KEY})) as id_key",
        f"coalesce({overlap_key or 'null'}, place) as overlap_key",
        f"if({is_sample}, left(text, {READ_CHARS}), null) as sample",
    )
    same_id = "count(*) over (partition by id_key)" if compares_ids else "1"
    overlapping = "count(*) over (partition by overlap_key)" if overlap_key else "1"
    totals = (
        slim.selectExpr("*", f"{same_id} as same_id", f"{overlapping} as overlapping")
        .groupBy("file", "reason", "without_id", "rated", "value", "top", "date", "updated")
        .agg(
            F.expr("count(*) as rows"),
            F.expr("sum(chars) as chars"),
            F.expr("min(example) as example"),
            F.expr("sum(cast(identity as decimal(20, 0))) as identity"),
            F.expr("max(if(without_id, overlapping, same_id)) as copies"),
            F.expr("max(if(without_id, same_id, 1)) as identical"),
            F.expr("collect_list(sample) as samples"),
        )
        .collect()
    )
    return [_as_group(total) for total in totals]


def _coarse(rating: str) -> str:
    """Return SQL that keeps halves exact and puts the rest between them, so that prices cannot flood the driver."""
    clamped = f"if({rating} is null, null, greatest(-1000d, least(1000d, {rating})))"
    return f"(floor(2 * {clamped}) + ceil(2 * {clamped})) / 4d"


def _date_kind(column: str) -> str:
    """Return SQL that names the ways in which a date can be read."""
    return f"""case
        when {column} is null then 'absent'
        when {column}.day_first = {column}.month_first then 'clear'
        when {column}.day_first != {column}.month_first then 'ambiguous'
        when {column}.day_first is not null then 'day-first'
        when {column}.month_first is not null then 'month-first'
        else 'unreadable'
    end"""


def _is_sampled() -> str:
    """Return SQL that picks row r of partition p with the chance SAMPLED_TEXTS / (r * p), both counted from 1.

    The size of the source is not yet known. This way the sample reaches all of it, even if it is sorted by rating, and
    grows only with the logarithm of its size.
    """
    row = f"(place % {2**_ROW_BITS} + 1)"
    partition = f"(shiftright(place, {_ROW_BITS}) + 1)"
    return f"pmod(xxhash64(place), {row} * {partition}) < {SAMPLED_TEXTS}"


def _as_group(total: Row) -> Group:
    """Turn a row of totals into a Group, with its sampled texts replaced by counts of their tones."""
    fields = total.asDict()
    tones: Counter[int] = Counter()
    for text, copies in Counter(fields.pop("samples")).items():
        tones[tone(text)] += min(copies, MOST_COPIES)
    fields["identity"] = int(total.identity)
    return Group(**fields, praising=tones[1], blaming=tones[-1])


def add_up(groups: list[Group]) -> Profile:
    """Add the groups' counts into the totals of the source."""
    profile = Profile(groups)
    for group in groups:
        profile.rows += group.rows
        profile.has_repeats |= group.copies > 1
        profile.has_identical |= group.identical > 1
        profile.dates[group.date] += group.rows
        profile.updated_times[group.updated] += group.rows
        if group.reason and group.example:
            profile.rejected[group.reason] += group.rows
            profile.examples[group.reason] = min(group.example, profile.examples.get(group.reason, group.example))
        else:
            _add_accepted(profile, group)
    identities = sum(group.identity for group in groups)
    profile.digest = hashlib.sha256(f"{profile.rows}:{identities}".encode()).hexdigest()[:32]
    return profile


def _add_accepted(profile: Profile, group: Group) -> None:
    """Add a group to the totals that cover accepted rows only."""
    profile.text_chars += group.chars
    if group.without_id:
        profile.without_id += group.rows
    if group.rated:
        profile.ratings[Rating(group.value, group.top)] += group.rows
    if group.value is not None:
        profile.opinions.praising[group.value] += group.praising
        profile.opinions.blaming[group.value] += group.blaming
