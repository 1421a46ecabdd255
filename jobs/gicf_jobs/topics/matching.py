"""From a clause to its topic: the nearest one in the space of an encoder made for similarity."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.encoders import WEIGHTS_FILE, Encoder, Files, Precision, read_config
from gicf_core.neutral import plain_facts
from gicf_core.requests import example_requests
from gicf_jobs.topics.catalogue import Catalogue
from gicf_jobs.topics.wording import has_subject, masker

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NO_TOPIC = -1
LEAST_SIMILARITY = 0.15
VERDICT_MARGIN = 0.1
READ_CHARS = 300
# Model-written. A clause that is clearly nearer to one of these groups than to any topic has no subject.
VERDICTS = (
    ("Terrible.", "Absolutely awful!", "This is ridiculous.", "What a joke.", "Unacceptable.", "So frustrating."),
    ("Avoid it.", "Stay away!", "I do not recommend it.", "Never again.", "Do not use this company."),
    ("Very disappointed.", "The worst experience ever.", "A waste of time.", "One star."),
    ("Great!", "I love it.", "Highly recommended.", "The best ever.", "Thank you!"),
    ("Please fix this.", "Please help.", "Sort it out.", "It is a problem."),
)


@lru_cache(maxsize=1)
def fetch_encoder(name: str) -> tuple[Files, Precision]:
    """Its int8 scales come from built-in sentences, so that they are the same on every night."""
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    files = TransformerNetwork(*load_pretrained(name, None, None, None), 0, plain_facts() + example_requests()).export()
    if "int8" not in read_config(files)["precisions"]:
        return files, "float32"
    return {name: content for name, content in files.items() if name != WEIGHTS_FILE}, "int8"


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def embed(encoder: Encoder, texts: Sequence[str]) -> Floats:
    return unit(encoder.encode([text[:READ_CHARS] for text in texts]))


class Matcher:
    """A topic is the mean of its examples, or else its name. It holds only arrays, and so travels to executors."""

    def __init__(self, catalogue: Catalogue, encoder: Encoder) -> None:
        self.keys, self.ignored, mask = (
            [topic.key for topic in catalogue.topics],
            catalogue.ignore,
            masker(catalogue.ignore),
        )
        described = [[*map(mask, topic.examples)] or [topic.name] for topic in catalogue.topics]
        described += [[*map(mask, texts)] for texts in catalogue.no_topic if texts]
        self._means = unit(np.stack([embed(encoder, texts).mean(axis=0) for texts in (*described, *VERDICTS)]))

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
