"""Rebuild the figures of docs/topics.md: python benchmarks/topics.py --data DATA --model M --fast F --work DIR

M and F are the `apps` and `amazon-fast` models that benchmarks/accuracy.py left in its work folder.
The peer needs `pip install bertopic`.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import DOCS, Cells, Results, gicf, gicf_here, measure_and_fill, table
from problems import Remembering
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from gicf_core import SentimentModel
from gicf_core.encoders import TOPICS_PART, Runtime, load_encoder, part_of
from gicf_core.topics import choosing
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.choosing import TOPIC_ENCODER
from gicf_core.topics.completing import completed
from gicf_core.topics.matching import Matcher
from gicf_core.topics.reviews import Complaints, ReviewClauses
from gicf_jobs.topics.choice import SAMPLED_CLAUSES
from gicf_jobs.topics.encoders import driver_encoder

GROWTH_ROWS = (5_000, 50_000)
COUNT = 15


def as_complaints(texts: list[str]) -> Complaints:
    return ReviewClauses.alone(texts).complaints()


def topics_of(texts: list[str], catalogue: Catalogue, encoders: list[Any]) -> Any:
    """Each text's topic, or "None"."""
    matcher = Matcher(catalogue, encoders)
    keys = matcher.keys_of(matcher.match(ReviewClauses.alone(texts), encoders.__getitem__))
    return np.array([str(key) for key in keys.to_pylist()])


