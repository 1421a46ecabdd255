"""`gicf score` into a table of Spark's catalog."""

from gicf_core.errors import InputError
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.config import Settings
from gicf_jobs.inference.catalog import CatalogTable, check_name
from gicf_jobs.inference.scoring import Scorer
from gicf_jobs.inference.staging import keep_rejected, staged_scores
from gicf_jobs.pipeline.score import account, open_reviews
from gicf_jobs.sources.reviews import take_in
from gicf_jobs.spark.session import spark_progress, start_spark
from gicf_jobs.topics.assigning import Assigner
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, track


def run(
    settings: Settings, model_name: str, name: str, output: str, overwrite: bool, unit: Unit, topics: str | None
) -> Result:
    table_name, source = check_name(output), open_reviews(name, settings, unit)
    model = load_model(model_name, settings)
    assigner = Assigner.open(topics, unit, settings, model)
    table = CatalogTable(spark := start_spark(settings.spark), table_name)
    if table.marks("score") and not overwrite:
        raise InputError(f"{table} already holds scores. Add --overwrite to replace them.")
    with track(settings, "score", {"model": model_name, "unit": unit}, model) as run:
        reviews = take_in(spark, source)
        scorer, most = Scorer(spark, model, unit, reviews.columns.texts), settings.input.max_sentences
        even = reviews.accepted.repartition(scorer.shipped.tasks_for(spark, reviews.text_chars), "review_id")
        with (
            spark_progress(spark, "score"),
            staged_scores(table, run.id, scorer, even, reviews.kept, most, assigner) as staged,
        ):
            counts = account(source, reviews, staged.tally, rejected := reviews.rejected | staged.unsplit_counts, unit)
            if assigner:
                assigner.report_new_themes(staged.rows)
            table.create(staged.rows, {"job": "score", "model_id": model.model_id, "unit": unit}, replace=overwrite)
            console.say(
                f"Scored {staged.tally.sentences:,} sentences of {staged.tally.reviews:,} reviews into {table}."
            )
            if rejected:
                kept_in = keep_rejected(table, run.id, reviews.frame, staged.unsplit)
                console.say(f"Rejected: {console.describe_counts(rejected)}; see {kept_in}.")
        run.log_dataset("scoring", source.name, reviews.digest)
        run.log_metrics(staged.tally.metrics)
        return run.log_counts(counts, rejected, model.model_id)
