"""`gicf evaluate` and `gicf fetch`."""

from __future__ import annotations

from typing import Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs import console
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
    from gicf_jobs.labelled_sentences import read_labelled_sentences
    from gicf_jobs.models import MLFLOW_SCHEMES, load_model
    from gicf_jobs.sources.source import open_source
    from gicf_jobs.storage import Location

    source = open_source(reviews, settings.input, need_rating=True) if reviews else None
    labelled = [read_labelled_sentences(path) for path in sentences or []]
    loaded = load_model(model, settings)
    from gicf_jobs import evaluate as job
    from gicf_jobs.tracking import track

    job.check_distinct_names(labelled)
    own_folder = None if model.startswith(MLFLOW_SCHEMES) else Location.parse(model)
    folder = Location.parse(workdir) if workdir else own_folder and own_folder.parent
    vectors = job.find_training_vectors(loaded, own_folder, folder) if folder else None
    if vectors is None and workdir:
        raise InputError(f"{workdir} does not hold the reviews that this model was trained on.")
    if vectors is None:
        console.say("No baselines: they need the model's training reviews. Give its work folder as --workdir.")
    with track(settings, "evaluate") as run:
        run.log_params(settings.for_scoring(model))
        run.tag_model(loaded)
        baselines = job.train_baselines(vectors) if vectors else None
        figures = job.evaluate(loaded, source, labelled, baselines, settings, run)
        return {"model_id": loaded.model_id, "run_id": run.id, "figures": figures}


@app.command()
@shared_options()
def fetch(
    settings: Settings,
    corpus: Annotated[str, typer.Argument(metavar="imdb|uci", help="IMDb's reviews, or the paper's sentences.")],
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder to fill.")],
    url: Annotated[str | None, typer.Option(help="A mirror of the original archive.")] = None,
) -> Result:
    """Download a public corpus."""
    from gicf_jobs.fetch import fetch_corpus
    from gicf_jobs.storage import Location

    return {"files": [str(file) for file in fetch_corpus(corpus, Location.parse(output), url)]}
