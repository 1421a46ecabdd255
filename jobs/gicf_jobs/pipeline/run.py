"""`gicf run`: the jobs in order, skipping those that are up to date."""

from dataclasses import replace
from typing import Any

from gicf_core.errors import InputError, NoRatingsError
from gicf_core.manifest import MANIFEST_FILE
from gicf_core.metrics import measure
from gicf_core.model import SentimentModel
from gicf_jobs.base import console
from gicf_jobs.base.drafts import copy_output, drafting
from gicf_jobs.base.outputs import SUCCESS_FILE, Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.evaluation import as_metrics, describe_figures, score_rated_reviews, verdict_figures
from gicf_jobs.pipeline import cascade, distil, embed, prepare, score, train
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.opening import check_encoder, open_context, open_unrated
from gicf_jobs.pipeline.pretrain import job as pretrain
from gicf_jobs.pipeline.pretrain import teach
from gicf_jobs.report.job import write_report
from gicf_jobs.report.rendering import REPORT_FILE, read_stamp
from gicf_jobs.sources.detection.names import is_position
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.stores.reading import open_scores
from gicf_jobs.topics.catalogue import CATALOGUE_FILE, Catalogue
from gicf_jobs.topics.job import is_edited, write_topics
from gicf_jobs.tracking.models import STARTER, load_model, log_model_once
from gicf_jobs.tracking.runs import Result, Run, track

STEPS = ("prepare", "pretrain", "embed", "train")
NOTHING_SCORED = {"reviews_read": 0, "reviews_scored": 0, "reviews_reused": 0, "sentences": 0}


def run(
    settings: Settings, name: str, workdir: str, test: str | None, by: str | None, scoring: bool, command: str = "run"
) -> Result:
    try:
        context = open_context(settings, name, workdir, by, test)
    except NoRatingsError as error:
        if not _may_use_starter(settings, Location.parse(workdir), scoring) or test:
            raise
        context = replace(open_context(settings, name, workdir, by, test, open_unrated), untrainable=error)
    if scoring:
        read_stamp(context.workdir / REPORT_FILE)
    check_encoder(context)
    with track(context.settings, command) as run:
        return run_all(context, run, scoring)


def _may_use_starter(settings: Settings, workdir: Location, scoring: bool) -> bool:
    """Never in place of a model that was trained here: its ratings vanishing overnight is a fault."""
    return scoring and settings.preset != "paper" and not (workdir / train.JOB.folder / MANIFEST_FILE).exists()


def _train_or_starter(context: Context, run: Run, scoring: bool) -> SentimentModel:
    try:
        if context.untrainable:
            raise context.untrainable
        model = run_steps(context, run)
    except NoRatingsError as error:
        if not _may_use_starter(context.settings, context.workdir, scoring):
            raise
        console.warn(f"No model is trained, and the general `{STARTER}` model scores these reviews. {error}")
        run.set_tags({"gicf.preset": STARTER})
        model = load_model(STARTER, context.settings)
    assert model
    return model


def run_one(settings: Settings, step: str, name: str | None, workdir: str, test: str | None, by: str | None) -> Result:
    context = open_context(settings, name, workdir, by, test)
    with track(context.settings, step) as run:
        model = run_steps(context, run, only=step)
        summary = {"run_id": run.id, "metrics": context.done[step]["metrics"]}
        return summary | ({"model_id": model.model_id, **_log_and_measure(context, run, model)} if model else {})


def run_all(context: Context, run: Run, scoring: bool) -> Result:
    """Train, measure on the test reviews, score the input and report on it."""
    model = _train_or_starter(context, run, scoring)
    summary = _log_and_measure(context, run, model)
    counts, rejected = _score_input(context, model, run) if scoring else (NOTHING_SCORED, {})
    if scoring:
        summary |= _answer(context, model, run)
    return run.log_counts(counts, rejected, model.model_id) | summary


