"""The entities table: one row for each context and entity, with its scores, its quotes, or why it has none."""

from collections.abc import Sequence
from contextlib import ExitStack

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.entities import FEWEST_MENTIONING_REVIEWS, FEWEST_REFIT_REVIEWS, Entity
from gicf_core.model import SentimentModel
from gicf_jobs.entities.mentions import find_mentions, mention_figures, strongest_quotes
from gicf_jobs.entities.refits import refit_scores
from gicf_jobs.inference.scoring import quoted
from gicf_jobs.sources.labels import proportion
from gicf_jobs.sources.reviews import Reviews
from gicf_jobs.spark.session import held
from gicf_jobs.spark.workers import Shipped


def entities_table(
    reviews: Reviews, entities: Sequence[Entity], shipped: Shipped[SentimentModel], caches: ExitStack
) -> DataFrame:
    """Build the table. The reviews' one kept column is the context. Cached frames are freed when `caches` closes."""
    rows = _with_context(reviews)
    # Mentions are found before any grouping, so one huge context is shared among all the tasks.
    tasks = shipped.tasks_for(rows.sparkSession, reviews.text_chars)
    mentions = find_mentions(rows.repartition(tasks, "review_id"), entities, shipped, reviews.columns.texts)
    caches.enter_context(held(mentions))
    figures = mention_figures(mentions)
    caches.enter_context(held(figures))

    often_mentioned = figures.where(F.col("mentioning_reviews") >= FEWEST_MENTIONING_REVIEWS)
    rated = null_safe_join(rows.where("proportion is not null"), often_mentioned, ["context"], "left_semi")
    refits = refit_scores(rated, mentions, shipped, tasks)

    names = F.array(*(F.lit(entity.name) for entity in entities))
    pairs = rows.select("context").distinct().withColumn("entity", F.explode(names))
    for part in (figures, strongest_quotes(mentions), refits):
        pairs = null_safe_join(pairs, part, ["context", "entity"], "left")
    return _published_columns(pairs)


def null_safe_join(left: DataFrame, right: DataFrame, keys: Sequence[str], how: str) -> DataFrame:
    """Join on `keys`, with a null matching a null, since reviews with no context form one."""
    renamed = {key: f"other_{key}" for key in keys}
    equal = [F.col(key).eqNullSafe(F.col(other)) for key, other in renamed.items()]
    return left.join(right.withColumnsRenamed(renamed), equal, how).drop(*renamed.values())


def _with_context(reviews: Reviews) -> DataFrame:
    """The accepted reviews, with their `context` and their rating as a `proportion` from 0 to 1. Either may be null."""
    context = quoted(reviews.kept[0]).cast("string")
    rating = proportion(reviews.scale) if reviews.scale else F.lit(None).cast("double")
    return reviews.accepted.select(
        F.when(F.trim(context) != "", context).alias("context"), "review_id", "text", rating.alias("proportion")
    )


def _published_columns(pairs: DataFrame) -> DataFrame:
    """The documented columns. A score without enough evidence is null, and `note` says why."""
    enough = F.col("mentioning_reviews") >= FEWEST_MENTIONING_REVIEWS
    # A refit also learns the context's mean rating, which can outweigh what the reviews say of the entity.
    same_side = (F.col("refit") > 0.5) == (F.col("mean") > 0.5)
    note = (
        F.when(F.col("mentions").isNull(), "not mentioned")
        .when(~enough, f"too little evidence: mentioned in fewer than {FEWEST_MENTIONING_REVIEWS} reviews")
        .when(F.col("refit").isNull(), f"too little evidence to refit: fewer than {FEWEST_REFIT_REVIEWS} rated reviews")
        .when(~same_side, "no refit score: the context's ratings pull against what is said of the entity")
    )
    return pairs.select(
        "context",
        "entity",
        F.when(enough & same_side, F.col("refit")).alias("refit_score"),
        F.when(enough, F.col("mean")).alias("mention_score"),
        F.when(enough, F.col("low")).alias("mention_low"),
        F.when(enough, F.col("high")).alias("mention_high"),
        F.expr("coalesce(mentions, 0) as mentions"),
        F.expr("coalesce(quotes, array()) as quotes"),
        note.alias("note"),
    )
