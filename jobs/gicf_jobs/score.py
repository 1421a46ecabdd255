"""The score job: every sentence of a source, as a Parquet table."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gicf_core.errors import GicfError, InputError
from gicf_jobs import console
from gicf_jobs.drafts import drafting
from gicf_jobs.intake import accepted, describe_counts, take_in
from gicf_jobs.outputs import SUCCESS_FILE, Output, check_apart, check_ours
from gicf_jobs.session import spark_progress, start_spark, task_slots
from gicf_jobs.sources.parquet_files import ParquetFiles
from gicf_jobs.sources.rejections import REJECTED_FOLDER, check_rejected
from gicf_jobs.storage import Location

if TYPE_CHECKING:
    from gicf_core.model import SentimentModel
    from gicf_jobs.config import Settings
    from gicf_jobs.sources.source import Source
    from gicf_jobs.tracking import Run


def inputs(model: SentimentModel, source: Source, settings: Settings) -> dict[str, Any]:
    fingerprint = source.fingerprint or uuid.uuid4().hex
    return {"model_id": model.model_id, "source": fingerprint, "max_sentences": settings.input.max_sentences}


def check_output(target: Location, source: Source, overwrite: bool) -> None:
    check_apart(target, source.locations)
    check_ours(target, "score")
    _check_replaceable(target, overwrite)
    target.check_writable()


def _check_replaceable(target: Location, overwrite: bool) -> None:
    if (target / SUCCESS_FILE).exists() and not overwrite:
        raise InputError(f"{target} already holds scores. Add --overwrite to replace them.")


def score(
    model: SentimentModel,
    source: Source,
    target: Location,
    settings: Settings,
    run: Run,
    overwrite: bool,
    quiet: bool = False,
) -> Output:
    from gicf_jobs.access import check_shared
    from gicf_jobs.rejects import Rejects
    from gicf_jobs.scoring import Scorer

    with drafting(target, "score", inputs(model, source, settings)) as draft:
        _check_replaceable(target, overwrite)  # Another run may have finished since the first look.
        spark = start_spark(settings.spark)
        check_shared(spark, target)
        reviews = take_in(spark, source, quiet)
        rejects = Rejects(draft.folder / REJECTED_FOLDER / run.id, settings.input.max_sentences)
        scorer = Scorer(spark, model)
        with spark_progress(spark, "score"):
            even, tasks = accepted(reviews), scorer.shipped.tasks_for(spark, reviews.text_chars)
            if scorer.shipped.is_transformer or not _splits_well(source, task_slots(spark)):
                even = even.repartition(tasks, "review_id")
            scorer.table(even, reviews.kept, rejects).write.parquet(draft.folder.for_spark, mode="append")
            if reviews.rejected:
                rejects.write_unreadable(reviews.frame)
        tally, rejected = scorer.tally(), reviews.rejected | rejects.count_split()
        check_rejected(rejected, reviews.rows, source.request)
        if tally.reviews + sum(rejected.values()) != reviews.rows:
            raise GicfError(f"{source.name} changed while it was being scored. Nothing was published.")
        counts = {"reviews_read": reviews.rows, "reviews_scored": tally.reviews, "reviews_reused": 0}
        counts["sentences"] = tally.sentences
        (draft.folder / SUCCESS_FILE).write_bytes(b"")  # A cluster may have turned Spark's own marker off.
        output = draft.publish(
            {"counts": counts, "rejected": rejected, "digest": reviews.digest, "metrics": tally.metrics}
        )
    console.say(f"Scored {tally.sentences:,} sentences of {tally.reviews:,} reviews into {target}.")
    if rejected:
        console.say(f"Rejected: {describe_counts(rejected)}; see {target / REJECTED_FOLDER / run.id}.")
    return output


def _splits_well(source: Source, slots: int) -> bool:
    """Whether Spark's own partitions keep every core busy. One row group or text file is one task."""
    return isinstance(source.reader, ParquetFiles) and source.reader.row_groups >= 4 * slots


def log_summary(run: Run, counts: Mapping[str, int], rejected: Mapping[str, int], model_id: str) -> dict[str, Any]:
    """Log the row counts, and return what `--json` prints."""
    by_reason = {f"rejected.{reason}": count for reason, count in rejected.items()}
    run.log_metrics({**counts, "reviews_rejected": sum(rejected.values()), **by_reason})
    run.set_tags({"gicf.model_id": model_id})
    return {**counts, "rejected": dict(rejected), "model_id": model_id, "run_id": run.id}