def _log_and_measure(context: Context, run: Run, model: SentimentModel) -> Result:
    summary: Result = {"model_uri": log_model_once(run, model)}
    if test := context.test:
        with run.timed("evaluate"):
            rated = score_rated_reviews(model, test, context.settings)
            figures = measure(rated.scores, rated.classes) | verdict_figures(rated)
        run.log_dataset("test", test.name, rated.digest)
        run.log_metrics(as_metrics("test", figures))
        console.say(f"Test reviews: {describe_figures(figures)}")
        summary["test"] = {name: figure.value for name, figure in figures.items()}
    return summary


def run_steps(context: Context, run: Run, only: str | None = None) -> SentimentModel | None:
    """Bring the work folder up to date. With `only`, run that step and require the ones before it."""
    run.log_params(context.settings.public())
    run.set_tags({"gicf.preset": context.settings.preset})
    for step in STEPS[: STEPS.index(only or "train") + 1]:
        blocked_by = None if only in (None, step) else step
        if step == "pretrain" and context.settings.preset == "fast":
            if not blocked_by:  # Found now, and not after the teacher's work.
                pretrain.check_possible(context)
            context = replace(context, teacher=_teacher(context, run, blocked_by))
            _ensure(teach.JOB, context, run, blocked_by)
        if step == "train" and context.settings.preset == "fast":
            try:
                _ensure(distil.JOB, context, run, None)
            except InputError as error:
                console.warn(
                    f"Until a run can fetch the topic encoder, the model has no quick stand-in for it. {error}"
                )
        # A database has no fingerprint, so a later job takes it as `prepare` read it.
        if step == "prepare" and (context.source is None or (blocked_by and context.source.is_live)):
            context.done[step] = _prepared_earlier(context)
        elif step == "train" and context.settings.cascade.share:
            _ensure(cascade.JOB, _with_student(context, run), run, None)
        else:
            job = {"prepare": prepare, "pretrain": pretrain, "embed": embed, "train": train}[step].JOB
            _ensure(job, context, run, blocked_by)
    run.log_dataset("training", context.done["prepare"]["source"], context.done["prepare"]["digest"])
    return load_model(str(context.done["train"].location)) if "train" in context.done else None


def _ensure(job: Job, context: Context, run: Run, blocked_by: str | None, prefix: str = "") -> None:
    """Use the job's output if it is up to date. If not, run the job, unless it belongs to another command."""
    inputs, location = job.inputs(context), context.workdir / job.folder
    found = [Output.read(place / job.folder) for place in (context.workdir, *context.borrow_from)]
    output = next((each for each in found if each and each.answers(inputs)), None)
    if output is None and blocked_by:
        raise _out_of_date(found[0], inputs, blocked_by, context)
    if output is None:
        console.say(f"{prefix}{job.name}: running")
        with run.timed(prefix + job.name), drafting(location, job.name, inputs, job.resumable) as draft:
            output = draft.publish(job.run(context, draft))
    elif not blocked_by:
        console.say(f"{prefix}{job.name}: up to date")
    if job.name == "train" and not prefix and output.location != location:  # A sweep's child always holds its model.
        output = copy_output(output, location)
    context.done[job.name] = output
    # Reused work is logged too, so that every run can be compared with every other.
    assert output.summary
    run.log_metrics({prefix + name: value for name, value in output["metrics"].items()})
    run.log_curves({prefix + name: curve for name, curve in output.summary.get("curves", {}).items()})


def _teacher(context: Context, run: Run, blocked_by: str | None) -> SentimentModel:
    if context.settings.teacher.model:
        return load_model(context.settings.teacher.model, context.settings)
    own = Context(
        context.settings.for_teacher(),
        context.workdir / "teacher",
        context.source,
        {"prepare": context.done["prepare"]},
        [each for place in context.borrow_from for each in (place / "teacher", place)],
    )
    for job in (pretrain.JOB, embed.JOB, train.JOB):
        if (made := Output.read(context.workdir / job.folder)) and made.answers(job.inputs(own)):
            copy_output(made, own.workdir / job.folder)  # An `accurate` run's, which the student will replace.
        _ensure(job, own, run, blocked_by, "teacher.")
    context.done["teacher.embed"] = own.done["embed"]
    return load_model(str(own.done["train"].location))


