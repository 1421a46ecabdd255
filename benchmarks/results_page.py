"""The tables of docs/results.md."""

from __future__ import annotations

from statistics import mean
from typing import Any

from harness import Results, table

DOMAINS = {"imdb": "IMDb", "amazon": "Amazon", "yelp": "Yelp"}
PRESETS = ("accurate", "fast", "paper")
SEEDS = (0, 1, 2)
HEADLINE_MODELS = ("accurate", "cascade", "fast", "paper")
CASCADE_SHARE = 0.45
TITLES = {"cascade": f"`accurate`, `cascade.share={CASCADE_SHARE}`"}
METHODS = {
    "bow_reviews": "Bag of words, by review",
    "bow_sentences": "Bag of words, by sentence",
    "embeddings": "Review embeddings",
    "gicf": "GICF (`paper`)",
}
_HEADLINE = [
    *((domain, "uci", "accuracy") for domain in DOMAINS),
    ("imdb", "spot", "macro_f1"),
    ("yelp", "spot", "macro_f1"),
]


def title_of(preset: str) -> str:
    return TITLES.get(preset, f"`{preset}`")


def _runs(results: Results, domain: str, preset: str) -> list[Any]:
    return [run for name, run in results.items() if f"{name}-".startswith(f"{domain}-{preset}-")]


def _cell(figures: list[Any]) -> str:
    """The mean over seeds of a figure and of its interval's ends."""
    if not figures:
        return "not measured"
    if None in figures:
        return ""
    value, low, high = (100 * mean(figure[end] for figure in figures) for end in ("value", "low", "high"))
    return f"{value:.1f} ({low:.1f}–{high:.1f})"


def _test_accuracy(run: Any) -> Any:
    ends = {
        end: run["metrics"].get(f"test.verdict_accuracy{suffix}")
        for end, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    }
    return None if ends["value"] is None else ends


def headline(results: Results) -> str:
    rows = []
    for preset in HEADLINE_MODELS:
        if not _runs(results, "imdb", preset):
            continue
        figures = [
            [run.get(kind, {}).get(name) for run in _runs(results, domain, preset)] for domain, kind, name in _HEADLINE
        ]
        figures.append([_test_accuracy(run) for run in _runs(results, "imdb", preset)])
        rows.append([title_of(preset), *map(_cell, figures)])
    for peer in results.get("imdb-peers", {}):
        rows.append(
            [peer, *(_cell([results[f"{domain}-peers"][peer][kind][name]]) for domain, kind, name in _HEADLINE), ""]
        )
    return table(["Model", "UCI IMDb", "UCI Amazon", "UCI Yelp", "SPOT IMDb", "SPOT Yelp", "IMDb test reviews"], rows)


def _share(value: float | None) -> str:
    if value is None:
        return ""
    return f"{100 * value:.1f}"


def clauses(results: Results) -> str:
    models = {
        title_of(preset): {domain: results[f"{domain}-{preset}"] for domain in DOMAINS}
        for preset in ("accurate", "cascade", "fast")
    }
    models |= {
        peer: {domain: results[f"{domain}-peers"][peer] for domain in DOMAINS} for peer in results.get("imdb-peers", {})
    }
    rows = []
    for title, runs in models.items():
        hidden = mean(runs[domain][kind]["hidden"] for domain in ("imdb", "yelp") for kind in ("spot", "clauses"))
        shares = (hidden, runs["yelp"]["mixed"], runs["amazon"].get("requests"))
        f1s = ([runs[domain]["clauses"]["macro_f1"]] for domain in ("imdb", "yelp"))
        rows.append([title, *map(_cell, f1s), *map(_share, shares)])
    return table(["Model", "SPOT IMDb clauses", "SPOT Yelp clauses", "Hidden complaints", "Mixed", "Requests"], rows)


def languages(results: Results) -> str:
    run = results["apps"]
    row = [f"{run['reviews']:,}", _cell([run["accuracy"]], 85), _cell([run["balanced_accuracy"]])]
    return table(["Held-out reviews not in English", "Accuracy of `verdict`", "Balanced accuracy"], [row])


def reproduction(results: Results) -> str:
    runs = [results[f"imdb-paper-{seed}"] for seed in SEEDS]

    def by_seed(values: list[float]) -> str:
        return f"{mean(values):.2%} (seeds: {', '.join(f'{value:.1%}' for value in values)})"

    metrics = runs[0]["metrics"]
    rows = [
        ["Training sentences", f"{metrics['prepare.sentences']:,.0f}", "311,919"],
        ["Vocabulary", f"{metrics['prepare.vocabulary']:,.0f}", "29,493"],
        ["Sentence accuracy", by_seed([run["uci"]["accuracy"]["value"] for run in runs]), "85.5%"],
        ["Test review accuracy", by_seed([run["metrics"]["test.accuracy"] for run in runs]), "88.47%"],
        [
            "Sentences outside the band of 0.048",
            by_seed([run["metrics"]["validation.coverage"] for run in runs]),
            "76.2%",
        ],
        ["The train job", f"{min(run['metrics']['seconds.train'] for run in runs):.0f} s (best seed)", "3 minutes"],
        ["The whole `gicf run`, with scores and report", f"{runs[0]['seconds']:.0f} s", ""],
    ]
    return table(["", "`paper` preset", "The paper"], rows)


