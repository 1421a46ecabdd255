"""The tables of docs/performance.md."""

from __future__ import annotations

from typing import Any

from harness import Results, table

SMALL, LARGE, HUGE = 25_000, 250_000, 1_000_000
FEW, SOME = 20, 420
MODELS = {"paper": "imdb-paper-0", "fast": "imdb-fast", "accurate": "imdb-accurate"}
# Each contender's two corpus sizes, and the peer that it is compared with.
RACES = {
    **dict.fromkeys(("vader", "paper", "fast"), ((SMALL, LARGE), "vader")),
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


def _finished(results: Results, name: str) -> bool:
    return all(f"{name}-{size}" in results for size in RACES[name][0])


def units(results: Results) -> str:
    runs = {"sentence": results[f"fast-{SMALL}"], **{unit: results[f"fast-{unit}"] for unit in ("clause", "review")}}
    return table(
        ["`--unit`", "Whole process"], [[f"`{unit}`", f"{run['seconds']:.0f} s"] for unit, run in runs.items()]
    )


def race(results: Results) -> str:
    rows = []
    for name, ((_, size), peer) in RACES.items():
        cells = ["not measured", "", "", "", ""]
        if _finished(results, name):
            speed, seconds = _rate(results, name), results[f"{name}-{size}"]["seconds"]
            cells = [f"{speed:,.0f}", "", f"{size:,}", f"{seconds:.0f} s", ""]
            if _finished(results, peer):
                cells[1] = f"{speed / _rate(results, peer):.1f}"
                cells[4] = f"{results[f'{peer}-{size}']['seconds'] / seconds:.1f}"
        rows.append([TITLES.get(name, f"`{name}`"), *cells])
    return table(
        ["", "Sentences a second, once started", "Against the peer", "Reviews", "Whole process", "Times sooner"], rows
    )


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
    return table(
        ["Job", "Seconds", *_MEMORY], [*rows, row("score", results[f"paper-{SMALL}"], results[f"paper-{LARGE}"])]
    )


def limits(results: Results) -> str:
    runs = [(LARGE, 1, results["one-core"]), (LARGE, 2, results[f"fast-{LARGE}"]), (HUGE, 2, results[f"fast-{HUGE}"])]
    rows = [
        [f"{reviews:,}", cores, f"{run['seconds']:.0f}", *(f"{megabytes:,}" for megabytes in run["peak_mb"].values())]
        for reviews, cores, run in runs
    ]
    return table(["Reviews", "Pinned cores", "Seconds", *_MEMORY], rows)


def precision(results: Results) -> str:
    return table(["", "`accurate`"], [[name, f"{value:.3f}"] for name, value in results["precision"].items()])


def stages(results: Results) -> str:
    costs = results["stages"]
    rows = [[stage, *(f"{each[stage]:.1f}" for each in costs.values())] for stage in costs["paper"]]
    if all(_finished(results, preset) for preset in costs):
        rest = (2e6 / _rate(results, preset) - sum(each.values()) for preset, each in costs.items())
        rows.append(["The rest: Spark's reading, checking and writing", *(f"{each:.1f}" for each in rest)])
    return table(["Core-microseconds a sentence", *(f"`{preset}`" for preset in costs)], rows)


def estimate(results: Results) -> str:
    sentences = 1e8 * results[f"paper-{LARGE}"]["sentences"] / LARGE
    rows = [
        [f"`{name}`", f"{2 * sentences / _rate(results, name) / 3600:,.0f}"]
        for name in MODELS
        if _finished(results, name)
    ]
    return table(["Preset", "Core-hours (estimate)"], rows)


TABLES = (units, race, stages, precision, growth, limits, estimate)
