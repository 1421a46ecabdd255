"""From a command's options to a training run's context. Mistakes are caught here, before Spark and MLflow start."""

from collections.abc import Callable

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import open_output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline.context import Context
from gicf_jobs.sources.labelled_sentences import read_band_sentences
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.tracking.models import MLFLOW_SCHEMES, load_model

_FOLDERS = {"prepare": "prepared", "pretrain": "encoder", "embed": "vectors", "train": "model", "score": "scores"}


def open_rated(name: str, settings: InputSettings) -> Source:
    return open_source(name, settings, need_rating=True)


def open_unrated(name: str, settings: InputSettings) -> Source:
    return open_source(name, settings)


def open_context(
    settings: Settings,
    name: str | None,
    workdir: str,
    by: str | None,
    test: str | None,
    opener: Callable[[str, InputSettings], Source] = open_rated,
) -> Context:
    if by and by not in settings.input.keep:
        kept = settings.input.model_copy(update={"keep": [*settings.input.keep, by]})
        settings = settings.model_copy(update={"input": kept})
    if settings.preset == "paper" and settings.precision not in ("auto", "float32"):
        raise InputError("The paper's CNN runs in float32. Leave precision unset.")
    if settings.cascade.share and settings.preset != "accurate":
        raise InputError("cascade.share spares a transformer work, so it is for --preset accurate alone.")
    source = None if name is None else opener(name, settings.input)
    folder = Location.parse(workdir)
    folder.check_not_file()
    for job, child in _FOLDERS.items():
        open_output(folder / child, job, source.locations if source else [])
    teacher = settings.teacher.model
    if teacher and not teacher.startswith(MLFLOW_SCHEMES) and (folder / "model").contains(Location.parse(teacher)):
        raise InputError(f"The new model would replace its teacher, {teacher}. Choose another --workdir.")
    if settings.neutral.sentences:
        read_band_sentences(settings.neutral.sentences)
    tested = None if test is None else opener(test, settings.input.model_copy(update={"keep": []}))
    return Context(settings, folder, source, test=tested, by=by)


def check_encoder(context: Context) -> None:
    """Learn that the encoder cannot be had before `prepare`, not after. One fetched earlier needs no hub."""
    settings = context.settings
    if settings.preset == "paper" or (context.workdir / "encoder").exists():
        return
    if settings.preset == "fast" and settings.teacher.model:
        load_model(settings.teacher.model, settings)
    else:
        from gicf_core.networks.hub import fetch_config

        fetch_config(settings.encoder.name)
