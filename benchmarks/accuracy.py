"""Rebuild the figures of docs/results.md: python benchmarks/accuracy.py --data DATA --work DIR

DATA holds imdb/, amazon/ and yelp/ (each with train.parquet and test.parquet), apps/ and sentences/.
Finished runs are kept in DIR. `--only NAME ...` makes just those runs.
"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import opinions
import peers
import pyarrow.parquet as pq
from harness import DOCS, Cells, gicf, gicf_here, measure_and_fill
from results_page import CASCADE_SHARE, DOMAINS, PRESETS, SEEDS, TABLES

from gicf_core import SentimentModel
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.metrics import measure
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import load_settings
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.presets import apply_preset, steps_for

SENTENCES = {
    "imdb": {"uci": "uci/imdb_labelled.txt", "spot": "spot/spot-imdb-sent.txt", "tuning": "tuning/movies.csv"},
    "amazon": {"uci": "uci/amazon_cells_labelled.txt", "tuning": "tuning/laptops.csv"},
    "yelp": {"uci": "uci/yelp_labelled.txt", "spot": "spot/spot-yelp13-sent.txt", "tuning": "tuning/restaurants.csv"},
}
SENTENCES["imdb"]["clauses"], SENTENCES["yelp"]["clauses"] = "spot/spot-imdb-edus.txt", "spot/spot-yelp13-edus.txt"
FIGURE_3_REVIEW = "test/pos/1862_8"
REPORTED = ("uci", "spot", "clauses")
KINDS = (*REPORTED, "tuning")
ACCURATE_TEST_REVIEWS = 2_000


class Benchmark:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.cells = data, Cells(work)
        self.plan: dict[str, Callable[[], Any]] = {}
        for domain in DOMAINS:
            for seed in SEEDS:
                self.plan[f"{domain}-paper-{seed}"] = partial(self.train, domain, "paper", seed)
            for preset in ("accurate", "fast", "cascade"):
                self.plan[f"{domain}-{preset}"] = partial(self.train, domain, preset)
            self.plan[f"{domain}-baselines"] = partial(self.baselines, domain)
            self.plan[f"{domain}-peers"] = partial(self.peers, domain)
            self.plan[f"{domain}-ablations"] = partial(self.ablations, domain)
        self.plan["apps"] = self.apps
        self.plan["figure3"] = self.figure3

    def get(self, name: str) -> Any:
        return self.cells.get(name, self.plan[name])

    def workdir(self, domain: str, preset: str, seed: int = 0) -> Path:
        return self.cells.folder / (f"{domain}-paper-{seed}" if preset == "paper" else f"{domain}-{preset}")

    def model(self, domain: str, preset: str) -> Path:
        self.get(self.workdir(domain, preset).name)
        return self.workdir(domain, preset) / "model"

    def train(self, domain: str, preset: str, seed: int = 0) -> dict[str, Any]:
        workdir = self.workdir(domain, preset, seed)
        chosen = ["--set", f"cascade.share={CASCADE_SHARE}"] if preset == "cascade" else ["--preset", preset]
        options: list[object] = [*chosen, "--set", f"seed={seed}", "--workdir", workdir]
        if preset in ("fast", "cascade") and not workdir.exists():  # Both start from the `accurate` model.
            shutil.copytree(self.model(domain, "accurate").parent, workdir)
            for folder in ("lessons", "encoder") if preset == "cascade" else ():  # Its CNN is that of `fast`.
                shutil.copytree(self.model(domain, "fast").parent / folder, workdir / "student" / folder)
        if domain == "imdb":
            options += ["--test-input", self.data / domain / "test.parquet"]
        if preset in ("accurate", "cascade"):
            options += ["--set", f"evaluate.max_reviews={ACCURATE_TEST_REVIEWS}"]
        command = ["run", "--input", self.data / domain / "train.parquet", *options]
        is_timed = (domain, preset, seed) == ("imdb", "paper", 0)
        result = gicf(*command) if is_timed else gicf_here(*command, "--no-score")
        return result | self.on_sentences(domain, SentimentModel.load(workdir / "model"))

    def on_sentences(self, domain: str, model: Any, kinds: Iterable[str] = KINDS) -> dict[str, Any]:
        folder, files = self.data / "sentences", SENTENCES[domain]
        results = {kind: opinions.on_labelled(folder / files[kind], model, domain) for kind in kinds if kind in files}
        if domain == "yelp" and "clauses" in kinds:
            results["mixed"] = opinions.on_mixed(folder / "tuning" / "mixed.csv", model)
        if domain == "amazon" and "tuning" in kinds:
            results["requests"] = opinions.on_requests(folder / "tuning" / "requests.csv", model)
        return results

    def apps(self) -> dict[str, Any]:
        """Trained with no options on four fifths; measured on the others that take a side and are not in English."""
        reviews, workdir = pq.read_table(self.data / "apps"), self.cells.folder / "apps"
        held = np.random.default_rng(0).random(len(reviews)) < 0.2
        pq.write_table(reviews.filter(~held), sample := workdir.with_suffix(".parquet"))
        result = gicf_here("run", "--input", sample, "--workdir", workdir, "--no-score")
        rows = [row for row in reviews.filter(held).to_pylist() if row["rating"] != 3]
        rows = [row for row in rows if language_of(row["text"]) not in ("en", UNKNOWN)]
        scored = SentimentModel.load(workdir / "model").score_reviews([row["text"] for row in rows], "review")
        classes = np.array([2 * (row["rating"] > 3) for row in rows])[scored["review_index"]]
        figures = measure(scored["verdict"].to_numpy(), classes)
        return result | {"reviews": len(classes), **{name: asdict(figure) for name, figure in figures.items()}}

    def baselines(self, domain: str) -> dict[str, Any]:
        sentences = self.data / "sentences" / SENTENCES[domain]["uci"]
        reviews = self.data / domain / "test.parquet"
        result = gicf_here(
            "evaluate", "--model", self.model(domain, "paper"), "--reviews", reviews, "--sentences", sentences
        )
        (plot,) = (self.cells.folder / "artifacts" / result["run_id"]).rglob("roc/sentences.*.png")
        (DOCS / "images").mkdir(exist_ok=True)
        shutil.copy(plot, DOCS / "images" / f"roc-{domain}.png")
        return {"test": result["figures"].pop("test"), "uci": result["figures"].popitem()[1]}

    def peers(self, domain: str) -> dict[str, Any]:
        scorers = {"VADER": peers.vader(), "DistilBERT SST-2": peers.distilbert()}
        return {name: self.on_sentences(domain, score, REPORTED) for name, score in scorers.items()}

    def ablations(self, domain: str) -> dict[str, Any]:
        """The train job again on the same vectors, without the similarity term."""
        return {f"{preset}-no-similarity": self.retrain(domain, preset, ["train.gamma=off"]) for preset in PRESETS}

    def retrain(self, domain: str, preset: str, assignments: list[str]) -> dict[str, Any]:
        workdir, scratch = (
            Location.parse(self.model(domain, preset).parent),
            Location.parse(self.cells.folder / "scratch"),
        )
        folders = {"prepare": "prepared", "pretrain": "encoder", "embed": "vectors"}
        done: dict[str, Any] = {job: Output.read(workdir / folder) for job, folder in folders.items()}
        scratch.delete()
        settings = apply_preset(load_settings(None, [f"preset={preset}", "topics.enabled=false", *assignments]))
        train = steps_for(settings)[-1]
        context = Context(settings, scratch, None, done)
        with drafting(scratch / "model", "train", {}) as draft:
            summary = draft.publish(train.run(context, draft))
        model = SentimentModel.load(f"{scratch}/model")
        return {"metrics": summary["metrics"]} | self.on_sentences(domain, model, ("uci",))

    def figure3(self) -> dict[str, Any]:
        match = [("review_id", "=", FIGURE_3_REVIEW)]
        review = pq.read_table(self.data / "imdb" / "test.parquet", filters=match)["text"]
        models = {preset: SentimentModel.load(self.model("imdb", preset)) for preset in PRESETS}
        return {preset: model.score_reviews(review).to_pylist() for preset, model in models.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.data, arguments.work)
    measure_and_fill(benchmark.cells, benchmark.plan, arguments.only, DOCS / "results.md", TABLES)


if __name__ == "__main__":
    main()
