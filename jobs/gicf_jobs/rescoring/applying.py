"""The second half of a rescoring: scoring the reviews that differ, and handing the store one change."""

import math
import time
from contextlib import ExitStack

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import console
from gicf_jobs.inference.table_scoring import ScoredRows, TableScoring, is_slow_to_score
from gicf_jobs.rescoring.comparison import Comparison, compared
from gicf_jobs.rescoring.counts import count_rejected, count_reviews, describe_changes, warn_of_exceptions
from gicf_jobs.rescoring.estimate import announce_slow_scoring, copying_seconds, scoring_seconds
from gicf_jobs.rescoring.fates import Fates
from gicf_jobs.rescoring.last_run import LastRun
from gicf_jobs.rescoring.plan import IS_PENDING, RescorePlan, State
from gicf_jobs.rescoring.request import Outcome, RescoreRequest
from gicf_jobs.rescoring.source_files import count_source_files
from gicf_jobs.sources.rows.rejections import NO_SENTENCES, SUPERSEDED, check_rejected
from gicf_jobs.sources.rows.repeats import FILE
from gicf_jobs.spark.workers import ship_model
from gicf_jobs.stores.change import Change, Recovered
from gicf_jobs.stores.frames import as_lookup
from gicf_jobs.stores.schema import UPDATED, conform, source_columns_in
from gicf_jobs.stores.staging import staged

_BY_AGE = ("review_date", FILE, "length(source)", "source", "review_id")
"""Edits fall mostly on recent reviews, which this order puts in few files: by date, and else as the source has them."""


def rescore(request: RescoreRequest, run_id: str) -> Outcome:
    """Bring the store up to date, in one commit."""
    with compared(request, run_id) as comparison, ExitStack() as stack:
        _refuse_if_emptied(comparison, comparison.plan.blanked)
        scored = ScoredRows()
        if comparison.plan.to_score:
            chars = comparison.plan.chars_to_score
            announce_slow_scoring(comparison.reviews.accepted, request.model, chars, request.unit)
            scored = stack.enter_context(staged(_scoring(comparison), {request.unit: request.store}))[request.unit]
        return _commit(comparison, scored)


def preview(request: RescoreRequest) -> Outcome:
    """Read what `rescore` reads, and say what it would do and how long that would take. Nothing is written."""
    started = time.monotonic()
    with compared(request, run_id=None) as comparison:
        plan = comparison.plan
        refusal = comparison.refusal(plan.blanked)
        if refusal:
            console.warn(f"A real run would be refused. {refusal}")
        fates = Fates.decide(plan, None, comparison.deletes_missing)
        seconds = time.monotonic() - started
        seconds += copying_seconds(plan.frame.sparkSession, request.store.bytes_to_copy(fates.edits))
        if plan.to_score:
            seconds += scoring_seconds(comparison.reviews.accepted, request.model, plan.chars_to_score, request.unit)
    counts = count_reviews(comparison, fates, scored=plan.to_score, sentences=0)
    console.say(f"Dry run: {describe_changes(counts)}. Estimated time: {console.describe_duration(seconds)}.")
    warn_of_exceptions(counts, plan.tied)
    counts["estimated_seconds"] = round(seconds)
    return Outcome(counts, count_rejected(comparison, {}), comparison.reviews.digest)


def _refuse_if_emptied(comparison: Comparison, blanked: int) -> None:
    refusal = comparison.refusal(blanked)
    if refusal:
        raise InputError(refusal)


def _scoring(comparison: Comparison) -> TableScoring:
    """Return the scoring of the reviews that need it."""
    request = comparison.request
    plan = comparison.plan
    schema = comparison.layout.schema
    pending = comparison.reviews.accepted
    if plan.stored or plan.recovered or plan.counts[State.OLDER]:  # Otherwise every accepted review is new.
        wanted = plan.frame.where(f"{IS_PENDING} and recovered_in is null").select("review_id", "review_hash", UPDATED)
        pending = pending.drop(UPDATED).join(as_lookup(wanted, plan.to_score), ["review_id", "review_hash"], "inner")
    return TableScoring(
        conform(_spread_over_tasks(pending, request, plan), schema, others=["text", "source"]),
        request.model,
        [request.unit],
        kept=source_columns_in(schema.names),
        text_columns=comparison.reviews.columns.texts,
        max_sentences=request.settings.input.max_sentences,
        assigner=request.assigner,
    )


