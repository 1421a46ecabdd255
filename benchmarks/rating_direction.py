"""How often a rating scale's direction is judged rightly: python benchmarks/rating_direction.py DATA

Each trial draws some training reviews and settles their scale twice: as written, and with the ratings turned round.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.direction import Opinions
from gicf_jobs.sources.detection.ratings import Rating
from gicf_jobs.sources.detection.scale_choice import RatingColumn, choose_scale
from gicf_jobs.sources.detection.tone import tone
from gicf_jobs.sources.settings import InputSettings, Request

BEST_RATINGS = {"imdb": 10, "amazon": 5, "yelp": 5, "apps": 5}
REVIEWS_PER_CORPUS = 8_000
SIZES = (3, 10, 30, 100, 300, 1_000)
TRIALS = 100
"""For each corpus, size and mix."""
POSITIVE_SHARES = {"as in the corpus": None, "98% positive": 0.98, "98% negative": 0.02}


class Review(NamedTuple):
    """A review's tone by the word list, and its true rating."""

    tone: int
    rating: float


def read_corpus(path: Path, chance: random.Random) -> list[Review]:
    """Return a random sample of a corpus's reviews."""
    table = pq.read_table(path, columns=["text", "rating"])
    rows = table.take(chance.sample(range(len(table)), REVIEWS_PER_CORPUS)).to_pylist()
    return [Review(tone(row["text"] or ""), float(row["rating"])) for row in rows]


def draw_weights(corpus: Sequence[Review], best: int, positive_share: float | None) -> list[float] | None:
    """Weigh the reviews so that this share of a draw lies above the middle of the scale; None for equal weights."""
    if positive_share is None:
        return None
    is_positive = [review.rating > (1 + best) / 2 for review in corpus]
    positives = sum(is_positive)
    others = len(corpus) - positives
    return [positive_share / positives if each else (1 - positive_share) / others for each in is_positive]


def outcome(reviews: Sequence[Review]) -> str:
    """Settle these reviews' scale as a read does. Return `kept`, `turned`, `stopped` or `no scale`."""
    column = RatingColumn("trial", Counter(Rating(review.rating) for review in reviews), Opinions.count(reviews))
    try:
        scale = choose_scale(column, Request(InputSettings()))
    except InputError:
        return "stopped"
    if scale is None:
        return "no scale"
    return "turned" if scale.low_is_best else "kept"


def percentages(outcomes: Counter[str], names: Sequence[str]) -> str:
    """Write the share of each of these outcomes as cells of a Markdown table."""
    return " | ".join(f"{100 * outcomes[name] / outcomes.total():.1f}" for name in names)


def main() -> None:
    """Print a table of the outcomes, as percentages of the trials."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    chance = random.Random(0)
    corpora = {name: read_corpus(data / name / "train.parquet", chance) for name in BEST_RATINGS}

    print("| Ratings | Reviews | Usual: turned | stopped | Reversed: turned | stopped | no scale | missed |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for mix, positive_share in POSITIVE_SHARES.items():
        for size in SIZES:
            usual: Counter[str] = Counter()
            turned: Counter[str] = Counter()
            for name, best in BEST_RATINGS.items():
                weights = draw_weights(corpora[name], best, positive_share)
                for _ in range(TRIALS):
                    reviews = chance.choices(corpora[name], weights, k=size)
                    usual[outcome(reviews)] += 1
                    turned[outcome([Review(each.tone, 1 + best - each.rating) for each in reviews])] += 1
            print(
                f"| {mix} | {size:,} | {percentages(usual, ['turned', 'stopped'])} | "
                f"{percentages(turned, ['turned', 'stopped', 'no scale', 'kept'])} |"
            )


if __name__ == "__main__":
    main()
