"""`gicf evaluate` and `gicf fetch`."""

from typing import Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs.commands.options import Model, Result, Reviews, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()
Sentences = Annotated[list[str] | None, typer.Option(metavar="FILE", help="Labelled sentences. Repeats.")]
TrainedIn = Annotated[
    str | None, typer.Option(metavar="DIR", help="The model's work folder, for the baselines. Default: its parent.")
]


@app.command()
@shared_options()
def evaluate(
    settings: Settings, model: Model, reviews: Reviews = None, sentences: Sentences = None, workdir: TrainedIn = None
) -> Result:
    """Measure a model, beside three baselines trained on the same reviews."""
    if not reviews and not sentences:
        raise InputError("Give --reviews, --sentences or both.")
    from gicf_jobs.experiments import evaluate as job

    return job.run(settings, model, reviews, sentences or [], workdir)


@app.command()
@shared_options()
def fetch(
    settings: Settings,
    corpus: Annotated[str, typer.Argument(metavar="imdb|uci", help="IMDb's reviews, or the paper's sentences.")],
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder to fill.")],
    url: Annotated[str | None, typer.Option(help="A mirror of the original archive.")] = None,
) -> Result:
    """Download a public corpus."""
    from gicf_jobs.base.storage import Location
    from gicf_jobs.sources.fetch import fetch_corpus

    return {"files": [str(file) for file in fetch_corpus(corpus, Location.parse(output), url)]}
