"""What a rescoring has found, and what follows from it, whether the table is a folder or in a catalog."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_core.errors import GicfError, InputError
from gicf_core.model import SentimentModel
from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.inference.scoring import Scorer
from gicf_jobs.inference.tally import Tally
from gicf_jobs.rescoring import guards
from gicf_jobs.rescoring import plan as states
from gicf_jobs.rescoring.estimate import copying_seconds, scoring_seconds
from gicf_jobs.rescoring.files import as_lookup
from gicf_jobs.rescoring.last_night import LastNight, Unchanged, recipe_of
from gicf_jobs.rescoring.layout import UPDATED, Layout, choose_layout
from gicf_jobs.rescoring.plan import Plan
from gicf_jobs.rescoring.record import Record, next_record
from gicf_jobs.rescoring.stored import Stored
from gicf_jobs.sources.detection.profile import Group
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.rows.rejections import SUPERSEDED, check_rejected
from gicf_jobs.sources.rows.repeats import FILE
from gicf_jobs.sources.source import Source
from gicf_jobs.topics.assigning import Assigner

# Edits fall mostly on recent reviews, which this order puts in few files: by date, and else as the source has them.
_BY_AGE = ("review_date", FILE, "length(source)", "source", "review_id")


@dataclass(frozen=True)
class Request:
    model: SentimentModel
    source: Source
    table: Stored
    snapshot: bool
    settings: Settings
    assigner: Assigner | None = None
    last_night: LastNight | None = None

    @property
    def topics(self) -> str:
        return self.assigner.catalogue.identity if self.assigner else ""

    @property
    def recipe(self) -> str:
        return recipe_of(self.settings, self.model.model_id, self.topics, self.snapshot)

    @property
    def is_idle(self) -> bool:
        return self.last_night is not None and self.last_night.stamps == self.source.stamps

    @property
    def unchanged(self) -> Unchanged:
        return self.last_night.unchanged(self.source.stamps) if self.last_night else Unchanged()


@dataclass(frozen=True)
class Outcome:
    counts: dict[str, int]
    rejected: dict[str, int]
    digest: str
    metrics: dict[str, float] = field(default_factory=dict)


def read_source(spark: SparkSession, request: Request, unread: Sequence[Group] = ()) -> tuple[Reviews, Layout]:
    table, reviews = request.table, take_in(spark, request.source, unread)
    if not request.snapshot:
        guards.check_same_ids(table, reviews.columns)
        guards.check_same_texts(table, reviews.columns)
    kept = {name: reviews.frame.schema[name].dataType for name in reviews.kept}
    return reviews, choose_layout(
        table, kept, reviews.columns, request.model.model_id, request.topics, request.snapshot
    )


@dataclass(frozen=True)
class Comparison:
    request: Request
    reviews: Reviews
    layout: Layout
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

    def estimate(self, copied_bytes: int) -> Outcome:
        plan = self.plan
        if refusal := self.refusal(plan.blanked):
            console.warn(f"A real run would be refused. {refusal}")
        seconds = time.monotonic() - self.started + copying_seconds(plan.frame, copied_bytes)
        if plan.to_score:
            seconds += scoring_seconds(self.reviews.accepted, self.request.model, plan.chars)
        counts = self._counts(plan.to_score, 0, plan.blanked) | {"estimated_seconds": round(seconds)}
        console.say(f"Dry run: {self._describe(plan.blanked)}. Estimated time: {console.describe_duration(seconds)}.")
        return Outcome(counts, self._rejected({}), self.reviews.digest)

    def pending(self) -> tuple[Scorer, DataFrame]:
        """The reviews to score, in even tasks."""
        plan, spark = self.plan, self.plan.frame.sparkSession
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
        tasks = scorer.shipped.tasks_for(spark, plan.chars, at_least=files)
        if files > 2:  # Ranges cost a pass to sample them, which a night's few recent reviews do not repay.
            even = pending.repartitionByRange(tasks, *map(F.expr, _BY_AGE))
        elif files == 2 or scorer.is_slow(self.request.assigner):
            even = pending.repartition(tasks, "review_id")
        else:  # Seconds of work, which an encrypted shuffle would only add to.
            even = pending.coalesce(tasks)
        return scorer, self.layout.conform(even, ["text", "source"])

    def account(self, tally: Tally, unsplit: dict[str, int], blanked: int) -> Outcome:
        """After the scoring: every row is accounted for, or the run stops."""
        check_rejected(self.reviews.rejected | unsplit, self.reviews.rows, self.request.source.request)
        if refusal := self.refusal(blanked):
            raise InputError(refusal)
        counts, rejected = self._counts(tally.reviews, tally.sentences, blanked), self._rejected(unsplit)
        if tally.reviews + counts["reviews_reused"] + sum(rejected.values()) != self.reviews.rows:
            raise GicfError(f"{self.request.source.name} changed while it was being scored. Nothing was committed.")
        return Outcome(counts, rejected, self.reviews.digest, tally.metrics)

    def blank_reviews(self, without_sentences: DataFrame | None) -> tuple[DataFrame, int]:
        """The plan's rows for reviews that now have no sentence, and how many of those the table holds."""
        blank = self.plan.having(states.BLANKED)
        if without_sentences is None:
            return blank, self.plan.blanked
        blank = blank.unionByName(self.plan.frame.join(without_sentences, "review_id", "left_semi"))
        return blank, blank.where("stored_rows is not null").count()

    def changes(self, refused: DataFrame | None, blank: DataFrame, *replacing: str) -> DataFrame:
        """The plan's rows whose stored rows are `dropped`, or else get a new time.

        An edit that the splitter `refused` keeps its old scores.
        """
        replaced = self.plan.having(*replacing)
        replaced = replaced.join(refused.select("review_id"), "review_id", "left_anti") if refused else replaced
        others = self.plan.having(states.RESTAMPED, *[states.MISSING] * bool(self.deleted))
        changes = replaced.unionByName(others).unionByName(blank.where("stored_rows is not null"))
        return changes.withColumn("dropped", F.col("state") != states.RESTAMPED)

    def judged_rows(self) -> DataFrame:
        """A superseded row is kept without its text, which its author has since changed or withdrawn."""
        older = as_lookup(self.plan.having(states.OLDER).select("review_id", "state"), self.plan.counts[states.OLDER])
        rows = self.reviews.frame.select("review_id", "source", "reject_reason", "text").join(
            older, "review_id", "left"
        )
        reason = f"coalesce(reject_reason, if(state is null, null, '{SUPERSEDED}'))"
        text = f"if(state is null and reject_reason != '{SUPERSEDED}', text, null)"
        return rows.selectExpr("review_id", "source", f"{reason} as reject_reason", f"{text} as text")

    def next_record(self) -> Record:
        table = self.request.table
        whole = self.request.snapshot or not table.has_rows
        return next_record(table.record, self.reviews.columns, self.request.settings.input, whole)

    def tell(self, version: object | None, outcome: Outcome, rejected_in: object) -> None:
        """`version` is None if nothing was committed."""
        name = self.request.table.name
        said = f"Nothing to do in {name}" if version is None else f"Committed version {version} of {name}"
        console.say(f"{said}: {self._describe(outcome.counts['reviews_blanked'])}.")
        if self.plan.tied:
            console.warn(
                f"Reviews that changed while their --updated-col did not: {self.plan.tied:,}. Today's text wins."
            )
        if outcome.rejected:
            console.say(f"Rejected: {console.describe_counts(outcome.rejected)}; see {rejected_in}.")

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
