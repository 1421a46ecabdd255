"""Measure labels and kinds on everyday opinions, for docs/starter.md.

    python benchmarks/labels.py --data DATA --work DIR

Two files beside this one hold test cases. fresh_opinions.jsonl is model-written, without sight of gicf's rules or
examples. app_clauses.csv places 2,000 random clauses of DATA/apps in their reviews, each with a model-labelled kind.
The starter learned from none of those reviews.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import opinions
import pandas as pd
from harness import DOCS, Cells, Results, gicf_here, measure_and_fill, table
from sklearn.metrics import f1_score

from gicf_core import SentimentModel

HERE = Path(__file__).parent
PROBLEM_SETS = ("bank", "fashion", "airline", "hotels", "laptops")
CORPUS_SIZES = (1_000, 3_000, 8_672)
"""The last is all of the app reviews."""
COMPARED_REVIEWS = 900
"""The labels of this many reviews are compared between a model and the one trained with a tenth more."""


def passes(model: SentimentModel, case: dict[str, Any]) -> bool:
    """Whether the model gives a case its `sentences`, its `label` or its `kinds`, whichever it has."""
    if "kinds" in case:
        return set(case["kinds"]) <= set(model.score_reviews([case["text"]], "clause")["kind"].to_pylist())
    rows = model.score_reviews([case["text"]])
    if "sentences" in case:
        return rows["sentence"].to_pylist() == case["sentences"]
    return set(rows["label"].to_pylist()) == {case["label"]}


def on_cases(path: Path, model: SentimentModel) -> dict[str, list[int]]:
    """For each kind of case, how many pass and how many there are."""
    cases = [row.dropna().to_dict() for _, row in pd.read_json(path, lines=True).iterrows()]
    passed = pd.Series([passes(model, case) for case in cases]).groupby([case["kind"] for case in cases], sort=False)
    return {kind: [int(each.sum()), len(each)] for kind, each in passed}


def complaining_f1(path: Path, model: SentimentModel) -> float:
    """The reviews that have any complaint or request, against those in which people marked one."""
    reviews = pd.read_json(path, lines=True)
    rows = model.score_reviews(reviews["text"], "review").to_pandas()
    complaining = rows["review_index"][rows["complaints"] + rows["requests"] > 0]
    return float(100 * f1_score(reviews["complains"], reviews.index.isin(complaining)))


class Labels:
    def __init__(self, data: Path, work: Path) -> None:
        self.data = data
        self.work = work
        self.apps = pd.read_parquet(data / "apps").sample(frac=1, random_state=0)

    @cached_property
    def starter(self) -> SentimentModel:
        return SentimentModel.load("starter")

    def cases(self) -> dict[str, Any]:
        shared = on_cases(self.data.parent / "inputs" / "opinions.jsonl", self.starter)
        return {"shared": shared, "fresh": on_cases(HERE / "fresh_opinions.jsonl", self.starter)}

    def complaining(self, name: str) -> float:
        return complaining_f1(self.data / "problems" / f"{name}.jsonl", self.starter)

    def starter_figures(self) -> dict[str, Any]:
        folder = self.data / "sentences"
        uci = {}
        for site, file_name in (("IMDb", "imdb"), ("Amazon", "amazon_cells"), ("Yelp", "yelp")):
            figures = opinions.on_labelled(folder / "uci" / f"{file_name}_labelled.txt", self.starter, site)
            uci[site] = 100 * figures["accuracy"]["value"]
        return {
            "uci": uci,
            "mixed": 100 * opinions.on_mixed(folder / "tuning" / "mixed.csv", self.starter),
            "forum_requests": 100 * opinions.on_requests(folder / "tuning" / "requests.csv", self.starter),
            "app_requests": self._app_requests(self.starter),
        }

    def trained(self, size: int) -> dict[str, Any]:
        """Train on `size` app reviews, and on a tenth fewer."""
        earlier = self._train(round(size / 1.1))
        model = self._train(size)
        texts = self.apps["text"][:COMPARED_REVIEWS]
        before, after = (np.array(each.score_reviews(texts)["label"]) for each in (earlier, model))
        fresh = on_cases(HERE / "fresh_opinions.jsonl", model)
        return {
            "praise": fresh["plain praise"],
            "facts": fresh["plain fact"],
            "changed": 100 * float(np.mean(before != after)),
            "app_requests": self._app_requests(model),
        }

    def _train(self, size: int) -> SentimentModel:
        reviews = self.work / f"apps-{size}.parquet"
        self.apps[:size].to_parquet(reviews, index=False)
        gicf_here("run", "--input", reviews, "--workdir", reviews.with_suffix(""), "--no-score")
        return SentimentModel.load(reviews.with_suffix("") / "model")

    def _app_requests(self, model: SentimentModel) -> dict[str, float]:
        """F1 on each of the two parts that chose no setting, of 400 and 800 clauses."""
        clauses = pd.read_csv(HERE / "app_clauses.csv", dtype={"review_id": str}).query("part != 'tuning'")
        reviews = dict(zip(self.apps["review_id"].astype(str), self.apps["text"], strict=True))
        texts = [reviews[row.review_id][row.start : row.end] for row in clauses.itertuples()]
        rows = model.score_reviews(texts, "review").to_pandas()
        clauses["is_called"] = np.isin(np.arange(len(texts)), rows["review_index"][rows["requests"] > 0])
        return {
            part: 100 * f1_score(own["kind"] == "request", own["is_called"]) for part, own in clauses.groupby("part")
        }


def _out_of(counts: list[int] | None) -> str:
    return f"{counts[0]} of {counts[1]}" if counts else ""


def _requests_cell(figures: dict[str, float]) -> str:
    return f"{figures['first']:.0f} / {figures['second']:.0f}"


def cases(results: Results) -> str:
    shared, fresh = results["cases"]["shared"], results["cases"]["fresh"]
    rows = [[kind, _out_of(shared.get(kind)), _out_of(counts)] for kind, counts in fresh.items()]
    return table(["Kind of case", "`opinions.jsonl`", "Fresh cases"], rows)


def figures(results: Results) -> str:
    starter = results["starter"]
    complaining = [results[f"complaining-{name}"] for name in PROBLEM_SETS]
    rows = [
        [f"UCI accuracy: {' / '.join(starter['uci'])}", " / ".join(f"{each:.1f}" for each in starter["uci"].values())],
        [
            f"Complaining reviews, F1: {' / '.join(PROBLEM_SETS)}",
            " / ".join(f"{each:.0f}" for each in complaining) + f": **{np.mean(complaining):.1f}**",
        ],
        ["Terms of mixed sentences on the right side", f"{starter['mixed']:.1f}"],
        ["Requests in a software forum, F1", f"{starter['forum_requests']:.1f}"],
        ["Requests in app reviews, F1: 400 / 800 clauses", _requests_cell(starter["app_requests"])],
    ]
    return table(["Measure", "`starter`"], rows)


def trained(results: Results) -> str:
    rows = []
    for size in CORPUS_SIZES:
        run = results[f"trained-{size}"]
        cells = [_out_of(run["praise"]), _out_of(run["facts"]), f"{run['changed']:.1f}%"]
        rows.append([f"{size:,}", *cells, _requests_cell(run["app_requests"])])
    header = ["Reviews", "Plain praise is positive", "Plain facts are neutral", "Labels changed by the last tenth"]
    return table([*header, "Requests, F1: 400 / 800 clauses"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    cells = Cells(given.work)
    labels = Labels(given.data.absolute(), cells.folder)
    plan: dict[str, Callable[[], Any]] = {"cases": labels.cases, "starter": labels.starter_figures}
    plan |= {f"complaining-{name}": partial(labels.complaining, name) for name in PROBLEM_SETS}
    plan |= {f"trained-{size}": partial(labels.trained, size) for size in CORPUS_SIZES}
    measure_and_fill(cells, plan, given.only, DOCS / "starter.md", [cases, figures, trained])


if __name__ == "__main__":
    main()
