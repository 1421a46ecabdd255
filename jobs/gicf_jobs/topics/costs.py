"""Star costs on Spark: a regression for each group, fitted from small matrices that the executors add up."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from gicf_core.arrays import Floats
from gicf_core.metrics import Estimate
from gicf_core.topics.statistics import CostModel, design_matrix
from gicf_jobs.spark.session import task_slots

MOST_TASKS = 32
"""Each task sends the driver a matrix for every regression. A round number; not tuned."""


class Regression(NamedTuple):
    """Which reviews one fit covers: those of a group, described by their topics or by their themes."""

    level: str
    group: int


Summand = Callable[[Regression, Floats, Floats], Floats]
"""From some reviews' design matrix and ratings, their part of a sum. It has as many columns as the design matrix."""


def star_costs(rated: DataFrame, topics: int) -> dict[tuple[str, int, int], Estimate]:
    """Return the costs that can be estimated, by level, topic's or theme's number, and group.

    `rated` has `level`, `group`, `rating` and `complaints`, an array of numbers below `topics`. The first pass over it
    fits the models, and the second measures their errors.
    """

    def products(_: Regression, design: Floats, ratings: Floats) -> Floats:
        """X'X, with X'y as a last row."""
        return np.vstack([design.T @ design, ratings @ design])

    sums = _sum_by_regression(rated, topics, products)
    models = {regression: CostModel.fit(total[:-1], total[-1]) for regression, total in sums.items()}

    def scatter(regression: Regression, design: Floats, ratings: Floats) -> Floats:
        return models[regression].scatter(design, ratings)

    costs = {}
    for regression, total in _sum_by_regression(rated, topics, scatter).items():
        for number, cost in enumerate(models[regression].costs(total)):
            if cost is not None:
                costs[regression.level, number, regression.group] = cost
    return costs


def _sum_by_regression(rated: DataFrame, topics: int, summand: Summand) -> dict[Regression, Floats]:
    """Add up `summand` over each regression's reviews: first within each task, and then on the driver."""

    def sum_in_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        sums: dict[Regression, Floats] = {}
        for batch in batches:
            design = design_matrix(batch["complaints"].to_pylist(), topics)
            ratings = batch["rating"].to_numpy()
            for regression, members in _rows_by_regression(batch).items():
                sums[regression] = sums.get(regression, 0) + summand(regression, design[members], ratings[members])
        rows = [{**regression._asdict(), "sum": total.tobytes()} for regression, total in sums.items()]
        schema = pa.schema({"level": pa.string(), "group": pa.int32(), "sum": pa.binary()})
        yield pa.RecordBatch.from_pylist(rows, schema)

    in_few_tasks = rated.coalesce(min(MOST_TASKS, task_slots(rated.sparkSession)))
    totals: dict[Regression, Floats] = {}
    for row in in_few_tasks.mapInArrow(sum_in_task, "level string, group int, sum binary").toLocalIterator():
        regression = Regression(row["level"], row["group"])
        totals[regression] = totals.get(regression, 0) + np.frombuffer(row["sum"]).reshape(-1, topics + 1)
    return totals


def _rows_by_regression(batch: pa.RecordBatch) -> dict[Regression, list[int]]:
    rows: dict[Regression, list[int]] = {}
    for index, (level, group) in enumerate(zip(batch["level"].to_pylist(), batch["group"].to_pylist(), strict=True)):
        rows.setdefault(Regression(level, group), []).append(index)
    return rows
