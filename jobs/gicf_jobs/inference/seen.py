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
LANGUAGE_SAMPLE = 300


@dataclass
class Seen:
    familiar_words: int = 0
    words: int = 0
    openings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: SentimentModel, found: Sentences) -> Self:
        texts, reviews = found.texts, np.flatnonzero(found.sizes)
        sample = texts.take(np.arange(0, len(texts), len(texts) // BATCH_SAMPLE + 1)).to_pylist()
        openings = pc.utf8_slice_codeunits(found.reviews.take(reviews[:BATCH_SAMPLE]), 0, READ_CHARS).to_pylist()
        return cls(*profile.count_familiar(model.manifest["profile"], sample), openings)

    def add(self, other: Self) -> None:
        openings = sorted({*self.openings, *other.openings}, key=lambda text: zlib.crc32(text.encode()))
        self.openings = openings[:LANGUAGE_SAMPLE]
        self.familiar_words += other.familiar_words
        self.words += other.words

    def judge(self, model: SentimentModel) -> dict[str, float]:
        warn_of_languages(model, self.openings)
        familiarity = profile.familiarity(model.manifest["profile"], self.familiar_words, self.words)
        if familiarity < profile.MIN_FAMILIARITY:
            console.warn(
                f"This text no longer resembles what the model was trained on: it uses the training text's common "
                f"words {familiarity:.0%} as often. Check its language and column, or train on reviews like it."
            )
        return {"drift.familiarity": familiarity}