def _spread_over_tasks(pending: DataFrame, request: RescoreRequest, plan: RescorePlan) -> DataFrame:
    """Divide the reviews into tasks, each of which becomes a file, as cheaply as their number allows."""
    spark = pending.sparkSession
    files = math.ceil(plan.to_score / request.settings.rescore.file_reviews)
    tasks = ship_model(spark, request.model).tasks_for(spark, plan.chars_to_score, at_least=files)
    if files > 2:  # Ranges cost a pass to sample them, which a few recent reviews do not repay.
        return pending.repartitionByRange(tasks, *map(F.expr, _BY_AGE))
    if files == 2 or is_slow_to_score(spark, request.model, request.assigner):
        return pending.repartition(tasks, "review_id")
    return pending.coalesce(tasks)  # Seconds of work, which an encrypted shuffle would only add to.


def _commit(comparison: Comparison, scored: ScoredRows) -> Outcome:
    """Check the scoring against the plan, change the store, and tell the user."""
    request = comparison.request
    store = request.store
    reviews = comparison.reviews
    fates = Fates.decide(comparison.plan, scored.unsplit, comparison.deletes_missing)
    counts = count_reviews(comparison, fates, scored.tally.reviews, scored.tally.sentences)
    rejected = count_rejected(comparison, scored.unsplit_counts)
    check_rejected(reviews.rejected | scored.unsplit_counts, reviews.rows, request.source.request)
    _refuse_if_emptied(comparison, fates.blanked)
    if counts["reviews_scored"] + counts["reviews_reused"] + sum(rejected.values()) != reviews.rows:
        raise GicfError(f"{request.source.name} changed while it was being scored. Nothing was committed.")

    # These read the run's uncommitted rows, which the commit takes away.
    source_files = count_source_files(comparison, fates)
    if request.assigner and scored.rows is not None:
        request.assigner.report_new_themes(scored.rows)
    any_leave = comparison.plan.counts[State.BLANKED] or NO_SENTENCES in scored.unsplit_counts or fates.withdrawn
    if comparison.layout.is_versioned and any_leave:
        store.removals.record_blankings(fates.leaving())

    committed = store.replace_reviews(reviews.frame.sparkSession, _change(comparison, scored, fates, rejected))
    stamps = request.source.stamps
    if stamps and not counts["reviews_held"]:
        seen = LastRun(request.recipe, stamps, reviews.rows, rejected, reviews.digest, reviews.reading, source_files)
        store.write_note(seen.to_note(), {file.id_list for file in source_files.values() if file.id_list})

    done = f"Committed version {committed.version} of" if committed.version else "Nothing to do in"
    console.say(f"{done} {store.name}: {describe_changes(counts)}.")
    warn_of_exceptions(counts, comparison.plan.tied)
    if rejected:
        console.say(committed.describe_rejected(rejected))
    return Outcome(counts | committed.counts, rejected, reviews.digest, scored.metrics)


def _change(comparison: Comparison, scored: ScoredRows, fates: Fates, rejected: dict[str, int]) -> Change:
    """Put all that the run changes in the terms that a store takes."""
    request = comparison.request
    plan = comparison.plan
    recovered = None
    if plan.recovered:
        wanted = plan.frame.where(f"{IS_PENDING} and recovered_in is not null")
        recovered = Recovered(wanted.selectExpr("review_id", UPDATED, "recovered_in as part"), plan.recovered_rows)
    return Change(
        origin=comparison.next_origin(),
        scored=scored,
        edits=fates.edits,
        recovered=recovered,
        new_topics=request.assigner if request.topics != request.store.origin.topics else None,
        rejected=rejected,
        judged=_judged_rows(comparison) if rejected else None,
    )


def _judged_rows(comparison: Comparison) -> DataFrame:
    """Return the source's rows, with those that are older than the store's rejected too.

    A superseded row loses its text, which its author has since changed or withdrawn.
    """
    plan = comparison.plan
    older = plan.frame.where(f"state = '{State.OLDER}'").selectExpr("review_id", "true as is_older")
    rows = comparison.reviews.frame.select("review_id", "source", "reject_reason", "text")
    rows = rows.join(as_lookup(older, plan.counts[State.OLDER]), "review_id", "left")
    reason = f"coalesce(reject_reason, if(is_older, '{SUPERSEDED}', null))"
    text = f"if(is_older or reject_reason = '{SUPERSEDED}', null, text)"
    return rows.selectExpr("review_id", "source", f"{reason} as reject_reason", f"{text} as text")
