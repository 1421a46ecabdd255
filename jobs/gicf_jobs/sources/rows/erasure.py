"""Keeping erased reviews out when a source still holds them.

An erased review is remembered by a key, which is a SHA-256 hash and holds no text. It is the hash of the review's id.
A generated id is only a place in a file, which another review may take, so then it is the hash of the row's content.
"""

import hashlib
from collections.abc import Collection

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.sources.rows.rejections import ERASED

_CONTENT = "concat_ws('\\u001f', 'row', text, rating.value, date.day_first, date.month_first)"
ERASURE_KEY = f"sha2(coalesce(given_id, {_CONTENT}), 256)"
"""SQL for the key of a judged row."""


def id_hash(review_id: str) -> str:
    """Return the key of the review with this id, as `ERASURE_KEY` computes it."""
    return hashlib.sha256(review_id.encode()).hexdigest()


def reject_erased(rows: DataFrame, keys: Collection[str]) -> DataFrame:
    """Give the judged rows that have one of these keys the reason `erased`, and empty all but their id and place.

    A damaged row that shows no id could be one of them, so it loses its text too.
    """
    if not keys:
        return rows
    # One string is quick to hand to the JVM and to plan with, however many keys there are; a list of values is neither.
    listed = F.split(F.lit(",".join(sorted(keys))), ",")
    erased = rows.sparkSession.range(1, numPartitions=1).select(F.explode(listed).alias("erased_key"))
    joined = rows.join(F.broadcast(erased), F.expr(f"{ERASURE_KEY} = erased_key"), "left")
    marked = joined.withColumn("is_erased", F.col("erased_key").isNotNull()).drop("erased_key")

    kept = [name for name in rows.columns if name.startswith("kept_")]
    changed = {name: F.expr(f"if(is_erased, null, {name})") for name in ["rating", "date", "updated", *kept]}
    changed["text"] = F.expr("if(is_erased or (damage is not null and given_id is null), null, text)")
    changed["reason"] = F.expr(f"if(is_erased, '{ERASED}', reason)")
    return marked.withColumns(changed).drop("is_erased")
