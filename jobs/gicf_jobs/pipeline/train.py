"""The train step, on the driver: GICF over streamed batches of vectors, then the other layers and the neutral band."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from gicf_core import cues, neutral, profile
from gicf_core.encoders import Files, read_config
from gicf_core.encoders.wordpieces import TOKENIZER_FILE, Wordpieces
from gicf_core.fitting import Recipe, count_batches, fit_head
from gicf_core.head import Head
from gicf_core.languages import ENGLISH_ENCODER, REAL_SHARE
from gicf_core.model import SentimentModel, assemble
from gicf_core.objective import Cost
from gicf_core.selection import check_head, choose_head
from gicf_core.starter import NEUTRAL_BAND, Starter
from gicf_core.starter.building import starter_head, starter_of
from gicf_core.starter.leaning import lean_on
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.inference.evaluation import score_labelled
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.example_lessons import EmbeddedExamples
from gicf_jobs.pipeline.folders import MODEL_FOLDER
from gicf_jobs.pipeline.pools import Share, as_batch, count_training_reviews, training_pools
from gicf_jobs.pipeline.review_layers import add_review_layers
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, identities
from gicf_jobs.pipeline.validation import ValidationReviews
from gicf_jobs.sources.labelled_sentences import read_band_sentences
from gicf_jobs.tracking.runs import thin_curve

GROUP_WEIGHTS = (1.0, 3.0, 10.0, 30.0)
"""The values of lambda that `train.group_weight=auto` tries. Validation always chose 30, hence the default."""
READABLE_SHARE = REAL_SHARE / 2
"""An unknown encoder is taken to read the languages with this share of its training reviews. Not tuned."""


@dataclass(frozen=True)
class TrainingMethod:
    """How a preset's head is trained, beyond what the `train.` settings say."""

    normalise_kernel: bool = True
    """Divide the similarity term by the kernel's sum, and not by the number of pairs."""
    total_variance: float | None = None
    """Scale all the features by one factor to this total variance. By default each is standardised."""
    reads_context: bool = True
    """Add the layers of `review_layers.py` to the GICF head. Without them each sentence is scored alone."""
    has_rich_encoder: bool = True
    """The vectors hold more than sentiment, so the model can learn requests and find where an opinion turns."""


@dataclass(frozen=True)
class FittedHead:
    """A GICF head, with the lambda and gamma that it was trained with."""

    head: Head
    group_weight: float
    gamma: float | None
    costs: list[Cost]
    """The cost on each batch, before it was trained on."""


def step(method: TrainingMethod, further_encoders: Sequence[str] = ()) -> Step:
    """The train step, which writes the model. `further_encoders` names earlier steps whose files it also carries."""
    return Step(
        job="train",
        folder=MODEL_FOLDER,
        command="train",
        inputs=partial(_inputs, method, further_encoders),
        run=partial(_train, method, further_encoders),
        check_settings=_check_band_sentences,
    )


def _inputs(method: TrainingMethod, further_encoders: Sequence[str], context: Context) -> Inputs:
    band_file = context.settings.neutral.sentences
    return {
        **identities(context, "prepare", "pretrain", "embed", *further_encoders),
        "method": asdict(method),
        "neutral.file": read_band_sentences(band_file).digest if band_file else None,
        **context.settings.public("preset", "seed", "train.", "neutral."),
    }


def _check_band_sentences(context: Context) -> None:
    if context.settings.neutral.sentences:
        read_band_sentences(context.settings.neutral.sentences)


def _train(method: TrainingMethod, further_encoders: Sequence[str], context: Context, draft: Draft) -> Summary:
    """Fit a head for each lambda, keep the one that validates best, complete it, and write the model."""
    asked_weight = context.settings.train.group_weight
    weights = GROUP_WEIGHTS if asked_weight == "auto" else (asked_weight,)
    encoder = context.done["pretrain"].read_files("files")
    starter = starter_of(encoder)
    fits = [_fit_head(context, method, weight, starter) for weight in weights]
    validation = ValidationReviews.read(context)
    checks = [check_head(fit.head, validation.batch) for fit in fits]
    best = choose_head(checks)
    fit = fits[best]
    if len(fits) > 1:
        console.say(f"Lambda {fit.group_weight:g} validates best.")

    for name in further_encoders:
        encoder |= context.done[name].read_files()
    description = _describe_model(context, method, fit, encoder)
    head = fit.head
    if method.reads_context:
        with threadpool_limits(1):
            head = add_review_layers(context, head, validation)

    # A starter has already learned all that the examples teach.
    examples = None if starter else EmbeddedExamples(assemble(encoder, head, description))
    if examples and method.has_rich_encoder:
        with threadpool_limits(1):
            head = replace(head, request=examples.request_layer())
    without_band = assemble(encoder, head, description)
    band = round(_choose_band(context, without_band, validation, examples), 6)
    model = assemble(encoder, head, description | {"neutral_band": band, "profile": validation.profile(without_band)})
    draft.folder.write_files(model.files)
    chosen = {"train.group_weight": fit.group_weight, "train.gamma": fit.gamma or 0, "train.neutral_band": band}
    return {
        "identity": model.model_id,
        "metrics": validation.measure(model, checks[best]) | chosen,
        "curves": {
            "train.similarity_term": thin_curve([cost.similarity for cost in fit.costs]),
            "train.group_term": thin_curve([cost.group for cost in fit.costs]),
        },
    }


