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
from gicf_core.metrics import Estimate, Ranking, measure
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

OWN_METHOD = "gicf"
"""What the model's figures are called, beside the baselines'."""
BASELINE_REVIEWS = 25_000
"""Of each class, at most, since the baselines train in the driver's memory. A round number."""


def run(
    settings: Settings, model_name: str, reviews: str | None, sentences: Sequence[str], workdir: str | None
) -> Result:
    """Measure a model on each set of data given, beside the baselines if its training reviews can be found."""
    source = open_source(reviews, settings.input, need_rating=True) if reviews else None
    labelled_files = [read_labelled_sentences(path) for path in sentences]
    if len({labelled.name for labelled in labelled_files}) < len(labelled_files):
        raise InputError("Two --sentences files have the same name, so their metrics would clash. Rename one.")
    model = load_model(model_name, settings)
    vectors = _find_training_vectors(model, model_name, workdir)
    if vectors is None and workdir:
        raise InputError(f"{workdir} does not hold the reviews that this model was trained on.")
    if vectors is None:
        console.say("No baselines: they need the model's training reviews. Give its work folder as --workdir.")

    with track(settings, "evaluate", {"model": model_name}, model) as run:
        evaluation = Evaluation(model, _train_baselines(vectors) if vectors else None, run)
        if source:
            evaluation.add_reviews(source, settings)
        for labelled in labelled_files:
            evaluation.add_sentences(labelled)
        run.client.log_dict(run.id, evaluation.figures, "evaluation.json")
        return {"model_id": model.model_id, "run_id": run.id, "figures": evaluation.figures}


def _find_training_vectors(model: SentimentModel, model_name: str, workdir: str | None) -> Output | None:
    """Return the embedded reviews that the model was trained on, if its work folder still holds them.

    The work folder is `workdir`, or else the folder that holds the model's.
    """
    model_folder = None if model_name.startswith(MLFLOW_SCHEMES) else Location.parse(model_name)
    if workdir:
        work_folder = Location.parse(workdir)
    elif model_folder:
        work_folder = model_folder.parent
    else:
        return None

    training = Output.read(model_folder) if model_folder else None
    if training is None:  # A copy has no record of its training, but the work folder may hold the original.
        training = Output.read(work_folder / "model")
        if not (training and training.summary and training["identity"] == model.model_id):
            return None
    vectors = Output.read(work_folder / "vectors")
    if training.summary and vectors and vectors.summary and training.inputs.get("embed") == vectors["identity"]:
        return vectors
    return None


def _train_baselines(vectors: Output) -> Baselines:
    with console.progress("Training the baselines"):
        training, labels = _read_documents(vectors, TRAINING[:2])
        validation, validation_labels = _read_documents(vectors, VALIDATION)
        return Baselines(training, labels, validation, validation_labels)


def _read_documents(vectors: Output, pools: Sequence[str]) -> tuple[Documents, Ints]:
    """Return the reviews of a negative and a positive pool, each with its mean vector, and their labels of 0 or 1."""
    sentences = []
    mean_vectors = []
    labels = []
    for label, pool in enumerate(pools):
        for row in islice(read_pool(vectors, pool, ["sentences", "size", "vectors"]), BASELINE_REVIEWS):
            sentences.append(row["sentences"])
            mean_vectors.append(row_vectors(row).mean(axis=0))
            labels.append(label)
    return Documents(sentences, np.stack(mean_vectors)), np.array(labels)


class Evaluation:
    """The figures of a model and its baselines. Each is printed and logged to MLflow as its data is added."""

    def __init__(self, model: SentimentModel, baselines: Baselines | None, run: Run) -> None:
        self.model = model
        self.baselines = baselines
        self.run = run
        self.figures: dict[str, dict[str, dict[str, Any]]] = {}
        """By the data's role, such as "test", then by method, then by the figure's name."""

    def add_reviews(self, source: Source, settings: Settings) -> None:
        """Measure how well each method tells the positive reviews from the negative ones."""
        rated = score_rated_reviews(self.model, source, settings, details=self.baselines is not None)
        self.run.log_dataset("test", source.name, rated.digest)
        self._measure_methods("test", rated.scores, Documents(rated.sentences, rated.vectors), rated.classes, None)
        self._record("test", OWN_METHOD, verdict_figures(rated))

    def add_sentences(self, labelled: LabelledSentences) -> None:
        """Measure each method against people's labels of sentences."""
        role = f"sentences.{labelled.name}"
        self.run.log_dataset(role, labelled.name, labelled.digest)
        vectors = self.model.embed(labelled.texts)
        documents = Documents([[text] for text in labelled.texts], vectors)
        scores = score_labelled(self.model, labelled, vectors)
        self._measure_methods(role, scores, documents, labelled.classes, labelled.groups)

    def _measure_methods(
        self, role: str, model_scores: Floats, documents: Documents, classes: Ints, groups: Ints | None
    ) -> None:
        """Record the figures of the model's scores and of the baselines' scores of the same items, with ROC curves."""
        model_figures = measure(model_scores, classes, groups, self.model.neutral_band)
        self._record(role, OWN_METHOD, model_figures)
        baseline_scores = self.baselines.score(documents) if self.baselines else {}
        for method, scores in baseline_scores.items():
            self._record(role, method, measure(scores, classes, groups))
        if "auc" in model_figures:  # It is missing if the data lacks a class.
            curves = _draw_roc_curves(role, {OWN_METHOD: model_scores, **baseline_scores}, classes)
            self.run.client.log_figure(self.run.id, curves, f"roc/{role}.png")

    def _record(self, role: str, method: str, figures: Mapping[str, Estimate]) -> None:
        metric_prefix = role if method == OWN_METHOD else f"baseline.{method}.{role}"
        self.run.log_metrics(as_metrics(metric_prefix, figures))
        recorded = self.figures.setdefault(role, {}).setdefault(method, {})
        recorded.update({name: asdict(figure) for name, figure in figures.items()})
        console.say(f"{role}, {method}: {describe_figures(figures)}")


def _draw_roc_curves(title: str, scores_by_method: Mapping[str, Floats], classes: Ints) -> Figure:
    """Draw each method's ROC curve on the items that are not neutral, with its AUC in the legend."""
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    is_polar = classes != NEUTRAL
    each_item_once = np.ones_like(classes[is_polar])
    for method, scores in scores_by_method.items():
        ranking = Ranking(scores[is_polar], classes[is_polar] == POSITIVE)
        axes.plot(*ranking.roc(), label=f"{method} ({ranking.auc(each_item_once):.3f})")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(title=title, xlabel="False positive rate", ylabel="True positive rate")
    axes.legend(title="AUC", loc="lower right", fontsize="small")
    return figure
