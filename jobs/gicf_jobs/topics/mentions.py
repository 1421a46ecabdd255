"""From a scores table to the rows of `mentions/`, which also say what kind each row is and whether it is a copy."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gicf_core.requests import CUES, matches
from gicf_jobs.inference.copies import IS_COPY
from gicf_jobs.inference.groups import group_key
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.stores.reading import ScoresTable
from gicf_jobs.topics.assigning import TOPIC
from gicf_jobs.topics.sampling import reading_order

_KIND_OF_LABEL = "case label when 'negative' then 'complaint' when 'positive' then 'praise' else 'other' end"


def renamed_columns(table: ScoresTable) -> dict[str, str]:
    """Return the new name of each kept column whose own name the mentions need."""
    return {name: f"source_{name}" for name in table.kept if name.lower() in (TOPIC, "kind", IS_COPY)}


def with_kinds(rows: DataFrame) -> DataFrame:
    """Return the rows with `kind`. Sentences have none, so theirs come from their labels and the cue patterns."""
    if "kind" in rows.columns:
        return rows
    place = rows.columns.index("label") + 1
    columns = [_column(name) for name in rows.columns]
    columns.insert(place, F.expr(f"{_KIND_OF_LABEL} as kind"))
    labelled = rows.select(columns)

    def find_requests(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            kinds = np.where(matches(batch["sentence"], CUES), "request", batch["kind"].to_pylist())
            yield batch.set_column(place, "kind", pa.array(kinds.tolist(), pa.string()))

    return labelled.mapInArrow(find_requests, labelled.schema)


def for_sampling(rows: DataFrame, text_column: str) -> DataFrame:
    """Return the rows that are not copies, with the columns that topics are found in and learned from."""
    originals = rows.where(~F.col(IS_COPY))
    return originals.select("review_id", *reading_order(rows), "score", "kind", F.col(text_column).alias("text"))


def for_counting(mentions: DataFrame, text_column: str, group_column: str | None) -> DataFrame:
    """Return the mentions that count, which are those that are not copies, with the columns that counting reads."""
    group = _column(group_column) if group_column else F.lit(None)
    return mentions.where(~F.col(IS_COPY)).select(
        *("review_id", *reading_order(mentions), "rating", "score", "kind", TOPIC),
        group_key(group).alias("group_key"),
        group.cast("string").alias("group"),
        F.to_date("review_date").alias("date"),
        F.col(text_column).alias("text"),
    )


def _column(name: str) -> Column:
    """Return the column of that name, even if the name holds a dot."""
    return F.col(sql_name(name))
