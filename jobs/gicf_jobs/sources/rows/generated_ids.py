"""Ids for reviews that have none. They come from a review's content, so a new export gives it the same id.

An id is `r` and the start of a hash of the text, the rating and the date, as in `r5d41402abc4b2a76`. Further reviews
that are the same in all three get `-2`, `-3` and so on after that, in the order of the source.
"""

import re

from pyspark.sql import DataFrame

from gicf_jobs.sources.rows.repeats import FILE, SOURCE_ORDER

IDS_VERSION = 2
"""Raise this with any change that gives a review another id, so that a work folder never mixes the two kinds."""
KEY_CHARS = 16
"""So many hexadecimal digits of a hash stand for a review: 64 bits."""
CONTENT_HASH = "sha2(concat_ws('\\u001f', 'row', text, rating.value, date.day_first, date.month_first), 256)"
"""SQL for the hash of a judged row. It takes the rating and the date as written, whatever is detected about them."""
GENERATED_ID = rf"^r([0-9a-f]{{{KEY_CHARS}}})(?:-\d+)?$"
"""The pattern of a generated id. Its group is the start of the content's hash."""

_FORMER_ID = re.compile(r".+\.[A-Za-z]{2,7}:(.*\D)?\d+|[0-9a-f]{12,16}:\d+")


def with_generated_ids(rows: DataFrame) -> DataFrame:
    """Add `generated_id` to the judged and hashed rows. It is null in a row that has its own id or is rejected."""
    needs_id = "given_id is null and reason is null"
    keyed = rows.selectExpr("*", f"if({needs_id}, left({CONTENT_HASH}, {KEY_CHARS}), null) as content_key")
    # The rows that need no id are spread out. A table's rows have no order, so there their kept columns decide.
    identical = "partition by coalesce(content_key, given_id, source)"
    copy = f"row_number() over ({identical} order by {FILE}, {SOURCE_ORDER}, content)"
    numbered = keyed.selectExpr("*", f"{copy} as copy")
    generated_id = "concat('r', content_key, if(copy = 1, '', concat('-', copy))) as generated_id"
    return numbered.selectExpr("*", generated_id).drop("content_key", "copy")


def content_key(review_id: str) -> str | None:
    """Return the start of the content's hash that a generated id holds, or None for any other id."""
    found = re.match(GENERATED_ID, review_id)
    return found[1] if found else None


def id_of_content(content_hash: str) -> str:
    """Return the id of the first review whose content has this hash."""
    return f"r{content_hash[:KEY_CHARS]}"


def is_former_id(review_id: str) -> bool:
    """Whether the id is of a form that earlier releases generated: a place, such as `may.csv:12`, or `HASH:1`."""
    return _FORMER_ID.fullmatch(review_id) is not None
