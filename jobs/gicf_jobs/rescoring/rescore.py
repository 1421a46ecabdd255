"""The rescore job: bring a store up to date with a source, scoring only the reviews that differ."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from gicf_core.errors import InputError
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.outputs import check_apart
from gicf_jobs.config import Settings
from gicf_jobs.rescoring import applying, guards
from gicf_jobs.rescoring.counts import COUNT_NAMES
from gicf_jobs.rescoring.last_run import LastRun
from gicf_jobs.rescoring.record import request_as_recorded
from gicf_jobs.rescoring.request import Outcome, RescoreRequest
from gicf_jobs.sources.rows.rejections import NoReviewsError
from gicf_jobs.sources.source import open_requested
from gicf_jobs.spark.session import SparkSettings, for_input
from gicf_jobs.stores.kinds import open_store
from gicf_jobs.stores.store import ScoresStore
from gicf_jobs.topics.assigning import Assigner, own_columns
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, start_beside_spark, track


def run(
    settings: Settings,
    model_name: str,
    name: str,
    output: str,
    snapshot: bool,
    dry: bool,
    unit: Unit | None,
    topics: str | None,
) -> Result:
    """Run `gicf rescore`. The user's mistakes are refused before any work is done."""
    settings = settings.model_copy(update={"spark": settings.spark.with_encrypted_scratch()})
    store = open_store(output, "rescore", settings.spark)
    unit = _choose_unit(store, unit)
    if store.origin.topics and not topics:
        raise InputError(f"{store.name} has topics, which new rows would lack. Give its topics.yaml as --topics.")

    reading = request_as_recorded(settings.input, store.origin, snapshot, own_columns(unit))
    source = None
    with _unless_nothing_arrived(snapshot):
        source = open_requested(name, reading).without_erased(store.removals.erased_hashes())
    for folder in store.folders:
        check_apart(folder, source.locations if source else [])
    store.check_writable()
    model = load_model(model_name, settings)
    assigner = Assigner.open(topics, unit, settings, model)
    if not snapshot:
        guards.check_arrivals(store, model.model_id, reading.settings)
    request = None
    if source:
        request = _with_last_run(RescoreRequest(model, source, store, snapshot, settings, unit, assigner))
        if assigner and not request.is_idle:
            assigner.load()

    if dry:
        outcome = _rescore(store, request, run_id=None)
        return {**outcome.counts, "rejected": outcome.rejected, "model_id": model.model_id, "run_id": None}
    if request and not request.is_idle:
        start_beside_spark(request.settings.spark)
    params = {"model": model_name, "unit": unit, "mode": "snapshot" if snapshot else "arrivals", "output": store.name}
    with track(settings, "rescore", params | settings.public("rescore."), model) as run:
        outcome = _rescore(store, request, run.id)
        if source:
            run.log_dataset("scoring", source.name, outcome.digest)
        run.log_metrics(outcome.metrics)
        return run.log_counts(outcome.counts, outcome.rejected, model.model_id)


def _choose_unit(store: ScoresStore, given: Unit | None) -> Unit:
    """Return the unit that the user gave, or else the store's. A store that has rows cannot change it."""
    stored = store.origin.unit
    if given and given != stored and store.has_rows:
        raise InputError(f"{store.name} has a row for each {stored}. For --unit {given}, choose another output.")
    return given or stored


def _with_last_run(request: RescoreRequest) -> RescoreRequest:
    """Add what the last run saw to the request, and Spark settings that suit the work which that leaves."""
    request = replace(request, last_run=LastRun.from_note(request.store.read_note(), request.recipe))
    return replace(request, settings=request.settings.model_copy(update={"spark": _spark_settings(request)}))


def _spark_settings(request: RescoreRequest) -> SparkSettings:
    """Return the settings for a JVM that is to read and copy as many bytes as this run is likely to."""
    source = request.source
    last_run = request.last_run
    source_bytes = source.local_bytes()
    file_sizes = request.store.file_sizes()
    if source_bytes is None or file_sizes is None:
        return request.settings.spark
    read_bytes = source_bytes
    if last_run:  # The changed files may still show that every file must be read.
        read_bytes = source.local_bytes(without=last_run.unchanged(source.stamps).files) or 0
    copied_bytes = max(file_sizes, default=0) if last_run else sum(file_sizes)
    return for_input(request.settings.spark, read_bytes + copied_bytes, at_worst=source_bytes + sum(file_sizes))


def _rescore(store: ScoresStore, request: RescoreRequest | None, run_id: str | None) -> Outcome:
    """Do as much as there is to do. There is no `request` if no file arrived, and no `run_id` in a dry run."""
    if request and not request.is_idle:
        with _unless_nothing_arrived(request.snapshot):
            return applying.rescore(request, run_id) if run_id else applying.preview(request)

    counts = dict.fromkeys(COUNT_NAMES, 0) | (store.idle_counts() if run_id else {"estimated_seconds": 0})
    if not (request and request.is_idle and request.last_run):
        return Outcome(counts, {}, "empty")
    last_run = request.last_run
    console.say(f"Nothing to do in {store.name}: {request.source.name} has not changed since the last run.")
    if last_run.rejected:
        console.say(f"Rejected, as before: {console.describe_counts(last_run.rejected)}.")
    counts |= {"reviews_read": last_run.rows, "reviews_reused": last_run.rows - sum(last_run.rejected.values())}
    return Outcome(counts, last_run.rejected, last_run.digest)


@contextmanager
def _unless_nothing_arrived(snapshot: bool) -> Iterator[None]:
    """End the block quietly if the source turns out to have no rows, which is an error only for a snapshot."""
    try:
        yield
    except NoReviewsError as nothing:
        if snapshot:
            raise
        console.say(f"Nothing has arrived. {nothing}")
