"""Rebuild the other figures of docs/topics.md: python benchmarks/topics.py --data DATA --work DIR

The peer needs `pip install bertopic`.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from harness import DOCS, Cells, Results, gicf, gicf_here, measure_and_fill, table
from problems import Remembering
from sklearn.metrics import normalized_mutual_info_score

from gicf_core.encoders import TOPICS_PART, Runtime, load_encoder, part_of
from gicf_core.text.splitting import Splitter
from gicf_core.text.tokens import tokeniser
from gicf_core.topics import choosing
from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.choosing import TOPIC_ENCODER
from gicf_core.topics.completing import completed
from gicf_core.topics.matching import Matcher
from gicf_core.topics.reviews import Complaints, ReviewClauses
from gicf_jobs.topics.assigning import encoder_names
from gicf_jobs.topics.distilling import distil_topics
from gicf_jobs.topics.encoders import driver_encoder

GROWTH_ROWS = (5_000, 50_000)
COUNT = 15
STAND_IN_REVIEWS = 2_000


def as_complaints(texts: list[str]) -> Complaints:
    return ReviewClauses.alone(texts).complaints()


def topics_of(texts: list[str], catalogue: Catalogue, encoders: list[Any]) -> Any:
    """Each text's topic, or "None"."""
    matcher = Matcher(catalogue, encoders)
    keys = matcher.keys_of(matcher.match(ReviewClauses.alone(texts), encoders.__getitem__))
    return np.array([str(key) for key in keys.to_pylist()])


class Benchmark:
    def __init__(self, data: Path, work: Path) -> None:
        self.data = data
        self.cells = Cells(work)
        self.plan: dict[str, Callable[[], Any]] = {"found": self.found, "named": self.named, "bertopic": self.bertopic}
        self.plan |= {"stand-in": self.stand_in, "apps": self.apps}
        self.plan |= {f"growth-{rows}": partial(self.growth, rows) for rows in GROWTH_ROWS}
        self.load = cache(lambda name: Remembering(driver_encoder(name)))

    def assigned(self, catalogue: Catalogue, texts: list[str]) -> Any:
        return topics_of(texts, catalogue, [self.load(name) for name in encoder_names(catalogue)])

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
        """The stand-in is fitted as a `fast` model's is, on sentences of Amazon's training reviews."""
        reviews = pd.read_parquet(self.data / "amazon" / "train.parquet")["text"].head(STAND_IN_REVIEWS)
        sentences = Splitter().split_all(reviews.tolist()).texts.to_pylist()
        uses = Counter(" ".join(map(tokeniser("literal"), sentences)).split())
        words = sorted(word for word, count in uses.items() if count > 1)
        bag = load_encoder(part_of(distil_topics(sentences, words, None), TOPICS_PART), Runtime())
        figures = []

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

    def apps(self) -> dict[str, Any]:
        return gicf_here("run", "--input", self.data / "apps", "--workdir", self.cells.folder / "apps")

    def growth(self, rows: int) -> dict[str, Any]:
        """Copies of the clauses that `apps` left, each with an ending of its own, and the English encoder."""
        clauses = pd.read_parquet(self.cells.folder / "apps" / "clauses").head(GROWTH_ROWS[0])
        copies = [
            clauses.assign(review_id=clauses["review_id"] + f"-{letter}", clause=clauses["clause"] + f" {letter}")
            for letter in ascii_lowercase[: rows // len(clauses)]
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
    run = results["apps"]
    rows = [[row["name"], f"{row['complaint_share']:.1%}", f"{row['star_cost']:.1f}"] for row in run["topics"][:10]]
    below = f"There are {len(run['topics'])} topics, for {run['assigned_share']:.0%} of the complaints and requests."
    return table(["Topic", "Reviews that complain", "`star_cost`"], rows) + "\n\n" + below


def growth(results: Results) -> str:
    runs = {rows: results[f"growth-{rows}"] for rows in GROWTH_ROWS}
    rows = [[f"{size:,}", *(f"{mb:,}" for mb in run["peak_mb"].values())] for size, run in runs.items()]
    return table(["Clauses", "Python driver, MB", "JVM, MB", "Largest Python worker, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--data", "--work"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    benchmark = Benchmark(given.data, given.work)
    measure_and_fill(benchmark.cells, benchmark.plan, given.only, DOCS / "topics.md", (quality, stand_in, apps, growth))


if __name__ == "__main__":
    main()
