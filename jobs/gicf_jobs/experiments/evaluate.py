"""The evaluate job: a model and the three baselines, on rated reviews and labelled sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gicf_core.arrays import Floats, Ints
from gicf_core.baselines import Baselines, Documents
from gicf_core.errors import InputError
from gicf_core.metrics import Ranking, measure
from gicf_core.model import SentimentModel
from gicf_core.neutral import NEUTRAL, POSITIVE
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.evaluation import (
    as_metrics,
    describe_figures,
    score_labelled,
    score_rated_reviews,
    verdict_figures,
)
from gicf_jobs.pipeline.pools import TRAINING, VALIDATION, read_pool, row_vectors
from gicf_jobs.sources.labelled_sentences import LabelledSentences, read_labelled_sentences
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.tracking.models import MLFLOW_SCHEMES, load_model
from gicf_jobs.tracking.runs import Result, Run, track

MODEL = "gicf"
BASELINE_REVIEWS = 25_000
"""Of each class. The baselines train in the driver's memory."""


def run(
    settings: Settings, model_name: str, reviews: str | None, sentences: Sequence[str], workdir: str | None
) -> Result:
    source = open_source(reviews, settings.input, need_rating=True) if reviews else None
    labelled = [read_labelled_sentences(path) for path in sentences]
    if len({each.name for each in labelled}) < len(labelled):
        raise InputError("Two --sentences files have the same name, so their metrics would clash. Rename one.")
    model = load_model(model_name, settings)
    own_folder = None if model_name.startswith(MLFLOW_SCHEMES) else Location.parse(model_name)
    folder = Location.parse(workdir) if workdir else own_folder and own_folder.parent
    vectors = find_training_vectors(model, own_folder, folder) if folder else None
    if vectors is None and workdir:
        raise InputError(f"{workdir} does not hold the reviews that this model was trained on.")
    if vectors is None:
        console.say("No baselines: they need the model's training reviews. Give its work folder as --workdir.")
    with track(settings, "evaluate", {"model": model_name}, model) as run:
        figures = evaluate(model, source, labelled, train_baselines(vectors) if vectors else None, settings, run)
        return {"model_id": model.model_id, "run_id": run.id, "figures": figures}


def find_training_vectors(model: SentimentModel, own_folder: Location | None, workdir: Location) -> Output | None:
    """The vectors that this model was trained on, if the work folder still holds them."""
    own = Output.read(own_folder) if own_folder else None
    trained, embedded = own or Output.read(workdir / "model"), Output.read(workdir / "vectors")
    if not (trained and trained.summary and embedded and embedded.summary):
        return None
    same = (own or trained["identity"] == model.model_id) and trained.inputs["embed"] == embedded["identity"]
    return embedded if same else None


def train_baselines(vectors: Output) -> Baselines:
    def gather(pools: Sequence[str]) -> tuple[Documents, Ints]:
        sentences, means, labels = [], [], []
        for label, pool in enumerate(pools):
            for row in islice(read_pool(vectors, pool, ["sentences", "size", "vectors"]), BASELINE_REVIEWS):
                sentences.append(row["sentences"])
                means.append(row_vectors(row).mean(axis=0))
                labels.append(label)
        return Documents(sentences, np.stack(means)), np.array(labels)

    with console.progress("Training the baselines"):
        return Baselines(*gather(TRAINING[:2]), *gather(VALIDATION))


def evaluate(
    model: SentimentModel,
    reviews: Source | None,
    sentences: Sequence[LabelledSentences],
    baselines: Baselines | None,
    settings: Settings,
    run: Run,
) -> dict[str, Any]:
    """Figures by data set and then by method; all of them, with ROC curves, also go to MLflow."""
    results: dict[str, Any] = {}

    def report(role: str, scores: Floats, documents: Documents, classes: Ints, groups: Ints | None) -> None:
        by_method = {MODEL: scores, **(baselines.score(documents) if baselines else {})}
        results[role] = {}
        for method, values in by_method.items():
            figures = measure(values, classes, groups, model.neutral_band if method == MODEL else None)
            run.log_metrics(as_metrics(role if method == MODEL else f"baseline.{method}.{role}", figures))
            results[role][method] = {name: asdict(figure) for name, figure in figures.items()}
            console.say(f"{role}, {method}: {describe_figures(figures)}")
        if "auc" in results[role][MODEL]:
            figure = Figure(figsize=(5, 5), layout="constrained")
            draw_roc(figure.subplots(), role, by_method, classes)
            run.client.log_figure(run.id, figure, f"roc/{role}.png")

    if reviews:
        rated = score_rated_reviews(model, reviews, settings, details=baselines is not None)
        run.log_dataset("test", reviews.name, rated.digest)
        report("test", rated.scores, Documents(rated.sentences, rated.vectors), rated.classes, None)
        run.log_metrics(as_metrics("test", figures := verdict_figures(rated)))
        results["test"][MODEL] |= {name: asdict(figure) for name, figure in figures.items()}
        console.say(f"test, {MODEL}: {describe_figures(figures)}")
    for each in sentences:
        role, vectors = f"sentences.{each.name}", model.embed(each.texts)
        run.log_dataset(role, each.name, each.digest)
        documents = Documents([[text] for text in each.texts], vectors)
        report(role, score_labelled(model, each, vectors), documents, each.classes, each.groups)
    run.client.log_dict(run.id, results, "evaluation.json")
    return results


def draw_roc(axes: Any, title: str, scores: Mapping[str, Floats], classes: Ints) -> None:
    polar = classes != NEUTRAL
    for method, values in scores.items():
        ranking = Ranking(values[polar], classes[polar] == POSITIVE)
        axes.plot(*ranking.roc(), label=f"{method} ({ranking.auc(np.ones(polar.sum(), dtype=int)):.3f})")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(title=title, xlabel="False positive rate", ylabel="True positive rate")
    axes.legend(title="AUC", loc="lower right", fontsize="small")
