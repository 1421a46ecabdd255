"""Running a list of steps, and skipping each one whose output is up to date."""

from collections.abc import Sequence

from gicf_core.errors import InputError
from gicf_core.rules import RULES_VERSION
from gicf_jobs.base import console
from gicf_jobs.base.drafts import copy_output, drafting
from gicf_jobs.base.outputs import Output
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.folders import MODEL_FOLDER
from gicf_jobs.pipeline.steps import COMMANDS, Inputs, Step, other_inputs_error
from gicf_jobs.tracking.runs import Run


def split_at_command(steps: Sequence[Step], command: str) -> tuple[list[Step], list[Step]]:
    """The steps that earlier commands must have run, and those that this command runs."""
    earlier_commands = COMMANDS[: COMMANDS.index(command)]
    earlier = [step for step in steps if step.command in earlier_commands]
    return earlier, [step for step in steps if step.command == command]


def check_steps(steps: Sequence[Step], context: Context) -> None:
    """Raise InputError now, without Spark, for a mistake that would stop one of these steps later."""
    for step in steps:
        step.check_settings(step.view_of(context))


def run_steps(steps: Sequence[Step], context: Context, run: Run) -> None:
    """Bring each step's output up to date, in order, and add it to `context.done`."""
    for step in steps:
        step.check_cluster(step.view_of(context))
    for step in steps:
        _record(step, _reuse_or_run(step, context, run), context, run)


def require_steps(steps: Sequence[Step], context: Context, run: Run) -> None:
    """Add these steps' outputs to `context.done` without running any. Refuse one that is missing or out of date."""
    for step in steps:
        output = Output.read(context.workdir / step.folder)
        if output is None or output.summary is None:
            raise InputError(f"{context.workdir} has no finished {step.command} job. Run `gicf {step.command}` first.")
        wanted = step.inputs(step.view_of(context))
        # An earlier release recorded fewer inputs, and its work folders must still open.
        changed = [key for key in wanted if key in output.inputs and output.inputs[key] != wanted[key]]
        if changed:
            raise other_inputs_error(output.location, changed, step.command)
        _record(step, output, context, run)


def all_inputs(step: Step, context: Context) -> Inputs:
    """All that the step's output would depend on if it ran now. The earlier steps must be in `context.done`."""
    view = step.view_of(context)
    return {**step.inputs(view), **step.environment(view), "rules": RULES_VERSION}


def _reuse_or_run(step: Step, context: Context, run: Run) -> Output:
    """The step's output: an existing one that was made from the same inputs, or else a new one."""
    view = step.view_of(context)
    inputs = all_inputs(step, context)
    own_folder = context.workdir / step.folder
    output = _find_output(step, context, inputs)
    if output is None:
        console.say(f"{step.name}: running")
        with run.timed(step.name), drafting(own_folder, step.job, inputs, step.resumable) as draft:
            return draft.publish(step.run(view, draft))

    console.say(f"{step.name}: up to date")
    # A later step of this run may replace another of its folders; and every work folder holds its own model.
    is_unsafe_there = any(output.location == context.workdir / folder for folder in step.also_in)
    if is_unsafe_there or (step.folder == MODEL_FOLDER and output.location != own_folder):
        return copy_output(output, own_folder)
    return output


def _find_output(step: Step, context: Context, inputs: Inputs) -> Output | None:
    """A finished output that was made from these inputs, in this work folder or one that it may borrow from."""
    for workdir in (context.workdir, *context.borrow_from):
        for folder in (step.folder, *step.also_in):
            output = Output.read(workdir / folder)
            if output and output.answers(inputs):
                return output
    return None


def _record(step: Step, output: Output, context: Context, run: Run) -> None:
    """Offer the output to later steps, and log its figures even if it was reused, so that any two runs compare."""
    context.done[step.name] = output
    assert output.summary
    run.log_metrics({step.prefix + name: value for name, value in output["metrics"].items()})
    run.log_curves({step.prefix + name: curve for name, curve in output.summary.get("curves", {}).items()})
