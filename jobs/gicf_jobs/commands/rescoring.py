"""`gicf rescore` and `gicf forget`."""

from enum import StrEnum
from typing import Annotated

import typer

from gicf_core.units import check_unit
from gicf_jobs.commands.options import Input, Model, Result, TopicsFile, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()
TableFolder = Annotated[
    str, typer.Option(metavar="DIR", help="The folder of the Delta table, or table:NAME in Spark's catalog.")
]


class Mode(StrEnum):
    """Whether the input of `gicf rescore` is all the reviews, or only some."""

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
    unit: Annotated[
        str | None, typer.Option(help="sentence, clause or review. Default: the table's, or sentence.")
    ] = None,
    topics: TopicsFile = None,
) -> Result:
    """Keep a Delta table current, scoring only the reviews that are new or edited."""
    from gicf_jobs.rescoring import rescore as job

    checked_unit = check_unit(unit) if unit else None
    return job.run(settings, model, name, output, mode is Mode.SNAPSHOT, dry_run, checked_unit, topics)


@app.command()
@shared_options()
def forget(
    settings: Settings,
    ids: Annotated[str, typer.Option(metavar="SRC", help="One review id on each line, or a table with an id column.")],
    output: Annotated[
        str, typer.Option(metavar="DIR", help="A work folder, a folder of scores or of topics, or table:NAME.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what would be erased.")] = False,
    readmit: Annotated[bool, typer.Option("--readmit", help="Let these erased reviews in again.")] = False,
) -> Result:
    """Erase reviews from a work folder, or from a table and its history, and keep them out of later runs."""
    from gicf_jobs.pipeline import forget_command

    return forget_command.run(settings, ids, output, dry_run, readmit)
