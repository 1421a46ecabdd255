"""From a clause to its topic: the nearest one in the space of an encoder made for similarity."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.encoders import WEIGHTS_FILE, Encoder, Files, Precision, Runtime, load_encoder, read_config
from gicf_core.languages import seems_english
from gicf_core.neutral import plain_facts
from gicf_core.requests import example_requests
from gicf_jobs.topics.catalogue import Catalogue
from gicf_jobs.topics.wording import has_subject, masker

TOPIC_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NO_TOPIC = -1
LEAST_SIMILARITY = 0.15
VERDICT_MARGIN = 0.15
READ_CHARS = 300
# Model-written. A clause that is clearly nearer to one of these groups than to any topic has no subject.
VERDICTS = (
    ("Terrible.", "Absolutely awful!", "This is ridiculous.", "What a joke.", "Unacceptable.", "So frustrating."),
    ("Avoid it.", "Stay away!", "I do not recommend it.", "Never again.", "Do not use this company."),
    ("Very disappointed.", "The worst experience ever.", "A waste of time.", "One star."),
    ("Great!", "I love it.", "Highly recommended.", "The best ever.", "Thank you!"),
    ("Please fix this.", "Please help.", "Sort it out.", "It is a problem."),
)


@lru_cache(maxsize=2)
def fetch_encoder(name: str) -> tuple[Files, Precision]:
    """Its int8 scales come from built-in sentences, so that they are the same on every night."""
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    files = TransformerNetwork(*load_pretrained(name, None, None, None), 0, plain_facts() + example_requests()).export()
    if "int8" not in read_config(files)["precisions"]:
        return files, "float32"
    return {name: content for name, content in files.items() if name != WEIGHTS_FILE}, "int8"


@lru_cache(maxsize=2)
def driver_encoder(name: str) -> Encoder:
    files, precision = fetch_encoder(name)
    return load_encoder(files, Runtime(precision))


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def embed(encoder: Encoder, texts: Sequence[str]) -> Floats:
    return unit(encoder.encode([text[:READ_CHARS] for text in texts]))


def means(encoder: Encoder, groups: Iterable[Sequence[str]]) -> Floats:
    return unit(np.stack([embed(encoder, texts).mean(axis=0) for texts in groups]))


def described(catalogue: Catalogue) -> list[list[str]]:
    """What defines each topic: its examples, or else its name."""
    return [[*map(masker(catalogue.ignore), topic.examples)] or [topic.name] for topic in catalogue.topics]


class Matcher:
    """It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoder: Encoder) -> None:
        self.keys, self.ignored = [topic.key for topic in catalogue.topics], catalogue.ignore
        bare = [[*map(masker(self.ignored), texts)] for texts in catalogue.no_topic if texts]
        self._means = means(encoder, [*described(catalogue), *bare, *VERDICTS])

    def nearest(self, vectors: Floats) -> Ints:
        similarity = vectors @ self._means.T
        similarity[:, len(self.keys) :] -= VERDICT_MARGIN
        best = similarity.argmax(axis=1)
        return np.where((best < len(self.keys)) & (similarity.max(axis=1) >= LEAST_SIMILARITY), best, NO_TOPIC)

    def assign(self, encoder: Encoder, texts: Sequence[str]) -> list[str | None]:
        masked, topics = [*map(masker(self.ignored), texts)], np.full(len(texts), NO_TOPIC)
        if telling := [index for index, text in enumerate(masked) if has_subject(text)]:
            topics[telling] = self.nearest(embed(encoder, [masked[index] for index in telling]))
        return [None if topic == NO_TOPIC else self.keys[topic] for topic in topics]


def assign_by_language(
    matchers: Sequence[Matcher], encoders: Sequence[Callable[[], Encoder]], texts: Sequence[str]
) -> list[str | None]:
    """A second matcher takes what is not in English. An encoder is loaded only if it has work."""
    readers = np.array([len(matchers) > 1 and not seems_english(text) for text in texts], dtype=int)
    topics = np.full(len(texts), None)
    for reader in np.unique(readers):
        places = np.flatnonzero(readers == reader)
        topics[places] = matchers[reader].assign(encoders[reader](), [texts[place] for place in places.tolist()])
    return list(topics)
