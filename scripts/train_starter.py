"""Tune the default encoders, and write the starters' files into gicf_core/starter/.

    python scripts/train_starter.py --data DATA --work DIR

DATA holds amazon/, apps/, imdb/ and yelp/, each with a train.parquet. docs/starter.md has their sources.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors.torch import save_file
from starter_sentences import (
    LAYERS,
    Lessons,
    blend_with_teacher,
    labelled_sentences,
    rated_titles,
    weigh_titles,
    written_examples,
)
from starter_tuning import Tuning, Untuned, read_untuned

import gicf_core.starter
from gicf_core import examples
from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.head import Head
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.manifest import HEAD_FILE
from gicf_core.model import SentimentModel
from gicf_core.networks.hub import load_pretrained
from gicf_core.starter import ADAPTER_FILE, ENGLISH, MULTILINGUAL, Starter
from gicf_core.text.splitting import Splitter

# These are round numbers; not tuned.
TEACHER_REVIEWS_OF_EACH = 8_000
TUNED_LAYERS = {ENGLISH: 6, MULTILINGUAL: 5}
CORPORA = ("amazon", "imdb", "yelp")


def sample_reviews(path: Path) -> pa.Table:
    """Draw reviews that take a side. Each gets 1 or 5 stars, since the corpora have different scales."""
    reviews = pq.read_table(path, columns=["text", "rating"])
    ratings = reviews["rating"].to_numpy()
    middle = (ratings.min() + ratings.max()) / 2
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(ratings != middle))[:TEACHER_REVIEWS_OF_EACH]
    stars = np.where(ratings[chosen] > middle, 5.0, 1.0)
    return pa.table({"text": reviews["text"].take(chosen).cast(pa.string()), "rating": stars})


def train_teacher(data: Path, work: Path) -> Head:
    """A GICF head on the untuned English encoder, which learns from the three corpora's ratings."""
    work.mkdir(parents=True, exist_ok=True)
    reviews = work / "reviews.parquet"
    if not reviews.exists():
        pq.write_table(pa.concat_tables(sample_reviews(data / name / "train.parquet") for name in CORPORA), reviews)
    command = ["run", "--input", reviews, "--workdir", work / "teacher", "--no-score", "--set", "encoder.starter=false"]
    subprocess.run([sys.executable, "-m", "gicf_jobs", *command], check=True)
    return SentimentModel.load(work / "teacher" / "model").head


class UntunedEncoder:
    """A starter's encoder as it was published."""

    def __init__(self, starter: Starter) -> None:
        self.starter = starter
        self.transformer, files = load_pretrained(starter.encoder, starter.layers, None, None)
        self._pieces = Wordpieces(files)

    def read(self, texts: list[str]) -> Untuned:
        windows = self._pieces.windows(Splitter().as_read(texts).to_pylist())
        return read_untuned(self.transformer.eval(), [first for first, *_ in windows], TUNED_LAYERS[self.starter])


def tune(encoder: UntunedEncoder, visits_and_lessons: list[tuple[int, Lessons]], folder: Path) -> None:
    """Tune on each of the lessons so many times, and write the starter's files."""
    texts = [text for _, lessons in visits_and_lessons for text in lessons.texts]
    targets = torch.tensor(np.vstack([lessons.targets for _, lessons in visits_and_lessons]), dtype=torch.float32)
    weights = torch.tensor(np.vstack([lessons.weights for _, lessons in visits_and_lessons]), dtype=torch.float32)
    visits = np.concatenate([np.full(len(lessons.texts), count) for count, lessons in visits_and_lessons])
    untuned = encoder.read(texts)

    torch.manual_seed(0)
    tuning = Tuning(encoder.transformer, TUNED_LAYERS[encoder.starter], untuned.vectors, len(LAYERS))
    tuning.fit_head(untuned.vectors, targets, weights)
    losses = []
    for loss in tuning.fit(untuned, targets, weights, visits):
        losses.append(loss)
        if len(losses) % 50 == 0:
            print(f"{encoder.starter.name}: step {len(losses)}, loss {np.mean(losses[-50:]):.3f}", flush=True)

    polarity, opinion, request = tuning.linear_layers()
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tuning.adapter(), folder / ADAPTER_FILE)
    (folder / HEAD_FILE).write_bytes(Head(polarity, opinion=opinion, request=request).to_bytes())


def plan_lessons(data: Path, teacher: Head, english: UntunedEncoder) -> dict[Starter, list[tuple[int, Lessons]]]:
    """What each starter is tuned on, and how many times."""

    def teacher_logits(lessons: Lessons) -> np.ndarray:
        return teacher.logits(english.read(lessons.texts).vectors.numpy())

    titles = rated_titles(data)
    titles = weigh_titles(titles, teacher_logits(titles))
    sentences = labelled_sentences(data, CORPORA)
    sentences = blend_with_teacher(sentences, teacher_logits(sentences))
    of_apps = labelled_sentences(data, ("apps",))  # The teacher knows neither their subject nor all their languages.
    is_english = np.array([language_of(text) in ("en", UNKNOWN) for text in of_apps.texts])
    everyday = written_examples(examples.EVERYDAY)
    indirect = written_examples(examples.INDIRECT)
    other_languages = written_examples(examples.OTHER_LANGUAGES)
    return {
        ENGLISH: [(1, titles), (2, sentences), (2, of_apps.where(is_english)), (2, everyday), (4, indirect)],
        MULTILINGUAL: [(1, sentences), (3, of_apps), (1, everyday), (2, indirect), (2, other_languages)],
    }


def main() -> None:
    """Train the teacher on ratings, and then tune each encoder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    teacher = train_teacher(options.data, options.work)
    for starter, lessons in plan_lessons(options.data, teacher, UntunedEncoder(ENGLISH)).items():
        tune(UntunedEncoder(starter), lessons, Path(gicf_core.starter.__file__).parent / starter.name)


if __name__ == "__main__":
    main()
