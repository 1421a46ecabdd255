"""The topics job: find topics or take a file's, give every row its own, and count."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.encoders import TOPICS_PART, part_of
from gicf_core.model import SentimentModel
from gicf_core.topics import choosing
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.completing import completed
from gicf_core.topics.reviews import ReviewClauses
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft, drafting
from gicf_jobs.base.outputs import SUCCESS_FILE, Output, open_output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.copies import IS_COPY, find_copies, mark_copies
from gicf_jobs.spark.session import held, spark_progress, task_slots
from gicf_jobs.stores.reading import ScoresTable, open_scores
from gicf_jobs.topics.assigning import RAISED, TOPIC, Assigner, encoder_names, with_encoder
from gicf_jobs.topics.counting import count_reviews
from gicf_jobs.topics.editable_files import content_identity, leave_out_of_publishing
from gicf_jobs.topics.encoders import driver_encoder, topic_encoder_state
from gicf_jobs.topics.mentions import for_counting, renamed_columns, with_kinds
from gicf_jobs.topics.request import StartingPoint, TopicsRequest
from gicf_jobs.topics.sampling import sample_texts
from gicf_jobs.topics.showing import announce, show_problems
from gicf_jobs.topics.summary import Tables
from gicf_jobs.topics.topics_file import CATALOGUE_FILE, as_yaml
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, track

__all__ = ["show_problems"]

COUNTING_VERSION = 1
"""Raise this with any change that gives other tables from the same mentions, so that old outputs are made again."""
SAMPLED_CLAUSES = 15_000
TASK_ROWS = 30_000
"""The rows that one task assigns. A round number; not tuned."""
_RESULT_FIELDS = ("topics", "alerts", "new_themes", "assigned_share", "copies_set_aside")


def run(settings: Settings, scores: str, request: TopicsRequest, by: str | None, model_name: str | None) -> Result:
    """Carry out `gicf topics` in an MLflow run of its own, and return what `--json` prints."""
    table = open_scores(scores, settings.spark)
    column = table.column(by) if by else None
    open_output(request.folder, "topics", table.folders)
    request.check(settings)
    model = load_model(model_name, settings) if model_name else None
    if model and not part_of(model.files, TOPICS_PART):
        console.warn(f"{model_name} has no topic encoder of its own, so a transformer assigns the topics.")
    params = {"scores": table.name, "by": by, "topics": request.topics_file, "count": request.count}
    with track(settings, "topics", params) as run:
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
    job = _TopicsJob(table, request, request.read(settings), by, model, settings)
    output = job.current_output()
    if output:
        console.say("topics: up to date")
    else:
        console.say("topics: running")
        with run.timed("topics"), drafting(request.folder, "topics", job.inputs()) as draft:
            output = draft.publish(job.write(draft))
    announce(output)
    _log(output, run, settings)
    return {name: output[name] for name in _RESULT_FIELDS}


def _log(output: Output, run: Run, settings: Settings) -> None:
    """Log the figures to MLflow. Topics' names come from reviews' words, so they go only if the user asks."""
    run.log_metrics(
        {
            "topics.count": len(output["topics"]),
            "topics.alerts": len(output["alerts"]),
            "topics.assigned_share": output["assigned_share"],
            "topics.copies_set_aside": output["copies_set_aside"],
        }
    )
    if settings.mlflow.upload_report:
        run.client.log_dict(run.id, {"alerts": output["alerts"]}, "alerts.json")


@dataclass(frozen=True)
class _TopicsJob:
    """One making of a topics folder."""

    table: ScoresTable
    request: TopicsRequest
    start: StartingPoint
    by: str | None
    model: SentimentModel | None
    settings: Settings

    def inputs(self) -> dict[str, Any]:
        """Return all that the output depends on, except the topics file, which the job itself may add to."""
        inputs = {
            "scores": self.table.fingerprint,
            "by": self.by,
            "count": self.request.count,
            **self.settings.public("seed", "topics."),
            "counting_version": COUNTING_VERSION,
        }
        if self.model and part_of(self.model.files, TOPICS_PART):
            inputs["model_id"] = self.model.model_id
        return inputs

    def current_output(self) -> Output | None:
        """Return the folder's output if making it again would give the same."""
        earlier = self.start.earlier
        if not (earlier and earlier.answers(self.inputs()) and self.start.own_file.content):
            return None
        has_same_topics = self.start.given_identity in (earlier["given"], earlier["written"])
        has_same_encoders = all(topic_encoder_state(name) == state for name, state in earlier["encoders"].items())
        return earlier if has_same_topics and has_same_encoders else None

    def write(self, draft: Draft) -> Result:
        """Write the tables in the draft and the user's files in the folder, and return the record's summary."""
        spark = self.table.session_for_mentions(self.settings.spark, draft.target)
        text = self.table.unit
        renamed = renamed_columns(self.table)
        scores = self.table.read(spark).withColumnsRenamed(renamed)
        with spark_progress(spark, "topics"), held(find_copies(scores, text)) as copies:
            copies_set_aside = copies.count()
            rows = mark_copies(with_kinds(scores), copies)
            assigner = Assigner(self._choose_topics(rows.where(~F.col(IS_COPY))), self.model)
            tasks = max(task_slots(spark), scores.count() // TASK_ROWS)
            assigned = assigner.assign(rows, text, tasks)
            mentions, stamp = self.table.write_mentions(assigned, draft.folder)

            counted = for_counting(mentions, text, renamed.get(self.by or "", self.by))
            tables = Tables(assigner.catalogue, count_reviews(counted, assigner.catalogue, self.by is not None))
            assigned_share = _assigned_share(counted)
            new_themes = assigner.report_new_themes(counted, "text") if self.start.given else []
        tables.write(draft.folder)
        (draft.folder / SUCCESS_FILE).write_bytes(b"")
        return {
            "topics": [row for row in tables.summary("topic") if row["group"] is None],
            "alerts": tables.alerts(),
            "new_themes": [theme.model_dump(include={"name", "examples"}) for theme in new_themes],
            "assigned_share": assigned_share,
            "copies_set_aside": copies_set_aside,
            "period": tables.counts.periods.unit,
            "mentions": stamp,
            "encoders": {name: topic_encoder_state(name) for name in encoder_names(assigner.catalogue)},
            "given": self.start.given_identity,
            "edited": self.start.is_edited,
            "written": self._write_topics_file(assigner.catalogue, draft.target),
        }

    def _choose_topics(self, rows: DataFrame) -> Catalogue:
        text = self.table.unit
        if not self.start.given:
            texts = sample_texts(rows.where(RAISED), text, SAMPLED_CLAUSES, self.settings.seed)
            return choosing.found(texts, self.request.count, self.settings.topics.encoder, driver_encoder)
        given = with_encoder(self.start.given.catalogue, self.settings)
        if all(topic.examples for topic in given.topics):
            return given
        # A name's examples come from praise too, so that the topic means its subject and not a mood.
        texts = sample_texts(rows, text, SAMPLED_CLAUSES, self.settings.seed)
        return completed(given, ReviewClauses.alone(texts), driver_encoder)

    def _write_topics_file(self, catalogue: Catalogue, folder: Location) -> str:
        """Write topics.yaml, unless someone has saved it meanwhile, and return the hash of what gicf had for it."""
        content = self.start.given.updated(catalogue) if self.start.given else as_yaml(catalogue)
        leave_out_of_publishing(folder, [CATALOGUE_FILE])
        if not self.start.own_file.write_unless_saved_since(content):
            console.warn(
                f"{folder / CATALOGUE_FILE} was saved while the topics were counted, and is kept as it was saved. "
                "Run again to count by it."
            )
        return content_identity(content)


def _assigned_share(mentions: DataFrame) -> float:
    """Return the share of the complaints and requests that have a topic."""
    share = F.expr(f"coalesce(avg(int({TOPIC} is not null)), 0)").alias("share")
    return float(mentions.where(RAISED).agg(share).collect()[0]["share"])


def is_edited(folder: Location) -> bool:
    """Say whether the folder's topics.yaml holds a person's work."""
    return TopicsRequest(folder, continues=True).read(Settings()).is_edited


def write_topics(
    table: ScoresTable,
    target: Location,
    by: str | None,
    given: Catalogue | None,
    count: int | None,
    model: SentimentModel | None,
    settings: Settings,
    run: Run,
) -> Result:
    """`update_topics`, as the pipeline still calls it."""
    return update_topics(table, TopicsRequest(target, count=count, continues=True), by, model, settings, run)
