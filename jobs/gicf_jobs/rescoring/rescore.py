"""The rescore job: bring a Delta table up to date with a source."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from gicf_core.errors import InputError
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.outputs import check_apart
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.catalog import CatalogTable, check_name, is_catalog
from gicf_jobs.rescoring import guards, merging, night
from gicf_jobs.rescoring.comparison import Outcome, Request
from gicf_jobs.rescoring.files import count_rows
from gicf_jobs.rescoring.last_night import LastNight
from gicf_jobs.rescoring.record import request_as_recorded
from gicf_jobs.rescoring.table import Table
from gicf_jobs.sources.rows.rejections import NoReviewsError
from gicf_jobs.sources.source import open_requested
from gicf_jobs.spark.session import for_input, start_spark
from gicf_jobs.topics.assigning import Assigner, own_columns
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, start_beside_spark, track

_COUNTS = (
    "reviews_read reviews_scored reviews_reused reviews_recovered reviews_new reviews_edited reviews_outdated "
    "reviews_deleted reviews_blanked reviews_held sentences files_rewritten bytes_rewritten bytes_added"
)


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
    table = _open_table(output, settings)
    if unit and unit != table.unit:
        if table.has_rows:
            raise InputError(f"{table.name} has a row for each {table.unit}. For --unit {unit}, choose another output.")
        table = replace(table, unit=unit)
    if table.topics and not topics:
        raise InputError(f"{table.name} has topics, which new rows would lack. Give its topics.yaml as --topics.")
    wanted, source = request_as_recorded(settings.input, table.record, snapshot, own_columns(table.unit)), None
    with _unless_no_arrivals(snapshot):
        source = open_requested(name, wanted)
    if isinstance(table, Table):
        check_apart(table.location, source.locations if source else [])
        table.check_committable()
    model = load_model(model_name, settings)
    assigner = Assigner.open(topics, table.unit, settings, model)
    if not snapshot:
        guards.check_arrivals(table, model.model_id, wanted.settings)

    request = source and _with_last_night(Request(model, source, table, snapshot, settings, assigner))

    def work(run_id: str | None) -> Outcome:
        with _unless_no_arrivals(snapshot):
            if request:
                return _rescore(request, run_id)
        return Outcome(_no_work(table, run_id), {}, "empty")

    if dry:
        outcome = work(None)
        return {**outcome.counts, "rejected": outcome.rejected, "model_id": model.model_id, "run_id": None}
    params = {
        "model": model_name,
        "unit": table.unit,
        "mode": "snapshot" if snapshot else "arrivals",
        "output": table.name,
    }
    if request and not request.is_idle:
        start_beside_spark(request.settings.spark.with_encrypted_scratch())
    with track(settings, "rescore", params | settings.public("rescore."), model) as run:
        outcome = work(run.id)
        if source:
            run.log_dataset("scoring", source.name, outcome.digest)
        run.log_metrics(outcome.metrics)
        return run.log_counts(outcome.counts, outcome.rejected, model.model_id)


def _with_last_night(request: Request) -> Request:
    """And with a JVM that suits as much as is likely to be read."""
    if not isinstance(table := request.table, Table):
        return request
    request = replace(request, last_night=LastNight.read(table.location, request.recipe, table.identity))
    last, source, sizes = request.last_night, request.source, [file.size for file in table.files]
    if (whole := source.local_bytes()) is None:
        return request
    # A file that has gone means a deletion, and so a whole read. Any other change may turn out to hold one.
    likely = (
        source.local_bytes(request.unchanged.parts) if last and last.stamps.keys() <= source.stamps.keys() else whole
    )
    copied = max(sizes, default=0) if last else sum(sizes)
    spark = for_input(request.settings.spark, (likely or 0) + copied, at_worst=whole + sum(sizes))
    return replace(request, settings=request.settings.model_copy(update={"spark": spark}))


def _rescore(request: Request, run_id: str | None) -> Outcome:
    """Without a `run_id`, a dry run."""
    if not isinstance(table := request.table, Table):
        return merging.rescore(request, run_id) if run_id else merging.preview(request)
    if not ((last := request.last_night) and request.is_idle):
        return night.rescore(request, run_id) if run_id else night.preview(request)
    console.say(f"Nothing to do in {table.name}: {request.source.name} has not changed since the last run.")
    if last.rejected:
        console.say(f"Rejected, as before: {console.describe_counts(last.rejected)}.")
    counts = {"reviews_read": last.rows, "reviews_reused": last.rows - sum(last.rejected.values())}
    return Outcome(_no_work(table, run_id) | counts, last.rejected, last.digest)


def _no_work(table: Table | merging.MergedTable, run_id: str | None) -> dict[str, int]:
    counts = dict.fromkeys(_COUNTS.split(), 0)
    if run_id and isinstance(table, Table):
        counts |= {"table_sentences": count_rows(table.files), "table_version": table.version}
    return counts if run_id else counts | {"estimated_seconds": 0}


def _open_table(output: str, settings: Settings) -> Table | merging.MergedTable:
    if not is_catalog(output):
        return Table.open(Location.parse(output))
    name = check_name(output)
    return merging.MergedTable.open(CatalogTable(start_spark(settings.spark.with_encrypted_scratch()), name))


@contextmanager
def _unless_no_arrivals(snapshot: bool) -> Iterator[None]:
    try:
        yield
    except NoReviewsError as nothing:
        if snapshot:
            raise
        console.say(f"Nothing has arrived. {nothing}")
