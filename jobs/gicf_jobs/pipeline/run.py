"""`gicf run`, which trains a model, scores the input and reports on it; and the commands that do a part of that."""

from gicf_core.errors import InputError, NoRatingsError
from gicf_core.manifest import MANIFEST_FILE
from gicf_core.metrics import measure
from gicf_core.model import SentimentModel
from gicf_core.starter import TERMS
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.evaluation import as_metrics, describe_figures, score_rated_reviews, verdict_figures
from gicf_jobs.pipeline.answers import score_input, write_answers
from gicf_jobs.pipeline.drift import advise_retraining
from gicf_jobs.pipeline.folders import MODEL_FOLDER
from gicf_jobs.pipeline.keeping import keeps_model
from gicf_jobs.pipeline.opening import RunOptions, RunPlan, open_run
from gicf_jobs.pipeline.prepare import check_same_reviews
from gicf_jobs.pipeline.presets import preset_of
from gicf_jobs.pipeline.runner import check_steps, require_steps, run_steps, split_at_command
from gicf_jobs.pipeline.steps import Step
from gicf_jobs.tracking.models import STARTER, load_model, log_model_once
from gicf_jobs.tracking.runs import Result, Run, start_beside_spark, track

NOTHING_SCORED = {"reviews_read": 0, "reviews_scored": 0, "reviews_reused": 0, "sentences": 0}


def run(settings: Settings, options: RunOptions, command: str = "run") -> Result:
    """Do every step that is out of date. A new export alone trains nothing again, unless the options ask for that.

    Reviews with too few ratings to train on get the starter model.
    """
    may_use_starter = _may_use_starter(settings, options)
    missing_ratings = None
    try:
        plan = open_run(settings, options)
    except NoRatingsError as error:  # The columns alone show it.
        if not may_use_starter or options.test_input:
            raise
        missing_ratings = error
        plan = open_run(settings, options, need_rating=False)
    else:
        check_steps(plan.steps, plan.context)
        start_beside_spark(plan.context.settings.spark)

    with track(plan.context.settings, command) as run:
        if missing_ratings:
            return finish_run(plan, _starter_model(missing_ratings, settings, run), run)
        if options.scoring and not options.retrain and keeps_model(plan.steps, plan.context):
            return finish_run(plan, _kept_model(plan, run), run, is_kept=True)
        try:
            model = train_model(plan, run)
        except NoRatingsError as error:  # Counting the reviews has shown it.
            if not may_use_starter:
                raise
            model = _starter_model(error, settings, run)
        return finish_run(plan, model, run)


def run_command(settings: Settings, command: str, options: RunOptions) -> Result:
    """Do the steps of one command, such as `gicf embed`. The earlier commands must have been run already."""
    plan = open_run(settings, options)
    context = plan.context
    earlier, own = split_at_command(plan.steps, command)
    if not own:
        raise InputError(f"With --preset {settings.preset}, `gicf {command}` has nothing to do.")
    check_steps(own, context)
    with track(context.settings, command) as run:
        _train(plan, earlier, own, run)
        result = {"run_id": run.id, "metrics": context.done[own[-1].name]["metrics"]}
        if "train" in context.done:
            model = load_model(str(context.done["train"].location))
            result |= {"model_id": model.model_id, **_log_and_measure(plan, model, run)}
        return result


def train_model(plan: RunPlan, run: Run) -> SentimentModel:
    """Bring all the plan's steps up to date, and return the model that the last one wrote."""
    _train(plan, [], plan.steps, run)
    return load_model(str(plan.context.done["train"].location))


def _kept_model(plan: RunPlan, run: Run) -> SentimentModel:
    """Return the work folder's model, and log how it was trained as if this run had done it."""
    _train(plan, plan.steps, [], run)
    return load_model(str(plan.context.done["train"].location))


def finish_run(plan: RunPlan, model: SentimentModel, run: Run, is_kept: bool = False) -> Result:
    """Log and measure the model and then, unless the run stops there, score the input and report on it.

    `is_kept` says that the model was trained on an earlier export.
    """
    summary = _log_and_measure(plan, model, run)
    if plan.answers is None:
        return run.log_counts(NOTHING_SCORED, {}, model.model_id) | summary
    counts, scores = score_input(plan.context, model, run)
    summary |= write_answers(plan.answers, plan.context, model, run)
    summary["model_kept"] = is_kept
    summary["reasons_to_retrain"] = advise_retraining(plan.context, scores) if is_kept else []
    return run.log_counts(counts, scores["rejected"], model.model_id) | summary


def _train(plan: RunPlan, required: list[Step], runnable: list[Step], run: Run) -> None:
    """Take the required steps' outputs as they are and run the others, logging the settings and the data's digest."""
    context = plan.context
    run.log_params(context.settings.public())
    run.set_tags({"gicf.preset": context.settings.preset})
    require_steps(required, context, run)
    if required and runnable:
        check_same_reviews(context)
    run_steps(runnable, context, run)
    prepared = context.done["prepare"]
    run.log_dataset("training", prepared["source"], prepared["digest"])


def _may_use_starter(settings: Settings, options: RunOptions) -> bool:
    """Whether the starter model may stand in if the reviews have too few ratings to train on.

    It never replaces a model that was trained in this work folder: ratings that have since vanished are a fault.
    """
    if not (options.scoring and settings.encoder.starter and preset_of(settings).may_download):
        return False
    return not (Location.parse(options.workdir) / MODEL_FOLDER / MANIFEST_FILE).exists()


def _starter_model(reason: NoRatingsError, settings: Settings, run: Run) -> SentimentModel:
    """Load the starter model, and tell the user why it is used and on what terms."""
    console.warn(f"No model is trained, and the general `{STARTER}` model scores these reviews. {reason}")
    console.say(f"The `{STARTER}` model has terms. {TERMS}")
    run.set_tags({"gicf.preset": STARTER})
    return load_model(STARTER, settings)


def _log_and_measure(plan: RunPlan, model: SentimentModel, run: Run) -> Result:
    """Log the model to MLflow and measure it on the test reviews, if any. Returns `model_uri` and `test`."""
    summary: Result = {"model_uri": log_model_once(run, model)}
    if plan.test:
        with run.timed("evaluate"):
            rated = score_rated_reviews(model, plan.test, plan.context.settings)
            figures = measure(rated.scores, rated.classes) | verdict_figures(rated)
        run.log_dataset("test", plan.test.name, rated.digest)
        run.log_metrics(as_metrics("test", figures))
        console.say(f"Test reviews: {describe_figures(figures)}")
        summary["test"] = {name: figure.value for name, figure in figures.items()}
    return summary
