"""`gicf score` and `gicf explain`."""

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
    from gicf_jobs.pipeline import score as job

    return job.run(settings, model, name, output, overwrite)


@app.command()
@shared_options()
def explain(
    settings: Settings,
    as_json: bool,
    model: Model,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One review.")],
) -> Result:
    """Score each sentence of one review. Needs no Spark."""
    from gicf_jobs.base.showing import show_review
    from gicf_jobs.tracking.models import load_model

    loaded = load_model(model, settings)
    sentences = loaded.score_reviews([text]).drop_columns("review_index").to_pylist()
    if not sentences:
        raise InputError("The text holds no sentence.")
    if not as_json:
        show_review(sentences)
    return {"model_id": loaded.model_id, "review_score": sentences[0]["review_score"], "sentences": sentences}
