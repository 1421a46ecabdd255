"""How soon `gicf run` answers: against an earlier checkout, against DistilBERT with BERTopic, and on a longer export.

python benchmarks/first_answer.py --data DIR --earlier CHECKOUT --work DIR [--only 'apps-*'] [--rounds 3]

CHECKOUT is a folder with another commit, as from `git worktree add ../earlier 8b10fd1`. Every contender is a whole
process. Each checkout first makes one small untimed run, which downloads the encoders and fills its caches. The
exports have no ids, and the longer one has its new reviews at the top, so that every earlier review moves.
The peers need `pip install bertopic`.
"""

import argparse
import fnmatch
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
from harness import DOCS, MEMORY_TITLES, ROUNDS, Cells, Results, growth, measure_and_fill, run_process, table

from gicf_core.model import STARTER, SentimentModel

HERE = Path(__file__).absolute().parent.parent
ADDED_SHARE = 0.05
WARM_UP_REVIEWS = 300
LARGE_CORPORA = ("amazon/train", "amazon/test", "yelp/train", "yelp/test", "apps/train")
"""Together they have just over 105,000 reviews."""
OPENING = r"(?s)^(.{0,299}[.!?](?=\s|$)|.{0,300})"
"""The whole sentences within a review's first 300 characters, which are about as long as a review of an app."""

Measured = dict[str, Any]


