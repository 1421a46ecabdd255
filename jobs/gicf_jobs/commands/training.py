"""`gicf demo`, `gicf run`, and the jobs of `run` one at a time."""

from __future__ import annotations

from importlib import resources
from typing import TYPE_CHECKING, Annotated

import typer

from gicf_core.errors import InputError
from gicf_jobs.commands.options import By, Input, Result, TestInput, Workdir, shared_options
from gicf_jobs.config import Settings

if TYPE_CHECKING:
    from gicf_jobs.context import Context
    from gicf_jobs.sources.source import Source

app = typer.Typer()
NoScore = Annotated[bool, typer.Option("--no-score", help="Stop after training.")]
LaterInput = Annotated[str | None, typer.Option("--input", metavar="SRC", help="Default: what `prepare` read.")]
_FOLDERS = {"prepare": "prepared", "pretrain": "encoder", "embed": "vectors", "train": "model", "score": "scores"}


def open_context(settings: Settings, name: str | None, workdir: str, by: str | None = None) -> Context:
    """Catch the mistakes that can be caught before Spark and MLflow start."""
    from gicf_jobs.context import Context
    from gicf_jobs.labelled_sentences import read_band_sentences
    from gicf_jobs.models import MLFLOW_SCHEMES
    from gicf_jobs.outputs import check_apart, check_ours
    from gicf_jobs.sources.source import open_source
    from gicf_jobs.storage import Location

    if by and by not in settings.input.keep:
        kept = settings.input.model_copy(update={"keep": [*settings.input.keep, by]})
        settings = settings.model_copy(update={"input": kept})
    if settings.preset == "paper" and settings.precision not in ("auto", "float32"):
        raise InputError("The paper's CNN runs in float32. Leave precision unset.")
    source = None if name is None else open_source(name, settings.input, need_rating=True)
    folder = Location.parse(workdir)
    if folder.exists() and not folder.is_folder():
        raise InputError(f"{folder} is a file; --workdir needs a folder.")
    for job, child in _FOLDERS.items():
        check_ours(folder / child, job)
        if source:
            check_apart(folder / child, source.locations)
    teacher = settings.teacher.model
    if teacher and not teacher.startswith(MLFLOW_SCHEMES) and (folder / "model").contains(Location.parse(teacher)):
        raise InputError(f"The new model would replace its teacher, {teacher}. Choose another --workdir.")
    folder.check_writable()
    if settings.neutral.sentences:
        read_band_sentences(settings.neutral.sentences)
    return Context(settings, folder, source)


def open_test(settings: Settings, name: str | None) -> Source | None:
    from gicf_jobs.sources.source import open_source

    return None if name is None else open_source(name, settings.input.model_copy(update={"keep": []}), need_rating=True)


def check_encoder(context: Context) -> None:
    """Learn that the encoder cannot be had before `prepare`, not after. One fetched earlier needs no hub."""
    settings = context.settings
    if settings.preset == "paper" or (context.workdir / "encoder").exists():
        return
    if settings.preset == "fast" and settings.teacher.model:
        from gicf_jobs.models import load_model

        load_model(settings.teacher.model, settings)
    else:
        from gicf_core.networks.hub import fetch_config

        fetch_config(settings.encoder.name)


def run_everything(context: Context, test: Source | None, scoring: bool, by: str | None, command: str) -> Result:
    from gicf_jobs.report.rendering import REPORT_FILE, read_stamp

    if scoring:
        read_stamp(context.workdir / REPORT_FILE)
    check_encoder(context)
    from gicf_jobs.pipeline import run_all
    from gicf_jobs.tracking import track

    with track(context.settings, command) as tracked:
        return run_all(context, tracked, test, scoring, by)


@app.command()
@shared_options("preset")
def demo(settings: Settings, as_json: bool, workdir: Workdir = "gicf-demo") -> Result:
    """Run the whole pipeline on a bundled sample of model-written reviews."""
    from gicf_jobs.outputs import Output
    from gicf_jobs.showing import show_hidden_complaints
    from gicf_jobs.storage import Location

    sample = Location.parse(workdir) / "sample" / "reviews.jsonl"
    content = (resources.files("gicf_jobs") / "sample" / "reviews.jsonl").read_bytes()
    sample.parent.check_writable()
    if not sample.exists():
        sample.write_bytes(content)
    elif sample.read_bytes() != content:
        raise InputError(f"{sample} is not the demo's sample, and will not be replaced. Choose another --workdir.")
    context = open_context(settings, str(sample), workdir, "product")
    summary = run_everything(context, None, True, "product", "demo")
    if not as_json and (scores := Output.read(context.workdir / "scores")):
        show_hidden_complaints(scores)
    return summary


@app.command()
@shared_options("preset")
def run(
    settings: Settings,
    name: Input,
    workdir: Workdir,
    test_input: TestInput = None,
    by: By = None,
    no_score: NoScore = False,
) -> Result:
    """Train a model, score the input and write the report, skipping the jobs that are up to date."""
    context = open_context(settings, name, workdir, by)
    return run_everything(context, open_test(settings, test_input), not no_score, by, "run")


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
        context, test = open_context(settings, name, workdir, by), open_test(settings, test_input)
        from gicf_jobs.pipeline import run_one
        from gicf_jobs.tracking import track

        with track(context.settings, step) as tracked:
            return run_one(context, tracked, step, test)


_add_step("prepare", "Label, split and tokenise the reviews.")
_add_step("pretrain", "Make the sentence encoder.")
_add_step("embed", "Compute sentence vectors for the training sample.")
_add_step("train", "Train GICF on the vectors and write the model.")
