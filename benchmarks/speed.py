"""Rebuild the figures of docs/performance.md: python benchmarks/speed.py --data DATA --models DIR --work DIR

The models are the IMDb ones that benchmarks/accuracy.py left in its work folder. Finished runs are kept
in `--work`. `--only PATTERN ...` makes just those runs. Nothing else should be running.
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
from performance_page import JOBS, LARGE, MODELS, RACES, SMALL, TABLES, rounds_of

from gicf_core import SentimentModel
from gicf_core.neutral import NEUTRAL, classify
from gicf_core.topics import choosing
from gicf_jobs.sources.labelled_sentences import read_labelled_sentences
from gicf_jobs.topics.assigning import Assigner
from gicf_jobs.topics.encoders import driver_encoder
from gicf_jobs.topics.topics_file import as_yaml, read_catalogue


class Benchmark:
    def __init__(self, data: Path, models: Path, work: Path) -> None:
        self.data, self.models, self.cells = data, models, Cells(work)
        self.plan: dict[str, Callable[[], Any]] = {
            f"{name}-{size}-{turn}": partial(self.score, name, size)
            for turn in ROUNDS
            for name, sizes in RACES.items()
            for size in sizes
            if turn in rounds_of(name)
        }
        self.plan |= {f"jobs-{size}": partial(self.jobs, size) for size in (SMALL, LARGE)}
        self.plan |= {"precision": self.precision, "stages": self.stages}

    def corpus(self, size: int) -> Path:
        return grown_corpus(self.data, size, self.cells.folder / "corpora")

    def model(self, preset: str) -> Path:
        return self.models / f"imdb-{MODELS[preset]}" / "model"

    def score(self, name: str, size: int) -> dict[str, Any]:
        source, output, pinned = self.corpus(size), self.cells.folder / "scores", ["taskset", "-c", "0,1"]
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

    def compile_kernels(self) -> None:
        """Or the first run would pay for it, and flatter the rate."""
        (model := SentimentModel.load(self.model("fast"))).score_reviews(self.texts(20), "clause")
        Assigner(read_catalogue(str(self.topics())), model).load()

    def jobs(self, size: int) -> dict[str, Any]:
        workdir = self.cells.folder / f"work-{size}"
        shutil.rmtree(workdir, ignore_errors=True)
        options = [
            "--preset",
            "paper",
            "--input",
            self.corpus(size),
            "--workdir",
            workdir,
            "--set",
            "pretrain.steps=300",
        ]
        return {job: gicf(job, *options) for job in JOBS}

    def texts(self, count: int) -> list[str]:
        return pq.read_table(self.corpus(SMALL))["text"][:count].to_pylist()

    def sentences(self, reviews: int) -> list[str]:
        return SentimentModel.load(self.model("fast")).score_reviews(self.texts(reviews))["sentence"].to_pylist()

    def precision(self) -> dict[str, float]:
        labelled = read_labelled_sentences(str(self.data / "sentences" / "tuning" / "movies.csv"))
        models = [SentimentModel.load(self.model("accurate"), precision=each) for each in ("float32", "int8")]
        exact, rounded = (model.score_sentences(labelled.texts) for model in models)
        polar, band = labelled.classes != NEUTRAL, models[0].neutral_band
        return {
            "Mean change of a score": np.abs(exact - rounded).mean(),
            "Largest change": np.abs(exact - rounded).max(),
            "Share of labels that change": np.mean(classify(exact, band) != classify(rounded, band)),
            "Share that go between positive and negative": np.mean(
                abs(classify(exact, band) - classify(rounded, band)) == 2
            ),
            "Accuracy in float32": np.mean(classify(exact, 0)[polar] == labelled.classes[polar]),
            "Accuracy in int8": np.mean(classify(rounded, 0)[polar] == labelled.classes[polar]),
        }

    def stages(self) -> dict[str, Any]:
        """Microseconds a sentence inside one warm Python worker."""
        batches = pq.read_table(self.corpus(LARGE), columns=["text"])[: 2 * SMALL].to_batches(1_000)
        model, seconds, sentences = SentimentModel.load(self.model("fast")), np.zeros(3), 0
        for batch in batches[: len(batches) // 2]:
            model.score_reviews(batch["text"])
        for batch in batches[len(batches) // 2 :]:
            marks = [time.thread_time()]
            split = model.splitter.split_all(batch["text"])
            marks.append(time.thread_time())
            model._encoder._tokens.encode(split.texts)
            marks.append(time.thread_time())
            sentences += len(model.score_split(split))
            seconds += np.diff([*marks, time.thread_time()])
        splitting, tokens, scoring = seconds * 1e6 / sentences
        return {"Splitting": splitting, "Tokens to ids": tokens, "CNN, context and Arrow table": scoring - tokens}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--data", "--models", "--work"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    accuracy = Cells(arguments.models)
    benchmark = Benchmark(arguments.data, arguments.models, arguments.work)
    benchmark.compile_kernels()
    measure_and_fill(benchmark.cells, benchmark.plan, arguments.only, DOCS / "performance.md", TABLES, accuracy)


if __name__ == "__main__":
    main()