@dataclass(frozen=True)
class Contest:
    """The runs of one round. Those that are compared follow each other, so that they meet the same machine."""

    data: Path
    earlier: Path
    folder: Path
    settings: list[str]

    def warm_up(self) -> Measured:
        """Run each checkout and the peers once on a few reviews, and convert the English starter too."""
        export = self._export(self._reviews("apps/train")[:WARM_UP_REVIEWS])
        seconds = {str(checkout): self._first_run(checkout, export)["seconds"] for checkout in (self.earlier, HERE)}
        SentimentModel.load(STARTER)
        return seconds | {"peers": self._peers()["seconds"]}

    def some_apps(self, count: int) -> Measured:
        """The earlier checkout's run, today's, and today's again on a longer export."""
        reviews = self._reviews("apps/train")
        earlier = self._first_run(self.earlier, self._export(reviews[:count]))
        return {"earlier": earlier["seconds"], **self._first_and_next(reviews, count)}

    def large(self, count: int) -> Measured:
        """Today's run on many short reviews, and again on a longer export."""
        return self._first_and_next(self._openings(), count)

    def tenth(self, count: int) -> Measured:
        """Today's run on a tenth of those reviews, to compare its memory."""
        return {"peak_mb": self._first_run(HERE, self._export(self._openings()[: count // 10]))["peak_mb"]}

    def all_apps(self, count: int | None) -> Measured:
        """Today's run, and the peers on the sentences that it found."""
        first = self._first_run(HERE, self._export(self._reviews("apps/train")[:count]))
        return {"first": first["seconds"], "peers": self._peers()["seconds"]}

    def _peers(self) -> Measured:
        return run_process([sys.executable, Path(__file__).with_name("peer_topics.py"), self._workdir / "scores"])

    def _first_and_next(self, reviews: pd.DataFrame, count: int) -> Measured:
        first = self._first_run(HERE, self._export(reviews[:count]))
        before = self._labels()
        added = reviews[count : count + round(ADDED_SHARE * count)]
        following = self._run(HERE, self._export(pd.concat([added, reviews[:count]])))
        compared = before.merge(self._labels(), how="left", indicator=True)
        topic_ids = [{row["topic"] for row in result.get("topics", [])} for result in (first, following)]
        return {
            "first": first["seconds"],
            "next": following["seconds"],
            "peak_mb": first["peak_mb"],
            "scored_next": following["reviews_scored"],
            "sentences_changed": int((compared["_merge"] != "both").sum()),
            "topic_ids_lost": len(topic_ids[0] - topic_ids[1]),
        }

    @property
    def _workdir(self) -> Path:
        return self.folder / "work"

    def _labels(self) -> pd.DataFrame:
        return pd.read_parquet(self._workdir / "scores", columns=["review_id", "sentence_index", "sentence", "label"])

    def _reviews(self, *corpora: str) -> pd.DataFrame:
        parts = [pd.read_parquet(self.data / f"{name}.parquet", columns=["text", "rating"]) for name in corpora]
        return pd.concat(parts).sample(frac=1, random_state=0)

    def _openings(self) -> pd.DataFrame:
        reviews = self._reviews(*LARGE_CORPORA)
        return reviews.assign(text=reviews["text"].str.extract(OPENING, expand=False))

    def _export(self, reviews: pd.DataFrame) -> Path:
        reviews.to_csv(self.folder / "reviews.csv", index=False)
        return self.folder / "reviews.csv"

    def _first_run(self, checkout: Path, export: Path) -> Measured:
        """Run in a new work folder, and with no model left in MLflow that would spare the run its upload."""
        shutil.rmtree(self._workdir, ignore_errors=True)
        shutil.rmtree(self.folder / "artifacts", ignore_errors=True)
        return self._run(checkout, export)

    def _run(self, checkout: Path, export: Path) -> Measured:
        # `env -C` keeps the current folder, which Python searches first, from supplying another checkout's code.
        python = ["env", "-C", self.folder, f"PYTHONPATH={checkout}:{checkout / 'jobs'}", sys.executable]
        settings = [part for setting in self.settings for part in ("--set", setting)]
        options = ["--input", export, "--workdir", self._workdir, *settings, "--json"]
        return run_process([*python, "-m", "gicf_jobs", "run", *options])


def first_answer(results: Results) -> str:
    """A table of each ratio's median over the rounds that are finished, and of what the longer exports changed."""
    ratios = [
        ("3,000 reviews: times sooner than the earlier commit", "apps", "earlier", "first"),
        ("All the reviews of apps: times sooner than DistilBERT and BERTopic", "peers", "peers", "first"),
        ("With 5% more reviews: the share of the first run's time", "apps", "next", "first"),
        ("The same, on 100,000 short reviews", "large", "next", "first"),
    ]
    rows = []
    for title, contest, above, below in ratios:
        rounds = [results[name] for name in fnmatch.filter(results, f"{contest}-*")]
        if rounds:
            seconds = " / ".join(f"{median(each[part] for each in rounds):.0f}" for part in (above, below))
            rows.append([title, f"{median(each[above] / each[below] for each in rounds):.2f}", seconds])
    longer = [each for each in results.values() if "next" in each]
    if longer:
        rows.append(
            ["Earlier sentences with another label or id", sum(each["sentences_changed"] for each in longer), ""]
        )
        rows.append(["Topics that lost their id", sum(each["topic_ids_lost"] for each in longer), ""])
    return table(["", "Result", "Seconds"], rows)


def run_memory(results: Results) -> str:
    """A table of the first run's peak memory, from a tenth of the large corpus to all of it."""
    small, large = results["tenth"]["peak_mb"], results["large-1"]["peak_mb"]
    return table(["", *MEMORY_TITLES.values()], [["`gicf run`", *(growth(small[role], large[role]) for role in small)]])


def main() -> None:
    """Measure what is not yet done, and put the tables in the docs."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--earlier", type=Path, required=True, help="a checkout of the commit to compare with")
    parser.add_argument("--work", type=Path, required=True, help="for the runs and the finished measurements")
    parser.add_argument(
        "--only", nargs="+", default=["*"], help="patterns of: warm-up, apps-N, peers-N, large-1, tenth"
    )
    parser.add_argument("--rounds", type=int, default=len(ROUNDS))
    parser.add_argument("--reviews", type=int, default=3_000)
    parser.add_argument("--peer-reviews", type=int, help="default: all of apps")
    parser.add_argument("--large-reviews", type=int, default=100_000)
    parser.add_argument("--set", action="append", default=[], help="a setting for every run")
    options = parser.parse_args()
    cells = Cells(options.work)
    contest = Contest(options.data.absolute(), options.earlier.absolute(), cells.folder, options.set)

    plan: dict[str, Callable[[], Measured]] = {"warm-up": contest.warm_up}
    for turn in range(1, options.rounds + 1):
        plan[f"apps-{turn}"] = partial(contest.some_apps, options.reviews)
        plan[f"peers-{turn}"] = partial(contest.all_apps, options.peer_reviews)
    plan["large-1"] = partial(contest.large, options.large_reviews)  # It is too long to repeat.
    plan["tenth"] = partial(contest.tenth, options.large_reviews)
    measure_and_fill(cells, plan, options.only, DOCS / "performance.md", (first_answer, run_memory))


if __name__ == "__main__":
    main()
