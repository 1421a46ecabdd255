"""`gicf sweep`: one child run for each combination of settings, each reusing what the others made."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from gicf_core.errors import CollapsedModelError, InputError
from gicf_jobs.base import console
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline.folders import SWEEP_FOLDER, sweep_children
from gicf_jobs.pipeline.opening import RunOptions, RunPlan, open_run
from gicf_jobs.pipeline.run import finish_run, train_model
from gicf_jobs.pipeline.runner import check_steps
from gicf_jobs.sources.settings import Request
from gicf_jobs.sources.source import Source, open_requested
from gicf_jobs.tracking.runs import Result, Run, track

MOST_RUNS = 100
"""A larger sweep is taken for a mistake. A round number."""
MOST_NAME_CHARS = 100
"""Of a child's folder, well within what file systems allow."""
_FIXED = ("spark.", "mlflow.", "input.options.")
"""One session and one experiment serve all the runs; and a source's options may be secrets, unfit for a run's name."""


def combinations(varied: Sequence[str]) -> list[dict[str, str]]:
    """Every combination of the `--vary` values, as settings by dotted key. Each of `varied` is written key=a,b,c."""
    choices: dict[str, list[str]] = {}
    for each in varied:
        key, _, listed = each.partition("=")
        key = key.strip()
        if key.startswith(_FIXED):
            raise InputError(f"{key} cannot vary within a sweep.")
        values = [value.strip() for value in listed.split(",")]
        if not key or "" in values:
            raise InputError(f"--vary takes key=a,b,c, as in --vary train.group_weight=1,10; got '{each}'.")
        if key in choices:
            raise InputError(f"--vary names {key} twice. List all its values in one.")
        choices[key] = list(dict.fromkeys(values))
    found = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    if len(found) > MOST_RUNS:
        raise InputError(f"These --vary lists make {len(found):,} runs; the most is {MOST_RUNS}.")
    return found


def child_folder(workdir: Location, changes: Mapping[str, str]) -> Location:
    """The work folder of the run with these settings, named after them.

    The name has no `=`, which Spark takes for a partition. One that had to be simplified ends in a hash.
    """
    name = "_".join(f"{key}-{value}" for key, value in changes.items())
    plain = re.sub(r"[^a-z0-9._-]+", "-", name.lower())[:MOST_NAME_CHARS]
    return workdir / SWEEP_FOLDER / (name if plain == name else f"{plain}-{identity(changes)[:6]}")


def run(
    variants: Sequence[tuple[Mapping[str, str], Settings]],
    name: str,
    folder: str,
    test: str | None,
    by: str | None,
    scoring: bool,
) -> Result:
    """Do `gicf run` for each variant, which is the values that change and the settings that result.

    Every variant is checked before the first one runs.
    """
    workdir = Location.parse(folder)
    workdir.check_not_file()
    sources = _SharedSources()
    plans = []
    for changes, settings in variants:
        options = RunOptions(name, str(child_folder(workdir, changes)), test, by, scoring)
        plans.append(open_run(settings, options, opener=sources.open, parent=workdir))
    for plan in plans:
        check_steps(plan.steps, plan.context)

    all_changes = [changes for changes, _ in variants]
    keys = list(all_changes[0])
    params = {}
    for key in keys:
        values = dict.fromkeys(changes[key] for changes in all_changes)
        params[f"vary.{key}"] = ",".join(values)
    with track(plans[0].context.settings, "sweep", params, name=f"sweep {' '.join(keys)}") as parent:
        children: list[Result] = []
        for changes, plan in zip(all_changes, plans, strict=True):
            title = " ".join(f"{key}={value}" for key, value in changes.items())
            console.say(f"Run {len(children) + 1} of {len(plans)}: {title}")
            children.append({"settings": dict(changes), **_run_child(plan, workdir, parent, title)})
        if all("error" in child for child in children):
            raise CollapsedModelError("No run of the sweep gave a usable model.")
        return {"run_id": parent.id, "runs": children}


def _run_child(plan: RunPlan, workdir: Location, parent: Run, title: str) -> Result:
    """Do one run of the sweep, reusing what the work folder and the other children hold.

    A model that collapses is a finding and not a failure, so it is returned as `error` and the sweep goes on.
    """
    plan = replace(plan, context=replace(plan.context, borrow_from=[workdir, *sweep_children(workdir)]))
    try:
        with track(plan.context.settings, "run", parent=parent, name=title) as run:
            summary = finish_run(plan, train_model(plan, run), run)
    except CollapsedModelError as error:
        console.warn(str(error))
        return {"run_id": run.id, "error": str(error)}
    return summary | {"model": str(plan.context.done["train"].location)}


class _SharedSources:
    """Opens each source once, so that all the runs see a database as the first one read it."""

    def __init__(self) -> None:
        self._opened: list[tuple[str, Request, Source]] = []

    def open(self, name: str, request: Request) -> Source:
        """The source that was opened earlier with the same name and request, or else a new one."""
        for earlier_name, earlier_request, source in self._opened:
            if earlier_name == name and earlier_request == request:
                return source
        source = open_requested(name, request)
        self._opened.append((name, request, source))
        return source
