"""The report job: write the page unless it is up to date."""

import posixpath
from dataclasses import replace
from typing import Any

from gicf_core.errors import InputError
from gicf_jobs import __version__
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output, check_apart, identity
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.copies import say_copies
from gicf_jobs.report.content import gather
from gicf_jobs.report.correcting import commands_to_repeat
from gicf_jobs.report.quality import measured_quality
from gicf_jobs.report.rendering import REPORT_FILE, page_identity, read_content, read_stamp, render
from gicf_jobs.report.topics import PageTopics, open_topics, table_of_topics
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.spark.session import spark_progress, start_spark
from gicf_jobs.stores.reading import ScoresTable, open_scores
from gicf_jobs.tracking.runs import Result, Run, track


def run(settings: Settings, scores: str, output: str, by: str | None, topics_folder: str | None) -> Result:
    """Carry out `gicf report` in an MLflow run of its own, and return what `--json` prints."""
    table = open_scores(scores, settings.spark)
    topics = None
    if topics_folder:
        topics = open_topics(Location.parse(topics_folder))
        table = table_of_topics(topics, table, settings.spark)
    column = _group_column(table, by, topics)
    target = Location.parse(output)
    check_apart(target, table.folders)
    read_stamp(target)  # Refuses a file that is not a report.
    target.parent.check_writable()
    written_scale = settings.input.rating_scale
    scale = RatingScale.parse(written_scale) if written_scale else None
    with track(settings, "report", {"scores": table.name, "by": by, "input.rating_scale": written_scale}) as run:
        return {**write_report(table, target, column, scale, topics, settings, run), "run_id": run.id}


def _group_column(table: ScoresTable, by: str | None, topics: Output | None) -> str | None:
    """Return the table's column to group by. With topics, it must be the one that they were counted by."""
    column = table.column(by) if by else None
    if topics is None:
        return column
    counted_by: str | None = topics.inputs["by"]
    if column not in (None, counted_by):
        raise InputError(
            f"{topics.location} was not counted by '{by}'. Run `gicf topics` with that --by, or leave it out here."
        )
    return counted_by


def write_report(
    table: ScoresTable,
    target: Location,
    by: str | None,
    scale: RatingScale | None,
    topics: Output | None,
    settings: Settings,
    run: Run,
) -> Result:
    """Bring the page at `target` up to date, and return its path and the number of copies that it sets aside.

    `by` is a column of the table. Without `scale`, the ratings decide it. The page holds reviews, so it goes to
    MLflow only if the user asks.
    """
    model_id = table.model_id()
    page_topics = PageTopics.read(topics) if topics else None
    about: dict[str, Any] = {
        "source": _source_name(table),
        "quality": {"model_id": model_id, "sets": measured_quality(run, model_id)},
        "editing": None,
    }
    if page_topics and page_topics.editable:
        commands = commands_to_repeat(table, page_topics.output, target, scale, settings)
        about["editing"] = page_topics.editable.describe() | commands
    max_reviews = settings.report.max_reviews
    made_from = identity(
        [table.fingerprint, by, str(scale), max_reviews, about, __version__, page_identity(), topics and topics.summary]
    )
    if read_stamp(target) == made_from:
        console.say("report: up to date")
    else:
        console.say("report: running")
        with run.timed("report"):
            spark = start_spark(settings.spark)
            with spark_progress(spark, "report"):
                content = gather(spark, table, by, scale, page_topics, max_reviews)
            target.write_bytes(render(replace(content, about=content.about | about), made_from).encode())
        if content.reviews.count < content.about["reviews"]:
            console.say(
                f"The report counts all {content.about['reviews']:,} reviews, and holds the text of a random "
                f"{content.reviews.count:,}. See report.max_reviews."
            )
    page = target.read_bytes()
    if settings.mlflow.upload_report:
        run.log_file(REPORT_FILE, page)
    copies = read_content(page)["copies"]
    if topics is None:  # Otherwise the topics job has said it.
        say_copies(copies)
    console.say(f"Report: {target}")
    return {"report": str(target), "copies_set_aside": copies}


def _source_name(table: ScoresTable) -> str:
    """Return the name of what was scored, without its folders. A table that does not record it stands for itself."""
    records = [Output.read(folder) for folder in table.folders]
    sources = [record.summary.get("source") for record in records if record and record.summary]
    name: str = next(filter(None, sources), table.name)
    if name.startswith("jdbc:"):  # The rest of its address may name a user.
        return "a database"
    return posixpath.basename(name.rstrip("/"))
