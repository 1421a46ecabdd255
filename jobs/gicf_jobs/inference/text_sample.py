"""A small sample of what the executors scored, to warn of text that the model cannot read."""

import zlib
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow.compute as pc

from gicf_core import profile
from gicf_core.languages import READ_CHARS
from gicf_core.model import SentimentModel
from gicf_core.text.columns import Sentences
from gicf_jobs.base import console
from gicf_jobs.inference.explain import warn_of_languages

BATCH_SAMPLE = 100
"""About the most sentences, and the most reviews, that are taken from one batch. A round number; not tuned."""
LANGUAGE_SAMPLE = 300
"""The most reviews whose language is identified. A round number; not tuned."""


@dataclass
class TextSample:
    """How familiar the scored text is to the model, and the openings of some reviews, which show their language."""

    familiar_words: int = 0
    """How many of the sampled `words` are common in the model's training text."""
    words: int = 0
    openings: list[str] = field(default_factory=list)

    @classmethod
    def of_batch(cls, model: SentimentModel, sentences: Sentences) -> Self:
        """Sample one batch of split reviews."""
        step = len(sentences.texts) // BATCH_SAMPLE + 1
        sampled = sentences.texts.take(np.arange(0, len(sentences.texts), step)).to_pylist()
        familiar_words, words = profile.count_familiar(model.manifest["profile"], sampled)
        reviews = sentences.reviews.take(np.flatnonzero(sentences.sizes)[:BATCH_SAMPLE])
        return cls(familiar_words, words, pc.utf8_slice_codeunits(reviews, 0, READ_CHARS).to_pylist())

    def add(self, other: Self) -> None:
        """Take in another sample. Openings are chosen by their hash, so the order of the tasks does not matter."""
        openings = sorted({*self.openings, *other.openings}, key=lambda text: zlib.crc32(text.encode()))
        self.openings = openings[:LANGUAGE_SAMPLE]
        self.familiar_words += other.familiar_words
        self.words += other.words

    def check(self, model: SentimentModel) -> dict[str, float]:
        """Warn if the text is in another language or unlike the training text, and return its familiarity."""
        warn_of_languages(model, self.openings)
        familiarity = profile.familiarity(model.manifest["profile"], self.familiar_words, self.words)
        if familiarity < profile.MIN_FAMILIARITY:
            console.warn(
                f"This text no longer resembles what the model was trained on: it uses the training text's common "
                f"words {familiarity:.0%} as often. Check its language and column, or train on reviews like it."
            )
        return {"drift.familiarity": familiarity}
