"""`gicf topics`, `gicf report` and `gicf entities`."""

from typing import Annotated

import typer

from gicf_jobs.commands.options import By, Input, LabelsFile, Model, Result, TopicsFile, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()


Scores = Annotated[str, typer.Option(metavar="DIR", help="A table that `score`, `run` or `rescore` wrote.")]


@app.command()
@shared_options()
def topics(
    settings: Settings,
    as_json: bool,
    scores: Scores,
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder for topics.yaml and the tables.")],
    by: By = None,
    file: TopicsFile = None,
    labels: LabelsFile = None,
    count: Annotated[int | None, typer.Option(metavar="N", min=1, max=200, help="How many topics to find.")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="MODEL", help="A model whose own topic encoder assigns in place of a transformer."
        ),
    ] = None,
) -> Result:
    """Find what customers complain of, what it costs in stars, and what is growing."""
    from gicf_jobs.base.storage import Location
    from gicf_jobs.topics import job
    from gicf_jobs.topics.request import TopicsRequest
    from gicf_jobs.topics.showing import show_problems

    result = job.run(settings, scores, TopicsRequest(Location.parse(output), file, labels, count), by, model)
    if not as_json:
        show_problems(result["topics"])
    return result


@app.command()
@shared_options()
def report(
    settings: Settings,
    scores: Scores,
    output: Annotated[str, typer.Option(metavar="FILE", help="The HTML file to write.")],
    by: By = None,
    topics: Annotated[str | None, typer.Option(metavar="DIR", help="What `gicf topics` made of this table.")] = None,
) -> Result:
    """Write one self-contained HTML page about a scores table."""
    from gicf_jobs.report import job

    return job.run(settings, scores, output, by, topics)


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
