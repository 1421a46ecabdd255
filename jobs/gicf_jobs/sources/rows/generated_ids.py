"""Ids for reviews that have none. They come from a review's content, so a new export gives it the same id.

An id is `r` and the start of a hash of the text, the rating and the date, as in `r5d41402abc4b2a76`. Further reviews
that are the same in all three get `-2`, `-3` and so on after that, in the order of the source.
"""

import re
from collections.abc import Iterable

from pyspark.sql import DataFrame

from gicf_jobs.sources.listing import FORMATS_BY_SUFFIX
from gicf_jobs.sources.rows.repeats import FILE, SOURCE_ORDER

IDS_VERSION = 2
"""Raise this with any change that gives a review another id, so that a work folder never mixes the two kinds."""
KEY_CHARS = 16
"""So many hexadecimal digits of a hash stand for a review: 64 bits."""
GENERATED_ID = rf"^r([0-9a-f]{{{KEY_CHARS}}})(?:-\d+)?$"
"""The pattern of a generated id. Its group is the start of the content's hash."""
_SUFFIXES = "|".join([*FORMATS_BY_SUFFIX, "txt", "gz", "gzip", "bz2", "zst"])
PLACE_ID = rf"(?i)^.+\.(?:{_SUFFIXES}):(?:.*\D)?\d+$"
"""The pattern of the ids that earlier releases gave the rows of files, such as `may.csv:12`."""
_FORMER_TABLE_ID = r"^[0-9a-f]{12,16}:\d+$"


def content_hash_of(has_rating: bool = True, has_date: bool = True) -> str:
    """Return SQL for the hash of a judged row's text, rating and date, or of the row as if it lacked those two.

    It takes them as parsed from their own cells, whatever scale or order of dates the source is found to have. So the
    hash changes when a release learns to read a cell that it could not.
    """
    values = ["text"]
    if has_rating:
        values.append("rating.value")
    if has_date:
        values += ["date.day_first", "date.month_first"]
    return f"sha2(concat_ws('\\u001f', 'row', {', '.join(values)}), 256)"


CONTENT_KEY = f"if(given_id is null and reason is null, left({content_hash_of()}, {KEY_CHARS}), null)"
"""SQL for the part of a judged row's generated id that comes from its content; null if it needs no id."""


def with_generated_ids(rows: DataFrame, has_identical: bool, has_own_ids: bool) -> DataFrame:
    """Add `generated_id` to the judged and hashed rows. It is null in a row that has its own id or is rejected.

    Numbering identical rows shuffles their text. That is spared where the source has none, and for its own ids' rows.
    """
    keyed = rows.selectExpr("*", f"{CONTENT_KEY} as content_key")
    if not has_identical:
        numbered = keyed.selectExpr("*", "1 as copy")
    elif has_own_ids:
        others = keyed.where("content_key is null").selectExpr("*", "1 as copy")
        numbered = others.unionByName(_number_identical(keyed.where("content_key is not null")))
    else:  # Nearly every row needs an id, and setting the others apart would read the source twice.
        numbered = _number_identical(keyed)
    generated_id = "concat('r', content_key, if(copy = 1, '', concat('-', copy))) as generated_id"
    return numbered.selectExpr("*", generated_id).drop("content_key", "copy")


def _number_identical(keyed: DataFrame) -> DataFrame:
    """Add `copy`, each row's place among those with its `content_key`."""
    # Rejected rows are spread out. A table's rows have no order, so there their kept columns decide.
    identical = "partition by content_key, if(content_key is null, xxhash64(source, content), 0)"
    return keyed.selectExpr("*", f"row_number() over ({identical} order by {FILE}, {SOURCE_ORDER}, content) as copy")


def content_key(review_id: str) -> str | None:
    """Return the start of the content's hash that a generated id holds, or None for any other id."""
    found = re.match(GENERATED_ID, review_id)
    return found[1] if found else None


def id_of_content(content_hash: str) -> str:
    """Return the id of the first review whose content has this hash."""
    return f"r{content_hash[:KEY_CHARS]}"


def first_copies(ids: Iterable[str]) -> frozenset[str]:
    """Return, for each generated id among these, the id of the first review with the same content."""
    return frozenset(id_of_content(key) for key in map(content_key, ids) if key)


def is_former_id(review_id: str) -> bool:
    """Whether the id is of a form that earlier releases generated: a place, such as `may.csv:12`, or `HASH:1`."""
    return bool(re.match(PLACE_ID, review_id) or re.match(_FORMER_TABLE_ID, review_id))
