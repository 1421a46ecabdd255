"""The topics job: make a topics folder unless it is up to date, and say what it holds."""

from typing import Any

from gicf_core.encoders import TOPICS_PART, part_of
from gicf_core.model import SentimentModel
from gicf_jobs.base import console
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import Output, identity, open_output
from gicf_jobs.config import Settings
from gicf_jobs.stores.reading import ScoresTable, open_scores
from gicf_jobs.topics.encoders import topic_encoder_state
from gicf_jobs.topics.making import TopicsMaker
from gicf_jobs.topics.request import StartingPoint, TopicsRequest
from gicf_jobs.topics.reusing import move_labels_to_new_ids
from gicf_jobs.topics.showing import announce
from gicf_jobs.topics.workbook import WORKBOOK_FILE
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, track

COUNTING_VERSION = 4
"""Raise this with any change that gives other tables from the same mentions, so that old outputs are made again."""
_FIGURES = ("assigned_share", "copies_set_aside", "labelled_reviews")
_RESULT_FIELDS = ("topics", "themes", "alerts", "changes", "new_themes", "added_topics", *_FIGURES)


def run(settings: Settings, scores: str, request: TopicsRequest, by: str | None, model_name: str | None) -> Result:
    """Carry out `gicf topics` in an MLflow run of its own, and return what `--json` prints."""
    table = open_scores(scores, settings.spark)
    column = table.column(by) if by else None
    open_output(request.folder, "topics", table.folders)
    request.check(settings)
    model = load_model(model_name, settings) if model_name else None
    if model and not part_of(model.files, TOPICS_PART):
        console.warn(f"{model_name} has no topic encoder of its own, so a transformer assigns the topics.")
    params = {"scores": table.name, "by": by, "count": request.count}
    with track(settings, "topics", params | {"topics": request.topics_file, "labels": request.labels_file}) as run:
        return {**update_topics(table, request, column, model, settings, run), "run_id": run.id}


def update_topics(
    table: ScoresTable,
    request: TopicsRequest,
    by: str | None,
    model: SentimentModel | None,
    settings: Settings,
    run: Run,
) -> Result:
    """Bring a topics folder up to date with a table, and return the answer. `by` is a column of the table."""
    earlier = Output.read(request.folder)
    if earlier and earlier.inputs.get("scores") != table.fingerprint:
        move_labels_to_new_ids(table, earlier, settings)
    start = request.read(settings)
    inputs = {
        "scores": table.fingerprint,
        "by": by,
        "count": request.count,
        "labels": identity(start.labels.cells),
        "counting_version": COUNTING_VERSION,
        **settings.public("seed", "topics."),
    }
    inputs.pop("topics.llm.key", None)
    if model and part_of(model.files, TOPICS_PART):
        inputs["model_id"] = model.model_id

    output = _current_output(start, inputs)
    if output:
        console.say("topics: up to date")
    else:
        console.say("topics: running")
        with run.timed("topics"), drafting(request.folder, "topics", inputs) as draft:
            output = draft.publish(TopicsMaker(table, request, start, by, model, settings).make(draft))
    announce(output)
    _log(output, run, settings)
    return {name: output[name] for name in _RESULT_FIELDS}


def _current_output(start: StartingPoint, inputs: dict[str, Any]) -> Output | None:
    """Return the folder's output if making it again would give the same.

    The topics file is no part of `inputs`, since the job adds to it: it may be the one given then, or the one written.
    """
    earlier = start.earlier
    if not (earlier and earlier.answers(inputs)):
        return None
    has_its_files = start.own_file.content is not None and start.labels.sample_file.content is not None
    has_workbook = (earlier.location / WORKBOOK_FILE).exists()  # `gicf forget` deletes it.
    has_same_topics = (start.given.identity if start.given else None) in earlier["topics_files"]
    has_same_encoders = all(topic_encoder_state(name) == state for name, state in earlier["encoders"].items())
    return earlier if has_its_files and has_workbook and has_same_topics and has_same_encoders else None


def _log(output: Output, run: Run, settings: Settings) -> None:
    """Log the figures to MLflow. Topics' names come from reviews' words, so they go only if the user asks."""
    figures = {"count": len(output["topics"]), "alerts": len(output["alerts"])}
    figures |= {name: output[name] for name in _FIGURES}
    run.log_metrics({f"topics.{name}": value for name, value in figures.items()})
    if settings.mlflow.upload_report:
        run.client.log_dict(run.id, {"alerts": output["alerts"]}, "alerts.json")
