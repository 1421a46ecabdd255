"""The first half of a rescoring: reading as much of the source as is needed, and comparing it with the store."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gicf_jobs.base import console
from gicf_jobs.rescoring import guards
from gicf_jobs.rescoring.last_run import UnchangedFiles
from gicf_jobs.rescoring.layout import TableLayout, choose_layout
from gicf_jobs.rescoring.plan import MAY_HIDE_AN_ID, RescorePlan, State, compare
from gicf_jobs.rescoring.record import next_source_columns
from gicf_jobs.rescoring.request import RescoreRequest
from gicf_jobs.sources.detection.profile import Group
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.rows.judging import whole_id
from gicf_jobs.sources.source import Source
from gicf_jobs.spark.session import planning_briefly, spark_progress
from gicf_jobs.spark.workers import loading_meanwhile
from gicf_jobs.stores.frames import BROADCAST_ROWS
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.store import ScoresStore


@dataclass(frozen=True)
class Comparison:
    """What a rescoring has found, before it scores anything."""

    request: RescoreRequest
    reviews: Reviews
    layout: TableLayout
    plan: RescorePlan
    unchanged: UnchangedFiles
    """The source's files that were not read. Their rows are in the counts, and not in the frames."""

    @property
    def deletes_missing(self) -> bool:
        """Whether the stored reviews that the source lacks are deleted. A damaged row could be any one of them."""
        is_held = self.plan.counts[State.UNIDENTIFIED] > 0 and self.request.settings.rescore.hold_deletions
        return self.request.snapshot and not is_held

    def refusal(self, blanked: int) -> str | None:
        """Return why the run must not go ahead with so many stored reviews blanked, or None if it may."""
        request = self.request
        missing = self.plan.counts[State.MISSING] if request.snapshot else 0
        return guards.too_many_removed(
            request.source.name, missing, blanked, self.plan.stored, request.settings.rescore
        )

    def next_origin(self) -> Origin:
        """Return what the store's rows are built from after the run."""
        request = self.request
        before = request.store.origin
        is_whole_source = request.snapshot or not request.store.has_rows
        columns = next_source_columns(
            before.source_columns, self.reviews.columns, request.settings.input, is_whole_source
        )
        return Origin(
            schema=self.layout.schema,
            model_id=request.model.model_id,
            unit=request.unit,
            topics=request.topics,
            source_columns=columns,
            conventions=before.conventions | self.reviews.conventions.to_json(),
        )


@contextmanager
def compared(request: RescoreRequest, run_id: str | None) -> Iterator[Comparison]:
    """Compare the source with the store, and keep the result for the length of the block.

    With a `run_id`, the store can be written in the block. If only some of the source's files have changed, those
    alone are tried first.
    """
    spark = request.store.session(request.settings.spark)
    source = request.source
    unchanged = request.last_run.unchanged(source.stamps) if request.last_run else UnchangedFiles()
    changed_paths = source.stamps.keys() - unchanged.files.keys()
    changed_files = source.only(changed_paths) if unchanged.files and changed_paths else None
    if changed_files:
        console.say(f"Files that have not changed, and are not read: {len(unchanged.files):,}.")
        changed_bytes = source.local_bytes(without=unchanged.files)
        with planning_briefly(spark, request.settings.spark, changed_bytes), ExitStack() as stack:
            comparison = _compare(stack, spark, request, changed_files, unchanged, run_id)
            if comparison:
                yield comparison
                return
        console.say("The changed files alone do not show what has changed, so every file is read after all.")
    with ExitStack() as stack:
        comparison = _compare(stack, spark, request, source, UnchangedFiles(), run_id)
        assert comparison
        yield comparison


def _compare(
    stack: ExitStack,
    spark: SparkSession,
    request: RescoreRequest,
    source: Source,
    unchanged: UnchangedFiles,
    run_id: str | None,
) -> Comparison | None:
    """Compare `source`, which is the request's without the `unchanged` files. None if those must be read too.

    The plan and the store's work last until `stack` is closed.
    """
    store = request.store
    unread = [Group(*group) for file in unchanged.files.values() for group in file.groups]
    with loading_meanwhile(spark, request.model):
        reviews = take_in(spark, source, unread)
    if not request.snapshot:
        guards.check_read_alike(spark, store, reviews)
    layout = choose_layout(request, reviews)
    if unchanged.files and request.last_run:
        reads_as_before = layout.schema == store.origin.schema and reviews.reading == request.last_run.reading
        if not reads_as_before:
            return None
    if not store.origin.source_columns:
        guards.check_nothing_lost(spark, store, reviews.columns, request.settings.input)

    if run_id:
        inputs = {
            "model_id": request.model.model_id,
            "schema": layout.schema.json(),
            "max_sentences": request.settings.input.max_sentences,
            "topics": request.topics,
        }
        stack.enter_context(store.writing(run_id, inputs))
    stack.enter_context(spark_progress(spark, "rescore"))
    if unchanged.files:
        versions = _versions_of(store, reviews.frame, reviews.rows - sum(group.rows for group in unread), unchanged)
    else:
        versions = store.versions(spark)
    blankings = store.removals.latest_blankings(spark)
    frame = compare(reviews.frame, versions, store.scored_earlier(spark), blankings, layout, request.model.model_id)
    plan: RescorePlan | None = RescorePlan.of(stack.enter_context(store.hold(frame, "plan")))
    # A damaged row of an unread file could be a review that seems to have been deleted.
    has_unread_damage = any(group.reason in MAY_HIDE_AN_ID for group in unread)
    if plan and plan.counts[State.MISSING] and has_unread_damage:
        return None
    if plan and unchanged.files:
        plan = plan.with_unchanged(unchanged)
    return Comparison(request, reviews, layout, plan, unchanged) if plan else None


def _versions_of(store: ScoresStore, source_rows: DataFrame, row_count: int, unchanged: UnchangedFiles) -> DataFrame:
    """Return the store's versions of the reviews that the changed files have now, in these rows, or had before."""
    spark = source_rows.sparkSession
    lists = store.read_id_lists(spark, {file.id_list for file in unchanged.others if file.id_list})
    shown_paths = sorted({Group(*group).file for file in unchanged.others for group in file.groups})
    before = lists.where(F.col("file").isin(shown_paths)).select("review_id")
    now = source_rows.where("review_id is not null").select("review_id")
    ids = now.union(before).selectExpr("review_id as given_id")
    if row_count + sum(file.reviews for file in unchanged.others) <= BROADCAST_ROWS:
        return store.versions(spark, frozenset(row["given_id"] for row in ids.collect()))
    return store.versions(spark).join(ids, F.expr(f"{whole_id('review_id')} = given_id"), "left_semi")
