"""Measure the answer of `gicf run` against people's marks, for docs/topics.md.

    python benchmarks/problems.py --data DATA --work DIR [--release CHECKOUT]

CHECKOUT is a checkout of an earlier release to compare with. The peer needs `pip install bertopic`.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import DOCS, Cells, Results, gicf_here, measure_and_fill, run_process, table

from gicf_core.topics import choosing
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.choosing import TOPIC_ENCODER
from gicf_core.topics.correction import corrected_share
from gicf_core.topics.learning import learn
from gicf_core.topics.matching import Matcher
from gicf_core.topics.reviews import RAISING_KINDS, ReviewClauses
from gicf_jobs.topics.assigning import encoder_names
from gicf_jobs.topics.encoders import driver_encoder
from gicf_jobs.topics.topics_file import read_catalogue

SETS = ("bank", "fashion", "airline", "hotels", "laptops")
LABELS = 200
REPEATED_SAMPLES = 20
REPEATED_FINDINGS = 10
LEFT_OUT_SHARE = 0.02
Marks = pd.DataFrame
"""True or false for each review (the index holds its id) and each topic."""


def f1(given: Marks, truth: Marks) -> float:
    return float(200 * (given & truth).to_numpy().sum() / (given.to_numpy().sum() + truth.to_numpy().sum()))


def share_error(counts: pd.Series, truth: Marks) -> float:
    """The sum of the counts' errors, as a percentage of the true counts' sum."""
    return float(100 * (counts - truth.sum()).abs().sum() / truth.sum().sum())


def found_f1(found: Marks, truth: Marks) -> float:
    """F1 once each found topic stands for the people's topic that a third of its reviews have in the other half."""
    given = pd.DataFrame(False, truth.index, truth.columns)
    is_even = np.arange(len(truth)) % 2 == 0
    for half in (is_even, ~is_even):
        for _, has_topic in found.items():
            shares = truth[half & has_topic].mean()
            if shares.max() >= 1 / 3:
                given.loc[~half & has_topic, shares.idxmax()] = True
    return f1(given, truth)


def marks_of(mentions: pd.DataFrame, reviews: pd.Index) -> Marks:
    raised = mentions[mentions["kind"].isin(RAISING_KINDS)]
    return pd.crosstab(raised["review_id"], raised["topic"]).reindex(reviews, fill_value=0) > 0


class Remembering:
    """An encoder that encodes each text once."""

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder
        self._known: dict[str, Any] = {}

    def encode(self, texts: Any) -> Any:
        texts = texts.to_pylist()
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new:
            self._known.update(zip(new, self._encoder.encode(new), strict=True))
        return np.stack([self._known[text] for text in texts])