class Benchmark:
    def __init__(self, data: Path, model: Path, fast: Path, work: Path) -> None:
        self.data, self.model, self.fast, self.cells = data, model, fast, Cells(work)
        self.plan: dict[str, Callable[[], Any]] = {"found": self.found, "named": self.named, "bertopic": self.bertopic}
        self.plan |= {"stand-in": self.stand_in, "apps": self.apps, "stability": self.stability} | {
            f"growth-{rows}": partial(self.growth, rows) for rows in GROWTH_ROWS
        }

        self.load = cache(lambda name: Remembering(driver_encoder(name)))

    def assigned(self, catalogue: Catalogue, texts: list[str]) -> Any:
        names = [name for name in (catalogue.encoder, catalogue.foreign_encoder) if name]
        return topics_of(texts, catalogue, [self.load(name) for name in names])

    def find(self, texts: list[str], count: int | None = COUNT) -> Catalogue:
        return choosing.found(as_complaints(texts), count, None, self.load)

    def products(self) -> Iterator[tuple[list[str], pd.Series]]:
        for _, rows in pd.read_csv(self.data / "sentences" / "tuning" / "topics.csv").groupby("product"):
            yield rows["text"].tolist(), rows["topic"]

    def clustering(self, cluster: Callable[[list[str]], list[Any]]) -> dict[str, float]:
        """Clauses with no topic are one more cluster for NMI, and wrong for purity."""
        figures = []
        for texts, truth in self.products():
            found = np.array([str(each) for each in cluster(texts)])
            pure = pd.crosstab(found, truth.to_numpy()).drop(index="None", errors="ignore").max(axis=1).sum()
            figures.append([normalized_mutual_info_score(truth, found), pure / len(texts), np.mean(found == "None")])
        return dict(zip(("nmi", "purity", "unassigned"), np.mean(figures, axis=0), strict=True))

    def found(self) -> dict[str, float]:
        return self.clustering(lambda texts: self.assigned(self.find(texts), texts))

    def named(self) -> float:
        right = []
        for texts, truth in self.products():
            names = Catalogue(topics=[Topic(name=name) for name in sorted(set(truth))])
            right.append(
                np.mean(
                    truth.to_numpy() == self.assigned(completed(names, ReviewClauses.alone(texts), self.load), texts)
                )
            )
        return float(np.mean(right))

    def stand_in(self) -> dict[str, float]:
        model, figures = SentimentModel.load(self.fast), []
        bag = load_encoder(part_of(model.files, TOPICS_PART), Runtime())

        def assigned(catalogue: Catalogue, texts: list[str]) -> Any:
            return topics_of(texts, catalogue, [bag])

        for texts, truth in self.products():
            names = Catalogue(topics=[Topic(name=name) for name in sorted(set(truth))])
            named, found = (
                completed(names, ReviewClauses.alone(texts), self.load),
                self.find(texts),
            )
            same = assigned(found, texts) == self.assigned(found, texts)
            figures.append([np.mean(truth.to_numpy() == assigned(named, texts)), np.mean(same)])
        grouping = self.clustering(lambda texts: assigned(self.find(texts), texts))
        return grouping | dict(zip(("named", "same"), np.mean(figures, axis=0), strict=True))

    def bertopic(self) -> dict[str, Any]:
        from bertopic import BERTopic
        from sentence_transformers import SentenceTransformer
        from sklearn.cluster import KMeans

        encoder = SentenceTransformer(TOPIC_ENCODER)

        def cluster(texts: list[str], reduce: bool = False, **options: Any) -> list[int | None]:
            np.random.seed(0)
            model, vectors = BERTopic(embedding_model=encoder, **options), encoder.encode(texts)
            found, _ = model.fit_transform(texts, vectors)
            if reduce and -1 in found:
                found = model.reduce_outliers(texts, found, strategy="embeddings", embeddings=vectors)
            return [None if each < 0 else each for each in found]

        ways = {
            "BERTopic, defaults": cluster,
            "BERTopic, outliers reassigned": partial(cluster, reduce=True, min_topic_size=8),
            f"BERTopic, {COUNT}-means": partial(cluster, hdbscan_model=KMeans(COUNT, n_init=10, random_state=0)),
        }
        return {title: self.clustering(way) for title, way in ways.items()}

    def scores(self) -> Path:
        if not (folder := self.cells.folder / "apps-scores").exists():
            options = ["--input", self.data / "apps", "--unit", "clause", "--keep", "app"]
            gicf_here("score", "--model", self.model, *options, "--output", folder)
        return folder

    def apps(self) -> dict[str, Any]:
        return gicf_here(
            "topics", "--scores", self.scores(), "--output", self.cells.folder / "apps-topics", "--by", "app"
        )

    def stability(self) -> dict[str, Any]:
        """A seed only draws the sample. Measured over complaints and requests, with no topic counted as one more."""
        rows = pd.read_parquet(self.scores())
        texts = rows["clause"][rows["kind"].isin(["complaint", "request"])].tolist()
        distinct = sorted(set(texts))

        def assigned(seed: int, size: int) -> list[str]:
            drawn = np.random.default_rng(seed).permutation(distinct)[:size].tolist()
            return self.assigned(self.find(drawn, None), texts)

        sizes = {"seeds": SAMPLED_CLAUSES, "halves": len(distinct) // 2}
        agreement = {name: adjusted_rand_score(assigned(0, size), assigned(1, size)) for name, size in sizes.items()}
        return {**agreement, "distinct": len(distinct)}

    def growth(self, rows: int) -> dict[str, Any]:
        """Copies of the app reviews' clauses, each with an ending of its own, and the English encoder."""
        clauses = pd.read_parquet(self.scores()).head(GROWTH_ROWS[0])
        copies = [
            clauses.assign(review_id=clauses["review_id"] + f"-{copy}", clause=clauses["clause"] + f" {copy}")
            for copy in range(rows // len(clauses))
        ]
        (folder := self.cells.folder / f"grown-{rows}").mkdir(exist_ok=True)
        pd.concat(copies).astype({"review_date": "datetime64[us, UTC]"}).to_parquet(
            folder / "part-0.parquet", index=False
        )
        (folder / "_SUCCESS").touch()
        return gicf(
            "topics", "--scores", folder, "--output", f"{folder}-topics", "--set", f"topics.encoder={TOPIC_ENCODER}"
        )


def quality(results: Results) -> str:
    ways = {f"gicf, `--count {COUNT}`": results["found"], **results.get("bertopic", {})}
    rows = [[title, *(f"{100 * value:.1f}" for value in figures.values()), ""] for title, figures in ways.items()]
    rows[0][-1] = f"{100 * results['named']:.1f}"
    return table(["", "NMI", "Purity", "Without a topic", "Accuracy from names"], rows)


def stand_in(results: Results) -> str:
    header = ["NMI", "Purity", "Without a topic", "Accuracy from names", "Same topic as the transformer"]
    return table(header, [[f"{100 * value:.1f}" for value in results["stand-in"].values()]])


def apps(results: Results) -> str:
    run, stability = results["apps"], results["stability"]
    rows = [[row["name"], f"{row['complaint_share']:.1%}", f"{row['star_cost']:.1f}"] for row in run["topics"][:10]]
    return table(["Topic", "Reviews that complain", "`star_cost`"], rows) + (
        f"\n\n{run['assigned_share']:.0%} of the complaints and requests have a topic. Of the "
        f"{stability['distinct']:,} "
        f"distinct ones, two seeds' samples agree at an adjusted Rand index of {stability['seeds']:.2f}, and two "
        f"random halves at {stability['halves']:.2f}."
    )


def growth(results: Results) -> str:
    runs = {rows: results[f"growth-{rows}"] for rows in GROWTH_ROWS}
    rows = [
        [f"{size:,}", f"{run['seconds']:.0f}", *(f"{mb:,}" for mb in run["peak_mb"].values())]
        for size, run in runs.items()
    ]
    return table(["Clauses", "Seconds", "Python driver, MB", "JVM, MB", "Largest Python worker, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--data", "--model", "--fast", "--work"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    benchmark = Benchmark(given.data, given.model, given.fast, given.work)
    measure_and_fill(benchmark.cells, benchmark.plan, given.only, DOCS / "topics.md", (quality, stand_in, apps, growth))


if __name__ == "__main__":
    main()
