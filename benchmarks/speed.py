"""Rebuild the figures of docs/performance.md: python benchmarks/speed.py --data DATA --work DIR

Finished runs are kept in `--work`. `--only PATTERN ...` makes just those runs, as '*-1' does the first
round. Nothing else should be running.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import pyarrow.parquet as pq
from corpora import grown_corpus
from harness import DOCS, ROUNDS, Cells, gicf, measure_and_fill, run_process
from performance_page import LARGE, RACES, SMALL, TABLES
from results_page import CASCADE_SHARE
from threadpoolctl import threadpool_limits

from gicf_core import SentimentModel
from gicf_core.model import STARTER
from gicf_core.neutral import NEUTRAL, classify
from gicf_core.topics import choosing
from gicf_core.topics.reviews import ReviewClauses
from gicf_jobs.sources.labelled_sentences import read_labelled_sentences
from gicf_jobs.topics.assigning import Assigner
from gicf_jobs.topics.encoders import driver_encoder
from gicf_jobs.topics.topics_file import as_yaml, read_catalogue

# A model's speed follows from its shape, and not from how long it learned. So these are trained only briefly.
BRIEF_CNN = ["pretrain.steps=300", "train.max_reviews=2000"]
TRAINING = {
    "fast": ["preset=fast", f"teacher.model={STARTER}", "teacher.sentences=5000", *BRIEF_CNN],
    "paper": ["preset=paper", *BRIEF_CNN],
    "cascade": [f"cascade.share={CASCADE_SHARE}", "teacher.sentences=5000", "train.max_reviews=400"],
}
MODELS = {"accurate": STARTER, "cascade": "cascade", "fast": "fast", "topics": "fast", "paper": "paper"}
"""The model of each of our contenders. `starter` has the encoder that an English `accurate` model has."""


def as_options(settings: list[str]) -> list[str]:
    return [part for setting in settings for part in ("--set", setting)]


class Benchmark:
    def __init__(self, data: Path, work: Path) -> None:
        self.data = data
        self.cells = Cells(work)
        self.plan: dict[str, Callable[[], Any]] = {
            f"{name}-{size}-{turn}": partial(self.score, name, size)
            for turn in ROUNDS
            for name, sizes in RACES.items()
            for size in sizes
        }
        self.plan |= {"precision": self.precision, "stages": self.stages}

    def corpus(self, size: int) -> Path:
        return grown_corpus(self.data, size, self.cells.folder / "corpora")

    def model(self, contender: str) -> Path | str:
        """The contender's model, which is trained on IMDb's reviews if it is not there yet."""
        name = MODELS[contender]
        if name == STARTER:
            return name
        workdir = self.cells.folder / name
        if not (workdir / "model" / "model.json").exists():
            reviews = self.data / "imdb" / "train.parquet"
            gicf("run", "--no-score", "--input", reviews, "--workdir", workdir, *as_options(TRAINING[name]))
        return workdir / "model"

    def score(self, name: str, size: int) -> dict[str, Any]:
        source = self.corpus(size)
        output = self.cells.folder / "scores"
        pinned = ["taskset", "-c", "0,1"]
        shutil.rmtree(output, ignore_errors=True)
        if name in MODELS:
            options = ["--input", source, "--output", output]
            options += ["--unit", "clause", "--topics", self.topics()] if name == "topics" else []
            return gicf("score", "--model", self.model(name), *options, prefix=pinned)
        extra = [self.cells.folder / name] if name == "distilbert-int8" else []
        if extra and not extra[0].exists():
            peers.export_int8(extra[0], self.sentences(25))
        return run_process([*pinned, sys.executable, peers.__file__, name, source, output, *extra])

    def topics(self) -> Path:
        """Found in the corpus's own complaints."""
        if not (file := self.cells.folder / "topics.yaml").exists():
            clauses = SentimentModel.load(self.model("fast")).score_reviews(self.texts(1_500), "clause").to_pandas()
            raised = clauses[clauses["kind"] == "complaint"]
            complaints = dict(zip(raised["clause"], raised["review_index"].astype(str), strict=True))
            file.write_bytes(as_yaml(choosing.found(complaints, None, None, driver_encoder)))
        return file

    def fill_caches(self) -> None:
        """Compile the kernels and fetch the encoders. Or the first run would pay for it, and flatter the rate."""
        model = SentimentModel.load(self.model("fast"))
        model.score_reviews(self.texts(100), "clause")
        Assigner(read_catalogue(str(self.topics())), model).load()
        SentimentModel.load(STARTER)
        peers.distilbert()

    def texts(self, count: int) -> list[str]:
        return pq.read_table(self.corpus(SMALL))["text"][:count].to_pylist()

    def sentences(self, reviews: int) -> list[str]:
        return SentimentModel.load(self.model("fast")).score_reviews(self.texts(reviews))["sentence"].to_pylist()

    def precision(self) -> dict[str, float]:
        labelled = read_labelled_sentences(str(self.data / "sentences" / "tuning" / "movies.csv"))
        models = [SentimentModel.load(STARTER, precision=each) for each in ("float32", "int8")]
        exact, rounded = (model.score_sentences(labelled.texts) for model in models)
        polar = labelled.classes != NEUTRAL
        label_changes = abs(classify(exact, models[0].neutral_band) - classify(rounded, models[0].neutral_band))
        return {
            "Mean change of a score": np.abs(exact - rounded).mean(),
            "Largest change": np.abs(exact - rounded).max(),
            "Share of labels that change": np.mean(label_changes > 0),
            "Share that go between positive and negative": np.mean(label_changes == 2),
            "Accuracy in float32": np.mean(classify(exact, 0)[polar] == labelled.classes[polar]),
            "Accuracy in int8": np.mean(classify(rounded, 0)[polar] == labelled.classes[polar]),
        }

    @threadpool_limits.wrap(1)
    def stages(self) -> dict[str, Any]:
        """Microseconds a sentence inside one Python worker, once a first corpus has filled its tables of words."""
        model = SentimentModel.load(self.model("fast"))
        assigner = Assigner(read_catalogue(str(self.topics())), model)
        matcher = assigner.load()
        topic_encoder = assigner._encoders[0].on_driver
        batches = pq.read_table(self.corpus(LARGE), columns=["text"])[: 2 * SMALL].to_batches(1_000)
        measured = []
        for batch in batches:
            marks = [time.thread_time()]
            split = model.splitter.split_all(batch["text"])
            marks.append(time.thread_time())
            scored = model.score_batch(split)
            marks.append(time.thread_time())
            clauses = scored.rows("clause").rename_columns({"review_index": "review_id"})
            marks.append(time.thread_time())
            matcher.match(ReviewClauses.from_rows(clauses, "clause"), lambda _: topic_encoder)
            measured.append(np.diff([*marks, time.thread_time()]) * 1e6 / len(split.texts))
        names = ("Splitting sentences", "The CNN", "Cutting and scoring clauses", "Topics")
        return dict(zip(names, np.median(measured[len(measured) // 2 :], axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--data", "--work"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.data, arguments.work)
    benchmark.fill_caches()
    measure_and_fill(benchmark.cells, benchmark.plan, arguments.only, DOCS / "performance.md", TABLES)


if __name__ == "__main__":
    main()
