"""`gicf score` and `gicf explain`."""

from typing import Annotated

import typer

from gicf_core.units import check_unit
from gicf_jobs.commands.options import Input, Model, Result, TopicsFile, UnitName, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()


@app.command()
@shared_options()
def score(
    settings: Settings,
    model: Model,
    name: Input,
    output: Annotated[
        str, typer.Option(metavar="DIR", help="The folder for the Parquet table, or table:NAME in Spark's catalog.")
    ],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier table.")] = False,
    unit: UnitName = "sentence",
    topics: TopicsFile = None,
) -> Result:
    """Score every sentence of the reviews into a Parquet table."""
    from gicf_jobs.pipeline import score as job

    return job.run(settings, model, name, output, overwrite, check_unit(unit), topics)


@app.command()
@shared_options()
def explain(
    settings: Settings,
    as_json: bool,
    model: Model,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One review.")],
    unit: UnitName = "sentence",
) -> Result:
    """Score each sentence of one review. Needs no Spark."""
    from gicf_jobs.inference import explain as job

    checked = check_unit(unit)
    result = job.run(settings, model, text, checked)
    if not as_json:
        job.show(result, checked)
    return result
