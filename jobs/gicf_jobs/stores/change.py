"""What a run asks a store to change, and what the store answers."""

from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from gicf_jobs.base import console
from gicf_jobs.inference.table_scoring import ScoredRows, TopicAssigner
from gicf_jobs.stores.frames import as_lookup, with_whole_ids
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.schema import UPDATED, conform


@dataclass(frozen=True)
class Edits:
    """The reviews whose stored rows are to be dropped, or to get a new time."""

    frame: DataFrame
    """One row for each: `review_id`; `dropped`; the new `updated_at`; and `stored_rows` and `stored_in`, the sum of
    `row_count` and the list of `part` that `ScoresStore.versions` gave. Those two are null for a new review."""
    stored_reviews: int
    """At most so many of them are in the store. If none is, the change only adds rows."""
    staying_rows: int | None = None
    """How many of the store's rows stay. A Parquet folder checks this, and reads no `stored_rows` or `stored_in`."""


@dataclass(frozen=True)
class Recovered:
    """Reviews that a run which died had scored, and which are to be added from its work."""

    frame: DataFrame
    """`review_id`, the new `updated_at`, and the `part` that `ScoresStore.scored_earlier` gave."""
    rows: int


@dataclass(frozen=True, kw_only=True)
class Change:
    """All that one run changes in a store, which applies the whole of it or nothing."""

    origin: Origin
    """What the rows are built from after the change."""
    scored: ScoredRows
    """The rows to add."""
    edits: Edits | None = None
    """None if every stored row is to go, as for `gicf score`."""
    recovered: Recovered | None = None
    new_topics: TopicAssigner | None = None
    """If given, the rows that stay get their topics again from this."""
    rejected: dict[str, int] = field(default_factory=dict)
    """How many of the source's rows were rejected, by reason."""
    judged: DataFrame | None = None
    """If any row was rejected, the source's rows: `review_id`, `source`, `text`, and `reject_reason`. That is null
    for the accepted rows, among which are `scored.unsplit`."""
    summary: dict[str, Any] = field(default_factory=dict)
    """The run's counts, for a store that keeps them."""

    @property
    def schema(self) -> StructType:
        """The table's columns after the change."""
        assert self.origin.schema
        return self.origin.schema

    def applied_to(self, stored: DataFrame) -> DataFrame:
        """Return all the rows that a store has after the change, given those that it has now."""
        staying = self.staying_rows(stored)
        return staying if self.scored.rows is None else staying.unionByName(conform(self.scored.rows, self.schema))

    def staying_rows(self, stored: DataFrame) -> DataFrame:
        """Return those of the stored rows that stay, with their new times and topics."""
        if self.edits is None:
            return conform(stored.select("review_id").where("false"), self.schema)
        edits = self.edits.frame.selectExpr("review_id", "dropped as _gicf_dropped", f"{UPDATED} as _gicf_time")
        rows = with_whole_ids(stored).join(as_lookup(edits, self.edits.stored_reviews), "review_id", "left")
        rows = rows.where("_gicf_dropped is not true")
        times = ["_gicf_time", UPDATED] if UPDATED in rows.columns else ["_gicf_time"]
        rows = rows.withColumn(UPDATED, F.coalesce(*times))
        rows = conform(rows, self.schema)
        return self.new_topics.assign(rows) if self.new_topics else rows


@dataclass(frozen=True)
class Committed:
    """What became of a change."""

    version: str | None = None
    """The store's new version; None if its rows did not change."""
    rejected_in: str | None = None
    """Where the user finds the rejected rows, if the store keeps them."""
    counts: dict[str, int] = field(default_factory=dict)
    """Whatever the store can say of its size and work, such as `table_sentences`, for the run's result."""

    def describe_rejected(self, rejected: dict[str, int]) -> str:
        """Return the line that tells the user of these rejected rows."""
        where = f"; see {self.rejected_in}" if self.rejected_in else ""
        return f"Rejected: {console.describe_counts(rejected)}{where}."