class MarkedSet:
    """One set of reviews, and the runs on it. They share a work folder, so the reviews are scored once."""

    def __init__(self, data: Path, name: str, work: Path) -> None:
        self.topics_file = data / "problems" / f"{name}.topics.json"
        self.names = [topic["name"] for topic in json.loads(self.topics_file.read_text())["topics"]]
        reviews = pd.read_json(data / "problems" / f"{name}.jsonl", lines=True, dtype={"review_id": str})
        self.problems = reviews.set_index("review_id")["problems"]
        self.truth = pd.DataFrame({each: self.problems.map(lambda own, each=each: each in own) for each in self.names})
        self.folder = work / name
        self.input = self.folder / "reviews.jsonl"
        if not self.input.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            reviews[["review_id", "text"]].to_json(self.input, orient="records", lines=True)

    def _run(self, *options: object) -> dict[str, Any]:
        return gicf_here("run", "--input", self.input, "--workdir", self.folder / "work", *options)

    def _marks(self, topics: Path) -> Marks:
        return marks_of(pd.read_parquet(topics / "mentions"), self.truth.index)

    def _named_figures(self, topics: Path) -> dict[str, float]:
        given = self._marks(topics).reindex(columns=self.names, fill_value=False)
        return {"f1": f1(given, self.truth), "share_error": share_error(given.sum(), self.truth)}

    def _clauses(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "work" / "clauses").sort_values(
            ["review_id", "sentence_index", "clause_index"]
        )

    def gicf(self) -> dict[str, float]:
        """Three runs: with no options, with the topics file, and with to_label.csv filled in from people's marks."""
        topics = self.folder / "work" / "topics"
        self._run()
        figures = {"found": found_f1(self._marks(topics), self.truth)}
        topics.rename(self.folder / "found")

        self._run("--topics", self.topics_file)
        figures |= self._named_figures(topics)

        sample = pd.read_csv(topics / "to_label.csv", dtype=str)
        sample["problems"] = [";".join(self.problems[review_id]) or "none" for review_id in sample["review_id"]]
        sample.to_csv(topics / "to_label.csv", index=False)
        summary = pd.DataFrame(self._run("--topics", self.topics_file)["topics"]).set_index("name")
        given = self._marks(topics).reindex(columns=self.names, fill_value=False)
        figures["taught_f1"] = f1(given.drop(sample["review_id"]), self.truth.drop(sample["review_id"]))
        figures["taught_share_error"] = share_error(summary["complaint_share"] * summary["all_reviews"], self.truth)
        return figures

    def repeated(self) -> dict[str, float]:
        """Learn and correct from other random samples, as the topics job does but without Spark."""
        catalogue = read_catalogue(str(self.folder / "work" / "topics" / "topics.yaml"))
        encoders = [Remembering(driver_encoder(name)) for name in encoder_names(catalogue)]
        rows = self._clauses()
        clauses = ReviewClauses.from_rows(pa.Table.from_pandas(rows), "clause")
        ids = np.array(clauses.review_ids.to_pylist())
        figures = []
        for seed in range(REPEATED_SAMPLES):
            sample = np.random.default_rng(seed).choice(ids, LABELS, replace=False)
            labels = {review_id: frozenset(self.problems[review_id]) for review_id in sample}
            learned = learn(catalogue, clauses.of_reviews(np.isin(ids, sample)), encoders, labels)
            given = self._matched(rows, clauses, learned.catalogue, encoders)
            others = given.reindex(columns=self.names, fill_value=False).drop(sample)
            shares = {}
            for name in self.names:
                held_out = [name in learned.held_out[review_id] for review_id in sample]
                counted = others[name].sum() + sum(held_out)
                shares[name] = corrected_share(counted, len(self.truth), self.truth.loc[sample, name], held_out)
            estimates = pd.DataFrame(list(shares.values()), index=self.names)
            figures.append(
                {
                    "f1": f1(others, self.truth.drop(sample)),
                    "share_error": share_error(estimates["share"] * len(self.truth), self.truth),
                    "labels_alone": share_error(self.truth.loc[sample].mean() * len(self.truth), self.truth),
                    "coverage": 100 * self.truth.mean().between(estimates["low"], estimates["high"]).mean(),
                }
            )
        return dict(pd.DataFrame(figures).mean())

    def refound(self) -> dict[str, float]:
        """Find topics again with a few complaints left out at random. So little is enough to change the clusters."""
        load = cache(lambda name: Remembering(driver_encoder(name)))
        rows = self._clauses()
        clauses = ReviewClauses.from_rows(pa.Table.from_pandas(rows), "clause")
        complaints = clauses.complaints()
        figures = []
        for seed in range(REPEATED_FINDINGS):
            random = np.random.default_rng(seed)
            kept = {text: writer for text, writer in complaints.items() if random.random() > LEFT_OUT_SHARE}
            catalogue = choosing.found(kept, None, None, load)
            encoders = [load(name) for name in encoder_names(catalogue)]
            figures.append(found_f1(self._matched(rows, clauses, catalogue, encoders), self.truth))
        return {"found": float(np.mean(figures))}

    def _matched(self, rows: pd.DataFrame, clauses: ReviewClauses, catalogue: Catalogue, encoders: list[Any]) -> Marks:
        matcher = Matcher(catalogue, encoders)
        matches = matcher.match(clauses, encoders.__getitem__)
        mentions = rows.assign(topic=matcher.keys_of(matches).to_pylist(), kind="complaint")[matches.is_raising]
        return marks_of(mentions, self.truth.index)

    def release(self, checkout: Path) -> dict[str, float]:
        """The same with an earlier release, which finds topics in sentences, and takes names alone and no labels."""
        gicf = ["env", f"--chdir={checkout}", f"PYTHONPATH={checkout}:{checkout}/jobs", sys.executable]
        gicf += ["-m", "gicf_jobs"]
        scores = self.folder / "release-scores"
        run_process([*gicf, "score", "--model", "starter", "--input", self.input, "--output", scores, "--json"])
        command = [*gicf, "topics", "--scores", scores, "--json"]
        found = self.folder / "release-found"
        run_process([*command, "--output", found])
        names = self.folder / "names.json"
        names.write_text(json.dumps({"topics": self.names}))
        named = self.folder / "release-named"
        run_process([*command, "--topics", names, "--output", named])
        return {"found": found_f1(self._marks(found), self.truth), **self._named_figures(named)}

    def bertopic(self) -> dict[str, float]:
        """BERTopic on gicf's complaints and requests, with the same encoder, in several of its settings."""
        from bertopic import BERTopic
        from sentence_transformers import SentenceTransformer
        from sklearn.cluster import KMeans

        rows = self._clauses().query("kind in @RAISING_KINDS")
        texts = rows["clause"].tolist()
        encoder = SentenceTransformer(TOPIC_ENCODER)
        vectors = encoder.encode(texts)

        def marks(topics: list[Any]) -> Marks:
            return marks_of(rows.assign(topic=[None if each == -1 else each for each in topics]), self.truth.index)

        def found(reassigns: bool = False, **options: Any) -> float:
            np.random.seed(0)
            model = BERTopic(embedding_model=encoder, **options)
            topics, _ = model.fit_transform(texts, vectors)
            if reassigns and -1 in topics:
                topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
            return found_f1(marks(topics), self.truth)

        def named(least_similarity: float) -> Marks:
            # What BERTopic's zero-shot mode does: the nearest of the given texts, above a floor.
            topics = json.loads(self.topics_file.read_text())["topics"]
            similarity = vectors @ encoder.encode([f"{each['name']}: {each['description']}" for each in topics]).T
            nearest = [self.names[row.argmax()] if row.max() >= least_similarity else -1 for row in similarity]
            return marks(nearest).reindex(columns=self.names, fill_value=False)

        given = named(least_similarity=0.25)  # The best of 0.2, 0.25, 0.3 and 0.35 on these sets.
        return {
            "defaults": found(),
            "reassigned": found(reassigns=True, min_topic_size=5),
            "k_means": found(hdbscan_model=KMeans(24, n_init=10, random_state=0)),
            "f1": f1(given, self.truth),
            "share_error": share_error(given.sum(), self.truth),
        }


