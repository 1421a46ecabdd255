"""`gicf demo`, `gicf run`, and the jobs of `run` one at a time."""

from typing import Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs.commands.options import By, Input, Result, TestInput, Workdir, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()
NoScore = Annotated[bool, typer.Option("--no-score", help="Stop after training.")]
LaterInput = Annotated[str | None, typer.Option("--input", metavar="SRC", help="Default: what `prepare` read.")]


@app.command()
@shared_options("preset")
def demo(settings: Settings, as_json: bool, workdir: Workdir = "gicf-demo") -> Result:
    """Run the whole pipeline on a bundled sample of model-written reviews."""
    from gicf_jobs.pipeline import demo as job

    result = job.run(settings, workdir)
    if not as_json:
        job.show_hidden_complaints(workdir)
        _show_problems(result)
    return result


@app.command()
@shared_options("preset")
def run(
    settings: Settings,
    as_json: bool,
    name: Input,
    workdir: Workdir,
    test_input: TestInput = None,
    by: By = None,
    no_score: NoScore = False,
) -> Result:
    """Train a model, score the input, find its topics and write the report, skipping the jobs that are up to date."""
    from gicf_jobs.pipeline import run as job

    result = job.run(settings, name, workdir, test_input, by, not no_score)
    if not as_json:
        _show_problems(result)
    return result


def _show_problems(result: Result) -> None:
    from gicf_jobs.topics.job import show_problems

    show_problems((result or {}).get("topics", []))


def _add_step(step: str, description: str) -> None:
    @app.command(step, help=description)
    @shared_options("preset")
    def run_step(
        settings: Settings,
        workdir: Workdir,
        name: LaterInput = None,
        test_input: TestInput = None,
        by: By = None,
        no_score: NoScore = False,
    ) -> Result:
        if step == "prepare" and name is None:
            raise InputError("gicf prepare needs --input.")
        from gicf_jobs.pipeline.run import run_one

        return run_one(settings, step, name, workdir, test_input, by)


_add_step("prepare", "Label, split and tokenise the reviews.")
_add_step("pretrain", "Make the sentence encoder.")
_add_step("embed", "Compute sentence vectors for the training sample.")
_add_step("train", "Train GICF on the vectors and write the model.")
