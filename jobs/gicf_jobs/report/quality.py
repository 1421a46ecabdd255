"""What MLflow knows about a model's quality, from the runs that trained or measured it."""

from collections.abc import Mapping
from typing import Any

from gicf_jobs.tracking.runs import Run

# Round numbers; not tuned.
MOST_RUNS = 200
MOST_SETS = 10
FIGURES = ("accuracy", "balanced_accuracy", "auc", "macro_f1")


def measured_quality(run: Run, model_id: str) -> list[dict[str, Any]]:
    """Return, for each data set that the model was measured on, the newest figures in this run's experiment."""
    if not model_id.isalnum():  # It comes from the table, and goes into a query.
        return []
    experiment = run.client.get_run(run.id).info.experiment_id
    # Scheduled scoring runs would soon crowd out the few that measure.
    wanted = (
        f"tags.`gicf.model_id` = '{model_id}' and tags.`gicf.command` != 'score' and tags.`gicf.command` != 'rescore'"
    )
    newest: dict[str, dict[str, list[float | None]]] = {}
    for found in run.client.search_runs([experiment], wanted, max_results=MOST_RUNS):  # The newest come first.
        metrics = found.data.metrics
        for role in {name.rpartition(".")[0] for name in metrics}:
            figures = _figures(metrics, role)
            if figures and (role in ("validation", "test") or role.startswith("sentences.")):
                newest.setdefault(role, figures)
    return [{"role": role, "figures": newest[role]} for role in sorted(newest, reverse=True)[:MOST_SETS]]


def _figures(metrics: Mapping[str, float], role: str) -> dict[str, list[float | None]]:
    """Return the figures that a run logged for one data set, such as `test`, each as [value, low, high]."""
    figures = {}
    for name in FIGURES:
        key = f"{role}.{name}"
        if key in metrics:
            figures[name] = [metrics[key], metrics.get(f"{key}_low"), metrics.get(f"{key}_high")]
    return figures