def coverage(results: Results) -> str:
    names = ("accuracy", "precision_at_76")
    if not _runs(results, "imdb", "paper"):
        raise LookupError
    rows = [
        [f"`{preset}`", *(_cell([run["uci"][name] for run in _runs(results, "imdb", preset)]) for name in names)]
        for preset in PRESETS
    ]
    rows += [
        [peer, *(_cell([figures["uci"][name]]) for name in names)]
        for peer, figures in results.get("imdb-peers", {}).items()
    ]
    rows += [["The paper, as published", 85.5, 92.6], ["Socher et al., as the paper reports it", 84.5, 84.7]]
    return table(["Model", "All sentences", "The surest 76.2%"], rows)


def slides(results: Results) -> str:
    def part(kind: str, name: str, title: str) -> str:
        rows = [
            [label, *(_cell([results[f"{domain}-baselines"][kind][method][name]]) for domain in DOMAINS)]
            for method, label in METHODS.items()
        ]
        return table([title, *DOMAINS.values()], rows)

    parts = [
        ("test", "accuracy", "Test reviews, accuracy"),
        ("test", "auc", "Test reviews, AUC"),
        ("uci", "accuracy", "UCI sentences, accuracy"),
    ]
    plots = [
        f"![ROC curves on the UCI {title} sentences](images/roc-{domain}.png)" for domain, title in DOMAINS.items()
    ]
    return "\n\n".join([*(part(*each) for each in parts), table(list(DOMAINS.values()), [plots])])


def similarity(results: Results) -> str:
    rows = []
    for preset in PRESETS:
        for domain, title in DOMAINS.items():
            pair = _runs(results, domain, preset)[0], results[f"{domain}-ablations"][f"{preset}-no-similarity"]
            sentences = " / ".join(f"{100 * run['uci']['accuracy']['value']:.1f}" for run in pair)
            reviews = " / ".join(f"{100 * run['metrics']['validation.balanced_accuracy']:.1f}" for run in pair)
            rows.append([f"`{preset}`", title, f"{pair[0]['metrics']['train.group_weight']:g}", sentences, reviews])
    return table(
        ["Preset", "Domain", "Lambda", "UCI sentences, with / without", "Validation reviews, with / without"], rows
    )


def neutral(results: Results) -> str:
    rows = []
    for preset in PRESETS:
        measured = {domain: runs[0] for domain in ("imdb", "yelp") if (runs := _runs(results, domain, preset))}
        for domain, run in measured.items():
            shares = (f"{share:.0%}" for share in run["spot"]["called_neutral"])
            band = f"{run['metrics']['train.neutral_band']:.3f}"
            rows.append([f"`{preset}`", DOMAINS[domain], band, *shares, _cell([run["spot"]["macro_f1_own_band"]])])
    return table(
        ["Preset", "SPOT", "Band", "Neutral sentences called neutral", "Others called neutral", "Macro-F1"], rows
    )


def figure3(results: Results) -> str:
    by_preset = results["figure3"]
    rows = [
        [" ".join(each[0]["sentence"].split()[:4]) + " …", *(f"{row['score']:.2f} {row['label']}" for row in each)]
        for each in zip(*by_preset.values(), strict=True)
    ]
    return table(["Sentence", *(f"`{preset}`" for preset in by_preset)], rows)


def training_time(results: Results) -> str:
    def minutes(domain: str, preset: str) -> float:
        metrics = _runs(results, domain, preset)[0]["metrics"]
        own = (
            sum(
                metrics.get(f"seconds.{job}", 0) for job in ("prepare", "teach", "pretrain", "embed", "distil", "train")
            )
            / 60
        )
        return float(own + (minutes(domain, "accurate") if preset == "fast" else 0))

    rows = [
        [
            f"`{preset}`",
            *(f"{minutes(domain, preset):.1f}" if _runs(results, domain, preset) else "" for domain in DOMAINS),
        ]
        for preset in PRESETS
        if _runs(results, "imdb", preset)
    ]
    return table(["Minutes from prepare to train", *DOMAINS.values()], rows)


TABLES = (
    headline,
    clauses,
    languages,
    training_time,
    reproduction,
    coverage,
    figure3,
    slides,
    similarity,
    neutral,
)
