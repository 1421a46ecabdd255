"""`gicf report` and `gicf entities`."""

from __future__ import annotations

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
    from gicf_jobs.outputs import check_apart
    from gicf_jobs.report.job import write_report
    from gicf_jobs.report.rendering import read_stamp
    from gicf_jobs.report.table import open_scores
    from gicf_jobs.sources.ratings import RatingScale
    from gicf_jobs.storage import Location
    from gicf_jobs.tracking import track

    table, target = open_scores(Location.parse(scores)), Location.parse(output)
    column = table.column(by) if by else None
    check_apart(target, [table.location])
    read_stamp(target)
    target.parent.check_writable()
    scale = RatingScale.parse(settings.input.rating_scale) if settings.input.rating_scale else None
    with track(settings, "report") as run:
        run.log_params({"scores": table.location, "by": by, "input.rating_scale": settings.input.rating_scale})
        write_report(table, target, column, scale, settings, run)
        return {"report": str(target), "run_id": run.id}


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
    from gicf_core.entities import parse_entities
    from gicf_jobs.models import load_model
    from gicf_jobs.outputs import check_apart, check_ours
    from gicf_jobs.sources.source import open_source
    from gicf_jobs.storage import Location

    wanted, target = parse_entities(entity, alias or []), Location.parse(output)
    source = open_source(name, settings.input.model_copy(update={"keep": [by]}))
    check_apart(target, source.locations)
    check_ours(target, "entities")
    target.check_writable()
    loaded = load_model(model, settings)
    from gicf_jobs.entities.job import measure_entities, show_entities
    from gicf_jobs.tracking import track

    with track(settings, "entities") as run:
        run.log_params(settings.for_scoring(model) | {"by": by, "entities": [each.name for each in wanted]})
        run.tag_model(loaded)
        result = measure_entities(loaded, source, wanted, target, settings, run)
    if not as_json:
        show_entities(result["leading"], by)
    return result
