"""Rebuild the figures of docs/results.md: python benchmarks/accuracy.py --data DATA --work DIR

DATA holds imdb/, amazon/ and yelp/ (each with train.parquet and test.parquet) and sentences/.
Finished runs are kept in DIR. `--only NAME ...` makes just those runs.
"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import peers
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import DOCS, Cells, gicf, gicf_here, measure_and_fill
from results_page import DOMAINS, LARGER_ENCODER, PRESETS, SEEDS, TABLES

from gicf_core import SentimentModel
from gicf_core.metrics import measure
from gicf_core.neutral import NEUTRAL, classify
from gicf_jobs.base.drafts import copy_output, drafting
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import load_settings
from gicf_jobs.pipeline import train
from gicf_jobs.pipeline.context import Context
from gicf_jobs.sources.labelled_sentences import read_labelled_sentences

SENTENCES = {
    "imdb": {"uci": "uci/imdb_labelled.txt", "spot": "spot/spot-imdb-sent.txt", "tuning": "tuning/movies.csv"},
    "amazon": {"uci": "uci/amazon_cells_labelled.txt", "tuning": "tuning/laptops.csv"},
    "yelp": {"uci": "uci/yelp_labelled.txt", "spot": "spot/spot-yelp13-sent.txt", "tuning": "tuning/restaurants.csv"},
}
FIGURE_3_REVIEW = "test/pos/1862_8"
ACCURATE_TEST_REVIEWS = 2_000


class Benchmark:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.cells = data, Cells(work)
        self.plan: dict[str, Callable[[], Any]] = {}
        for domain in DOMAINS:
            for seed in SEEDS:
                self.plan[f"{domain}-paper-{seed}"] = partial(self.train, domain, "paper", seed)
            for preset in ("accurate", "fast"):
                self.plan[f"{domain}-{preset}"] = partial(self.train, domain, preset)
            self.plan[f"{domain}-500"] = partial(self.train_on_500, domain)
            self.plan[f"{domain}-baselines"] = partial(self.baselines, domain)
            self.plan[f"{domain}-peers"] = partial(self.peers, domain)
            self.plan[f"{domain}-ablations"] = partial(self.ablations, domain)
        self.plan["imdb-larger"] = partial(self.train, "imdb", "accurate", encoder=LARGER_ENCODER)
        self.plan["figure3"] = self.figure3

    def get(self, name: str) -> Any:
        return self.cells.get(name, self.plan[name])

    def workdir(self, domain: str, preset: str, seed: int = 0) -> Path:
        return self.cells.folder / (f"{domain}-paper-{seed}" if preset == "paper" else f"{domain}-{preset}")

    def model(self, domain: str, preset: str) -> Path:
        self.get(self.workdir(domain, preset).name)
        return self.workdir(domain, preset) / "model"

    def train(self, domain: str, preset: str, seed: int = 0, encoder: str | None = None) -> dict[str, Any]:
        workdir = self.workdir(domain, Path(encoder).name if encoder else preset, seed)
        options: list[object] = ["--preset", preset, "--set", f"seed={seed}", "--workdir", workdir]
        if encoder:
            options += ["--set", f"encoder.name={encoder}"]
        if preset == "fast":  # Its teacher is the `accurate` model, so start from that run.
            shutil.rmtree(workdir, ignore_errors=True)
            shutil.copytree(self.model(domain, "accurate").parent, workdir)
        if domain == "imdb":
            options += ["--test-input", self.data / domain / "test.parquet"]
        if preset == "accurate":
            options += ["--set", f"evaluate.max_reviews={ACCURATE_TEST_REVIEWS}"]
        command = ["run", "--input", self.data / domain / "train.parquet", *options]
        is_timed = (domain, preset, seed) == ("imdb", "paper", 0)
        result = gicf(*command) if is_timed else gicf_here(*command, "--no-score")
        return result | self.on_sentences(domain, SentimentModel.load(workdir / "model"))

    def train_on_500(self, domain: str) -> dict[str, Any]:
        """A random 500, as skewed as the corpus; a fifth of them are held out for validation."""
        reviews, workdir = pq.read_table(self.data / domain / "train.parquet"), self.cells.folder / f"{domain}-500"
        sample = workdir.with_suffix(".parquet")
        pq.write_table(reviews.take(np.random.default_rng(0).choice(len(reviews), 500, replace=False)), sample)
        result = gicf_here("run", "--input", sample, "--workdir", workdir, "--no-score")
        return result | self.on_sentences(domain, SentimentModel.load(workdir / "model"), ("uci",))

    def on_sentences(
        self, domain: str, model: Any, kinds: tuple[str, ...] = ("uci", "spot", "tuning")
    ) -> dict[str, Any]:
        results = {}
        for kind in set(kinds) & set(SENTENCES[domain]):
            labelled = read_labelled_sentences(str(self.data / "sentences" / SENTENCES[domain][kind]))
            scores = model.score_sentences(labelled.texts)
            figures = measure(scores, labelled.classes, labelled.groups, model.neutral_band)
            results[kind] = {name: asdict(figure) for name, figure in figures.items()}
            if model.neutral_band is not None and (is_neutral := labelled.classes == NEUTRAL).any():
                called = classify(scores, model.neutral_band) == NEUTRAL
                results[kind]["called_neutral"] = [called[is_neutral].mean(), called[~is_neutral].mean()]
        return results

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
        models = {name: SimpleNamespace(score_sentences=score, neutral_band=None) for name, score in scorers.items()}
        return {name: self.on_sentences(domain, model, ("uci", "spot")) for name, model in models.items()}

    def ablations(self, domain: str) -> dict[str, Any]:
        """The train job again on the same vectors: without the similarity term, and with binary labels."""
        results = {
            f"{preset}-no-similarity": self.retrain(domain, preset, ["train.gamma=off"], binary=False)
            for preset in PRESETS
        }
        if domain != "imdb":  # It has no middle ratings.
            results["accurate-binary"] = self.retrain(domain, "accurate", [], binary=True)
        return results

    def retrain(self, domain: str, preset: str, assignments: list[str], binary: bool) -> dict[str, Any]:
        workdir, scratch = (
            Location.parse(self.model(domain, preset).parent),
            Location.parse(self.cells.folder / "scratch"),
        )
        folders = {"prepare": "prepared", "pretrain": "encoder", "embed": "vectors"}
        done: dict[str, Any] = {job: Output.read(workdir / folder) for job, folder in folders.items()}
        scratch.delete()
        if binary:
            done["embed"] = copy_output(done["embed"], scratch / "vectors")
            del done["embed"]["reviews"]["middle"]
            for file in Path(scratch.path).rglob("*.parquet"):
                rows = pq.ParquetFile(file).read()
                pq.write_table(rows.drop_columns("label").append_column("label", pc.round(rows["label"])), file)
        context = Context(load_settings(None, [f"preset={preset}", *assignments]), scratch, None, done)
        with drafting(scratch / "model", "train", {}) as draft:
            summary = draft.publish(train.run(context, draft))
        model = SentimentModel.load(f"{scratch}/model")
        return {"metrics": summary["metrics"]} | self.on_sentences(domain, model, ("tuning",) if binary else ("uci",))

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
