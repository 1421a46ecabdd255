"""One rescoring of a table in Spark's catalog: the folder's plan, applied by one MERGE."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.inference.catalog import SPARK_ERRORS, CatalogTable
from gicf_jobs.inference.staging import REJECTED, Staged, keep_rejected, staged_scores
from gicf_jobs.inference.tally import Tally
from gicf_jobs.rescoring import plan as states
from gicf_jobs.rescoring import removals
from gicf_jobs.rescoring.comparison import Comparison, Outcome, Request, read_source
from gicf_jobs.rescoring.files import no_rows
from gicf_jobs.rescoring.layout import UPDATED, stored_schema
from gicf_jobs.rescoring.plan import planned
from gicf_jobs.rescoring.stored import Stored
from gicf_jobs.rescoring.table import ConflictError
from gicf_jobs.sources.rows.rejections import NO_SENTENCES
from gicf_jobs.sources.rows.typed_values import sql_name
from gicf_jobs.spark.session import spark_progress

JOB, REMOVED = "rescore", "removed"
_UNFINISHED = "of an unfinished run"
"""Stands for the model while a MERGE changes it, since the properties change in a commit of their own."""
_KEY, _ACTION = "_gicf_key", "_gicf_action"


@dataclass(frozen=True)
class MergedTable(Stored):
    place: CatalogTable
    version: str | None
    """None until the table exists."""

    @classmethod
    def open(cls, place: CatalogTable) -> MergedTable:
        if not (marks := place.marks(JOB)):
            return cls(place, None, name=str(place), columns=[], record={})
        own = {key: marks[key] for key in ("model_id", "unit", "record", "topics", "forgettings")}
        version, rows = place.version(), place.read()
        columns = rows.schema.jsonValue()["fields"]
        return cls(place, version, name=str(place), has_rows=not rows.isEmpty(), columns=columns, **own)

    @property
    def marks(self) -> dict[str, object]:
        return {"job": JOB} | {
            key: getattr(self, key) for key in ("model_id", "unit", "record", "topics", "forgettings")
        }

    def is_newest(self) -> bool:
        marks = self.place.marks(JOB)
        return (self.place.version() if marks else None, marks.get("forgettings", 0)) == (
            self.version,
            self.forgettings,
        )

    @contextmanager
    def conflicts_explained(self) -> Iterator[None]:
        try:
            yield
        except SPARK_ERRORS as error:
            if self.is_newest():
                raise
            raise ConflictError(self.name) from error


def rescore(request: Request, run_id: str) -> Outcome:
    with _compared(request, run_id) as run:
        return run.apply(run_id)


def preview(request: Request) -> Outcome:
    with _compared(request, None) as run:
        return run.estimate(copied_bytes=0)


@contextmanager
def _compared(request: Request, run_id: str | None) -> Iterator[_Merging]:
    started, table = time.monotonic(), request.table
    assert isinstance(table, MergedTable)
    place, spark = table.place, table.place.spark
    reviews, layout = read_source(spark, request)
    if table.version is not None and layout.schema != stored_schema(table):
        raise InputError(
            f"{table.name} has the columns {', '.join(stored_schema(table).names)}, and this run would give it other "
            "columns or types. Give the options that it was made with, or choose another name."
        )
    if request.topics != table.topics:  # Every review is then outdated.
        layout = replace(layout, same_kept=False)
    rows = place.read() if table.has_rows else no_rows(spark, layout.schema)
    time_column = UPDATED if layout.versioned else f"cast(null as timestamp) as {UPDATED}"
    stored = rows.selectExpr("review_id", "review_hash", "model_id", time_column, "'' as file", "1 as row_count")
    removed = place.beside(REMOVED).read() if place.beside(REMOVED).marks(REMOVED) else no_rows(spark, removals.SCHEMA)
    with (
        table.conflicts_explained(),
        spark_progress(spark, "rescore"),
        planned(
            reviews.frame,
            stored,
            [],
            removed,
            layout,
            request.model.model_id,
            request.snapshot,
            lambda frame: place.staging(frame, run_id, "plan") if run_id else nullcontext(frame),
        ) as plan,
    ):
        yield _Merging(request, reviews, layout, plan, started, table)


@dataclass(frozen=True)
class _Merging(Comparison):
    table: MergedTable

    def apply(self, run_id: str) -> Outcome:
        place, assigner = self.table.place, self.request.assigner
        if refusal := self.refusal(self.plan.blanked):
            raise InputError(refusal)
        with self._scored(run_id) as staged:
            empty = staged.unsplit.where(F.col("reject_reason") == NO_SENTENCES)
            blank, blanked = self.blank_reviews(empty if NO_SENTENCES in staged.unsplit_counts else None)
            outcome = self.account(staged.tally, staged.unsplit_counts, blanked)
            if assigner and staged.tally.rows:
                assigner.report_new_themes(staged.rows)
            changed = bool(staged.tally.rows or blanked or self.deleted or self.plan.counts[states.RESTAMPED])
            doomed = place.work_tables()  # Listed now, since no run that began before this commit can make its own.
            if not self.table.is_newest():
                raise ConflictError(self.table.name)
            if outcome.rejected:
                keep_rejected(place, run_id, self.judged_rows(), staged.unsplit)
            if self.layout.versioned and (self.plan.counts[states.BLANKED] or NO_SENTENCES in staged.unsplit_counts):
                place.beside(REMOVED).append(removals.blanking_rows(blank), REMOVED)
            self._commit(staged, blank, changed, run_id)
        for work in doomed * changed:
            with suppress(*SPARK_ERRORS):
                work.drop()
        version = place.version()
        self.tell(version if changed else None, outcome, place.beside(REJECTED))
        sizes = {"table_sentences": place.read().count(), "table_version": int(version or 0)}
        return replace(outcome, counts=outcome.counts | sizes)

    @contextmanager
    def _scored(self, run_id: str) -> Iterator[Staged]:
        if not self.plan.to_score:
            spark = self.table.place.spark
            unsplit = no_rows(spark, "review_id string, reject_reason string")
            yield Staged(no_rows(spark, self.layout.schema), Tally(), unsplit, {})
            return
        (scorer, pending), most = self.pending(), self.request.settings.input.max_sentences
        with staged_scores(
            self.table.place, run_id, scorer, pending, self.layout.extra, most, self.request.assigner
        ) as staged:
            yield staged

    def _commit(self, staged: Staged, blank: DataFrame, changed: bool, run_id: str) -> None:
        before, place, request = self.table, self.table.place, self.request
        after = replace(before, model_id=request.model.model_id, record=self.next_record(), topics=request.topics)
        if before.version is None:
            place.create(self.layout.conform(staged.rows), after.marks)
            return
        if (before.model_id, before.topics) != (after.model_id, after.topics):
            place.set_marks(replace(before, model_id=_UNFINISHED, topics=before.topics and _UNFINISHED).marks)
        if changed:
            changes = self.changes(staged.unsplit, blank, *states.PENDING)
            self._merge(self.layout.conform(staged.rows), changes, f"gicf_{run_id}")
        if after.marks != before.marks:
            place.set_marks(after.marks)

    def _merge(self, rows: DataFrame, changes: DataFrame, view: str) -> None:
        """A new review is first dropped too, so that it cannot be doubled by a run that committed just now."""
        place, versioned = self.table.place, self.layout.versioned
        orders = changes.selectExpr(
            f"review_id as {_KEY}", f"if(dropped, 'drop', 'time') as {_ACTION}", *[UPDATED] * versioned
        )
        rows.withColumn(_ACTION, F.lit("add")).unionByName(orders, allowMissingColumns=True).createTempView(view)
        names = [*map(sql_name, rows.columns)]
        restamp = f"when matched then update set {UPDATED} = new.{UPDATED}" * versioned
        try:
            place.spark.sql(
                f"""merge into {place.sql} old using {view} new on old.review_id = new.{_KEY}
                when matched and new.{_ACTION} = 'drop' then delete {restamp}
                when not matched and new.{_ACTION} = 'add' then
                insert ({", ".join(names)}) values ({", ".join(f"new.{name}" for name in names)})"""
            ).collect()
        finally:
            place.spark.catalog.dropTempView(view)