ROWS = (
    ("No options: found F1", "gicf", "gicf", "found"),
    ("", f"gicf, {REPEATED_FINDINGS} times without {LEFT_OUT_SHARE:.0%} of the complaints", "refound", "found"),
    ("", "8b10fd1", "release", "found"),
    ("", "BERTopic, defaults", "bertopic", "defaults"),
    ("", "BERTopic, small topics and outliers reassigned", "bertopic", "reassigned"),
    ("", "BERTopic, 24-means", "bertopic", "k_means"),
    ("Topics file: F1", "gicf", "gicf", "f1"),
    ("", "8b10fd1", "release", "f1"),
    ("", "Nearest description, as in BERTopic's zero-shot mode", "bertopic", "f1"),
    ("Topics file: share error", "gicf", "gicf", "share_error"),
    ("", "8b10fd1", "release", "share_error"),
    ("", "Nearest description", "bertopic", "share_error"),
    ("200 labels: F1 on the other reviews", "gicf, its own sample", "gicf", "taught_f1"),
    ("", f"gicf, {REPEATED_SAMPLES} other samples", "repeated", "f1"),
    ("200 labels: share error", "gicf, its own sample", "gicf", "taught_share_error"),
    ("", f"gicf, {REPEATED_SAMPLES} other samples", "repeated", "share_error"),
    ("", "Those samples' labels alone", "repeated", "labels_alone"),
    ("200 labels: intervals that cover, %", f"gicf, {REPEATED_SAMPLES} other samples", "repeated", "coverage"),
)


def problems(results: Results) -> str:
    rows = []
    for measure, system, run, figure in ROWS:
        if all(f"{run}-{name}" in results for name in SETS):
            values = [results[f"{run}-{name}"][figure] for name in SETS]
            rows.append([measure, system, *(f"{value:.0f}" for value in values), f"**{np.mean(values):.1f}**"])
    return table(["Measure", "System", *SETS, "Mean"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    cells = Cells(given.work)
    plan: dict[str, Callable[[], Any]] = {}
    for name in SETS:
        marked = MarkedSet(given.data.absolute(), name, cells.folder)
        for measure in (marked.gicf, marked.repeated, marked.refound, marked.bertopic):
            plan[f"{measure.__name__}-{name}"] = measure
        if given.release:
            plan[f"release-{name}"] = partial(marked.release, given.release.absolute())
    measure_and_fill(cells, plan, given.only, DOCS / "topics.md", [problems])


if __name__ == "__main__":
    main()
