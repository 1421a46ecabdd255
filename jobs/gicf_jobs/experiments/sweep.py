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
from gicf_jobs.pipeline.opening import check_encoder, open_context, open_rated
from gicf_jobs.pipeline.run import run_all
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import Source
from gicf_jobs.tracking.runs import Result, track

SWEEP_FOLDER = "sweep"
MOST_RUNS = 100
_FIXED = ("spark.", "mlflow.", "input.options.")
"""One session and one experiment serve all the runs; and a source's options may be secrets, unfit for a run's name."""


def combinations(varied: Sequence[str]) -> list[dict[str, str]]:
    """Each of `varied` is written key=a,b,c."""
    choices: dict[str, list[str]] = {}
    for each in varied:
        key, _, listed = (part.strip() for part in each.partition("="))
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
    """Without `=`, which Spark takes for a partition. A name that cannot be spelled out ends in a hash."""
    name = "_".join(f"{key}-{value}" for key, value in changes.items())
    plain = re.sub(r"[^a-z0-9._-]+", "-", name.lower())[:100]
    return workdir / SWEEP_FOLDER / (name if plain == name else f"{plain}-{identity(changes)[:6]}")


def run(
    variants: Sequence[tuple[Mapping[str, str], Settings]],
    name: str,
    folder: str,
    test: str | None,
    by: str | None,
    scoring: bool,
) -> Result:
    """Each variant is what changes, and the settings that result. One that collapses is a finding: the others run."""
    opened: dict[str, Source] = {}

    def open_once(name: str, reading: InputSettings) -> Source:
        """So that all the runs see a database as the first one read it."""
        key = name + reading.model_dump_json()
        return opened.get(key) or opened.setdefault(key, open_rated(name, reading))

    (workdir := Location.parse(folder)).check_not_file()
    contexts = [
        open_context(own, name, str(child_folder(workdir, each)), by, test, open_once) for each, own in variants
    ]
    for context in contexts:
        check_encoder(context)
    keys, children = list(variants[0][0]), list[Result]()
    params = {f"vary.{key}": ",".join(dict.fromkeys(changes[key] for changes, _ in variants)) for key in keys}
    with track(contexts[0].settings, "sweep", params, name=f"sweep {' '.join(keys)}") as parent:
        for (changes, _), context in zip(variants, contexts, strict=True):
            title = " ".join(f"{key}={value}" for key, value in changes.items())
            console.say(f"Run {len(children) + 1} of {len(variants)}: {title}")
            siblings = [entry for entry, info in (workdir / SWEEP_FOLDER).entries() if not info.is_file]
            try:
                with track(context.settings, "run", parent=parent, name=title) as run:
                    summary = run_all(replace(context, borrow_from=[workdir, *siblings]), run, scoring)
                summary["model"] = str(context.done["train"].location)
            except CollapsedModelError as error:
                console.warn(str(error))
                summary = {"run_id": run.id, "error": str(error)}
            children.append({"settings": dict(changes), **summary})
        if all("error" in child for child in children):
            raise CollapsedModelError("No run of the sweep gave a usable model.")
        return {"run_id": parent.id, "runs": children}
