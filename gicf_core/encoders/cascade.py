"""A CNN reads every sentence and guesses the transformer's vector. The transformer reads only the doubtful ones."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from safetensors.numpy import load, save

from gicf_core.arrays import Floats, apply_layer
from gicf_core.encoders import CASCADE_FILE, QUICK_PART, WEIGHTS_FILE, Encoder, Files, part_of
from gicf_core.encoders.cnn import CnnEncoder
from gicf_core.encoders.word_bag import WordBagEncoder
from gicf_core.text.columns import Texts, as_column

SENTENCE_CHARS = 20
"""What a sentence costs the transformer beyond its own length: the prefix and the special tokens."""
CHARS_A_WORD = 5


class QuickEncoder:
    """The CNN's vector, which tells a sentence's side; then sums over its words, which tell what else a head reads."""

    def __init__(self, student: Files, words: Floats) -> None:
        self._cnn = CnnEncoder(student, np.float64)  # So that a batch's rounding cannot change a sentence's route.
        self._bag = WordBagEncoder({**student, WEIGHTS_FILE: save({"words": words})})

    def encode(self, sentences: Texts) -> Floats:
        sums = self._bag.encode(sentences) * bag_scales(sentences)[:, None]
        return np.column_stack([self._cnn.encode(sentences), sums])


@dataclass(frozen=True)
class Router:
    """Each layer has a row for each feature, then one of intercepts."""

    words: Floats
    """Each word's part in each of the head's readings."""
    guess: Floats
    """From the quick vector to the transformer's."""
    logit: Floats
    """From the quick vector to the sentence's logit."""
    doubt: Floats
    """From `clues` to the log of how likely the guess is to get another label, for each character of work."""

    def guesses(self, quick: Floats) -> Floats:
        return apply_layer(self.guess, quick).astype(np.float32)

    def clues(self, quick: Floats, costs: Floats) -> Floats:
        side = np.tanh(apply_layer(self.logit, quick) / 2)
        return np.column_stack([side, np.abs(side), side**2, np.log(costs), quick])

    def doubts(self, quick: Floats, costs: Floats) -> Floats:
        """Above zero for the sentences that the transformer reads."""
        return apply_layer(self.doubt, self.clues(quick, costs))


def costs_of(sentences: Texts) -> Floats:
    costs: Floats = pc.utf8_length(as_column(sentences)).to_numpy() + float(SENTENCE_CHARS)
    return costs


def bag_scales(sentences: Texts) -> Floats:
    """About one over the root of the number of words."""
    return np.sqrt(CHARS_A_WORD / costs_of(sentences))


class CascadeEncoder:
    def __init__(self, files: Files, transformer: Encoder) -> None:
        self._router, self._transformer = Router(**load(files[CASCADE_FILE])), transformer
        self._quick = QuickEncoder(part_of(files, QUICK_PART), self._router.words)

    def encode(self, sentences: Texts) -> Floats:
        quick = self._quick.encode(column := as_column(sentences))
        vectors, doubtful = self._router.guesses(quick), self._router.doubts(quick, costs_of(column)) > 0
        if doubtful.any():
            vectors[doubtful] = self._transformer.encode(column.filter(doubtful))
        return vectors
