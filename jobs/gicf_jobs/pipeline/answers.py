"""What `gicf run` makes with its model: the scores of sentences and clauses, the topics and the report."""

from dataclasses import dataclass

from gicf_core.encoders import CASCADE_FILE, read_config
from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_core.topics.choosing import TooFewComplaintsError
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.drafts import delete_output
from gicf_jobs.base.outputs import SUCCESS_FILE, Output, open_output
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline import erasure_keys, score
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.folders import TABLE_FOLDERS, TOPICS_FOLDER
from gicf_jobs.pipeline.pools import TRAINING, VALIDATION, pool_files
from gicf_jobs.pipeline.presets import preset_of
from gicf_jobs.report.job import write_report
from gicf_jobs.report.rendering import REPORT_FILE, read_stamp
from gicf_jobs.sources.detection.names import is_position
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.stores.reading import ScoresTable, open_scores
from gicf_jobs.topics.job import update_topics
from gicf_jobs.topics.request import TopicsRequest
from gicf_jobs.tracking.models import STARTER
from gicf_jobs.tracking.runs import Result, Run


@dataclass(frozen=True)
class AnswerPlan:
    """What the user asked of the topics and the report."""

    by: str | None
    """The source's column to group by, by name or position."""
    topics: TopicsRequest | None
    """None if the run leaves topics out."""


def open_answers(context: Context, by: str | None, topics_file: str | None, labels_file: str | None) -> AnswerPlan:
    """Check the folders that the answers go to and the files that they read, so that a mistake changes nothing."""
    assert context.source
    for folder in TABLE_FOLDERS.values():
        open_output(context.workdir / folder, "score", context.source.locations)
    read_stamp(context.workdir / REPORT_FILE)  # Refuses a file that gicf did not write.
    if not _wants_topics(context, has_files=bool(topics_file or labels_file)):
        return AnswerPlan(by, topics=None)
    topics_folder = open_output(context.workdir / TOPICS_FOLDER, "topics", context.source.locations)
    request = TopicsRequest(topics_folder, topics_file, labels_file, continues=True)
    request.check(context.settings)
    return AnswerPlan(by, request)


def _wants_topics(context: Context, has_files: bool) -> bool:
    """Whether the run goes on to topics. `has_files` says that the user gave --topics or --labels.

    Topics need an encoder, so a preset that downloads nothing has them only where the user has asked for them: by
    those files, by naming an encoder, or by having made topics in this work folder before.
    """
    settings = context.settings
    if not settings.topics.enabled:
        if has_files:
            raise InputError("topics.enabled is false, so --topics and --labels would do nothing.")
        return False
    if preset_of(settings).may_download or has_files or settings.topics.encoder:
        return True
    return Output.read(context.workdir / TOPICS_FOLDER) is not None


def score_input(context: Context, model: SentimentModel, run: Run) -> tuple[dict[str, int], Output]:
    """Bring the tables of sentences and of clauses up to date, scoring only the reviews that they lack.

    Returns this run's counts of reviews and sentences, and the table of sentences.
    """
    assert context.source
    is_up_to_date = all(_is_scored(context, model, unit) for unit in TABLE_FOLDERS)
    if is_up_to_date:
        console.say("score: up to date")
    else:
        console.say("score: running")
        folders = {unit: context.workdir / folder for unit, folder in TABLE_FOLDERS.items()}
        with run.timed("score"):
            score.update_tables(model, context.source, folders, context.settings, run, _vector_files(context, model))
    _delete_former_keys(context)

    sentences = Output.read(context.workdir / TABLE_FOLDERS["sentence"])
    assert sentences
    run.log_metrics(sentences["metrics"])
    in_table = sentences["counts"]["reviews_scored"]  # The record counts the whole table, whichever run scored it.
    reused = in_table if is_up_to_date else sentences["reused"]
    return sentences["counts"] | {"reviews_scored": in_table - reused, "reviews_reused": reused}, sentences


def _vector_files(context: Context, model: SentimentModel) -> list[Location]:
    """The embed step's files, if they spare a transformer work. A CNN encodes text sooner than it would look it up."""
    is_plain_transformer = read_config(model.files)["kind"] == "transformer" and CASCADE_FILE not in model.files
    if not is_plain_transformer or "embed" not in context.done:  # The starter model has no steps.
        return []
    return [file for pool in (*TRAINING, *VALIDATION) for file in pool_files(context.done["embed"], pool)]


def _delete_former_keys(context: Context) -> None:
    """Delete what an earlier release kept about its generated ids, which the scores no longer have."""
    folder = context.workdir / erasure_keys.FOLDER
    keys = Output.read(folder) if folder.is_folder() else None
    if keys and keys.job == erasure_keys.JOB:
        delete_output(folder)


def _is_scored(context: Context, model: SentimentModel, unit: Unit) -> bool:
    """Whether this unit's table is complete, and was made by this model from the source as it is now."""
    assert context.source
    folder = context.workdir / TABLE_FOLDERS[unit]
    output = Output.read(folder)
    inputs = score.inputs(model, context.source, context.settings, unit)
    return output is not None and output.answers(inputs) and (folder / SUCCESS_FILE).exists()


def write_answers(plan: AnswerPlan, context: Context, model: SentimentModel, run: Run) -> Result:
    """Bring the topics and then the report up to date, from the table of clauses."""
    table = open_scores(context.workdir / TABLE_FOLDERS["clause"], context.settings.spark)
    by = _group_column(plan.by, table, context) if plan.by else None
    found = _update_topics(plan, table, by, context, model, run)
    topics = Output.read(context.workdir / TOPICS_FOLDER) if found else None
    # The starter's scale is that of other people's reviews, so there the ratings themselves decide.
    scale = None if model.manifest["preset"] == STARTER else RatingScale(*model.manifest["rating_scale"])
    return found | write_report(table, context.workdir / REPORT_FILE, by, scale, topics, context.settings, run)


def _group_column(by: str, table: ScoresTable, context: Context) -> str:
    """The table's name for the `--by` column. A position counts the source's columns, not the table's."""
    if is_position(by):
        place_among_kept = context.settings.input.keep.index(by)
        # `by` is the last to be kept, and the table has one column fewer if it was also kept by name.
        by = table.kept[min(place_among_kept, len(table.kept) - 1)]
    return table.column(by)


def _update_topics(
    plan: AnswerPlan, table: ScoresTable, by: str | None, context: Context, model: SentimentModel, run: Run
) -> Result:
    """The topics' result, or an empty one if they are left out or there are too few complaints to find any.

    Any other failure stops the run, so that a report with topics is never replaced by one without.
    """
    if plan.topics is None:
        if context.settings.topics.enabled:
            console.say(
                f"topics: left out, since `{context.settings.preset}` downloads nothing. "
                "Run `gicf topics`, or set topics.encoder."
            )
        return {}
    try:
        return update_topics(table, plan.topics, by, model, context.settings, run)
    except TooFewComplaintsError as error:
        console.say(f"The report has no topics. {error}")
        return {}