def _with_student(context: Context, run: Run) -> Context:
    """For a cascade: the full model, as the teacher, and the CNN that it has taught."""
    _ensure(replace(train.JOB, folder=cascade.FULL_FOLDER), context, run, None, "full.")
    context.done["full"] = context.done.pop("train")
    own = Context(
        context.settings.for_student(),
        context.workdir / cascade.STUDENT_FOLDER,
        context.source,
        {"prepare": context.done["prepare"], "teacher.embed": context.done["embed"]},
        [place / cascade.STUDENT_FOLDER for place in context.borrow_from],
        teacher=load_model(str(context.done["full"].location)),
    )
    pretrain.check_possible(own)
    for job in (teach.JOB, pretrain.JOB):
        _ensure(job, own, run, None, "student.")
    context.done["student"] = own.done["pretrain"]
    return replace(context, teacher=own.teacher)


def _prepared_earlier(context: Context) -> Output:
    found, wanted = Output.read(context.workdir / prepare.JOB.folder), prepare.own_settings(context)
    if found is None or not found.answers(found.inputs | wanted):
        raise _out_of_date(found, wanted, "prepare", context)
    return found


def _out_of_date(found: Output | None, wanted: dict[str, Any], step: str, context: Context) -> InputError:
    if found is None or found.summary is None:
        return InputError(f"{context.workdir} has no finished {step} job. Run `gicf {step}` first.")
    changed = ", ".join(key for key in wanted if found.inputs.get(key) != wanted[key])
    return InputError(
        f"{found.location} was made with other inputs ({changed}). "
        f"Give the same --preset and settings as then, or run `gicf {step}` again."
    )


def _score_input(context: Context, model: SentimentModel, run: Run) -> tuple[dict[str, int], dict[str, int]]:
    assert context.source
    target = context.workdir / "scores"
    output = Output.read(target)
    current = score.inputs(model, context.source, context.settings)
    if output and output.answers(current) and (target / SUCCESS_FILE).exists():
        console.say("score: up to date")
        counts = {**output["counts"], "reviews_scored": 0, "reviews_reused": output["counts"]["reviews_scored"]}
    else:
        console.say("score: running")
        with run.timed("score"):
            score.score_units(model, context.source, {"sentence": target}, context.settings, run)
        output = Output.read(target)
        assert output
        counts = output["counts"]
    run.log_metrics(output["metrics"])
    return counts, output["rejected"]


def _answer(context: Context, model: SentimentModel, run: Run) -> Result:
    """The topics, where they can be found, and the report."""
    table, target, by = (
        open_scores(context.workdir / "scores", context.settings.spark),
        context.workdir / REPORT_FILE,
        context.by,
    )
    if by and is_position(by):  # It counts the source's columns, not the table's.
        by = table.kept[min(context.settings.input.keep.index(by), len(table.kept) - 1)]
    column, folder, found = table.column(by) if by else None, context.workdir / "topics", {}
    if context.settings.preset == "paper" and not context.settings.topics.encoder:
        console.say("topics: left out, since `paper` downloads nothing. Run `gicf topics`, or set topics.encoder.")
    else:
        try:
            given = Catalogue.read(str(folder / CATALOGUE_FILE)) if is_edited(folder) else None
            found = write_topics(table, folder, column, given, None, model, context.settings, run)
        except InputError as error:
            console.warn(f"The run goes on without topics. {error}")
    scale = None if model.manifest["preset"] == STARTER else RatingScale(*model.manifest["rating_scale"])
    write_report(table, target, column, scale, Output.read(folder) if found else None, context.settings, run)
    return {**found, "report": str(target)}
