"""The score job: every sentence, clause or review of a source, as a Parquet table."""

from collections.abc import Mapping
from typing import Any

from gicf_core.errors import GicfError, InputError
from gicf_core.model import SentimentModel
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import SUCCESS_FILE, Output, open_output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.inference.scoring import Scorer
from gicf_jobs.inference.tally import Tally
from gicf_jobs.sources.formats.parquet_files import ParquetFiles
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.rows.rejections import REJECTED_FOLDER, check_rejected
from gicf_jobs.sources.rows.rejects import Rejects
from gicf_jobs.sources.settings import Request
from gicf_jobs.sources.source import Source, open_requested
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import for_input, spark_progress, task_slots
from gicf_jobs.spark.workers import loading_meanwhile
from gicf_jobs.topics.assigning import Assigner, own_columns
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, start_beside_spark, track

ONE_TASK_CHARS = 2_000_000
"""A CNN scores this much sooner than a second worker starts."""


def run(
    settings: Settings, model_name: str, name: str, output: str, overwrite: bool, unit: Unit, topics: str | None
) -> Result:
    source = open_reviews(name, settings, unit)
    target = open_output(output, "score", source.locations)
    _check_replaceable(target, overwrite)
    model = load_model(model_name, settings)
    assigner = Assigner.open(topics, unit, settings, model)
    settings = settings.model_copy(update={"spark": for_input(settings.spark, source.local_bytes())})
    start_beside_spark(settings.spark)
    with track(settings, "score", {"model": model_name, "unit": unit}, model) as run:
        with run.timed("score"):
            table = score(model, source, target, settings, run, overwrite, unit, assigner)
        run.log_dataset("scoring", source.name, table["digest"])
        run.log_metrics(table["metrics"])
        return run.log_counts(table["counts"], table["rejected"], model.model_id)


def open_reviews(name: str, settings: Settings, unit: Unit) -> Source:
    return open_requested(name, Request(settings.input, taken=own_columns(unit)))


def account(source: Source, reviews: Reviews, tally: Tally, rejected: dict[str, int], unit: Unit) -> dict[str, int]:
    """The counts, if every row is accounted for."""
    check_rejected(rejected, reviews.rows, source.request)
    if tally.reviews + sum(rejected.values()) != reviews.rows:
        raise GicfError(f"{source.name} changed while it was being scored. Nothing was published.")
    counts = {"reviews_read": reviews.rows, "reviews_scored": tally.reviews, "reviews_reused": 0}
    return counts | {"sentences": tally.sentences, **({"clauses": tally.rows} if unit == "clause" else {})}


def inputs(model: SentimentModel, source: Source, settings: Settings, unit: Unit = "sentence") -> dict[str, Any]:
    other_unit = {} if unit == "sentence" else {"unit": unit}  # As in format 1, so that its tables stay up to date.
    return other_unit | {
        "model_id": model.model_id,
        "source": source.fingerprint,
        "max_sentences": settings.input.max_sentences,
    }


def _check_replaceable(target: Location, overwrite: bool) -> None:
    if (target / SUCCESS_FILE).exists() and not overwrite:
        raise InputError(f"{target} already holds scores. Add --overwrite to replace them.")


def score_units(
    model: SentimentModel, source: Source, folders: Mapping[Unit, Location], settings: Settings, run: Run
) -> dict[Unit, Output]:
    """Score the source into a Parquet folder for each unit, replacing what they hold."""
    return {unit: score(model, source, folder, settings, run, True, unit) for unit, folder in folders.items()}


def score(
    model: SentimentModel,
    source: Source,
    target: Location,
    settings: Settings,
    run: Run,
    overwrite: bool,
    unit: Unit = "sentence",
    assigner: Assigner | None = None,
) -> Output:
    with drafting(target, "score", inputs(model, source, settings, unit)) as draft:
        _check_replaceable(target, overwrite)  # Another run may have finished since the first look.
        spark = spark_for(settings.spark, target)
        with loading_meanwhile(spark, model):
            reviews = take_in(spark, source)
        rejects = Rejects(draft.folder / REJECTED_FOLDER / run.id, settings.input.max_sentences)
        scorer = Scorer(spark, model, unit, reviews.columns.texts)
        with spark_progress(spark, "score"):
            even, tasks = reviews.accepted, scorer.shipped.tasks_for(spark, reviews.text_chars)
            if scorer.is_slow(assigner) or _needs_spreading(source, reviews, task_slots(spark)):
                even = even.repartition(tasks, "review_id")
            files, tally = scorer.write(even, reviews.kept, rejects, draft.folder, assigner)
            if reviews.rejected:
                rejects.write_unreadable(reviews.frame)
        rejected = reviews.rejected | rejects.count_split()
        counts = account(source, reviews, tally, rejected, unit)
        if assigner:
            assigner.report_new_themes(spark.read.parquet(*(file.location.for_spark_reader for file in files)))
        (draft.folder / SUCCESS_FILE).write_bytes(b"")
        output = draft.publish(
            {"unit": unit, "counts": counts, "rejected": rejected, "digest": reviews.digest, "metrics": tally.metrics},
            parts={file.location.name for file in files},
        )
    console.say(f"Scored {tally.sentences:,} sentences of {tally.reviews:,} reviews into {target}.")
    if rejected:
        console.say(f"Rejected: {console.describe_counts(rejected)}; see {target / REJECTED_FOLDER / run.id}.")
    return output


def _needs_spreading(source: Source, reviews: Reviews, slots: int) -> bool:
    """For a CNN: whether Spark's own partitions would leave cores idle. One row group is one task."""
    splits_well = isinstance(source.reader, ParquetFiles) and source.reader.row_groups >= 4 * slots
    return reviews.text_chars > ONE_TASK_CHARS and not splits_well
