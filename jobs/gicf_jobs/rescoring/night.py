"""One rescoring of a folder: compare the source with the table, score what differs, and commit it in one step."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.outputs import identity
from gicf_jobs.inference.tally import Tally
from gicf_jobs.inference.writing import DataFile
from gicf_jobs.rescoring import guards
from gicf_jobs.rescoring import plan as states
from gicf_jobs.rescoring.comparison import Comparison, Outcome, Request, read_source
from gicf_jobs.rescoring.direct import stored_versions
from gicf_jobs.rescoring.files import (
    BROADCAST_ROWS,
    FILE_NAME,
    as_lookup,
    check_rows,
    count_rows,
    read_files,
    whole_files,
    write_files,
)
from gicf_jobs.rescoring.last_night import LastNight, Part, Unchanged
from gicf_jobs.rescoring.layout import UPDATED
from gicf_jobs.rescoring.parts import count_parts, with_unchanged
from gicf_jobs.rescoring.plan import planned
from gicf_jobs.rescoring.removals import blanking_rows, read_removals
from gicf_jobs.rescoring.rewriting import Rewrite, files_holding, rewrite
from gicf_jobs.rescoring.table import Table
from gicf_jobs.rescoring.work import Work
from gicf_jobs.sources.detection.profile import Group
from gicf_jobs.sources.rows.judging import whole_id
from gicf_jobs.sources.rows.rejections import NO_SENTENCES, REJECTED_FOLDER
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.spark.workers import loading_meanwhile


def rescore(request: Request, run_id: str) -> Outcome:
    with _compared(request, run_id) as run:
        return run.apply()


def preview(request: Request) -> Outcome:
    """Reads what `rescore` reads, and writes nothing."""
    with _compared(request, "dry") as run:
        changing = [*states.PENDING, states.RESTAMPED, states.BLANKED, *[states.MISSING] * bool(run.deleted)]
        files = [] if run.layout.rebuild else files_holding(run.work.table, run.plan.having(*changing))
        return run.estimate(sum(file.size for file in files))


@contextmanager
def _compared(request: Request, run_id: str) -> Iterator[_Rescoring]:
    started, source, unchanged = time.monotonic(), request.source, request.unchanged
    changed = source.stamps.keys() - unchanged.parts.keys()
    if unchanged.parts and changed and (some := source.only(changed)):
        console.say(f"Files that have not changed, and are not read: {len(unchanged.parts):,}.")
        with _compared_with(replace(request, source=some), unchanged, run_id, started) as run:
            if run:
                yield run
                return
        console.say("Reviews were deleted, or now read differently, so every file is read after all.")
    with _compared_with(request, Unchanged(), run_id, started) as run:
        assert run
        yield run


@contextmanager
def _compared_with(request: Request, unchanged: Unchanged, run_id: str, started: float) -> Iterator[_Rescoring | None]:
    """None if the `unchanged` files cannot be left out."""
    table, model_id, last = request.table, request.model.model_id, request.last_night
    assert isinstance(table, Table)
    spark = spark_for(request.settings.spark.with_encrypted_scratch(), table.location)
    unread = [Group(*group) for part in unchanged.parts.values() for group in part.groups]
    with loading_meanwhile(spark, request.model):
        reviews, layout = read_source(spark, request, unread)
    if unchanged.parts and last and (layout.rebuild or reviews.reading != last.reading):
        yield None
        return
    if not table.record:
        guards.check_nothing_lost(spark, table, reviews.columns, request.settings.input)
    work = Work(
        table, identity([model_id, layout.schema.json(), request.settings.input.max_sentences, request.topics]), run_id
    )
    with work.kept_on_failure(), spark_progress(spark, "rescore"):
        finished = work.finished_earlier()
        if unchanged.parts:
            stored = _stored_like(reviews.frame, reviews.rows - sum(group.rows for group in unread), table.files)
        else:
            stored = stored_versions(spark, table.files)
        removals = read_removals(spark, table)
        with planned(reviews.frame, stored, finished, removals, layout, model_id, request.snapshot) as own:
            plan = with_unchanged(own, unchanged) if unchanged.parts else own
            yield _Rescoring(request, reviews, layout, plan, started, unchanged, work, finished) if plan else None


def _stored_like(reviews: DataFrame, count: int, files: list[DataFile]) -> DataFrame:
    """The table's rows that have these reviews' ids."""
    spark, ids = reviews.sparkSession, reviews.selectExpr("review_id as given")
    if count <= BROADCAST_ROWS:
        return stored_versions(spark, files, pa.array([given for (given,) in ids.collect()], pa.string()))
    return stored_versions(spark, files).join(ids, F.expr(f"{whole_id('review_id')} = given"), "left_semi")


@dataclass(frozen=True)
class _Rescoring(Comparison):
    unchanged: Unchanged
    work: Work
    finished: list[DataFile]

    def apply(self) -> Outcome:
        table, work, spark = self.work.table, self.work, self.plan.frame.sparkSession
        if refusal := self.refusal(self.plan.blanked):
            raise InputError(refusal)
        rejects = Rejects(work.rejected, self.request.settings.input.max_sentences)
        tally, scored = self._score(rejects)
        unsplit = rejects.count_split()
        refused = rejects.split_rows(spark) if unsplit else None
        blank, blanked = self.blank_reviews(refused and refused.where(F.col("reason") == NO_SENTENCES))
        outcome, parts = self.account(tally, unsplit, blanked), count_parts(self, refused, self.unchanged)
        fresh = [*scored, *self._recover()]
        rewritten = self._rewrite(refused, blank, blanked)
        if self.reviews.rejected or self.plan.counts[states.OLDER]:
            rejects.write_unreadable(self.judged_rows())
        if self.request.assigner and scored:
            self.request.assigner.report_new_themes(read_files(spark, scored, self.layout.schema))

        if self.layout.versioned and (self.plan.counts[states.BLANKED] or NO_SENTENCES in unsplit):
            write_files(blanking_rows(blank), work.removed)
        record = self.next_record()
        changed = bool(fresh or rewritten.removed)
        with work.publishing([*fresh, *rewritten.added]) as added:
            if changed:
                columns, model_id = self.layout.schema.jsonValue()["fields"], self.request.model.model_id
                table.commit(
                    added,
                    rewritten.removed,
                    work.run_id,
                    columns=columns,
                    model_id=model_id,
                    record=record,
                    topics=self.request.topics,
                )
        version = table.version + changed if record == table.record else table.keep_record(record)
        work.clear(version)
        self._remember(outcome, parts, {*table.files, *added} - {*rewritten.removed})

        self.tell(version if changed else None, outcome, table.location / REJECTED_FOLDER / work.run_id)
        sizes = {
            "files_rewritten": len(rewritten.removed),
            "bytes_rewritten": sum(file.size for file in rewritten.added),
            "bytes_added": sum(file.size for file in fresh),
            "table_sentences": count_rows(table.files) - count_rows(rewritten.removed) + count_rows(added),
            "table_version": version,
        }
        return replace(outcome, counts=outcome.counts | sizes)

    def _remember(self, outcome: Outcome, parts: dict[str, Part], files: set[DataFile]) -> None:
        """Unless another writer has followed this run, or deletions are still held."""
        table, stamps, reviews = Table.open(self.work.table.location), self.request.source.stamps, self.reviews
        if stamps and not outcome.counts["reviews_held"] and set(table.files) == files:
            seen = (reviews.rows, outcome.rejected, reviews.digest, reviews.reading)
            LastNight(self.request.recipe, table.identity, stamps, *seen, parts).write(table.location)

    def _score(self, rejects: Rejects) -> tuple[Tally, list[DataFile]]:
        if not self.plan.to_score:
            return Tally(), []
        scorer, pending = self.pending()
        written, tally = scorer.write(pending, self.layout.extra, rejects, self.work.scored, self.request.assigner)
        check_rows(whole_files(file.location for file in written), tally.rows)
        return tally, written

    def _recover(self) -> list[DataFile]:
        """Copy what dead runs scored, as far as the source still has it."""
        if not self.plan.recovered:
            return []
        # `source` is a name that no kept column has.
        wanted = self.plan.having(*states.PENDING).where("finished_file is not null")
        wanted = wanted.selectExpr("review_id", "review_hash", "finished_file as source", UPDATED)
        rows = read_files(wanted.sparkSession, self.finished, self.layout.schema).withColumn("source", F.col(FILE_NAME))
        rows = rows.drop(UPDATED).join(
            as_lookup(wanted, self.plan.recovered), ["review_id", "review_hash", "source"], "inner"
        )
        written = write_files(self.layout.conform(rows), self.work.folder / "recovered")
        check_rows(written, self.plan.recovered_rows)
        return written

    def _rewrite(self, refused: DataFrame | None, blank: DataFrame, blanked: int) -> Rewrite:
        plan, table = self.plan, self.work.table
        changed = sum(plan.counts[state] for state in (states.EDITED, states.OUTDATED, states.RESTAMPED))
        if not (changed or blanked or self.deleted or (self.layout.rebuild and table.files)):
            return Rewrite([], [])
        changes = self.changes(refused, blank, states.EDITED, states.OUTDATED)
        assigner = self.request.assigner if self.request.topics != table.topics else None
        return rewrite(
            table, self.layout, changes, changed + blanked + self.deleted, self.work.folder / "rewritten", assigner
        )
