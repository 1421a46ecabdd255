"""What MLflow knows about a model's quality, from the runs that trained or measured it."""

from typing import Any

from gicf_jobs.tracking.runs import Run

MOST_RUNS = 200
MOST_SETS = 10
FIGURES = ("accuracy", "balanced_accuracy", "auc", "macro_f1")


def measured_quality(run: Run, model_id: str) -> list[dict[str, Any]]:
    """For each data set, the newest figures in this run's experiment, as [value, low, high]."""
    if not model_id.isalnum():
        return []
    experiment = run.client.get_run(run.id).info.experiment_id
    found: dict[str, dict[str, Any]] = {}
    # Scheduled scoring runs would soon crowd out the few that measure.
    wanted = (
        f"tags.`gicf.model_id` = '{model_id}' and tags.`gicf.command` != 'score' and tags.`gicf.command` != 'rescore'"
    )
    for each in run.client.search_runs([experiment], wanted, max_results=MOST_RUNS):
        metrics = each.data.metrics
        for role in {name.rpartition(".")[0] for name in metrics} - found.keys():
            figures = {
                name: [metrics.get(f"{role}.{name}{suffix}") for suffix in ("", "_low", "_high")]
                for name in FIGURES
                if f"{role}.{name}" in metrics
            }
            if figures and (role in ("validation", "test") or role.startswith("sentences.")):
                found[role] = {"role": role, "figures": figures}
    return [found[role] for role in sorted(found, reverse=True)[:MOST_SETS]]
