"""From a command's options to the plan of a training run. Mistakes are caught here, before Spark and MLflow start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import open_output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline.answers import AnswerPlan, open_answers
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.erasure_keys import replace_stand_in_keys
from gicf_jobs.pipeline.folders import MODEL_FOLDER
from gicf_jobs.pipeline.presets import steps_for
from gicf_jobs.pipeline.steps import Step
from gicf_jobs.sources.settings import Request
from gicf_jobs.sources.source import Source, open_requested
from gicf_jobs.spark.session import for_input
from gicf_jobs.stores.removals import FolderRemovalLog
from gicf_jobs.topics.assigning import own_columns
from gicf_jobs.tracking.models import MLFLOW_SCHEMES


@dataclass(frozen=True)
class RunOptions:
    """The options of `gicf run` and its kin that are not settings, as the user wrote them."""

    input: str | None
    """None for a later command that goes on from what `prepare` read."""
    workdir: str
    test_input: str | None = None
    by: str | None = None
    scoring: bool = True
    """Whether to go on from the model to the scores, the topics and the report."""
    topics_file: str | None = None
    labels_file: str | None = None
    retrain: bool = False
    """Whether to train on a new export, where the work folder's model would otherwise be kept."""


@dataclass(frozen=True)
class RunPlan:
    """What one training run will do, with its sources opened and its folders checked."""

    context: Context
    steps: list[Step]
    test: Source | None
    """Rated reviews to measure the model on."""
    answers: AnswerPlan | None
    """None if the run stops after training."""


def open_run(
    settings: Settings,
    options: RunOptions,
    *,
    need_rating: bool = True,
    opener: Callable[[str, Request], Source] = open_requested,
    parent: Location | None = None,
) -> RunPlan:
    """Open a run's sources and check its folders and files, so that a mistake leaves every output as it was.

    Reviews that `gicf forget` erased from the work folder, or from the `parent` folder of a sweep, are kept out.
    """
    settings = _keeping_column(settings, options.by)
    steps = steps_for(settings)
    workdir = Location.parse(options.workdir)
    workdir.check_not_file()
    source = None
    if options.input is not None:
        erased = FolderRemovalLog(workdir).erased_hashes()
        if parent:
            erased |= FolderRemovalLog(parent).erased_hashes()
        request = Request(settings.input, need_rating=need_rating, taken=own_columns("clause"), erased=erased)
        source = opener(options.input, request)
    context = Context(settings, workdir, source)
    source_folders = source.locations if source else []
    for step in steps:
        open_output(workdir / step.folder, step.job, source_folders)
    _check_teacher_survives(settings, workdir)

    answers = None
    if options.scoring:
        answers = open_answers(context, options.by, options.topics_file, options.labels_file)
    elif options.topics_file or options.labels_file:
        raise InputError("--no-score stops before the topics, so --topics and --labels would do nothing.")
    test = None
    if options.test_input is not None:
        test = opener(options.test_input, Request(settings.input.model_copy(update={"keep": []}), need_rating=True))
    context = replace(context, settings=_with_spark_for(settings, [each for each in (source, test) if each]))
    if source and source.request.erased:
        source = replace_stand_in_keys(context.spark, source, FolderRemovalLog(parent or workdir))
    return RunPlan(replace(context, source=source), steps, test, answers)


def _with_spark_for(settings: Settings, sources: Sequence[Source]) -> Settings:
    """The settings, with a local Spark tuned to the size of the sources, if that is known."""
    sizes = [size for size in (source.local_bytes() for source in sources) if size is not None]
    if not sources or len(sizes) < len(sources):
        return settings
    return settings.model_copy(update={"spark": for_input(settings.spark, sum(sizes))})


def _keeping_column(settings: Settings, column: str | None) -> Settings:
    """The settings, with this column among those that are copied from the source to the scores."""
    if not column or column in settings.input.keep:
        return settings
    reading = settings.input.model_copy(update={"keep": [*settings.input.keep, column]})
    return settings.model_copy(update={"input": reading})


def _check_teacher_survives(settings: Settings, workdir: Location) -> None:
    """Refuse a `teacher.model` that lies where this run will write its own model."""
    teacher = settings.teacher.model
    is_folder = teacher and not teacher.startswith(MLFLOW_SCHEMES)
    if teacher and is_folder and (workdir / MODEL_FOLDER).contains(Location.parse(teacher)):
        raise InputError(f"The new model would replace its teacher, {teacher}. Choose another --workdir.")
