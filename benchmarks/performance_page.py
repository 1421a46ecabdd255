"""The tables of docs/performance.md. A figure is the median of the rounds, and a ratio is taken within each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import mean, median
from typing import Any

from harness import ROUNDS, Results, table
from results_page import DOMAINS, title_of

SMALL, LARGE = 25_000, 250_000
SENTENCES_A_REVIEW = 12.57
MODELS = {"accurate": "accurate", "cascade": "cascade", "fast": "fast", "topics": "fast", "paper": "paper-0"}
"""Each of our contenders' runs in the accuracy benchmark."""
PEERS = {"distilbert": "DistilBERT SST-2", "vader": "VADER"}
# Each contender's two corpus sizes. The larger adds at least ten seconds.
RACES = {
    **dict.fromkeys(("vader", "fast", "topics"), (SMALL, LARGE)),
    "paper": (SMALL, 125_000),
    **{"distilbert": (20, 320), "distilbert-int8": (20, 620), "accurate": (20, 620), "cascade": (20, 1_520)},
}
TITLES = {**PEERS, "topics": "`fast`, clauses with topics", "distilbert-int8": "DistilBERT SST-2, in our int8"}
JOBS = ("prepare", "pretrain", "embed", "train")
CLUSTER_CORES, CORE_HOUR_DOLLARS = 64, 0.04
_TIMED_ONCE = ("accurate", "distilbert-int8", "paper")
"""These are slow, or far from every peer, so one round is enough."""
_ORDER = ("accurate", "cascade", "fast", "topics", "paper", "distilbert", "distilbert-int8", "vader")
_MEMORY = ["Python driver, MB", "JVM, MB", "Largest Python worker, MB"]


def _title(name: str) -> str:
    return TITLES.get(name) or title_of(name)


def rounds_of(name: str) -> Sequence[int]:
    return ROUNDS[:1] if name in _TIMED_ONCE else ROUNDS


def _median(name: str, figure: Callable[[int], float]) -> float:
    return median(map(figure, rounds_of(name)))


def _rate(results: Results, name: str, turn: int) -> float:
    """Sentences a second once started: what the larger corpus adds to the smaller."""
    small, large = (results[f"{name}-{size}-{turn}"] for size in RACES[name])
    return float((large["sentences"] - small["sentences"]) / (large["seconds"] - small["seconds"]))


def _rounded(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def _accuracy(results: Results, name: str) -> list[str]:
    if name not in PEERS and name not in MODELS.keys() - {"topics"}:
        return ["", ""]
    runs = [
        results[f"{each}-peers"][PEERS[name]] if name in PEERS else results[f"{each}-{MODELS[name]}"]
        for each in DOMAINS
    ]
    kinds = {"uci": "accuracy", "spot": "macro_f1"}
    return [f"{100 * mean(run[kind][key]['value'] for run in runs if kind in run):.1f}" for kind, key in kinds.items()]


def cost(results: Results) -> str:
    def row(name: str) -> list[str]:
        def against(peer: str) -> float:
            return _median(name, lambda turn: _rate(results, name, turn) / _rate(results, peer, turn))

        speed = _median(name, lambda turn: _rate(results, name, turn))
        return [_title(name), *_accuracy(results, name), *map(_rounded, (speed, *map(against, PEERS)))]

    return table(["", "UCI", "SPOT", "Sentences a second", "Times DistilBERT", "Times VADER"], map(row, _ORDER))


def hundred_million(results: Results) -> str:
    def row(name: str) -> list[str]:
        hours = 2 * 1e8 * SENTENCES_A_REVIEW / _median(name, lambda turn: _rate(results, name, turn)) / 3600
        return [
            _title(name),
            *(_rounded(each, 2) for each in (hours, hours / CLUSTER_CORES, hours * CORE_HOUR_DOLLARS)),
        ]

    header = ["", "Core-hours", f"Hours on {CLUSTER_CORES} cores", f"Dollars, at {CORE_HOUR_DOLLARS} a core-hour"]
    return table(header, map(row, _ORDER))


def whole_job(results: Results) -> str:
    def row(name: str) -> list[str]:
        own, peers = ([results[f"{each}-{LARGE}-{turn}"]["seconds"] for turn in ROUNDS] for each in (name, "vader"))
        sooner = median(theirs / ours for ours, theirs in zip(own, peers, strict=True))
        return [_title(name), f"{median(own):.0f}", f"{sooner:.1f}"]

    return table(["", "Seconds", "Times sooner"], map(row, ("fast", "topics", "vader")))


def growth(results: Results) -> str:
    def row(job: str, small: Any, large: Any) -> list[str]:
        pairs = [
            (small["seconds"], large["seconds"]),
            *zip(small["peak_mb"].values(), large["peak_mb"].values(), strict=True),
        ]
        return [
            job,
            *(f"{before:,.0f} → {after:,.0f} ({after / before:.2f})" if before else "" for before, after in pairs),
        ]

    rows = [row(job, results[f"jobs-{SMALL}"][job], results[f"jobs-{LARGE}"][job]) for job in JOBS]
    return table(["Job", "Seconds", *_MEMORY], rows)


def memory(results: Results) -> str:
    def row(name: str, size: int) -> list[str]:
        peaks = zip(*(results[f"{name}-{size}-{turn}"]["peak_mb"].values() for turn in ROUNDS), strict=True)
        return [_title(name), f"{size:,}", *(f"{median(each):,}" for each in peaks)]

    return table(["", "Reviews", *_MEMORY], [row(name, size) for name in ("fast", "topics") for size in (SMALL, LARGE)])


def precision(results: Results) -> str:
    return table(["", "`accurate`"], [[name, f"{value:.3f}"] for name, value in results["precision"].items()])


def stages(results: Results) -> str:
    costs, whole = results["stages"], 2e6 / _median("fast", lambda turn: _rate(results, "fast", turn))
    costs = costs | {"The rest: reading, checking and writing": whole - sum(costs.values())}
    return table(["`fast`", "Core-microseconds a sentence"], [[stage, f"{cost:.1f}"] for stage, cost in costs.items()])


TABLES = (cost, hundred_million, whole_job, stages, precision, growth, memory)
