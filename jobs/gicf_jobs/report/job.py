"""The report job: write the page unless it is up to date, and log it to MLflow."""

from gicf_core.errors import InputError
from gicf_jobs import __version__
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output, check_apart, identity
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.tables import ScoresTable, open_named_scores
from gicf_jobs.report.content import gather
from gicf_jobs.report.quality import measured_quality
from gicf_jobs.report.rendering import REPORT_FILE, page_identity, read_stamp, render
from gicf_jobs.report.topics import open_topics
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.spark.session import spark_progress, start_spark
from gicf_jobs.tracking.runs import Result, Run, track


def run(settings: Settings, scores: str, output: str, by: str | None, folder: str | None) -> Result:
    table, target, scale = (
        open_named_scores(scores, settings.spark),
        Location.parse(output),
        settings.input.rating_scale,
    )
    topics = open_topics(Location.parse(folder), table) if folder else None
    column = table.column(by) if by else topics.inputs["by"] if topics else None
    if topics and topics.inputs["by"] != column:
        raise InputError(f"{folder} was not counted by '{by}'. Run `gicf topics` with that --by, or leave it out here.")
    check_apart(target, table.folders)
    read_stamp(target)
    target.parent.check_writable()
    with track(settings, "report", {"scores": table.location, "by": by, "input.rating_scale": scale}) as run:
        write_report(table, target, column, RatingScale.parse(scale) if scale else None, topics, settings, run)
        return {"report": str(target), "run_id": run.id}


def write_report(
    table: ScoresTable,
    target: Location,
    by: str | None,
    scale: RatingScale | None,
    topics: Output | None,
    settings: Settings,
    run: Run,
) -> None:
    """`by` is a column of the table. Without `scale`, the ratings decide it."""
    model_id = table.model_id()
    quality = {"model_id": model_id, "sets": measured_quality(run, model_id)}
    made_from = identity(
        [table.fingerprint, by, str(scale), quality, __version__, page_identity(), topics and topics.summary]
    )
    if read_stamp(target) == made_from:
        console.say("report: up to date")
    else:
        console.say("report: running")
        with run.timed("report"):
            spark = start_spark(settings.spark)
            with spark_progress(spark, "report"):
                content = gather(spark, table, by, scale, topics)
            target.write_bytes(render({**content, "quality": quality}, made_from).encode())
    run.log_file(REPORT_FILE, target.read_bytes())
    console.say(f"Report: {target}")
