"""The tables of docs/performance.md. A figure is the median of the finished rounds; a ratio is taken in each."""

from __future__ import annotations

from statistics import median

from harness import MEMORY_TITLES, ROUNDS, Results, growth, table
from results_page import title_of

SMALL = 25_000
LARGE = 250_000
SENTENCES_A_REVIEW = 12.57
RACES = {
    "accurate": (20, 620),
    "cascade": (20, 1_520),
    "fast": (SMALL, LARGE),
    "topics": (SMALL, LARGE),
    "vader": (SMALL, LARGE),
    "paper": (SMALL, LARGE),
    "distilbert": (20, 320),
    "distilbert-int8": (20, 620),
}
"""Each contender's two corpus sizes. The larger adds at least ten seconds."""
TITLES = {
    "topics": "`fast`, clauses with topics",
    "vader": "VADER",
    "distilbert": "DistilBERT SST-2",
    "distilbert-int8": "DistilBERT SST-2, in our int8",
}
CLUSTER_CORES = 64
CORE_HOUR_DOLLARS = 0.04


def _title(name: str) -> str:
    return TITLES.get(name) or title_of(name)


def _rates(results: Results, name: str) -> dict[int, float]:
    """Sentences a second once started, by round: what the larger corpus adds to the smaller."""
    rates = {}
    for turn in ROUNDS:
        small, large = (results.get(f"{name}-{size}-{turn}") for size in RACES[name])
        if small and large:
            rates[turn] = (large["sentences"] - small["sentences"]) / (large["seconds"] - small["seconds"])
    if not rates:
        raise LookupError(name)
    return rates


def _timed(results: Results) -> list[str]:
    """The contenders that have a finished round."""
    return [name for name, (_, larger) in RACES.items() if f"{name}-{larger}-1" in results]


def _median_ratio(above: dict[int, float], below: dict[int, float]) -> float:
    return median(above[turn] / below[turn] for turn in above.keys() & below.keys())


def _rounded(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def cost(results: Results) -> str:
    rows = []
    for name in _timed(results):
        rates = _rates(results, name)
        against = [_median_ratio(rates, _rates(results, peer)) for peer in ("distilbert", "vader")]
        rows.append([_title(name), *map(_rounded, (median(rates.values()), *against)), len(rates)])
    return table(["", "Sentences a second", "Times DistilBERT", "Times VADER", "Rounds"], rows)


def hundred_million(results: Results) -> str:
    rows = []
    for name in _timed(results):
        core_hours = 2 * 1e8 * SENTENCES_A_REVIEW / median(_rates(results, name).values()) / 3600
        figures = (core_hours, core_hours / CLUSTER_CORES, core_hours * CORE_HOUR_DOLLARS)
        rows.append([_title(name), *(_rounded(figure, 2) for figure in figures)])
    return table(["", "Core-hours", f"Hours on {CLUSTER_CORES} cores", f"Dollars, at {CORE_HOUR_DOLLARS} each"], rows)


def whole_job(results: Results) -> str:
    def seconds(name: str) -> dict[int, float]:
        return {turn: results[f"{name}-{LARGE}-{turn}"]["seconds"] for turn in _rates(results, name)}

    rows = []
    for name in ("fast", "topics", "vader"):
        sooner = _median_ratio(seconds("vader"), seconds(name))
        rows.append([_title(name), f"{median(seconds(name).values()):.0f}", f"{sooner:.1f}"])
    return table(["", "Seconds", "Times sooner"], rows)


def memory(results: Results) -> str:
    def peak(name: str, size: int, role: str) -> float:
        return median(results[f"{name}-{size}-{turn}"]["peak_mb"][role] for turn in _rates(results, name))

    rows = [
        [_title(name), *(growth(peak(name, SMALL, role), peak(name, LARGE, role)) for role in MEMORY_TITLES)]
        for name in ("fast", "topics")
    ]
    return table(["", *MEMORY_TITLES.values()], rows)


def precision(results: Results) -> str:
    return table(["", "`starter`"], [[name, f"{value:.3f}"] for name, value in results["precision"].items()])


def stages(results: Results) -> str:
    costs = results["stages"]
    whole = 2e6 / median(_rates(results, "topics").values())
    costs = costs | {"The rest: reading, checking, writing and looking for new problems": whole - sum(costs.values())}
    rows = [[stage, f"{cost:.1f}"] for stage, cost in costs.items()]
    return table([_title("topics"), "Core-microseconds a sentence"], rows)


TABLES = (cost, hundred_million, whole_job, stages, precision, memory)
