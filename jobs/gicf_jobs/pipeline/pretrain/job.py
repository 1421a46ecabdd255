"""The pretrain job: make the sentence encoder, from review labels."""

from typing import Any

from gicf_core.encoders import Files, Precision, check_precision, read_config
from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import folder_state, identity
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.spark.gpus import cluster_has_gpus, gpu_task_slots, local_gpus
from gicf_jobs.tracking.runs import thin_curve

MAX_DEFAULT_WORKERS = 8
"""Batches are small, so more workers would spend their time exchanging gradients."""


def inputs(context: Context) -> dict[str, Any]:
    settings = context.settings
    found: dict[str, Any] = {
        name: context.done[name]["identity"] for name in ("prepare", "teach") if name in context.done
    }
    found |= context.settings.public("preset")
    if settings.preset == "accurate":
        found |= context.settings.public("encoder.", "precision") | {
            "encoder.files": folder_state(settings.encoder.name),
            "encoder.name": context.encoder.name,
        }
    if settings.preset != "accurate" or settings.encoder.tune_layers:
        found |= context.settings.public("seed", "pretrain.steps", "pretrain.batch_reviews", "pretrain.learning_rate")
    return found


def run(context: Context, draft: Draft) -> dict[str, Any]:
    from gicf_core.networks.pretraining import Plan
    from gicf_jobs.pipeline.pretrain.curricula import choose_curriculum
    from gicf_jobs.pipeline.pretrain.ddp import Course, train_together

    settings = context.settings
    curriculum = choose_curriculum(context)
    losses: list[float] = []
    devices: list[str] = []
    if curriculum.steps:
        plan = Plan(curriculum.steps, settings.pretrain.learning_rate, settings.seed)
        folder, every = draft.folder / "checkpoint", settings.pretrain.checkpoint_steps
        course = Course(plan, _count_workers(context), curriculum.lessons, folder, every)
        losses, devices = train_together(context.spark, curriculum.network, course)
        console.say(f"Pretrained for {plan.steps:,} steps on {', '.join(devices)}.")
    files = curriculum.network.export()
    (draft.folder / "files").write_files(files)
    summary = {
        "identity": identity([draft.inputs, losses[-1:]]),
        "precision": _resolve_precision(context, files),
        "devices": devices,
        "metrics": {"pretrain.steps": len(losses), "pretrain.workers": len(devices)},
        "curves": {"pretrain.loss": thin_curve(losses)},
    }
    (draft.folder / "checkpoint").delete()
    return summary


def check_possible(context: Context) -> None:
    """A work folder that may be up to date is spared the start of Spark."""
    if not (context.workdir / JOB.folder).exists():
        _count_workers(context)


def _count_workers(context: Context) -> int:
    slots, asked = gpu_task_slots(context.spark, exclusive=True), context.settings.pretrain.workers
    if context.spark.conf.get("spark.dynamicAllocation.enabled", "false") == "true":
        raise InputError("Pretraining is a barrier stage, which needs spark.dynamicAllocation.enabled=false.")
    if asked and asked > slots:
        raise InputError(f"pretrain.workers is {asked}, but Spark can run only {slots} such tasks at once.")
    return asked or min(slots, MAX_DEFAULT_WORKERS)


def _resolve_precision(context: Context, files: Files) -> Precision:
    """Once, on the driver: executors that each chose for themselves would give different scores."""
    asked, offered = context.settings.precision, read_config(files)["precisions"]
    if context.settings.preset != "accurate":
        return "float32"
    if asked != "auto":
        check_precision(files, asked)
        return asked
    if cluster_has_gpus(context.spark) or local_gpus(context.spark):
        return "float16"
    if "int8" not in offered:
        console.warn("This encoder does not convert well to int8, so it runs in float32, which is slower.")
        return "float32"
    return "int8"


JOB = Job("pretrain", "encoder", inputs, run, resumable=True)
