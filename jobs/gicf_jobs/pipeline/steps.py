"""The one shape of a training step. `presets.py` lists steps, and `runner.py` runs those that are out of date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gicf_core.errors import InputError
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline.context import Context

Inputs = dict[str, Any]
"""What an output depends on, as JSON values by name."""
Summary = dict[str, Any]
"""What a step says of its output: `identity` for later steps' inputs, `metrics` for MLflow, and anything else."""

COMMANDS = ("prepare", "pretrain", "embed", "train")
"""The commands that each run a stretch of a preset's steps, in order."""


def _no_inputs(context: Context) -> Inputs:
    return {}


def _no_check(context: Context) -> None:
    return None


@dataclass(frozen=True)
class Step:
    """One piece of training, which writes one folder and is skipped while that folder is up to date.

    Whatever `run` reads must show in `inputs` or `environment`. Otherwise an output that is left from an earlier run
    passes for this run's, and the model depends on which run came first.
    """

    job: str
    """The kind of work, such as `embed`. It is recorded in the output, and later steps find the output by it."""
    folder: str
    """Where the output lies, below the work folder."""
    command: str
    """Which of COMMANDS runs it."""
    inputs: Callable[[Context], Inputs]
    """The settings that it reads, and the `identity` of each earlier output that it reads."""
    run: Callable[[Context, Draft], Summary]
    """Writes the output into the draft's folder."""
    environment: Callable[[Context], Inputs] = _no_inputs
    """What else changes the output, such as the number of workers. A later command that only reads the output
    does not compare this, so that `gicf train` can finish on a laptop what a cluster began."""
    check_settings: Callable[[Context], None] = _no_check
    """Raises InputError, before any step runs and without Spark, if this one is bound to fail."""
    check_cluster: Callable[[Context], None] = _no_check
    """As `check_settings`, for what only Spark can tell."""
    resumable: bool = False
    """Whether an unfinished draft is kept for the next attempt."""
    part: str = ""
    """The helper model that it belongs to, such as `teacher`; empty for the run's own model."""
    settings: Settings | None = None
    """Settings of its own, in place of the run's."""
    also_in: tuple[str, ...] = ()
    """Other folders in which an earlier run may have left the same output."""

    @property
    def prefix(self) -> str:
        """What its name and its metrics start with, such as `teacher.`."""
        return f"{self.part}." if self.part else ""

    @property
    def name(self) -> str:
        """Its name in messages and in `Context.done`, such as `embed` or `teacher.embed`."""
        return self.prefix + self.job

    def view_of(self, context: Context) -> Context:
        """The context as this step sees it: with its own settings, and its part's outputs under their plain names.

        So the teacher's `embed` asks for `pretrain`, as any `embed` does, and gets `teacher.pretrain`.
        """
        done = dict(context.done)
        for name, output in context.done.items():
            if name.startswith(self.prefix):
                done[name.removeprefix(self.prefix)] = output
        return replace(context, settings=self.settings or context.settings, done=done)


def as_helper(part: str, steps: Sequence[Step], settings: Settings, command: str) -> list[Step]:
    """The steps, changed to make a helper model with these settings in the subfolder `part`, all under one command."""
    return [
        replace(
            step, part=part, folder=f"{part}/{step.folder}", also_in=(step.folder,), settings=settings, command=command
        )
        for step in steps
    ]


def identities(context: Context, *names: str) -> Inputs:
    """The identities of these earlier steps' outputs, for the inputs of a step that reads them."""
    return {name: context.done[name]["identity"] for name in names}


def other_inputs_error(folder: Location, changed: Sequence[str], command: str) -> InputError:
    """The error for an output that a later command needs, but that `command` made when these inputs were different."""
    return InputError(
        f"{folder} was made with other inputs ({', '.join(changed)}). "
        f"Give the same --preset and settings as then, or run `gicf {command}` again."
    )
