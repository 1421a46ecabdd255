"""For each kind of encoder: the network that pretraining starts from, for how long it trains, and what it is shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from gicf_core.networks.base import Lesson, Network
from gicf_core.networks.paper import PaperNetwork
from gicf_core.networks.student import StudentNetwork
from gicf_core.text.vocabulary import Vocabulary
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import (
    MAX_TRAINING_SENTENCES,
    Row,
    Share,
    balanced_sample,
    count_training_reviews,
    read_rows,
    thin,
    training_pools,
)
from gicf_jobs.pipeline.prepare import VOCABULARY_FILE


@dataclass(frozen=True)
class TrainingLength:
    """How long a network trains, unless `pretrain.steps` stops it sooner."""

    epochs: int
    """Passes over the training reviews."""
    min_steps: int
    """For a corpus so small that those passes would teach too little."""


# These are round numbers, with no record of tuning.
REVIEW_CNN_LENGTH = TrainingLength(epochs=20, min_steps=150)
STUDENT_CNN_LENGTH = TrainingLength(epochs=8, min_steps=800)
TRANSFORMER_LENGTH = TrainingLength(epochs=1, min_steps=10)
MAX_SENTENCE_CHARS = 1_500
"""Training reads no more of a sentence, which bounds a batch's memory."""
TUNING_SENTENCES = 6
"""A transformer learns more from a few sentences of many reviews than from all of a few."""
TAUGHT_PER_REVIEW = 8
"""How many of the teacher's scored sentences a batch has for each rated review."""
CALIBRATION_REVIEWS = 100
CALIBRATION_SENTENCES = 3
"""So many sentences of so many reviews set a transformer's scales, such as those of int8."""


@dataclass(frozen=True)
class Curriculum:
    """A network that is ready to train, with what to train it on."""

    network: Network
    steps: int
    """0 leaves the network as it is."""
    lessons: Callable[[Share], Iterator[Lesson]]
    """From a worker's share of the data to its endless batches."""


def review_cnn_curriculum(context: Context) -> Curriculum:
    """The two-level CNN of Denil et al., on the corpus's vocabulary, learning to predict each review's label."""
    torch.manual_seed(context.settings.seed)
    prepared = context.done["prepare"]
    words = (prepared.location / VOCABULARY_FILE).read_json()
    network = PaperNetwork(Vocabulary(words, prepared.inputs["tokens"]))
    return Curriculum(network, _count_steps(context, REVIEW_CNN_LENGTH), _lessons(context, network))


def student_cnn_curriculum(context: Context) -> Curriculum:
    """A CNN whose words start from the teacher's vectors, learning from the teacher's scores and from the ratings."""
    torch.manual_seed(context.settings.seed)
    taught = context.done["teach"]
    words: list[Row] = []
    for file in taught.files_in("words"):
        for rows in read_rows(file, ["position", "text", "vector", "score"]):
            words += rows
    words.sort(key=lambda row: row["position"])
    network = StudentNetwork(
        Vocabulary([row["text"] for row in words], "literal"),
        np.stack([np.frombuffer(row["vector"], dtype="<f4") for row in words]),
        np.array([row["score"] for row in words]),
    )
    lessons = _lessons(context, network, taught_files=sorted(taught.files_in("sentences"), key=str))
    return Curriculum(network, _count_steps(context, STUDENT_CNN_LENGTH), lessons)


def transformer_curriculum(context: Context) -> Curriculum:
    """The pretrained transformer, whose top `encoder.tune_layers` learn from the ratings. With none, no steps."""
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    torch.manual_seed(context.settings.seed)
    encoder = context.encoder
    transformer, description = load_pretrained(encoder.name, encoder.kept_layers, encoder.pooling, encoder.prefix)
    calibration = []
    for row in balanced_sample(context.done["prepare"], ["sentences"], CALIBRATION_REVIEWS):
        calibration += _shortened(row["sentences"], CALIBRATION_SENTENCES)
    network = TransformerNetwork(transformer, description, encoder.tune_layers, calibration)
    steps = _count_steps(context, TRANSFORMER_LENGTH) if encoder.tune_layers else 0
    return Curriculum(network, steps, _lessons(context, network, TUNING_SENTENCES))


def _count_steps(context: Context, length: TrainingLength) -> int:
    """The optimiser steps for this corpus: enough for the epochs, at least the minimum, at most `pretrain.steps`."""
    settings = context.settings.pretrain
    reviews = count_training_reviews(context.done["prepare"]["reviews"])
    return min(settings.steps, max(length.min_steps, length.epochs * reviews // settings.batch_reviews))


def _shortened(sentences: Sequence[str], most: int) -> list[str]:
    """At most `most` of a review's sentences, each cut to MAX_SENTENCE_CHARS."""
    return [sentence[:MAX_SENTENCE_CHARS] for sentence in thin(sentences, most)]


def _lessons(
    context: Context,
    network: Network,
    most_sentences: int = MAX_TRAINING_SENTENCES,
    taught_files: Sequence[Location] = (),
) -> Callable[[Share], Iterator[Lesson]]:
    """A function that gives a worker its batches: rated reviews, and the teacher's sentences if there are any.

    The function is sent to the executors, so it must not hold the context or the network.
    """
    prepared = context.done["prepare"]
    column = network.text_column
    pools = training_pools(prepared["reviews"])
    batch_reviews = context.settings.pretrain.batch_reviews

    def lessons(share: Share) -> Iterator[Lesson]:
        size = max(2, batch_reviews // share.workers)  # At least one review of each class.
        taught_rows = share.rows(taught_files, ["tokens", "score"]) if taught_files else iter(())
        for rows in share.balanced(prepared, pools, [column, "label"], size):
            taught = list(islice(taught_rows, TAUGHT_PER_REVIEW * size))
            yield Lesson(
                reviews=[_shortened(row[column], most_sentences) for row in rows],
                labels=[row["label"] for row in rows],
                taught_sentences=[row["tokens"][:MAX_SENTENCE_CHARS] for row in taught],
                taught_scores=[row["score"] for row in taught],
            )

    return lessons
