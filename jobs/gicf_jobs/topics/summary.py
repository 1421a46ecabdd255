"""From rows with topics to the tables that answer: `summary`, `trend` and the alerts. Every count is of reviews."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.arrays import Floats
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.statistics import CostModel, design, find_alerts, share_interval
from gicf_jobs.inference.periods import Periods
from gicf_jobs.inference.quoting import unfitness
from gicf_jobs.spark.session import held, task_slots
from gicf_jobs.topics.assigning import RAISED

MOST_GROUPS = 100
BLANK_GROUP = "(blank)"
QUOTES, QUOTE_CHARS = 3, 300
COUNTS = ("reviews", "complaints", "requests", "praises")
_ALL = -1
"""As a topic's number: every review."""

Rows = list[dict[str, Any]]
Group = str | None


@dataclass(frozen=True)
class Answer:
    summary: Rows
    trend: Rows
    alerts: Rows
    period: str | None


def summarise(mentions: DataFrame, catalogue: Catalogue) -> Answer:
    """`mentions` has review_id, group, rating, date, text, score, kind and topic."""
    keys = [topic.key for topic in catalogue.topics]
    largest = mentions.where("group is not null").groupBy("group").agg(F.countDistinct("review_id").alias("size"))
    groups = [row[0] for row in largest.orderBy(F.desc("size"), "group").take(MOST_GROUPS)]
    rows = mentions.withColumns(
        {
            "number": (F.array_position(F.array(*map(F.lit, keys)), F.col("topic")) - 1).cast("int"),
            # Null stands for all the groups together.
            "groups": F.when(F.col("group").isin(groups), F.array(F.lit(None), "group")).otherwise(
                F.array(F.lit(None))
            ),
        }
    )
    by_kind = {name: f"kind = '{name[:-1]}'" for name in COUNTS[1:]}
    sets = [
        F.expr(f"collect_set(if({kind}, number, null)) as {name}")
        for name, kind in {"reviews": "true", **by_kind}.items()
    ]
    reviews = rows.groupBy("review_id", "groups", "rating", "date").agg(*sets).drop("review_id")
    with held(reviews):
        dated = reviews.selectExpr("count(date)", Periods.USUAL_DAYS).collect()[0]
        periods = Periods.choose(dated[0], dated[1], most=36, reviews_each=50)
        placed = reviews.select("*", F.explode("groups").alias("group"), periods.start().alias("period"))
        raised = placed.withColumn("number", F.explode(F.array_append("reviews", _ALL)))
        counted = raised.groupBy("number", "group", "period").agg(
            F.count("*"), *(F.count_if(F.array_contains(name, F.col("number"))) for name in COUNTS[1:])
        )
        cells = {tuple(row[:3]): np.array(row[3:]) for row in counted.collect()}
        costs = _star_costs(placed.where("rating is not null").select("group", "rating", "complaints"), len(keys))

    totals: dict[tuple[int, Group], Any] = defaultdict(lambda: np.zeros(len(COUNTS), dtype=int))
    for (number, group, _), counts in cells.items():
        totals[number, group] += counts
    quotes, starts, nothing = (
        _quotes(rows, catalogue),
        sorted({cell[2] for cell in cells} - {None}),
        np.zeros(len(COUNTS), dtype=int),
    )
    summary, trend, series = [], [], {}
    for number in sorted(range(len(keys)), key=lambda number: -totals[number, None][1]):
        for group in (None, *groups):
            about = {"topic": keys[number], "name": catalogue.topics[number].name, "group": group}
            cost = dict(
                zip(("star_cost", "star_cost_low", "star_cost_high"), costs[group][number] or [None] * 3, strict=True)
            )
            figures = _figures(totals[number, group], totals[_ALL, group][0])
            summary.append({**about, **figures, **cost, "quotes": quotes.get((number, group), [])})
            own, volumes = ([cells.get((each, group, start), nothing) for start in starts] for each in (number, _ALL))
            series[tuple(about.items())] = np.array([each[1] for each in own]), np.array([each[0] for each in volumes])
            by_period = zip(starts, own, volumes, strict=True)
            trend += [
                {**about, "period": start, **_figures(each, total[0])} for start, each, total in by_period if total[0]
            ]
    alerts = [
        {
            **dict(alert.series),
            "period": starts[alert.period],
            "complaints": alert.complaints,
            "expected": alert.expected,
        }
        for alert in sorted(find_alerts(series), key=lambda alert: (-alert.period, alert.expected - alert.complaints))
    ]
    return Answer(summary, trend, alerts, periods.unit)


def _figures(counts: Any, all_reviews: int) -> dict[str, Any]:
    complaints, total = int(counts[1]), int(all_reviews)
    low, high = share_interval(complaints, total)
    shares = {"complaint_share": complaints / total, "complaint_share_low": low, "complaint_share_high": high}
    return {**dict(zip(COUNTS, counts.tolist(), strict=True)), "all_reviews": total, **shares}


def _star_costs(rated: DataFrame, topics: int) -> dict[Group, list[tuple[float, float, float] | None]]:
    """Two passes, each bringing one small matrix for each group to the driver."""
    sums = _sum_by_group(rated, topics, lambda _, rows, ratings: np.vstack([rows.T @ rows, ratings @ rows]))
    models = {group: CostModel.fit(total[:-1], total[-1]) for group, total in sums.items()}
    scatters = _sum_by_group(rated, topics, lambda group, rows, ratings: models[group].scatter(rows, ratings))
    return defaultdict(
        lambda: [None] * topics, {group: model.costs(scatters[group]) for group, model in models.items()}
    )


def _sum_by_group(
    rated: DataFrame, topics: int, part: Callable[[Group, Floats, Floats], Floats]
) -> dict[Group, Floats]:
    def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        sums: dict[Group, Any] = defaultdict(int)
        for batch in batches:
            groups, rows = np.array(batch["group"].to_pylist()), design(batch["complaints"].to_pylist(), topics)
            for group in set(groups.tolist()):
                sums[group] += part(group, rows[groups == group], batch["rating"].to_numpy()[groups == group])
        packed = pa.array([total.tobytes() for total in sums.values()], pa.binary())
        yield pa.record_batch({"group": pa.array([*sums], pa.string()), "sum": packed})

    totals: dict[Group, Any] = defaultdict(int)
    few = rated.coalesce(min(32, task_slots(rated.sparkSession)))
    for group, packed in few.mapInArrow(add_up, "group string, sum binary").toLocalIterator():
        totals[group] += np.frombuffer(packed).reshape(-1, topics + 1)
    return totals


def _quotes(rows: DataFrame, catalogue: Catalogue) -> dict[tuple[int, Group], list[str]]:
    """Of the complaints and requests that make good quotes, the lowest-scoring."""
    raised = rows.where(f"number is not null and {RAISED}").select("*", F.explode("groups").alias("of"))
    raised = raised.withColumn("unfit", unfitness("text", {topic.key: topic.name for topic in catalogue.topics}))
    distinct = raised.groupBy("number", "of", "unfit", F.expr(f"left(text, {QUOTE_CHARS}) as quote")).agg(
        F.expr("min(score) as score")
    )
    place = "row_number() over (partition by number, `of` order by unfit, score, quote)"
    quotes = defaultdict(list)
    for row in sorted(
        distinct.withColumn("place", F.expr(place)).where(F.col("place") <= QUOTES).collect(),
        key=lambda row: row["place"],
    ):
        quotes[row["number"], row["of"]].append(row["quote"])
    return quotes
