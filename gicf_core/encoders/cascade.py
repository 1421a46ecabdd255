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
"""What a sentence costs the transformer beyond its own length: the prefix and the special tokens. A round number."""
CHARS_A_WORD = 5
"""About the length of an English word."""
LOG_COST_CLUE = 3
"""The column of `Router.clues` that holds the logarithm of the cost."""


class QuickEncoder:
    """The cheap reading of a sentence that a cascade starts from.

    Its vector is the CNN's, which tells the sentence's side, followed by sums over the sentence's words, which tell
    what the head's other layers would read.
    """

    def __init__(self, student: Files, words: Floats) -> None:
        self._cnn = CnnEncoder(student, np.float64)  # So that a batch's rounding cannot change a sentence's route.
        self._bag = WordBagEncoder({**student, WEIGHTS_FILE: save({"words": words})})

    def encode(self, sentences: Texts) -> Floats:
        """The quick vector of each sentence."""
        sums = self._bag.encode(sentences) * bag_scales(sentences)[:, None]
        return np.column_stack([self._cnn.encode(sentences), sums])


@dataclass(frozen=True)
class Router:
    """Guesses the transformer's vector from the quick one, and decides when the guess is too doubtful.

    Each layer has a row for each feature, then one of intercepts.
    """

    words: Floats
    """Each word's part in each of the head's readings."""
    guess: Floats
    """From the quick vector to the transformer's."""
    logit: Floats
    """From the quick vector to the sentence's logit."""
    doubt: Floats
    """From `clues` to the log of how likely the guess is to get another label, for each character of work."""

    def guesses(self, quick: Floats) -> Floats:
        """The guess at the transformer's vector, for each quick vector."""
        return apply_layer(self.guess, quick).astype(np.float32)

    def clues(self, quick: Floats, costs: Floats) -> Floats:
        """The features from which doubt is predicted: the sentence's side and sureness, its cost and its vector."""
        side = np.tanh(apply_layer(self.logit, quick) / 2)  # From -1, surely negative, to 1.
        return np.column_stack([side, np.abs(side), side**2, np.log(costs), quick])

    def doubts(self, quick: Floats, costs: Floats) -> Floats:
        """How doubtful each guess is, for its cost. The transformer reads the sentences that are above zero."""
        return apply_layer(self.doubt, self.clues(quick, costs))


def costs_of(sentences: Texts) -> Floats:
    """The work that each sentence would be for the transformer, in characters."""
    costs: Floats = pc.utf8_length(as_column(sentences)).to_numpy() + float(SENTENCE_CHARS)
    return costs


def bag_scales(sentences: Texts) -> Floats:
    """The factor on each sentence's sum of word vectors: about one over the root of its number of words."""
    return np.sqrt(CHARS_A_WORD / costs_of(sentences))


class CascadeEncoder:
    """A transformer's vectors at a part of the cost: most are guessed from a CNN's."""

    def __init__(self, files: Files, transformer: Encoder) -> None:
        self._router = Router(**load(files[CASCADE_FILE]))
        self._transformer = transformer
        self._quick = QuickEncoder(part_of(files, QUICK_PART), self._router.words)

    def encode(self, sentences: Texts) -> Floats:
        """The transformer's vector for each doubtful sentence, and a guess at it for the others."""
        column = as_column(sentences)
        quick = self._quick.encode(column)
        vectors = self._router.guesses(quick)
        doubtful = self._router.doubts(quick, costs_of(column)) > 0
        if doubtful.any():
            vectors[doubtful] = self._transformer.encode(column.filter(doubtful))
        return vectors
