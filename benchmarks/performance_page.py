"""The tables of docs/performance.md."""

from __future__ import annotations

from typing import Any

from harness import Results, table

SMALL, LARGE = 25_000, 250_000
SENTENCES_A_REVIEW = 12.57
FEW, SOME = 20, 420
MODELS = {"fast": "imdb-fast", "accurate": "imdb-accurate"}
# Each contender's two corpus sizes, and the peer that it is compared with.
RACES = {
    **dict.fromkeys(("vader", "fast"), ((SMALL, LARGE), "vader")),
    **dict.fromkeys(("distilbert", "distilbert-int8", "accurate"), ((FEW, SOME), "distilbert")),
}
TITLES = {
    "vader": "Punkt + VADER",
    "distilbert": "Punkt + DistilBERT pipeline",
    "distilbert-int8": "Punkt + DistilBERT, our int8",
}
JOBS = ("prepare", "pretrain", "embed", "train")
_MEMORY = ["Python driver, MB", "JVM, MB", "Largest Python worker, MB"]


def _rate(results: Results, name: str) -> float:
    """Sentences a second once started: what the larger corpus adds to the smaller."""
    small, large = (results[f"{name}-{size}"] for size in RACES[name][0])
    return float((large["sentences"] - small["sentences"]) / (large["seconds"] - small["seconds"]))


def units(results: Results) -> str:
    runs = {"sentence": results[f"fast-{SMALL}"], **{unit: results[f"fast-{unit}"] for unit in ("clause", "review")}}
    return table(
        ["`--unit`", "Whole process"], [[f"`{unit}`", f"{run['seconds']:.0f} s"] for unit, run in runs.items()]
    )


def _race(results: Results, peer: str) -> str:
    rows = []
    for name, size in ((name, sizes[1]) for name, (sizes, own) in RACES.items() if own == peer):
        speed, seconds = _rate(results, name), results[f"{name}-{size}"]["seconds"]
        rates = [f"{speed:,.0f}", f"{speed / _rate(results, peer):.1f}"]
        whole = [f"{seconds:.0f} s", f"{results[f'{peer}-{size}']['seconds'] / seconds:.1f}"]
        hours = float(f"{2 * 1e8 * SENTENCES_A_REVIEW / speed / 3600:.2g}")
        rows.append([TITLES.get(name, f"`{name}`"), *rates, *whole, f"{hours:,g}"])
    header = ["Sentences a second, once started", "Against the peer", "Whole process", "Times sooner", "Core-hours"]
    return table(["", *header], rows)


def lexicon(results: Results) -> str:
    return _race(results, "vader")


def transformers(results: Results) -> str:
    return _race(results, "distilbert")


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
    rows = [[f"{n:,}", *(f"{mb:,}" for mb in results[f"fast-{n}"]["peak_mb"].values())] for n in (SMALL, LARGE)]
    return table(["Reviews", *_MEMORY], rows)


def precision(results: Results) -> str:
    return table(["", "`accurate`"], [[name, f"{value:.3f}"] for name, value in results["precision"].items()])


def stages(results: Results) -> str:
    costs = results["stages"]
    costs = costs | {"The rest: reading, checking and writing": 2e6 / _rate(results, "fast") - sum(costs.values())}
    return table(["`fast`", "Core-microseconds a sentence"], [[stage, f"{cost:.1f}"] for stage, cost in costs.items()])


TABLES = (units, lexicon, transformers, stages, precision, growth, memory)
