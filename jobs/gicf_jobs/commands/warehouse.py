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
    from gicf_jobs.rescore import bring_up_to_date

    return bring_up_to_date(model, name, output, mode is Mode.SNAPSHOT, dry_run, settings)


@app.command()
@shared_options()
def forget(
    settings: Settings,
    ids: Annotated[str, typer.Option(metavar="SRC", help="One review id on each line, or a table with an id column.")],
    output: TableFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what would be erased.")] = False,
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
    id_list = IdList.open(ids, settings.input, table.record)
    if dry_run:
        return {**job.preview(table, id_list, settings), "run_id": None}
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
