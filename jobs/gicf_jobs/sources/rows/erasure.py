"""Keeping erased reviews out when a source still holds them.

An erased review is remembered by a key, which is a SHA-256 hash and holds no text. It is the hash of the review's id.
For a review without an id of its own it is the hash of the row's content, of which a generated id holds the start.
"""

import hashlib
from collections.abc import Collection

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.sources.rows.generated_ids import KEY_CHARS, content_hash_of
from gicf_jobs.sources.rows.rejections import ERASED

_KEY_START = f"left(if(given_id is null, {content_hash_of()}, sha2(given_id, 256)), {KEY_CHARS})"
"""SQL for as much of a judged row's key as is compared."""
_FORMER_KEYS = [
    f"if(given_id is null, {content_hash_of(has_rating, has_date)}, null)"
    for has_rating, has_date in [(False, True), (True, False), (False, False)]
]
"""SQL for the keys that a row had in an earlier release, if that could not read its rating or its date."""


def id_hash(review_id: str) -> str:
    """Return the key of the review with this id, as `reject_erased` computes it."""
    return hashlib.sha256(review_id.encode()).hexdigest()


def reject_erased(rows: DataFrame, keys: Collection[str]) -> DataFrame:
    """Give the judged rows that have one of these keys the reason `erased`, and empty all but their id and place.

    A damaged row that shows no id could be one of them, so it loses its text too.
    """
    if not keys:
        return rows
    spark = rows.sparkSession
    starts = _frame_of_keys(spark, {key[:KEY_CHARS] for key in keys})
    marked = _mark_erased(rows.withColumn("is_erased", F.lit(False)), _KEY_START, starts)
    # Only earlier releases logged a content's whole hash. Erasing an unrated "Good" today leaves the rated ones.
    whole_keys = _frame_of_keys(spark, {key for key in keys if len(key) > KEY_CHARS})
    for former_key in _FORMER_KEYS:
        marked = _mark_erased(marked, former_key, whole_keys)

    kept = [name for name in rows.columns if name.startswith("kept_")]
    changed = {name: F.expr(f"if(is_erased, null, {name})") for name in ["rating", "date", "updated", *kept]}
    changed["text"] = F.expr("if(is_erased or (damage is not null and given_id is null), null, text)")
    changed["reason"] = F.expr(f"if(is_erased, '{ERASED}', reason)")
    return marked.withColumns(changed).drop("is_erased")


def _frame_of_keys(spark: SparkSession, keys: set[str]) -> DataFrame:
    """Return a frame with the one column `erased_key`."""
    # One string is quick to hand to the JVM and to plan with, however many keys there are; a list of values is neither.
    listed = F.split(F.lit(",".join(sorted(keys))), ",")
    return spark.range(1, numPartitions=1).select(F.explode(listed).alias("erased_key"))


def _mark_erased(rows: DataFrame, key: str, erased: DataFrame) -> DataFrame:
    """Set `is_erased` in the rows whose SQL value `key` is among the `erased` ones."""
    joined = rows.join(F.broadcast(erased), F.expr(f"{key} = erased_key"), "left")
    return joined.withColumn("is_erased", F.expr("is_erased or erased_key is not null")).drop("erased_key")
