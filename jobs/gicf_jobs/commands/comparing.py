"""`gicf sweep`, `gicf compare` and `gicf promote`."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from gicf_core.errors import InputError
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
from gicf_jobs.commands.training import NoScore, check_encoder, open_context, open_test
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
    from gicf_jobs import sweep as job
    from gicf_jobs.compare import compare, find_runs, show_comparison
    from gicf_jobs.storage import Location

    folder, variants = Location.parse(workdir), []
    if folder.exists() and not folder.is_folder():
        raise InputError(f"{folder} is a file; --workdir needs a folder.")
    for changes in job.combinations(vary):
        own = changed_settings(invocation.params, changes)
        context = open_context(own, name, str(job.child_folder(folder, changes)), by)
        variants.append(job.Variant(changes, context, open_test(own, test_input)))
    for variant in variants:
        check_encoder(variant.context)
    result = job.sweep(variants, folder, not no_score, by)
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
    from gicf_jobs import compare as job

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
    from gicf_jobs.labelled_sentences import read_labelled_sentences
    from gicf_jobs.models import load_model
    from gicf_jobs.registry import Alias
    from gicf_jobs.sources.source import open_source

    alias = Alias.parse(to)
    if settings.precision != "auto":
        raise InputError(
            "A model is registered with its own precision, so it is measured in it. Leave precision unset."
        )
    source = open_source(reviews, settings.input, need_rating=True) if reviews else None
    labelled = read_labelled_sentences(sentences) if sentences else None
    candidate = load_model(model)
    from gicf_jobs import promote as job
    from gicf_jobs.tracking import track

    with track(settings, "promote", name=f"promote {alias}") as run:
        run.log_params(settings.for_scoring(model))
        run.tag_model(candidate)
        result = job.promote(candidate, alias, source, labelled, settings, run)
    if not as_json:
        job.show_promotion(result)
    if not result["promoted"]:
        if as_json:
            print(json.dumps(result))
        raise job.RefusedPromotionError(f"Not promoted. {result['reason']}")
    return result
