"""MLflow runs side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

from gicf_core.errors import InputError
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.config import Settings
from gicf_jobs.tracking.runs import Result, connect, experiment_id

LATEST_RUNS = 5
"""About as many columns as fit a terminal."""
_DATA_TAG = "gicf.data."
"""Followed by a role, such as "training", it names the tag that holds that data's digest."""
_MADE_A_MODEL = "attributes.status = 'FINISHED' and tags.`gicf.data.training` != '' and tags.`gicf.model_id` != ''"
_SHOWN_METRIC_PREFIXES = (
    "validation.balanced_accuracy",
    "validation.auc",
    "validation.brier",
    "validation.coverage",
    "test.",
    "sentences.",
    "share.",
    "drift.",
    "seconds.total",
)


def find_runs(run_ids: Sequence[str], settings: Settings) -> list[Any]:
    """Return the MLflow runs with these ids, a sweep standing for its children.

    With no ids, return the latest runs that made a model, oldest first.
    """
    if not run_ids:
        return _latest_runs(settings)
    runs_by_id = {}
    for run_id in run_ids:
        for run in _run_or_its_children(run_id):
            runs_by_id[run.info.run_id] = run
    return list(runs_by_id.values())


def _latest_runs(settings: Settings) -> list[Any]:
    newest_first = connect().search_runs([experiment_id(settings)], _MADE_A_MODEL, max_results=LATEST_RUNS)
    if not newest_first:
        raise InputError(
            "This MLflow experiment has no runs to compare yet. Make some with `gicf run` or `gicf sweep`, "
            "or choose another with --set mlflow.experiment=NAME."
        )
    return list(reversed(newest_first))


def _run_or_its_children(run_id: str) -> list[Any]:
    client = connect()
    from mlflow.exceptions import MlflowException

    try:
        run = client.get_run(run_id)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise InputError(f"MLflow has no run '{run_id}'. `gicf compare` alone lists the latest.") from None
    children = client.search_runs([run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run.info.run_id}'")
    return list(reversed(children)) if children else [run]


def compare(runs: Sequence[Any]) -> Result:
    """Return the runs' metrics, and the settings and data in which they differ, as `--json` prints them.

    In `settings` and `different_data`, each list has one entry for each run.
    """
    return {
        "runs": [
            {
                "run_id": run.info.run_id,
                "name": run.info.run_name,
                "status": run.info.status,
                "model_id": run.data.tags.get("gicf.model_id"),
                "metrics": dict(sorted(run.data.metrics.items())),
            }
            for run in runs
        ],
        "settings": _differences([run.data.params for run in runs]),
        "different_data": _differences([_digests_by_role(run) for run in runs]),
    }


def _digests_by_role(run: Any) -> dict[str, str]:
    return {key.removeprefix(_DATA_TAG): digest for key, digest in run.data.tags.items() if key.startswith(_DATA_TAG)}


def _differences(records: Sequence[Mapping[str, str]]) -> dict[str, list[str | None]]:
    """Return every record's value for each key on which they disagree.

    A record that lacks a key, as a run of another command does, does not count as disagreeing.
    """
    differences = {}
    for key in sorted({key for record in records for key in record}):
        values = [record.get(key) for record in records]
        if len(set(values) - {None}) > 1:
            differences[key] = values
    return differences


def show_comparison(comparison: Result) -> None:
    """Print what `compare` returned: a list of the runs, then a table with a numbered column for each."""
    runs = comparison["runs"]
    numbers = [str(number) for number in range(1, len(runs) + 1)]
    run_rows = []
    for number, run in zip(numbers, runs, strict=True):
        run_rows.append([number, run["run_id"], run["name"], run["status"].lower()])
    show_table(["run", "id", "name", "status"], run_rows)
    show_line("")

    rows = []
    for key, values in comparison["settings"].items():
        rows.append([key, *(value or "-" for value in values)])
    for name in _metrics_to_show(runs):
        rows.append([name, *(_format_metric(run["metrics"], name) for run in runs)])
    show_table(["run", *numbers], rows)

    for role, digests in comparison["different_data"].items():
        show_line(_different_data_warning(role, digests), "yellow")


def _metrics_to_show(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the names of the main metrics that any run has, without the ends of their intervals."""
    names = sorted({name for run in runs for name in run["metrics"] if not name.endswith(("_low", "_high"))})
    return [name for prefix in _SHOWN_METRIC_PREFIXES for name in names if name.startswith(prefix)]


def _format_metric(metrics: Mapping[str, float], name: str) -> str:
    if name not in metrics:
        return "-"
    if f"{name}_low" in metrics:
        half_width = (metrics[f"{name}_high"] - metrics[f"{name}_low"]) / 2
        return f"{metrics[name]:.3f} ±{half_width:.3f}"
    return f"{metrics[name]:,.0f}" if name.startswith("seconds.") else f"{metrics[name]:.3f}"


def _different_data_warning(role: str, digests: Sequence[str | None]) -> str:
    """Return a warning that groups the runs by the data that they had in this role, as in "runs 1, 2 | 3"."""
    numbers_by_digest: dict[str, list[str]] = {}
    for number, digest in enumerate(digests, start=1):
        if digest:
            numbers_by_digest.setdefault(digest, []).append(str(number))
    groups = " | ".join(", ".join(numbers) for numbers in numbers_by_digest.values())
    if role == "training":
        problem = "were trained on different data, so their validation figures come from different reviews"
    elif role == "scoring":
        problem = "scored different data"
    else:
        problem = f"were measured on different data, so {role}.* is not comparable"
    return f"Warning: These runs {problem} (runs {groups})."
