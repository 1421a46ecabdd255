"""`gicf report` and `gicf entities`."""

from typing import Annotated

import typer

from gicf_jobs.commands.options import By, Input, Model, Result, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()


@app.command()
@shared_options()
def report(
    settings: Settings,
    scores: Annotated[str, typer.Option(metavar="DIR", help="A table that `score`, `run` or `rescore` wrote.")],
    output: Annotated[str, typer.Option(metavar="FILE", help="The HTML file to write.")],
    by: By = None,
) -> Result:
    """Write one self-contained HTML page about a scores table."""
    from gicf_jobs.report import job

    return job.run(settings, scores, output, by)


@app.command()
@shared_options()
def entities(
    settings: Settings,
    as_json: bool,
    model: Model,
    name: Input,
    by: Annotated[str, typer.Option(metavar="COLUMN", help="The context, such as the film or the product.")],
    entity: Annotated[list[str], typer.Option(metavar="NAME", help="A name or topic. Repeats.")],
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder for the Parquet table and the figures.")],
    alias: Annotated[
        list[str] | None, typer.Option(metavar="NAME=SPELLING", help="Another spelling of an entity. Repeats.")
    ] = None,
) -> Result:
    """Measure the sentiment towards names or topics within each context."""
    from gicf_jobs.entities import job

    result = job.run(settings, model, name, by, entity, alias or [], output)
    if not as_json:
        job.show_entities(result["leading"], by)
    return result
