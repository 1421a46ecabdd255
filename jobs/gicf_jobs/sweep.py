"""`gicf sweep`: one child run for each combination of settings, each reusing what the others made."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

from gicf_core.errors import CollapsedModelError, InputError
from gicf_jobs import console
from gicf_jobs.outputs import identity
from gicf_jobs.storage import Location
from gicf_jobs.tracking import track

if TYPE_CHECKING:
    from gicf_jobs.context import Context
    from gicf_jobs.sources.source import Source

SWEEP_FOLDER = "sweep"
MOST_RUNS = 100
_FIXED = ("spark.", "mlflow.", "input.options.")
"""One session and one experiment serve all the runs; and a source's options may be secrets, unfit for a run's name."""


@dataclass(frozen=True)
class Variant:
    changes: Mapping[str, str]
    context: Context
    test: Source | None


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


def run_name(changes: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in changes.items())


def child_folder(workdir: Location, changes: Mapping[str, str]) -> Location:
    """Without `=`, which Spark takes for a partition. A name that cannot be spelled out ends in a hash."""
    name = "_".join(f"{key}-{value}" for key, value in changes.items())
    plain = re.sub(r"[^a-z0-9._-]+", "-", name.lower())[:100]
    return workdir / SWEEP_FOLDER / (name if plain == name else f"{plain}-{identity(changes)[:6]}")


def sweep(variants: Sequence[Variant], workdir: Location, scoring: bool, by: str | None) -> dict[str, Any]:
    """A variant whose training collapses is a finding, so the others still run."""
    from gicf_jobs.pipeline import run_all

    children: list[dict[str, Any]] = []
    keys = list(variants[0].changes)
    with track(variants[0].context.settings, "sweep", name=f"sweep {' '.join(keys)}") as parent:
        values = {key: dict.fromkeys(variant.changes[key] for variant in variants) for key in keys}
        parent.log_params({f"vary.{key}": ",".join(values[key]) for key in keys})
        for number, variant in enumerate(variants, 1):
            console.say(f"Run {number} of {len(variants)}: {run_name(variant.changes)}")
            siblings = [entry for entry, info in (workdir / SWEEP_FOLDER).entries() if not info.is_file]
            context = replace(variant.context, borrow_from=[workdir, *siblings])
            try:
                with track(context.settings, "run", parent, run_name(variant.changes)) as run:
                    summary = run_all(context, run, variant.test, scoring, by)
                summary["model"] = str(context.done["train"].location)
            except CollapsedModelError as error:
                console.warn(str(error))
                summary = {"run_id": run.id, "error": str(error)}
            children.append({"settings": dict(variant.changes), **summary})
        if all("error" in child for child in children):
            raise CollapsedModelError("No run of the sweep gave a usable model.")
        return {"run_id": parent.id, "runs": children}
