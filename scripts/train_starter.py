"""Train the head that `--model starter` uses, and write it into gicf_core/starter/.

    python scripts/train_starter.py --data DATA --work DIR

DATA holds amazon/, imdb/ and yelp/, each with a train.parquet. docs/starter.md names their sources.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core import starter
from gicf_core.encoders import read_config
from gicf_core.manifest import HEAD_FILE
from gicf_core.model import SentimentModel

CORPORA = ("amazon", "imdb", "yelp")
REVIEWS_OF_EACH = 8_000
"""A round number; not tuned."""


def sample_reviews(path: Path) -> pa.Table:
    """Draw reviews that take a side. Each gets 1 or 5 stars, since the corpora have different scales."""
    reviews = pq.read_table(path, columns=["text", "rating"])
    ratings = reviews["rating"].to_numpy()
    middle = (ratings.min() + ratings.max()) / 2
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(ratings != middle))[:REVIEWS_OF_EACH]
    stars = np.where(ratings[chosen] > middle, 5.0, 1.0)
    return pa.table({"text": reviews["text"].take(chosen).cast(pa.string()), "rating": stars})


def write_starter(model: SentimentModel, folder: Path) -> None:
    """Write the model's head and description.

    The verdict's layers are left out: their word weights are large, and belong to these corpora.
    """
    head = replace(model.head, leaning=None, pooling=None, word_buckets=None, word_weights=None)
    config = read_config(model.files)
    encoder = {key: config[key] for key in ("name", "pooling", "prefix")}
    description = {key: value for key, value in model.manifest.items() if key not in ("files", "format_version")}
    description |= {
        "preset": "starter",
        "precision": "float32",
        "encoder": {**encoder, "layers": config["architecture"]["num_hidden_layers"]},
        # With no common words, no subject is reported as unfamiliar.
        "profile": {**description["profile"], "common_words": "", "common_word_share": 0},
    }
    (folder / HEAD_FILE).write_bytes(head.to_bytes())
    (folder / starter.DESCRIPTION_FILE).write_text(json.dumps(description, sort_keys=True) + "\n")


def main() -> None:
    """Sample the corpora, train on them with `gicf run`, and write the starter's files."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    reviews = options.work / "reviews.parquet"
    workdir = options.work / "run"
    if not reviews.exists():
        samples = [sample_reviews(options.data / name / "train.parquet") for name in CORPORA]
        pq.write_table(pa.concat_tables(samples), reviews)
    command = ["run", "--input", reviews, "--workdir", workdir, "--no-score", "--set", "encoder.tune_layers=0"]
    subprocess.run([sys.executable, "-m", "gicf_jobs", *command], check=True)
    write_starter(SentimentModel.load(workdir / "model"), Path(starter.__file__).parent)


if __name__ == "__main__":
    main()
