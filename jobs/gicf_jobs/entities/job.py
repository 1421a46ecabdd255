"""The entities job: one row for each context and entity, and a figure for each entity."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.entities import FEWEST_MENTIONING_REVIEWS, FEWEST_REFIT_REVIEWS, Entity, parse_entities
from gicf_core.model import SentimentModel
from gicf_jobs.base import console
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import open_output
from gicf_jobs.base.showing import show_table
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.entities.figures import context_label, draw_entity
from gicf_jobs.entities.mentions import find_mentions, mention_figures, strongest_quotes
from gicf_jobs.entities.refits import refit_scores
from gicf_jobs.inference.scoring import quoted
from gicf_jobs.sources.labels import proportion
from gicf_jobs.sources.reviews import Reviews, take_in
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.spark.access import spark_for
from gicf_jobs.spark.session import held, spark_progress
from gicf_jobs.spark.workers import Shipped, ship_model
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result, Run, track

FIGURES_FOLDER = "_figures"
"""Parquet readers skip a folder whose name starts with an underscore."""
LEADING_CONTEXTS = 15


def run(
    settings: Settings, model_name: str, name: str, by: str, names: Sequence[str], aliases: Sequence[str], output: str
) -> Result:
    entities = parse_entities(names, aliases)
    source = open_source(name, settings.input.model_copy(update={"keep": [by]}))
    target, model = open_output(output, "entities", source.locations), load_model(model_name, settings)
    params = {"model": model_name, "by": by, "entities": [each.name for each in entities]}
    with track(settings, "entities", params, model) as run:
        return _measure(model, source, entities, target, settings, run)


def _measure(
    model: SentimentModel, source: Source, entities: Sequence[Entity], target: Location, settings: Settings, run: Run
) -> Result:
    """The source's one kept column is the context."""
    spark = spark_for(settings.spark, target)
    reviews, names = take_in(spark, source), [entity.name for entity in entities]
    run.log_dataset("scoring", source.name, reviews.digest)
    if reviews.scale is None:
        console.warn("These reviews have no usable ratings, so there are no refit scores.")
    spellings = {entity.name: entity.aliases for entity in entities}
    inputs = {"model_id": model.model_id, "source": reviews.digest, "entities": spellings, "run_id": run.id}
    with drafting(target, "entities", inputs) as draft, ExitStack() as caches, spark_progress(spark, "entities"):
        table = _cached(_table(reviews, entities, ship_model(spark, model), caches), caches)
        counts = table.groupBy("entity").agg(F.count("*"), F.sum("mentions"), F.count("mention_score")).collect()
        leading, shown = _leading_rows(table)
        table.write.parquet(draft.folder.for_spark, mode="append")
        figures = {}
        for number, name in enumerate(names, 1):
            if contexts := [row["context"] for row in leading if row["entity"] == name]:
                file = f"{number}-{re.sub('[^a-z0-9]+', '-', name.lower())[:40].strip('-')}.png"
                others = [other for other in names if other != name]
                picture = draw_entity([name, *others], contexts, shown, reviews.kept[0])
                (draft.folder / FIGURES_FOLDER / file).write_bytes(picture)
                run.log_file(f"figures/{file}", picture)
                figures[name] = str(target / FIGURES_FOLDER / file)
        totals = {"reviews_read": reviews.rows, "contexts": counts[0][1] if counts else 0}
        summary = {**totals, "rejected": reviews.rejected, "mentions": {row[0]: row[2] for row in counts}}
        draft.publish(summary)

    for name, contexts, mentions, enough in sorted(counts, key=lambda row: names.index(row[0])):
        console.say(f"{name}: {mentions:,} mentions; enough for a score in {enough:,} of {contexts:,} contexts.")
    if reviews.rejected:
        console.say(f"Rejected: {console.describe_counts(reviews.rejected)}.")
    console.say(f"Wrote {target}" + (f", with figures in {FIGURES_FOLDER}/." if figures else "."))
    run.log_metrics(totals)
    return {**summary, "figures": figures, "leading": leading, "model_id": model.model_id, "run_id": run.id}


def _cached(frame: DataFrame, caches: ExitStack) -> DataFrame:
    caches.enter_context(held(frame))
    return frame


def _table(
    reviews: Reviews, entities: Sequence[Entity], shipped: Shipped[SentimentModel], caches: ExitStack
) -> DataFrame:
    context, names = quoted(reviews.kept[0]).cast("string"), [entity.name for entity in entities]
    rows = reviews.accepted.select(
        F.when(F.trim(context) != "", context).alias("context"),
        "review_id",
        "text",
        (proportion(reviews.scale) if reviews.scale else F.lit(None).cast("double")).alias("proportion"),
    )
    # Mentions are found before any grouping, so one huge context is shared among all the tasks.
    tasks = shipped.tasks_for(rows.sparkSession, reviews.text_chars)
    mentions = _cached(find_mentions(rows.repartition(tasks, "review_id"), entities, shipped), caches)
    figures = _cached(mention_figures(mentions), caches)
    enough = F.col("mentioning_reviews") >= FEWEST_MENTIONING_REVIEWS
    rated = _join(rows.where("proportion is not null"), figures.where(enough), ["context"], "left_semi")

    pairs = rows.select("context").distinct().withColumn("entity", F.explode(F.array(*map(F.lit, names))))
    for part in (figures, strongest_quotes(mentions), refit_scores(rated, names, shipped, tasks)):
        pairs = _join(pairs, part, ["context", "entity"], "left")
    scores = {"refit_score": "refit", "mention_score": "mean", "mention_low": "low", "mention_high": "high"}
    return pairs.select(
        "context",
        "entity",
        *(F.when(enough, F.col(column)).alias(name) for name, column in scores.items()),
        F.expr("coalesce(mentions, 0) as mentions"),
        F.expr("coalesce(quotes, array()) as quotes"),
        F.when(F.col("mentions").isNull(), "not mentioned")
        .when(~enough, f"too little evidence: mentioned in fewer than {FEWEST_MENTIONING_REVIEWS} reviews")
        .when(F.col("refit").isNull(), f"too little evidence to refit: fewer than {FEWEST_REFIT_REVIEWS} rated reviews")
        .alias("note"),
    )


def _join(left: DataFrame, right: DataFrame, keys: Sequence[str], how: str) -> DataFrame:
    """A join in which a null context matches itself."""
    others = {key: f"other_{key}" for key in keys}
    equal = [F.col(key).eqNullSafe(F.col(other)) for key, other in others.items()]
    return left.join(right.withColumnsRenamed(others), equal, how).drop(*others.values())


def _leading_rows(table: DataFrame) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Each entity's most mentioned contexts, best score first; and every entity's row in any of those contexts."""
    place = F.expr("row_number() over (partition by entity order by mentions desc, context)")
    top = table.where("mention_score is not null").withColumn("place", place).where(F.col("place") <= LEADING_CONTEXTS)
    leading = [row.asDict() for row in top.drop("place").collect()]
    leading.sort(key=lambda row: (row["entity"], -row["mention_score"], context_label(row["context"])))
    return leading, [row.asDict() for row in _join(table, top, ["context"], "left_semi").collect()]


def show_entities(rows: Sequence[dict[str, Any]], by: str) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        refit = "-" if row["refit_score"] is None else f"{row['refit_score']:.2f}"
        mention = f"{row['mention_score']:.2f} ({row['mention_low']:.2f} to {row['mention_high']:.2f})"
        return [row["entity"], context_label(row["context"]), mention, refit, f"{row['mentions']:,}"]

    if rows:
        show_table(["entity", by, "mention_score", "refit_score", "mentions"], list(map(cells, rows)))
