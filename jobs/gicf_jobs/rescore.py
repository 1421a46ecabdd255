"""The rescore job: bring a Delta table up to date with a source, in one commit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pyspark.sql import functions as F

from gicf_core.errors import GicfError, InputError
from gicf_core.model import SentimentModel
from gicf_jobs import console
from gicf_jobs.access import check_shared
from gicf_jobs.config import Settings
from gicf_jobs.intake import accepted, describe_counts, take_in
from gicf_jobs.outputs import identity
from gicf_jobs.rejects import Rejects
from gicf_jobs.scoring import Scorer, Tally
from gicf_jobs.session import spark_progress, start_spark
from gicf_jobs.sources.rejections import EXCERPT_CHARS, REJECTED_FOLDER, SUPERSEDED, check_rejected
from gicf_jobs.sources.reviews import Reviews
from gicf_jobs.sources.source import Source
from gicf_jobs.warehouse import plan as states
from gicf_jobs.warehouse.estimate import copying_seconds, scoring_seconds
from gicf_jobs.warehouse.files import FILE_NAME, DataFile, as_lookup, check_rows, count_rows, read_files, write_files
from gicf_jobs.warehouse.layout import UPDATED, Layout, choose_layout
from gicf_jobs.warehouse.plan import Plan, planned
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

    def check(self) -> None:
        """Arrivals bring too few of the reviews to change anything about the whole table."""
        table = self.table
        if self.snapshot or not table.files:
            return
        if table.model_id != self.model.model_id:
            raise InputError(
                f"{table.location} was scored by the model {table.model_id}, not {self.model.model_id}. To change "
                "the model, run --mode snapshot once on all the reviews. To keep it, name its version and not an alias."
            )
        if not self.settings.input.updated_col and any(column["name"] == UPDATED for column in table.columns):
            raise InputError(
                f"{table.location} was made with --updated-col. Give it, or an old row could undo an edit."
            )


@dataclass(frozen=True)
class Outcome:
    counts: dict[str, int]
    rejected: dict[str, int]
    digest: str
    metrics: dict[str, float] = field(default_factory=dict)


def rescore(request: Request, run_id: str) -> Outcome:
    with _compared(request, run_id) as run:
        if refusal := run.refusal():
            raise InputError(refusal)
        return run.apply()


def preview(request: Request) -> Outcome:
    """Reads what `rescore` reads, and writes nothing."""
    with _compared(request, "dry") as run:
        if refusal := run.refusal():
            console.warn(f"A real run would be refused. {refusal}")
        return run.estimate()


@contextmanager
def _compared(request: Request, run_id: str) -> Iterator[_Rescoring]:
    started, table, model_id = time.monotonic(), request.table, request.model.model_id
    spark = start_spark(request.settings.spark)
    check_shared(spark, table.location)
    reviews = take_in(spark, request.source)
    kept = {name: reviews.frame.schema[name].dataType for name in reviews.kept}
    layout = choose_layout(table, kept, bool(request.settings.input.updated_col), model_id, request.snapshot)
    work = Work(table, identity([model_id, layout.schema.json(), request.settings.input.max_sentences]), run_id)
    with work.kept_on_failure(), spark_progress(spark, "rescore"):
        finished = work.finished_earlier()
        with planned(reviews.frame, table, finished, layout, model_id) as plan:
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

    def refusal(self) -> str | None:
        """Why a snapshot looks truncated, if it does."""
        settings, stored = self.request.settings.rescore, self.plan.stored
        missing = self.plan.counts[states.MISSING] if self.request.snapshot else 0
        if not settings.is_over("max_deleted_share", missing, stored):
            return None
        return (
            f"{self.request.source.name} lacks {missing:,} of the table's {stored:,} reviews, above the limit of "
            f"{settings.max_deleted_share * 100:g}%. Is it truncated? If it holds only recent reviews, use --mode "
            "arrivals. If they are really gone, add --set rescore.max_deleted_share=1."
        )

    def estimate(self) -> Outcome:
        plan, table = self.plan, self.request.table
        changing = [*states.PENDING, states.RESTAMPED, *[states.MISSING] * bool(self.deleted)]
        size = sum(file.size for file in files_holding(table, plan.having(*changing)))
        seconds = time.monotonic() - self.started
        if not self.layout.rebuild:
            seconds += copying_seconds(plan.frame, size)
        if plan.to_score:
            seconds += scoring_seconds(accepted(self.reviews), self.request.model, plan.chars)
        counts = self._counts(plan.to_score, sentences=0) | {"estimated_seconds": round(seconds)}
        console.say(f"Dry run: {self._describe()}. Estimated time: {_duration(seconds)}.")
        return Outcome(counts, self._rejected({}), self.reviews.digest)

    def apply(self) -> Outcome:
        table, work = self.request.table, self.work
        rejects = Rejects(work.rejected, self.request.settings.input.max_sentences)
        tally, scored = self._score(rejects)
        unsplit = rejects.count_split()
        check_rejected(self.reviews.rejected | unsplit, self.reviews.rows, self.request.settings.input)
        counts, rejected = self._counts(tally.reviews, tally.sentences), self._rejected(unsplit)
        if tally.reviews + counts["reviews_reused"] + sum(rejected.values()) != self.reviews.rows:
            raise GicfError(f"{self.request.source.name} changed while it was being scored. Nothing was committed.")
        fresh = [*scored, *self._recover()]
        rewritten = self._rewrite(fresh)
        self._keep_rejected(rejects)

        changed = bool(fresh or rewritten.removed)
        with work.publishing([*fresh, *rewritten.added]) as added:
            if changed:
                columns, model_id = self.layout.schema.jsonValue()["fields"], self.request.model.model_id
                table.commit(added, rewritten.removed, work.run_id, columns=columns, model_id=model_id)
        version = table.version + changed
        work.clear(version)

        said = f"Committed version {version} of {table.location}" if changed else f"Nothing to do in {table.location}"
        console.say(f"{said}: {self._describe()}.")
        if rejected:
            console.say(f"Rejected: {describe_counts(rejected)}; see {table.location / REJECTED_FOLDER / work.run_id}.")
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
            return Tally(0, 0, {}), []
        pending = accepted(self.reviews)
        if plan.stored or plan.recovered:
            wanted = plan.unscored().select("review_id", "review_hash", UPDATED)
            pending = pending.drop(UPDATED).join(
                as_lookup(wanted, plan.to_score), ["review_id", "review_hash"], "inner"
            )
        scorer = Scorer(spark, self.request.model)
        files = -(-plan.to_score // self.request.settings.rescore.file_reviews)
        even = pending.repartition(scorer.shipped.tasks_for(spark, plan.chars, at_least=files), "review_id")
        sentences = scorer.table(self.layout.conform(even, ["text", "source"]), self.layout.extra, rejects)
        written = write_files(sentences, self.work.scored)
        tally = scorer.tally()
        check_rows(written, tally.sentences)
        return tally, written

    def _recover(self) -> list[DataFile]:
        """Copy what dead runs scored, as far as the source still has it."""
        if not self.plan.recovered:
            return []
        # `source` is a name that no kept column has.
        wanted = self.plan.finished().selectExpr("review_id", "review_hash", "finished_file as source", UPDATED)
        rows = read_files(wanted.sparkSession, self.finished, self.layout.schema).withColumn("source", F.col(FILE_NAME))
        rows = rows.drop(UPDATED).join(
            as_lookup(wanted, self.plan.recovered), ["review_id", "review_hash", "source"], "inner"
        )
        written = write_files(self.layout.conform(rows), self.work.folder / "recovered")
        check_rows(written, self.plan.recovered_rows)
        return written

    def _rewrite(self, fresh: list[DataFile]) -> Rewrite:
        plan, table = self.plan, self.request.table
        changed = sum(plan.counts[state] for state in (states.EDITED, states.OUTDATED, states.RESTAMPED))
        if not (changed or self.deleted or (self.layout.rebuild and table.files)):
            return Rewrite([], [])
        # Old sentences go only where new ones were written: an edit that is rejected keeps its scores.
        written = read_files(plan.frame.sparkSession, fresh, "review_id string, sentence_index int")
        replaced = plan.having(states.EDITED, states.OUTDATED).join(
            written.where("sentence_index = 0"), "review_id", "left_semi"
        )
        others = plan.having(states.RESTAMPED, *[states.MISSING] * bool(self.deleted))
        changes = replaced.unionByName(others).withColumn("dropped", F.col("state") != states.RESTAMPED)
        return rewrite(table, self.layout, changes, self.work.folder / "rewritten")

    def _keep_rejected(self, rejects: Rejects) -> None:
        if self.reviews.rejected:
            rejects.write_unreadable(self.reviews.frame)
        if self.plan.counts[states.OLDER]:
            older = accepted(self.reviews).join(self.plan.having(states.OLDER), "review_id", "left_semi")
            excerpt = F.substring("text", 1, EXCERPT_CHARS)
            rejects.write_unreadable(older.withColumns({"reject_reason": F.lit(SUPERSEDED), "text": excerpt}))

    def _rejected(self, unsplit: dict[str, int]) -> dict[str, int]:
        return dict(Counter(self.reviews.rejected) + Counter({SUPERSEDED: self.plan.counts[states.OLDER], **unsplit}))

    def _counts(self, scored: int, sentences: int) -> dict[str, int]:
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
            "reviews_held": held,
            "sentences": sentences,
        }

    def _describe(self) -> str:
        counts = {state: self.plan.counts[state] for state in (states.NEW, states.EDITED)} | {"deleted": self.deleted}
        rare = {"with an earlier model or columns": self.plan.counts[states.OUTDATED]}
        rare["already scored by a run that died"] = self.plan.recovered
        counts |= {name: count for name, count in rare.items() if count}
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
