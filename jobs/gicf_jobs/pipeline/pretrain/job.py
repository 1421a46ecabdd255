"""The pretrain steps, one for each kind of encoder. Each writes the sentence encoder's files.

torch is imported only when a step really runs, since that takes seconds.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gicf_core.encoders import Files, Precision, check_precision, read_config
from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.errors import InputError
from gicf_core.languages import MULTILINGUAL_ENCODER, describe_shares, is_mixed
from gicf_core.manifest import digest
from gicf_core.networks.hub_files import PINNED, EncoderSource, encoder_revision
from gicf_core.starter import TERMS, Starter
from gicf_core.starter.building import tuned_encoder
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import folder_state, identity
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, identities
from gicf_jobs.spark.gpus import cluster_has_gpus, gpu_task_slots, local_gpus
from gicf_jobs.spark.session import spark_property
from gicf_jobs.tracking.runs import thin_curve

if TYPE_CHECKING:
    from gicf_jobs.pipeline.pretrain.curricula import Curriculum

FOLDER = "encoder"
MAX_DEFAULT_WORKERS = 8
"""Batches are small, so more workers would spend their time exchanging gradients. A round number."""
_TRAINING_SETTINGS = ("seed", "pretrain.steps", "pretrain.batch_reviews", "pretrain.learning_rate")

_pretrain_step = partial(Step, job="pretrain", folder=FOLDER, command="pretrain", resumable=True)


def review_cnn() -> Step:
    """The step that trains a CNN from scratch, on the ratings alone."""

    def run(context: Context, draft: Draft) -> Summary:
        from gicf_jobs.pipeline.pretrain.curricula import review_cnn_curriculum

        return pretrain(context, draft, review_cnn_curriculum(context))

    return _pretrain_step(
        inputs=partial(_cnn_inputs, ["prepare"]), environment=_workers, check_cluster=_check_workers, run=run
    )


def student_cnn() -> Step:
    """The step that trains a CNN on the ratings and on what the teach step wrote."""

    def run(context: Context, draft: Draft) -> Summary:
        from gicf_jobs.pipeline.pretrain.curricula import student_cnn_curriculum

        return pretrain(context, draft, student_cnn_curriculum(context))

    return _pretrain_step(
        inputs=partial(_cnn_inputs, ["prepare", "teach"]), environment=_workers, check_cluster=_check_workers, run=run
    )


def transformer(offline_advice: str = "") -> Step:
    """The step that fetches the transformer in `encoder.name`, tunes it if asked to, and converts it.

    `offline_advice` ends the message for an encoder that cannot be fetched.
    """

    def run(context: Context, draft: Draft) -> Summary:
        starter = context.encoder.chosen_starter()
        if starter:
            summary = _copy_starter(draft, starter)
        else:
            from gicf_jobs.pipeline.pretrain.curricula import transformer_curriculum

            summary = pretrain(context, draft, transformer_curriculum(context))
        files = (draft.folder / "files").read_files()
        _comment_on_languages(context, files)
        return summary | {"precision": _choose_precision(context, files)}

    return _pretrain_step(
        inputs=_transformer_inputs,
        environment=_transformer_environment,
        check_settings=partial(_check_encoder_exists, offline_advice),
        run=run,
    )


def pretrain(context: Context, draft: Draft, curriculum: Curriculum) -> Summary:
    """Train the curriculum's network across Spark's workers, unless it has no steps, and write it as an encoder."""
    from gicf_core.networks.pretraining import Plan
    from gicf_jobs.pipeline.pretrain.ddp import DistributedTraining, train_together

    settings = context.settings
    checkpoint_folder = draft.folder / "checkpoint"
    losses: list[float] = []
    devices: list[str] = []
    if curriculum.steps:
        training = DistributedTraining(
            plan=Plan(curriculum.steps, settings.pretrain.learning_rate, settings.seed),
            # As recorded: executors may have come or gone since.
            workers=draft.inputs["workers"],
            lessons=curriculum.lessons,
            folder=checkpoint_folder,
            checkpoint_steps=settings.pretrain.checkpoint_steps,
        )
        losses, devices = train_together(context.spark, curriculum.network, training)
        console.say(f"Pretrained for {curriculum.steps:,} steps on {', '.join(devices)}.")
    summary = _write_encoder(draft, curriculum.network.export(), losses, devices)
    checkpoint_folder.delete()
    return summary


def _copy_starter(draft: Draft, starter: Starter) -> Summary:
    """Write the encoder as its starter tuned it. Nothing is trained."""
    console.say(f"The model begins from gicf's starter. {TERMS}")
    return _write_encoder(draft, tuned_encoder(starter), losses=[], devices=[])


def _write_encoder(draft: Draft, files: Files, losses: list[float], devices: list[str]) -> Summary:
    (draft.folder / "files").write_files(files)
    return {
        "identity": identity([draft.inputs, {name: digest(content) for name, content in files.items()}]),
        "precision": "float32",
        "devices": devices,
        "metrics": {"pretrain.steps": len(losses), "pretrain.workers": len(devices)},
        "curves": {"pretrain.loss": thin_curve(losses)},
    }


def _comment_on_languages(context: Context, description: Files) -> None:
    """Say so if the reviews' languages chose the encoder, and warn if the user's choice cannot read them."""
    name = context.encoder.name
    shares = describe_shares(context.languages)
    if name != context.settings.encoder.name:
        console.say(f"The reviews are in {shares}, so the encoder is {name}. Set encoder.name for another.")
    elif is_mixed(context.languages) and not Wordpieces(description).is_multilingual:
        console.warn(
            f"The reviews are in {shares}, and {name} seems to read one language. "
            f"For a multilingual encoder: --set encoder.name={MULTILINGUAL_ENCODER}"
        )


def _cnn_inputs(earlier_steps: list[str], context: Context) -> Inputs:
    return identities(context, *earlier_steps) | context.settings.public("preset", *_TRAINING_SETTINGS)


def _transformer_inputs(context: Context) -> Inputs:
    """What decides a transformer's files. The training settings count only if some of its layers are tuned."""
    settings = context.settings
    inputs = identities(context, "prepare") | settings.public("preset", "precision", "encoder.")
    inputs["encoder.name"] = context.encoder.name  # The reviews' languages may have chosen it.
    if settings.encoder.tune_layers:
        inputs |= settings.public(*_TRAINING_SETTINGS)
    return inputs


