"""Scoring speed on one device, with only gicf_core: python benchmarks/gpu.py MODEL REVIEWS.parquet

Prints sentences a second in each precision that the model offers, and how far it moves the scores.
"""

from __future__ import annotations

import argparse
import time

import numpy as np
import pyarrow.parquet as pq

from gicf_core import SentimentModel
from gicf_core.encoders import read_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("reviews", help="A Parquet file with a text column.")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--device", default="cuda:0")
    arguments = parser.parse_args()
    texts = pq.read_table(arguments.reviews, columns=["text"])["text"][: arguments.count].to_pylist()
    exact = None
    for precision in read_config(SentimentModel.load(arguments.model).files)["precisions"]:
        if precision == "int8" and arguments.device != "cpu":
            continue
        model = SentimentModel.load(arguments.model, precision=precision, device=arguments.device)
        model.score_reviews(texts[: len(texts) // 10 + 1])
        started = time.monotonic()
        table = model.score_reviews(texts)
        rate = len(table) / (time.monotonic() - started)
        exact = table if exact is None else exact
        moved = np.abs(table["score"].to_numpy() - exact["score"].to_numpy()).max()
        flipped = np.mean(table["label"].to_numpy() != exact["label"].to_numpy())
        print(f"{precision}: {rate:,.0f} sentences/s; scores move up to {moved:.4f}; {flipped:.2%} of labels change")


if __name__ == "__main__":
    main()
