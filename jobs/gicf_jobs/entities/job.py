"""The entities job: writes the entities table, and a picture for each entity."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gicf_core.entities import Entity, parse_entities
from gicf_core.model import SentimentModel
from gicf_jobs.base import console
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import open_output
from gicf_jobs.base.showing import show_table
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.entities.figures import context_label, draw_entity
from gicf_jobs.entities.table import entities_table, null_safe_join
from gicf_jobs.sources.reviews import take_in
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import held, spark_progress
from gicf_jobs.spark.workers import ship_model
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, track

FIGURES_FOLDER = "_figures"
"""Parquet readers skip a folder whose name starts with an underscore."""
LEADING_CONTEXTS = 15
"""How many of an entity's contexts are printed and drawn. A round number; not tuned."""
FILE_NAME_CHARS = 40

Row = dict[str, Any]


def run(
    settings: Settings, model_name: str, name: str, by: str, names: Sequence[str], aliases: Sequence[str], output: str
) -> Result:
    """Measure the sentiment towards each of `names` in the source `name`, for each value of its column `by`."""
    entities = parse_entities(names, aliases)
    source = open_source(name, settings.input.model_copy(update={"keep": [by]}))
    target = open_output(output, "entities", source.locations)
    model = load_model(model_name, settings)
    params = {"model": model_name, "by": by, "entities": [each.name for each in entities]}
    with track(settings, "entities", params, model) as run:
        return _measure(model, source, entities, target, settings, run)


def _measure(
    model: SentimentModel, source: Source, entities: Sequence[Entity], target: Location, settings: Settings, run: Run
) -> Result:
    """Write the table and the pictures to `target`, and log the run. The source's one kept column is the context."""
    spark = spark_for(settings.spark, target)
    reviews = take_in(spark, source)
    run.log_dataset("scoring", source.name, reviews.digest)
    if reviews.scale is None:
        console.warn("These reviews have no usable ratings, so there are no refit scores.")
    names = [entity.name for entity in entities]
    spellings = {entity.name: entity.aliases for entity in entities}
    inputs = {"model_id": model.model_id, "source": reviews.digest, "entities": spellings, "run_id": run.id}

    with drafting(target, "entities", inputs) as draft, ExitStack() as caches, spark_progress(spark, "entities"):
        table = entities_table(reviews, entities, ship_model(spark, model), caches)
        caches.enter_context(held(table))
        counts = _counts_by_entity(table, names)
        leading, drawn = _leading_rows(table)
        table.write.parquet(draft.folder.for_spark, mode="append")

        figures = {}
        for number, name in enumerate(names, 1):
            contexts = [row["context"] for row in leading if row["entity"] == name]
            if not contexts:
                continue
            others = [other for other in names if other != name]
            picture = draw_entity([name, *others], contexts, drawn, reviews.kept[0])
            file = _picture_file(number, name)
            (draft.folder / FIGURES_FOLDER / file).write_bytes(picture)
            figures[name] = str(target / FIGURES_FOLDER / file)
            if settings.mlflow.upload_report:  # The labels are the reviews' own cells, such as titles or authors.
                run.log_file(f"figures/{file}", picture)

        totals = {"reviews_read": reviews.rows, "contexts": counts[0]["contexts"] if counts else 0}
        mentions = {row["entity"]: row["mentions"] for row in counts}
        summary = {**totals, "rejected": reviews.rejected, "mentions": mentions}
        draft.publish(summary)

    _say_counts(counts, reviews.rejected)
    console.say(f"Wrote {target}" + (f", with figures in {FIGURES_FOLDER}/." if figures else "."))
    run.log_metrics(totals)
    return {**summary, "figures": figures, "leading": leading, "model_id": model.model_id, "run_id": run.id}


def _counts_by_entity(table: DataFrame, names: Sequence[str]) -> list[Row]:
    """For each of `names` in order: its `contexts`, its `mentions`, and how many contexts are `scored`."""
    counts = table.groupBy("entity").agg(
        F.count("*").alias("contexts"), F.sum("mentions").alias("mentions"), F.count("mention_score").alias("scored")
    )
    return sorted((row.asDict() for row in counts.collect()), key=lambda row: names.index(row["entity"]))


def _leading_rows(table: DataFrame) -> tuple[list[Row], list[Row]]:
    """Each entity's most mentioned contexts, best score first; and every entity's row in any of those contexts."""
    by_mentions = Window.partitionBy("entity").orderBy(F.desc("mentions"), "context")
    scored = table.where("mention_score is not null").withColumn("place", F.row_number().over(by_mentions))
    top = scored.where(F.col("place") <= LEADING_CONTEXTS).drop("place")
    leading = [row.asDict() for row in top.collect()]
    leading.sort(key=lambda row: (row["entity"], -row["mention_score"], context_label(row["context"])))
    in_those_contexts = null_safe_join(table, top, ["context"], "left_semi")
    return leading, [row.asDict() for row in in_those_contexts.collect()]


def _picture_file(number: int, name: str) -> str:
    """A safe file name for any entity. Its number keeps apart names that lose all their letters."""
    stem = re.sub("[^a-z0-9]+", "-", name.lower())[:FILE_NAME_CHARS].strip("-")
    return f"{number}-{stem}.png"


def _say_counts(counts: Sequence[Row], rejected: dict[str, int]) -> None:
    for row in counts:
        console.say(
            f"{row['entity']}: {row['mentions']:,} mentions; "
            f"enough for a score in {row['scored']:,} of {row['contexts']:,} contexts."
        )
    if rejected:
        console.say(f"Rejected: {console.describe_counts(rejected)}.")


def show_entities(rows: Sequence[Row], by: str) -> None:
    """Print rows of the entities table. `by` is the heading of their contexts."""

    def cells(row: Row) -> list[str]:
        refit = "-" if row["refit_score"] is None else f"{row['refit_score']:.2f}"
        mention = f"{row['mention_score']:.2f} ({row['mention_low']:.2f} to {row['mention_high']:.2f})"
        return [row["entity"], context_label(row["context"]), mention, refit, f"{row['mentions']:,}"]

    if rows:
        show_table(["entity", by, "mention_score", "refit_score", "mentions"], [cells(row) for row in rows])
