"""`gicf rescore`, `gicf forget` and `gicf bundle`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs import console
from gicf_jobs.commands.options import Input, Model, Result, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()
TableFolder = Annotated[str, typer.Option(metavar="DIR", help="The folder of the Delta table.")]


class Mode(StrEnum):
    SNAPSHOT = "snapshot"
    ARRIVALS = "arrivals"


@app.command()
@shared_options("input.updated_col")
def rescore(
    settings: Settings,
    model: Model,
    name: Input,
    output: TableFolder,
    mode: Annotated[
        Mode,
        typer.Option(help="snapshot: the input is all reviews, and missing ones are deleted. arrivals: only some."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the counts and an estimated time.")] = False,
) -> Result:
    """Keep a Delta table current, scoring only the reviews that are new or edited."""
    from gicf_jobs.outputs import check_apart
    from gicf_jobs.sources.source import open_source
    from gicf_jobs.storage import Location

    source, target = open_source(name, settings.input, need_id=True), Location.parse(output)
    check_apart(target, source.locations)

    from gicf_jobs import rescore as job
    from gicf_jobs.models import load_model
    from gicf_jobs.score import log_summary
    from gicf_jobs.tracking import track
    from gicf_jobs.warehouse.table import Table

    table = Table.open(target)
    table.check_committable()
    loaded = load_model(model, settings)
    request = job.Request(loaded, source, table, mode is Mode.SNAPSHOT, settings)
    request.check()
    if dry_run:
        outcome = job.preview(request)
        return {**outcome.counts, "rejected": outcome.rejected, "model_id": loaded.model_id, "run_id": None}
    with track(settings, "rescore") as run:
        own = {key: value for key, value in settings.public().items() if key.startswith("rescore.")}
        run.log_params(settings.for_scoring(model) | own | {"mode": mode.value, "output": target})
        outcome = job.rescore(request, run.id)
        run.log_dataset("scoring", source.name, outcome.digest)
        run.log_metrics(outcome.metrics)
        return log_summary(run, outcome.counts, outcome.rejected, loaded.model_id)


@app.command()
@shared_options()
def forget(
    settings: Settings,
    ids: Annotated[str, typer.Option(metavar="SRC", help="One review id on each line, or a table with an id column.")],
    output: TableFolder,
) -> Result:
    """Erase reviews from a rescored table and its history."""
    from gicf_jobs import forget as job
    from gicf_jobs.storage import Location
    from gicf_jobs.tracking import track
    from gicf_jobs.warehouse.ids import IdList
    from gicf_jobs.warehouse.table import NO_VERSION, WORK_FOLDER, Table

    table = Table.open(Location.parse(output))
    if table.version == NO_VERSION and not (table.location / WORK_FOLDER).exists():
        raise InputError(f"{table.location} holds no table from `gicf rescore`.")
    table.check_committable()
    id_list = IdList.open(ids, settings.input)
    with track(settings, "forget") as run:
        run.log_params({"output": table.location})
        counts = job.forget(table, id_list, settings, run.id)
        run.log_metrics(counts)
        return {**counts, "copies_may_remain_in": job.OTHER_COPIES, "run_id": run.id}


@app.command()
@shared_options()
def bundle(
    settings: Settings,
    as_json: bool,
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder for the files.")],
) -> Result:
    """Write what spark-submit needs, and print the command."""
    from gicf_jobs.bundle import REQUIREMENTS, write_bundle
    from gicf_jobs.storage import Location

    folder = Location.parse(output)
    command = write_bundle(folder, settings.spark.master)
    console.say(f"Every node needs a Python with {folder / REQUIREMENTS}. Put any gicf command after:")
    if not as_json:
        print(command)
    return {"command": command}
