"""The cascade step: join a full model and the CNN that it taught into one, whose transformer reads only some text."""

from functools import partial
from itertools import islice

import numpy as np
from safetensors.numpy import save
from threadpoolctl import threadpool_limits

from gicf_core.encoders import CASCADE_FILE, QUICK_PART, Files, as_part
from gicf_core.encoders.cascade import QuickEncoder, Router, costs_of
from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE
from gicf_core.model import SentimentModel, assemble
from gicf_core.selection import check_head, choose_head
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.folders import MODEL_FOLDER
from gicf_jobs.pipeline.pools import TRAINING, Row, as_batch, read_pool, sentences_of
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, identities
from gicf_jobs.pipeline.validation import ValidationReviews
from gicf_jobs.tracking.models import load_model

GUESS_REVIEWS = 1_000
"""The most training reviews of each pool from which the router learns to guess vectors. A round number."""


def step(full_step: str, student_step: str) -> Step:
    """The step that writes a cascade, given the names of the steps that made the full model and the CNN."""
    return Step(
        job="train",
        folder=MODEL_FOLDER,
        command="train",
        inputs=partial(_inputs, full_step, student_step),
        run=partial(_join, full_step, student_step),
    )


def _inputs(full_step: str, student_step: str, context: Context) -> Inputs:
    # The full model's identity is a hash of all its files, so it covers its neutral band, which the router fits.
    return identities(context, "prepare", "embed", full_step, student_step) | context.settings.public("cascade.")


def _join(full_step: str, student_step: str, context: Context, draft: Draft) -> Summary:
    """Fit the router, refuse a cascade that has collapsed, and write the model."""
    from gicf_core.networks.routing import fit_doubts, fit_guesses

    share = context.settings.cascade.share
    assert share
    full = load_model(str(context.done[full_step].location))
    student = context.done[student_step].read_files("files")
    training = _training_reviews(context)
    validation = ValidationReviews.read(context)
    exact_vectors = validation.batch.features
    with threadpool_limits(1):
        router = fit_guesses(student, sentences_of(training), as_batch(training).features, full.head)
        quick_vectors = QuickEncoder(student, router.words).encode(validation.sentences)
        costs = costs_of(validation.sentences)
        router = fit_doubts(router, quick_vectors, costs, exact_vectors, full.head, full.neutral_band, share)

    is_doubtful = router.doubts(quick_vectors, costs) > 0
    routed = validation.with_vectors(np.where(is_doubtful[:, None], exact_vectors, router.guesses(quick_vectors)))
    check = check_head(full.head, routed.batch)
    choose_head([check])  # Raises if it has collapsed.
    model = assemble(
        _encoder_files(full, student, router), full.head, full.manifest | {"profile": routed.profile(full)}
    )
    draft.folder.write_files(model.files)

    agreement = float(np.mean(routed.labels(full) == validation.labels(full)))
    console.say(
        f"Cascade: the transformer reads {is_doubtful.mean():.0%} of the validation sentences, and "
        f"{agreement:.1%} of all get the full model's label."
    )
    metrics = {name: value for name, value in context.done[full_step]["metrics"].items() if name.startswith("train.")}
    metrics |= routed.measure(model, check) | {"validation.cascade_agreement": agreement}
    return {"identity": model.model_id, "metrics": metrics}


def _training_reviews(context: Context) -> list[Row]:
    """Up to GUESS_REVIEWS embedded reviews of each training pool."""
    rows: list[Row] = []
    for pool in TRAINING:
        rows += islice(read_pool(context.done["embed"], pool, ["label", "size", "vectors", "sentences"]), GUESS_REVIEWS)
    return rows


def _encoder_files(full: SentimentModel, student: Files, router: Router) -> Files:
    """The files of a cascade's encoder: the full model's transformer, the CNN, and the router's layers."""
    transformer = {name: content for name, content in full.files.items() if name not in (MANIFEST_FILE, HEAD_FILE)}
    layers = {name: np.ascontiguousarray(layer) for name, layer in vars(router).items()}
    return {**transformer, **as_part(student, QUICK_PART), CASCADE_FILE: save(layers)}
