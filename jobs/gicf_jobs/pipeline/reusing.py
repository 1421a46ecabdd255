"""Which of a source's reviews already have their rows in a work folder's tables, and so need no scoring."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Self

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.units import Unit
from gicf_jobs.sources.reviews import Reviews
from gicf_jobs.spark.session import held
from gicf_jobs.stores.change import Edits
from gicf_jobs.stores.frames import as_lookup
from gicf_jobs.stores.schema import UPDATED
from gicf_jobs.stores.store import ScoresStore

_VERSION = ["review_id", "review_hash"]


@dataclass(frozen=True)
class Reuse:
    """A source's accepted reviews, divided into those to score and those whose rows stay."""

    to_score: DataFrame | None
    """None if there are none."""
    chars_to_score: int
    reused_reviews: int
    reused_rows: Mapping[Unit, int]
    dropped_reviews: int
    """Stored reviews whose rows go, since they were edited or have left the source."""
    dropped: DataFrame | None = None
    """Those reviews, as `Edits.frame`. None if no stored row stays."""

    @classmethod
    def of_nothing(cls, reviews: Reviews) -> Self:
        """Score every review."""
        return cls(reviews.accepted, reviews.text_chars, reused_reviews=0, reused_rows={}, dropped_reviews=0)

    def edits(self, unit: Unit) -> Edits | None:
        """What the store of this unit is to do with its rows. None if they all go."""
        return None if self.dropped is None else Edits(self.dropped, self.dropped_reviews, self.reused_rows[unit])


@contextmanager
def compared_with_stores(accepted: DataFrame, stores: Mapping[Unit, ScoresStore]) -> Iterator[Reuse]:
    """Compare the reviews with stores that today's model wrote. The result's frames last as long as the block.

    A review is reused only if every store has this version of it. A run may have died between writing two of them.
    """
    in_source = accepted.select(*_VERSION, F.octet_length("text").alias("chars"))
    joined = in_source.join(_stored_rows(accepted.sparkSession, stores), _VERSION, "full")
    is_in_every_store = " and ".join(f"coalesce({unit}, 0) > 0" for unit in stores)
    is_in_any_store = " or ".join(f"{unit} is not null" for unit in stores)
    is_reused = f"chars is not null and {is_in_every_store}"
    states = joined.selectExpr(
        "*",
        f"{is_reused} as reused",
        f"chars is not null and not ({is_reused}) as pending",
        f"({is_in_any_store}) and not ({is_reused}) as dropped",
    )
    with held(states) as plan:
        totals = plan.selectExpr(
            *(f"count_if({state}) as {state}" for state in ("reused", "pending", "dropped")),
            "sum(if(pending, chars, 0)) as chars",
            *(f"sum(if(reused, {unit}, 0)) as {unit}" for unit in stores),
        ).collect()[0]
        pending_ids = as_lookup(plan.where("pending").select("review_id"), totals["pending"])
        dropped = plan.where("dropped").selectExpr("review_id", "dropped", f"cast(null as timestamp) as {UPDATED}")
        yield Reuse(
            to_score=accepted.join(pending_ids, "review_id", "left_semi") if totals["pending"] else None,
            chars_to_score=totals["chars"],
            reused_reviews=totals["reused"],
            reused_rows={unit: totals[unit] for unit in stores},
            dropped_reviews=totals["dropped"],
            dropped=dropped if totals["reused"] else None,
        )


def _stored_rows(spark: SparkSession, stores: Mapping[Unit, ScoresStore]) -> DataFrame:
    """Return a row for each stored version of a review, with a column for each unit that counts its rows there."""
    tables = [store.read(spark).select(*_VERSION, F.lit(unit).alias("unit")) for unit, store in stores.items()]
    rows = reduce(lambda first, second: first.union(second), tables)
    return rows.groupBy(*_VERSION).agg(*(F.count_if(F.col("unit") == unit).alias(unit) for unit in stores))
