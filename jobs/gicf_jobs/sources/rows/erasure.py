"""Keeping erased reviews out when a source still holds them.

An erased review is remembered by a key, which is a SHA-256 hash and holds no text. It is the hash of the review's id.
For a review without an id of its own it is the hash of the row's content, of which a generated id holds the start.
"""

import hashlib
from collections.abc import Collection

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.sources.rows.generated_ids import CONTENT_HASH, KEY_CHARS
from gicf_jobs.sources.rows.rejections import ERASED

_KEY_START = f"left(if(given_id is null, {CONTENT_HASH}, sha2(given_id, 256)), {KEY_CHARS})"
"""SQL for as much of a judged row's key as is compared."""


def id_hash(review_id: str) -> str:
    """Return the key of the review with this id, as `reject_erased` computes it."""
    return hashlib.sha256(review_id.encode()).hexdigest()


def reject_erased(rows: DataFrame, keys: Collection[str]) -> DataFrame:
    """Give the judged rows that have one of these keys the reason `erased`, and empty all but their id and place.

    A damaged row that shows no id could be one of them, so it loses its text too.
    """
    if not keys:
        return rows
    # One string is quick to hand to the JVM and to plan with, however many keys there are; a list of values is neither.
    listed = F.split(F.lit(",".join(sorted({key[:KEY_CHARS] for key in keys}))), ",")
    erased = rows.sparkSession.range(1, numPartitions=1).select(F.explode(listed).alias("erased_key"))
    joined = rows.join(F.broadcast(erased), F.expr(f"{_KEY_START} = erased_key"), "left")
    marked = joined.withColumn("is_erased", F.col("erased_key").isNotNull()).drop("erased_key")

    kept = [name for name in rows.columns if name.startswith("kept_")]
    changed = {name: F.expr(f"if(is_erased, null, {name})") for name in ["rating", "date", "updated", *kept]}
    changed["text"] = F.expr("if(is_erased or (damage is not null and given_id is null), null, text)")
    changed["reason"] = F.expr(f"if(is_erased, '{ERASED}', reason)")
    return marked.withColumns(changed).drop("is_erased")
