"""Whether a repeated `gicf run` keeps the work folder's model for a new export."""

from collections.abc import Sequence
from dataclasses import replace

from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.folders import MODEL_FOLDER
from gicf_jobs.pipeline.prepare import scale_ends
from gicf_jobs.pipeline.runner import all_inputs
from gicf_jobs.pipeline.steps import Step
from gicf_jobs.sources.reviews import take_in


def keeps_model(steps: Sequence[Step], context: Context) -> bool:
    """Whether the source alone has changed since the model was trained, so that it stays. Tells the user either way."""
    assert context.source
    prepared = Output.read(context.workdir / steps[0].folder)
    if prepared is None or Output.read(context.workdir / MODEL_FOLDER) is None:
        return False
    if prepared.inputs.get("source") == context.source.fingerprint:
        return False  # Each step can tell by itself whether it is up to date.
    obstacle = _change_beside_source(steps, context) or _change_of_scale(prepared, context)
    if obstacle:
        console.say(f"The model is not kept for these reviews, since {obstacle}.")
        return False
    console.say("The work folder's model is kept, so earlier reviews keep their scores. To train again, add --retrain.")
    return True


def _change_beside_source(steps: Sequence[Step], context: Context) -> str | None:
    """Say why some step would run even on the reviews that were prepared; None if none would."""
    trial = replace(context, done={})
    for step in steps:
        output = Output.read(context.workdir / step.folder)
        if output is None or output.summary is None:
            return f"{step.folder}/ is missing or unfinished"
        wanted = all_inputs(step, trial)
        changed = {key for key in wanted.keys() | output.inputs.keys() if wanted.get(key) != output.inputs.get(key)}
        changed.discard("source")
        if changed:
            return f"{step.folder}/ was made with other inputs ({', '.join(sorted(changed))})"
        trial.done[step.name] = output
    return None


def _change_of_scale(prepared: Output, context: Context) -> str | None:
    """Say so if the ratings are on another scale than the model's, by which the report would misread them."""
    assert context.source
    scale = scale_ends(take_in(context.spark, context.source))
    return None if scale in (None, prepared["rating_scale"]) else "their ratings are on another scale"
