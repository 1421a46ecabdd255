"""The sentences on which the default encoders are tuned, each with what the three layers should give for it.

There are three sorts: titles, which carry their own rating; sentences and clauses of reviews, model-labelled in
starter_labels.csv, which holds their places and none of their text; and gicf's model-written examples. The numbers here
are judgements; none was tuned by a search.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gicf_core import examples
from gicf_core.head import sigmoid
from gicf_core.text.clauses import without_connectives
from gicf_core.text.columns import as_column
from gicf_core.text.splitting import Splitter
from gicf_core.units import KINDS

LABELS_FILE = Path(__file__).parent / "starter_labels.csv"
TITLES_OF_EACH_SIDE = 2_000
TITLE_EVIDENCE = 1.5
"""What its own rating adds to a title's logit, or takes from it."""
TEACHER_SHARE = 0.3
"""How much of a labelled sentence's target polarity is the score that ratings taught."""

LAYERS = ("polarity", "opinion", "request")
TARGETS_AND_WEIGHTS = {
    "complaint": [(0.03, 1, 0), (1, 1, 1)],
    "mild complaint": [(0.1, 0.75, 0), (1, 1, 1)],
    "praise": [(0.97, 1, 0), (1, 1, 1)],
    "mild praise": [(0.9, 0.75, 0), (1, 1, 1)],
    "mixed": [(0.5, 1, 0), (1, 0.5, 1)],
    "other": [(0.5, 0, 0), (0.3, 1, 1)],
    "request": [(0.45, 0.3, 1), (0.3, 0.3, 3)],
}
"""For each label, its target for each of `LAYERS`, and how much each target counts."""


@dataclass(frozen=True)
class Lessons:
    """Texts, with a row of targets and a row of weights for each."""

    texts: list[str]
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_labels(cls, texts: list[str], labels: list[str]) -> "Lessons":
        rows = np.array([TARGETS_AND_WEIGHTS[label] for label in labels])
        return cls(texts, rows[:, 0], rows[:, 1])

    def where(self, is_kept: np.ndarray) -> "Lessons":
        texts = [text for text, keep in zip(self.texts, is_kept, strict=True) if keep]
        return Lessons(texts, self.targets[is_kept], self.weights[is_kept])

    def with_polarity(self, polarity: np.ndarray) -> "Lessons":
        return Lessons(self.texts, np.column_stack([polarity, self.targets[:, 1:]]), self.weights)


def written_examples(names: tuple[str, ...]) -> Lessons:
    """The model-written examples of these files."""
    written = examples.read_examples(names)
    return Lessons.of_labels(written.texts, [KINDS[kind] for kind in written.kinds])


def labelled_sentences(data: Path, corpora: tuple[str, ...]) -> Lessons:
    """The model-labelled sentences and clauses of these corpora, as the encoder is given them in scoring."""
    clean = Splitter().markup.clean
    places = pd.read_csv(LABELS_FILE, dtype={"review_id": str})
    texts, labels = [], []
    for corpus in corpora:
        reviews = pd.read_parquet(data / corpus / "train.parquet").astype({"review_id": str})
        own = places[places["corpus"] == corpus].merge(reviews, on="review_id")
        texts += [clean(row.text[row.start : row.end]) for row in own.itertuples()]
        labels += own["label"].tolist()
    return Lessons.of_labels(without_connectives(as_column(texts)).to_pylist(), labels)


def blend_with_teacher(lessons: Lessons, teacher_logits: np.ndarray) -> Lessons:
    """Mix in what ratings taught, which grades the labels and tells which way a plain fact leans."""
    return lessons.with_polarity((1 - TEACHER_SHARE) * lessons.targets[:, 0] + TEACHER_SHARE * sigmoid(teacher_logits))


def rated_titles(data: Path) -> Lessons:
    """Titles of negative and of positive reviews. They teach only the polarity."""
    reviews = pd.read_parquet(data / "amazon" / "train.parquet", columns=["title", "rating"]).dropna()
    negative = reviews[reviews["rating"] < 3].sample(TITLES_OF_EACH_SIDE, random_state=0)
    positive = reviews[reviews["rating"] > 3].sample(TITLES_OF_EACH_SIDE, random_state=0)
    texts = [*negative["title"], *positive["title"]]
    targets = np.repeat([(0, 0, 0), (1, 0, 0)], TITLES_OF_EACH_SIDE, axis=0)
    return Lessons(texts, targets, np.tile((1, 0, 0), (len(texts), 1)))


def weigh_titles(titles: Lessons, teacher_logits: np.ndarray) -> Lessons:
    """Take a title's rating as evidence beside the teacher's reading, since some titles only name the product."""
    sides = 2 * titles.targets[:, 0] - 1
    return titles.with_polarity(sigmoid(teacher_logits + TITLE_EVIDENCE * sides))
