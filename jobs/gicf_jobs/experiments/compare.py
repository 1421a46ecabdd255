"""MLflow runs side by side."""

from collections.abc import Sequence
from typing import Any

from gicf_core.errors import InputError
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.config import Settings
from gicf_jobs.tracking.runs import connect, experiment_id

LATEST_RUNS = 5
_DATA_TAG = "gicf.data."
_SHOWN_METRICS = (
    *("validation.balanced_accuracy", "validation.auc", "validation.brier", "validation.coverage"),
    *("test.", "sentences.", "share.", "drift.", "seconds.total"),
)
_DIFFERENT_DATA = {
    "training": "These runs were trained on different data, so their validation figures come from different reviews",
    "scoring": "These runs scored different data",
}


def find_runs(run_ids: Sequence[str], settings: Settings) -> list[Any]:
    """The runs named, a sweep standing for its children. With none named, the latest that made a model."""
    client = connect()
    from mlflow.exceptions import MlflowException

    if not run_ids:
        trained = "attributes.status = 'FINISHED' and tags.`gicf.data.training` != '' and tags.`gicf.model_id` != ''"
        if latest := client.search_runs([experiment_id(settings)], trained, max_results=LATEST_RUNS):
            return list(reversed(latest))
        raise InputError(
            "This MLflow experiment has no runs to compare yet. Make some with `gicf run` or `gicf sweep`, "
            "or choose another with --set mlflow.experiment=NAME."
        )
    runs: dict[str, Any] = {}
    for run_id in run_ids:
        try:
            run = client.get_run(run_id)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise InputError(f"MLflow has no run '{run_id}'. `gicf compare` alone lists the latest.") from None
        children = client.search_runs([run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run.info.run_id}'")
        runs |= {each.info.run_id: each for each in list(reversed(children)) or [run]}
    return list(runs.values())


def compare(runs: Sequence[Any]) -> dict[str, Any]:
    """What `--json` prints. In `settings` and `different_data`, each list has one entry for each run."""
    data = [
        {key.removeprefix(_DATA_TAG): digest for key, digest in run.data.tags.items() if key.startswith(_DATA_TAG)}
        for run in runs
    ]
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
        "different_data": _differences(data),
    }


def _differences(records: Sequence[dict[str, str]]) -> dict[str, list[str | None]]:
    """A run that lacks a key, being another command's, does not differ in it."""
    values = {key: [record.get(key) for record in records] for key in sorted(set().union(*records))}
    return {key: row for key, row in values.items() if len(set(row) - {None}) > 1}


def show_comparison(comparison: dict[str, Any]) -> None:
    runs = comparison["runs"]
    numbers = [str(number) for number in range(1, len(runs) + 1)]
    about = [[run["run_id"], run["name"], run["status"].lower()] for run in runs]
    show_table(["run", "id", "name", "status"], [[number, *row] for number, row in zip(numbers, about, strict=True)])
    show_line("")

    rows = [[key, *(value or "-" for value in values)] for key, values in comparison["settings"].items()]
    names = sorted({name for run in runs for name in run["metrics"] if not name.endswith(("_low", "_high"))})
    for name in (name for start in _SHOWN_METRICS for name in names if name.startswith(start)):
        rows.append([name, *(_figure(run["metrics"], name) for run in runs)])
    show_table(["run", *numbers], rows)

    for role, digests in comparison["different_data"].items():
        alike = {digest: [n for n, own in zip(numbers, digests, strict=True) if own == digest] for digest in digests}
        sets = " | ".join(", ".join(members) for digest, members in alike.items() if digest)
        problem = _DIFFERENT_DATA.get(
            role, f"These runs were measured on different data, so {role}.* is not comparable"
        )
        show_line(f"Warning: {problem} (runs {sets}).", "yellow")


def _figure(metrics: dict[str, float], name: str) -> str:
    if name not in metrics:
        return "-"
    if f"{name}_low" in metrics:
        return f"{metrics[name]:.3f} ±{(metrics[f'{name}_high'] - metrics[f'{name}_low']) / 2:.3f}"
    return f"{metrics[name]:,.0f}" if name.startswith("seconds.") else f"{metrics[name]:.3f}"
