"""One rescoring: compare the source with the table, score what differs, and commit it in one step."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import GicfError, InputError
from gicf_core.model import SentimentModel
from gicf_jobs.base import console
from gicf_jobs.base.outputs import identity
from gicf_jobs.config import Settings
from gicf_jobs.inference.scoring import FIRST_ROW, Scorer, Tally
from gicf_jobs.sources.rejections import NO_SENTENCES, REJECTED_FOLDER, SUPERSEDED, check_rejected
from gicf_jobs.sources.rejects import Rejects
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import spark_progress
from gicf_jobs.topics.assigning import Assigner
from gicf_jobs.warehouse import guards
from gicf_jobs.warehouse import plan as states
from gicf_jobs.warehouse.estimate import copying_seconds, scoring_seconds
from gicf_jobs.warehouse.files import FILE_NAME, DataFile, as_lookup, check_rows, count_rows, read_files, write_files
from gicf_jobs.warehouse.layout import UPDATED, Layout, choose_layout
from gicf_jobs.warehouse.plan import Plan, planned
from gicf_jobs.warehouse.record import next_record
from gicf_jobs.warehouse.removals import write_removals
from gicf_jobs.warehouse.rewriting import Rewrite, files_holding, rewrite
from gicf_jobs.warehouse.table import Table
from gicf_jobs.warehouse.work import Work


@dataclass(frozen=True)
class Request:
    model: SentimentModel
    source: Source
    table: Table
    snapshot: bool
    settings: Settings
    assigner: Assigner | None = None

    @property
    def topics(self) -> str:
        return self.assigner.catalogue.identity if self.assigner else ""


@dataclass(frozen=True)
class Outcome:
    counts: dict[str, int]
    rejected: dict[str, int]
    digest: str
    metrics: dict[str, float] = field(default_factory=dict)


def rescore(request: Request, run_id: str) -> Outcome:
    with _compared(request, run_id) as run:
        return run.apply()


def preview(request: Request) -> Outcome:
    """Reads what `rescore` reads, and writes nothing."""
    with _compared(request, "dry") as run:
        if refusal := run.refusal(run.plan.blanked):
            console.warn(f"A real run would be refused. {refusal}")
        return run.estimate()


@contextmanager
def _compared(request: Request, run_id: str) -> Iterator[_Rescoring]:
    started, table, model_id = time.monotonic(), request.table, request.model.model_id
    spark = spark_for(request.settings.spark.with_encrypted_scratch(), table.location)
    reviews = take_in(spark, request.source)
    if not request.snapshot:
        guards.check_same_ids(table, reviews.columns)
        guards.check_same_texts(table, reviews.columns)
    if not table.record:
        guards.check_nothing_lost(spark, table, reviews.columns, request.settings.input)
    kept = {name: reviews.frame.schema[name].dataType for name in reviews.kept}
    layout = choose_layout(table, kept, reviews.columns, model_id, request.topics, request.snapshot)
    work = Work(
        table, identity([model_id, layout.schema.json(), request.settings.input.max_sentences, request.topics]), run_id
    )
    with work.kept_on_failure(), spark_progress(spark, "rescore"):
        finished = work.finished_earlier()
        with planned(reviews.frame, table, finished, layout, model_id, request.snapshot) as plan:
            yield _Rescoring(request, reviews, layout, work, finished, plan, started)


@dataclass(frozen=True)
class _Rescoring:
    request: Request
    reviews: Reviews
    layout: Layout
    work: Work
    finished: list[DataFile]
    plan: Plan
    started: float

    @property
    def deleted(self) -> int:
        held = self.plan.counts[states.UNIDENTIFIED] and self.request.settings.rescore.hold_deletions
        return self.plan.counts[states.MISSING] if self.request.snapshot and not held else 0

    def refusal(self, blanked: int) -> str | None:
        request, plan = self.request, self.plan
        missing = plan.counts[states.MISSING] if request.snapshot else 0
        return guards.too_many_removed(request.source.name, missing, blanked, plan.stored, request.settings.rescore)

    def estimate(self) -> Outcome:
        plan, table = self.plan, self.request.table
        changing = [*states.PENDING, states.RESTAMPED, states.BLANKED, *[states.MISSING] * bool(self.deleted)]
        size = sum(file.size for file in files_holding(table, plan.having(*changing)))
        seconds = time.monotonic() - self.started
        if not self.layout.rebuild:
            seconds += copying_seconds(plan.frame, size)
        if plan.to_score:
            seconds += scoring_seconds(self.reviews.accepted, self.request.model, plan.chars)
        counts = self._counts(plan.to_score, 0, plan.blanked) | {"estimated_seconds": round(seconds)}
        console.say(f"Dry run: {self._describe(plan.blanked)}. Estimated time: {console.describe_duration(seconds)}.")
        return Outcome(counts, self._rejected({}), self.reviews.digest)

    def apply(self) -> Outcome:
        table, work = self.request.table, self.work
        if refusal := self.refusal(self.plan.blanked):
            raise InputError(refusal)
        rejects = Rejects(work.rejected, self.request.settings.input.max_sentences)
        tally, scored = self._score(rejects)
        unsplit = rejects.count_split()
        check_rejected(self.reviews.rejected | unsplit, self.reviews.rows, self.request.source.request)
        blank, blanked = self._blank_reviews(rejects, NO_SENTENCES in unsplit)
        if refusal := self.refusal(blanked):
            raise InputError(refusal)
        counts, rejected = self._counts(tally.reviews, tally.sentences, blanked), self._rejected(unsplit)
        if tally.reviews + counts["reviews_reused"] + sum(rejected.values()) != self.reviews.rows:
            raise GicfError(f"{self.request.source.name} changed while it was being scored. Nothing was committed.")
        fresh = [*scored, *self._recover()]
        rewritten = self._rewrite(fresh, blank, blanked)
        self._keep_rejected(rejects)
        if self.request.assigner and scored:
            self.request.assigner.report_new_themes(
                read_files(self.plan.frame.sparkSession, scored, self.layout.schema)
            )

        if self.layout.versioned and (self.plan.counts[states.BLANKED] or NO_SENTENCES in unsplit):
            write_removals(blank.where(f"coalesce({UPDATED} > removed_at, true)"), UPDATED, False, work.removed)
        whole = self.request.snapshot or not table.files
        record = next_record(table.record, self.reviews.columns, self.request.settings.input, whole)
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

        said = f"Committed version {version} of {table.location}" if changed else f"Nothing to do in {table.location}"
        console.say(f"{said}: {self._describe(blanked)}.")
        if self.plan.tied:
            console.warn(
                f"Reviews that changed while their --updated-col did not: {self.plan.tied:,}. Today's text wins."
            )
        if rejected:
            console.say(
                f"Rejected: {console.describe_counts(rejected)}; see {table.location / REJECTED_FOLDER / work.run_id}."
            )
        counts |= {
            "files_rewritten": len(rewritten.removed),
            "bytes_rewritten": sum(file.size for file in rewritten.added),
            "bytes_added": sum(file.size for file in fresh),
            "table_sentences": count_rows(table.files) - count_rows(rewritten.removed) + count_rows(added),
            "table_version": version,
        }
        return Outcome(counts, rejected, self.reviews.digest, tally.metrics)

    def _score(self, rejects: Rejects) -> tuple[Tally, list[DataFile]]:
        plan, spark = self.plan, self.plan.frame.sparkSession
        if not plan.to_score:
            return Tally(), []
        pending = self.reviews.accepted
        if plan.stored or plan.recovered:
            wanted = (
                plan.having(*states.PENDING).where("finished_file is null").select("review_id", "review_hash", UPDATED)
            )
            pending = pending.drop(UPDATED).join(
                as_lookup(wanted, plan.to_score), ["review_id", "review_hash"], "inner"
            )
        scorer = Scorer(spark, self.request.model, self.request.table.unit, self.reviews.columns.texts)
        files = -(-plan.to_score // self.request.settings.rescore.file_reviews)
        even = pending.repartition(scorer.shipped.tasks_for(spark, plan.chars, at_least=files), "review_id")
        sentences = scorer.table(self.layout.conform(even, ["text", "source"]), self.layout.extra, rejects)
        if self.request.assigner:
            sentences = self.request.assigner.assign(sentences)
        written = write_files(sentences, self.work.scored)
        tally = scorer.tally()
        check_rows(written, tally.rows)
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

    def _blank_reviews(self, rejects: Rejects, any_unsplit: bool) -> tuple[DataFrame, int]:
        """The plan's rows for reviews that now have no sentence, and how many of those the table holds."""
        blank = self.plan.having(states.BLANKED)
        if not any_unsplit:
            return blank, self.plan.blanked
        blank = blank.unionByName(
            self.plan.frame.join(rejects.without_sentences(blank.sparkSession), "review_id", "left_semi")
        )
        return blank, blank.where("stored_rows is not null").count()

    def _rewrite(self, fresh: list[DataFile], blank: DataFrame, blanked: int) -> Rewrite:
        plan, table = self.plan, self.request.table
        changed = sum(plan.counts[state] for state in (states.EDITED, states.OUTDATED, states.RESTAMPED))
        if not (changed or blanked or self.deleted or (self.layout.rebuild and table.files)):
            return Rewrite([], [])
        # Old sentences go only where new ones were written: an edit that is damaged keeps its scores.
        written = read_files(plan.frame.sparkSession, fresh, "review_id string, sentence_index int, clause_index int")
        replaced = plan.having(states.EDITED, states.OUTDATED).join(
            written.where(FIRST_ROW[table.unit]), "review_id", "left_semi"
        )
        others = plan.having(states.RESTAMPED, *[states.MISSING] * bool(self.deleted))
        changes = replaced.unionByName(others).unionByName(blank.where("stored_rows is not null"))
        changes = changes.withColumn("dropped", F.col("state") != states.RESTAMPED)
        return rewrite(
            table,
            self.layout,
            changes,
            self.work.folder / "rewritten",
            self.request.assigner if self.request.topics != table.topics else None,
        )

    def _keep_rejected(self, rejects: Rejects) -> None:
        """A superseded row is kept without its text, which its author has since changed or withdrawn."""
        if not (self.reviews.rejected or self.plan.counts[states.OLDER]):
            return
        older = as_lookup(self.plan.having(states.OLDER).select("review_id", "state"), self.plan.counts[states.OLDER])
        rows = self.reviews.frame.select("review_id", "source", "reject_reason", "text").join(
            older, "review_id", "left"
        )
        reason = f"coalesce(reject_reason, if(state is null, null, '{SUPERSEDED}'))"
        text = f"if(state is null and reject_reason != '{SUPERSEDED}', text, null)"
        rejects.write_unreadable(
            rows.selectExpr("review_id", "source", f"{reason} as reject_reason", f"{text} as text")
        )

    def _rejected(self, unsplit: dict[str, int]) -> dict[str, int]:
        return dict(Counter(self.reviews.rejected) + Counter({SUPERSEDED: self.plan.counts[states.OLDER], **unsplit}))

    def _counts(self, scored: int, sentences: int, blanked: int) -> dict[str, int]:
        by_state = self.plan.counts
        held = by_state[states.MISSING] - self.deleted if self.request.snapshot else 0
        if held:
            console.warn(
                f"Reviews missing from the source, but not deleted: {held:,}. Any of them could be a damaged row that "
                "shows no id. Mend those rows, or add --set rescore.hold_deletions=false."
            )
        return {
            "reviews_read": self.reviews.rows,
            "reviews_scored": scored,
            "reviews_reused": by_state[states.UNCHANGED] + by_state[states.RESTAMPED] + self.plan.recovered,
            "reviews_recovered": self.plan.recovered,
            **{f"reviews_{state}": by_state[state] for state in states.PENDING},
            "reviews_deleted": self.deleted,
            "reviews_blanked": blanked,
            "reviews_held": held,
            "sentences": sentences,
        }

    def _describe(self, blanked: int) -> str:
        counts = {state: self.plan.counts[state] for state in (states.NEW, states.EDITED)} | {"deleted": self.deleted}
        rare = {"blanked": blanked, "with an earlier model or columns": self.plan.counts[states.OUTDATED]}
        rare["already scored by a run that died"] = self.plan.recovered
        counts |= {name: count for name, count in rare.items() if count}
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())