def _transformer_environment(context: Context) -> Inputs:
    """Which weights the encoder's name stands for today, and what of the cluster changes the result."""
    name = context.encoder.name
    environment: Inputs = {"encoder.files": folder_state(name), "encoder.commit": encoder_revision(name)}
    starter = context.encoder.chosen_starter()
    if starter:
        environment["starter"] = starter.digest()
    if context.settings.precision == "auto":
        environment["has_gpus"] = _has_gpus(context)
    if context.settings.encoder.tune_layers:
        environment |= _workers(context)
    return environment


def _workers(context: Context) -> Inputs:
    """How many workers train, which decides each batch; and whether on GPUs, which compute in half precision."""
    return {"workers": _count_workers(context), "trains_on_gpus": cluster_has_gpus(context.spark)}


def _check_workers(context: Context) -> None:
    _count_workers(context)


def _count_workers(context: Context) -> int:
    """The number of workers to train with. Raises InputError if the cluster cannot run them all at once."""
    if (spark_property(context.spark, "spark.dynamicAllocation.enabled") or "").lower() == "true":
        raise InputError("Pretraining is a barrier stage, which needs spark.dynamicAllocation.enabled=false.")
    slots = gpu_task_slots(context.spark, exclusive=True)
    asked = context.settings.pretrain.workers
    if asked and asked > slots:
        raise InputError(f"pretrain.workers is {asked}, but Spark can run only {slots} such tasks at once.")
    return asked or min(slots, MAX_DEFAULT_WORKERS)


def _check_encoder_exists(offline_advice: str, context: Context) -> None:
    """Learn that the encoder cannot be had before the reviews are prepared, not after.

    A work folder that has an encoder may be up to date, and is spared the import of transformers.
    """
    if (context.workdir / FOLDER).exists():
        return
    name = context.settings.encoder.name
    try:
        if name in PINNED:  # It is known to be sound, and need only be within reach.
            EncoderSource.open(name)
        else:
            from gicf_core.networks.hub import fetch_config

            fetch_config(name)
    except InputError as error:
        raise InputError(f"{error} {offline_advice}".strip()) from error


def _has_gpus(context: Context) -> bool:
    return bool(cluster_has_gpus(context.spark) or local_gpus(context.spark))


def _choose_precision(context: Context, files: Files) -> Precision:
    """The transformer's arithmetic. It is chosen once, here: executors that each chose would give different scores."""
    asked = context.settings.precision
    if asked != "auto":
        check_precision(files, asked)
        return asked
    if _has_gpus(context):
        return "float16"
    if "int8" not in read_config(files)["precisions"]:
        console.warn("This encoder does not convert well to int8, so it runs in float32, which is slower.")
        return "float32"
    return "int8"