def _fit_head(context: Context, method: TrainingMethod, group_weight: float, starter: Starter | None) -> FittedHead:
    """Train a GICF head with this lambda, on balanced batches of the embedded training reviews."""
    settings = context.settings.train
    embedded = context.done["embed"]
    review_count = count_training_reviews(embedded["reviews"])
    recipe = Recipe(
        group_weight=group_weight,
        batches=count_batches(review_count, settings.batch_reviews, settings.epochs),
        steps_per_batch=settings.steps_per_batch,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        gamma=None if settings.gamma == "off" else settings.gamma,
        normalise_kernel=method.normalise_kernel,
        seed=context.settings.seed,
        total_variance=method.total_variance,
    )
    pools = training_pools(embedded["reviews"])
    all_of_them = Share(seed=context.settings.seed)
    rows = all_of_them.balanced(embedded, pools, ["label", "size", "vectors"], settings.batch_reviews)
    costs = []
    # One thread: the matrices are small, and the result then does not depend on the driver's cores.
    with console.progress("train") as show_progress, threadpool_limits(1):

        def record(index: int, cost: Cost) -> None:
            costs.append(cost)
            show_progress(index / recipe.batches)

        start = starter_head(starter) if starter else None
        head, gamma = fit_head(map(as_batch, rows), recipe, start, on_batch=record)
    if start:
        head = lean_on(start, head, review_count)
    return FittedHead(head, group_weight, gamma, costs)


def _describe_model(context: Context, method: TrainingMethod, fit: FittedHead, encoder: Files) -> dict[str, Any]:
    """The model's manifest, with placeholders for the band and the profile, which need a model to find them."""
    return {
        "preset": context.settings.preset,
        "precision": context.done["pretrain"]["precision"],
        "splitter": context.done["prepare"]["splitter"],
        "rating_scale": context.done["prepare"]["rating_scale"],
        "training": {"group_weight": fit.group_weight, "gamma": fit.gamma},
        "cues": _choose_cues(method, encoder),
        "languages": _readable_languages(context, encoder),
        "neutral_band": 0.0,
        "profile": profile.blank(),
    }


def _choose_cues(method: TrainingMethod, encoder: Files) -> dict[str, str]:
    if not method.reads_context:
        return {}
    if starter_of(encoder):
        return cues.CUES_WITH_STARTER
    return cues.CUES_OF_TRANSFORMER if method.has_rich_encoder else cues.CUES_OF_CNN


def _readable_languages(context: Context, encoder: Files) -> list[str] | None:
    """The languages that the model can read, so that scoring can warn of others; None if it reads any."""
    if TOKENIZER_FILE in encoder and Wordpieces(encoder).is_multilingual:
        return None
    if read_config(encoder).get("name") == ENGLISH_ENCODER:
        return ["en"]
    return [language for language, share in context.languages.items() if share >= READABLE_SHARE] or None


def _choose_band(
    context: Context, model: SentimentModel, validation: ValidationReviews, examples: EmbeddedExamples | None
) -> float:
    """How near to 0.5 a score must be to count as neutral: as the `neutral.` settings say, or else to cover facts."""
    settings = context.settings.neutral
    if settings.band is not None:
        return settings.band
    if settings.coverage is not None:
        return neutral.band_for_coverage(validation.scores(model), settings.coverage)
    if settings.sentences is not None:
        labelled = read_band_sentences(settings.sentences)
        return neutral.band_for_labels(score_labelled(model, labelled), labelled.classes)
    return examples.band() if examples else NEUTRAL_BAND
