"""Scoring into a catalog's work table, for the jobs that share no folder with the executors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_jobs.inference.catalog import CatalogTable
from gicf_jobs.inference.scoring import Assigning, Scorer
from gicf_jobs.inference.tally import SIZE, Tally
from gicf_jobs.sources.rows.rejections import EXCERPT_CHARS, NO_SENTENCES, TOO_MANY_SENTENCES
from gicf_jobs.sources.rows.rejects import Rejects

REJECTED = "rejected"
"""The suffix and the job of the table of rejected rows."""


@dataclass(frozen=True)
class Staged:
    rows: DataFrame
    tally: Tally
    unsplit: DataFrame
    """`review_id` and `reject_reason` of the reviews that have no sentence or too many."""
    unsplit_counts: dict[str, int]


@contextmanager
def staged_scores(
    table: CatalogTable,
    run_id: str,
    scorer: Scorer,
    reviews: DataFrame,
    kept: Sequence[str],
    max_sentences: int,
    assigner: Assigning | None,
) -> Iterator[Staged]:
    sized = scorer.table(reviews, kept, Rejects(None, max_sentences))
    with table.staging(assigner.assign(sized.fillna("", "clause")) if assigner else sized, run_id, "rows") as staged:
        reason = f"if({SIZE} = 0, '{NO_SENTENCES}', '{TOO_MANY_SENTENCES}') as reject_reason"
        rows, unsplit = staged.where("label is not null"), staged.where("label is null").selectExpr("review_id", reason)
        counts = {row[0]: row[1] for row in unsplit.groupBy("reject_reason").count().collect()}
        yield Staged(rows.drop(SIZE), scorer.tally(rows, reviews), unsplit, counts)


def keep_rejected(table: CatalogTable, run_id: str, judged: DataFrame, unsplit: DataFrame) -> CatalogTable:
    """`judged` is every row of the source, with its `reject_reason`."""
    shown = judged.select("review_id", "source", "reject_reason", F.substring("text", 1, EXCERPT_CHARS).alias("text"))
    late = shown.where("reject_reason is null").drop("reject_reason").join(unsplit, "review_id", "inner")
    rows = shown.where("reject_reason is not null").unionByName(late).withColumnRenamed("reject_reason", "reason")
    (rejected := table.beside(REJECTED)).append(rows.withColumn("run_id", F.lit(run_id)), REJECTED)
    return rejected
