"""`gicf score` and `gicf explain`."""

from __future__ import annotations

from typing import Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs.commands.options import Input, Model, Result, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()


@app.command()
@shared_options()
def score(
    settings: Settings,
    model: Model,
    name: Input,
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder for the Parquet table.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier table.")] = False,
) -> Result:
    """Score every sentence of the reviews into a Parquet table."""
    from gicf_jobs import score as job
    from gicf_jobs.models import load_model
    from gicf_jobs.sources.source import open_source
    from gicf_jobs.storage import Location
    from gicf_jobs.tracking import track

    source, target = open_source(name, settings.input), Location.parse(output)
    job.check_output(target, source, overwrite)
    loaded = load_model(model, settings)
    with track(settings, "score") as run:
        run.log_params(settings.for_scoring(model))
        with run.timed("score"):
            table = job.score(loaded, source, target, settings, run, overwrite)
        run.log_dataset("scoring", source.name, table["digest"])
        run.log_metrics(table["metrics"])
        return job.log_summary(run, table["counts"], table["rejected"], loaded.model_id)


@app.command()
@shared_options()
def explain(
    settings: Settings,
    as_json: bool,
    model: Model,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One review.")],
) -> Result:
    """Score each sentence of one review. Needs no Spark."""
    from gicf_jobs.models import load_model
    from gicf_jobs.showing import show_review

    loaded = load_model(model, settings)
    sentences = loaded.score_reviews([text]).drop_columns("review_index").to_pylist()
    if not sentences:
        raise InputError("The text holds no sentence.")
    if not as_json:
        show_review(sentences)
    return {"model_id": loaded.model_id, "review_score": sentences[0]["review_score"], "sentences": sentences}
