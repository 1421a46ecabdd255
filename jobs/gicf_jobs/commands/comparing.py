"""`gicf sweep`, `gicf compare` and `gicf promote`."""

import json
from typing import Annotated

import typer

from gicf_jobs.commands.options import (
    By,
    Input,
    Model,
    Result,
    Reviews,
    TestInput,
    Workdir,
    changed_settings,
    shared_options,
)
from gicf_jobs.commands.training import NoScore
from gicf_jobs.config import Settings

app = typer.Typer()


@app.command()
@shared_options("preset")
def sweep(
    settings: Settings,
    as_json: bool,
    invocation: typer.Context,
    name: Input,
    workdir: Workdir,
    vary: Annotated[list[str], typer.Option(metavar="KEY=A,B,C", help="A setting and its values. Repeats.")],
    test_input: TestInput = None,
    by: By = None,
    no_score: NoScore = False,
) -> Result:
    """Do `run` for each combination of settings, sharing the prepared data and vectors."""
    from gicf_jobs.experiments import sweep as job
    from gicf_jobs.experiments.compare import compare, find_runs, show_comparison

    variants = [(changes, changed_settings(invocation.params, changes)) for changes in job.combinations(vary)]
    result = job.run(variants, name, workdir, test_input, by, not no_score)
    if not as_json:
        show_comparison(compare(find_runs([result["run_id"]], settings)))
    return result


@app.command()
@shared_options()
def compare(
    settings: Settings,
    as_json: bool,
    run_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN_ID]...", help="Runs or sweeps. Default: the latest five.")
    ] = None,
) -> Result:
    """Show runs side by side, with the settings that differ."""
    from gicf_jobs.experiments import compare as job

    comparison = job.compare(job.find_runs(run_ids or [], settings))
    if not as_json:
        job.show_comparison(comparison)
    return comparison


@app.command()
@shared_options()
def promote(
    settings: Settings,
    as_json: bool,
    model: Model,
    to: Annotated[str, typer.Option(metavar="NAME@ALIAS", help="The registered model and its alias.")],
    reviews: Reviews = None,
    sentences: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labelled sentences, which then decide.")
    ] = None,
) -> Result:
    """Move an MLflow alias to a model, if it beats the holder. A refusal exits with status 3."""
    from gicf_jobs.experiments import promote as job

    result = job.run(settings, model, to, reviews, sentences)
    if not as_json:
        job.show_promotion(result)
    if not result["promoted"]:
        if as_json:  # An error ends the command before its result would be printed.
            print(json.dumps(result))
        raise job.RefusedPromotionError(f"Not promoted. {result['reason']}")
    return result
