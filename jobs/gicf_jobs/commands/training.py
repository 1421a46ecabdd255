"""`gicf demo`, `gicf run`, and the jobs of `run` one at a time."""

from typing import Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs.commands.options import By, Input, LabelsFile, Result, TestInput, TopicsFile, Workdir, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()
NoScore = Annotated[bool, typer.Option("--no-score", help="Stop after training.")]
Retrain = Annotated[bool, typer.Option("--retrain", help="Train on a new export, and do not keep the model.")]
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
    topics: TopicsFile = None,
    labels: LabelsFile = None,
    retrain: Retrain = False,
) -> Result:
    """Train a model, score the input, find its topics and write the report, skipping the jobs that are up to date."""
    from gicf_jobs.pipeline import run as job
    from gicf_jobs.pipeline.opening import RunOptions

    options = RunOptions(
        name, workdir, test_input, by, scoring=not no_score, topics_file=topics, labels_file=labels, retrain=retrain
    )
    result = job.run(settings, options)
    if not as_json:
        _show_problems(result)
    return result


def _show_problems(result: Result) -> None:
    """Print the run's top problems, if it found topics."""
    from gicf_jobs.topics.showing import show_problems

    show_problems((result or {}).get("topics", []))


def _add_training_command(command: str, description: str) -> None:
    """Add a command that runs one stretch of training. It accepts `--no-score`, so that `run`'s options serve it."""

    @app.command(command, help=description)
    @shared_options("preset")
    def run_alone(
        settings: Settings,
        workdir: Workdir,
        name: LaterInput = None,
        test_input: TestInput = None,
        by: By = None,
        no_score: NoScore = False,
    ) -> Result:
        if command == "prepare" and name is None:
            raise InputError("gicf prepare needs --input.")
        from gicf_jobs.pipeline.opening import RunOptions
        from gicf_jobs.pipeline.run import run_command

        return run_command(settings, command, RunOptions(name, workdir, test_input, by, scoring=False))


_add_training_command("prepare", "Label, split and tokenise the reviews.")
_add_training_command("pretrain", "Make the sentence encoder.")
_add_training_command("embed", "Compute sentence vectors for the training sample.")
_add_training_command("train", "Train GICF on the vectors and write the model.")
