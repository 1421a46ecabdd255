"""For each preset: the network that pretraining starts from, and what it is shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from gicf_core.encoders.wordpieces import Wordpieces
from gicf_core.languages import MULTILINGUAL_ENCODER, describe_shares, is_mixed
from gicf_core.networks.base import Lesson, Network
from gicf_core.networks.paper import PaperNetwork
from gicf_core.networks.student import StudentNetwork
from gicf_core.text.vocabulary import Vocabulary
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import MAX_TRAINING_SENTENCES, Share, read_rows, thin, training_pools

MAX_SENTENCE_CHARS = 1_500
TUNING_SENTENCES = 6
"""A transformer learns more from a few sentences of many reviews than from all of a few."""
TAUGHT_PER_REVIEW = 8
SAMPLE_REVIEWS = 100


@dataclass(frozen=True)
class Curriculum:
    network: Network
    steps: int
    lessons: Callable[[Share], Iterator[Lesson]]


def choose_curriculum(context: Context) -> Curriculum:
    torch.manual_seed(context.settings.seed)
    return {"paper": _paper, "accurate": _accurate, "fast": _fast}[context.settings.preset](context)


def _paper(context: Context) -> Curriculum:
    words = (context.done["prepare"].location / "vocabulary.json").read_json()
    network = PaperNetwork(Vocabulary(words, "paper"))
    return Curriculum(network, _steps(context, epochs=20, least=150), _lessons(context, network))


def _accurate(context: Context) -> Curriculum:
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    encoder, prepared = context.encoder, context.done["prepare"]
    transformer, description = load_pretrained(encoder.name, encoder.kept_layers, encoder.pooling, encoder.prefix)
    pools = training_pools(prepared["reviews"])
    rows = next(Share().balanced(prepared, pools, ["sentences"], SAMPLE_REVIEWS))
    shares = describe_shares(context.languages)
    if encoder.name != context.settings.encoder.name:
        console.say(f"The reviews are in {shares}, so the encoder is {encoder.name}. Set encoder.name for another.")
    elif is_mixed(context.languages) and not Wordpieces(description).is_multilingual:
        console.warn(
            f"The reviews are in {shares}, and {encoder.name} seems to read one language. "
            f"For a multilingual encoder: --set encoder.name={MULTILINGUAL_ENCODER}"
        )
    sample = [sentence[:MAX_SENTENCE_CHARS] for row in rows for sentence in thin(row["sentences"], 3)]
    network = TransformerNetwork(transformer, description, encoder.tune_layers, sample)
    steps = _steps(context, epochs=1, least=10) if encoder.tune_layers else 0
    return Curriculum(network, steps, _lessons(context, network, TUNING_SENTENCES))


def _fast(context: Context) -> Curriculum:
    taught = context.done["teach"]
    files, columns = taught.files_in("words"), ["position", "text", "vector", "score"]
    words = [row for file in files for rows in read_rows(file, columns) for row in rows]
    words.sort(key=lambda row: row["position"])
    network = StudentNetwork(
        Vocabulary([row["text"] for row in words], "literal"),
        np.stack([np.frombuffer(row["vector"], dtype="<f4") for row in words]),
        np.array([row["score"] for row in words]),
    )
    lessons = _lessons(context, network, taught=taught.files_in("sentences"))
    return Curriculum(network, _steps(context, epochs=8, least=800), lessons)


def _steps(context: Context, epochs: int, least: int) -> int:
    settings, counts = context.settings.pretrain, context.done["prepare"]["reviews"]
    reviews = sum(counts[pool] for pool in training_pools(counts))
    return min(settings.steps, max(least, int(epochs * reviews) // settings.batch_reviews))


def _lessons(
    context: Context, network: Network, most_sentences: int = MAX_TRAINING_SENTENCES, taught: Sequence[Location] = ()
) -> Callable[[Share], Iterator[Lesson]]:
    """The result runs on executors, so it holds only plain values."""
    prepared, column = context.done["prepare"], network.text_column
    pools = training_pools(prepared["reviews"])
    batch_reviews = context.settings.pretrain.batch_reviews

    def lessons(share: Share) -> Iterator[Lesson]:
        size = max(2, batch_reviews // share.workers)
        examples = share.rows(taught, ["tokens", "score"]) if taught else iter(())
        for rows in share.balanced(prepared, pools, [column, "label"], size):
            shown = list(islice(examples, TAUGHT_PER_REVIEW * size))
            yield Lesson(
                [[text[:MAX_SENTENCE_CHARS] for text in thin(row[column], most_sentences)] for row in rows],
                [row["label"] for row in rows],
                [row["tokens"][:MAX_SENTENCE_CHARS] for row in shown],
                [row["score"] for row in shown],
            )

    return lessons
