"""A CNN reads every sentence and guesses the transformer's vector. The transformer reads only the doubtful ones."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from safetensors.numpy import load

from gicf_core.arrays import Floats, apply_layer
from gicf_core.encoders import CASCADE_FILE, QUICK_PART, Encoder, Files, part_of
from gicf_core.encoders.cnn import CnnEncoder
from gicf_core.text.columns import Texts, as_column

SENTENCE_CHARS = 20
"""What a sentence costs the transformer beyond its own length: the prefix and the special tokens."""


@dataclass(frozen=True)
class Router:
    """Each layer has a row for each feature, then one of intercepts."""

    guess: Floats
    """From the CNN's vector to the transformer's."""
    logit: Floats
    """From the CNN's vector to the sentence's logit."""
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


def quick_encoder(files: Files) -> CnnEncoder:
    return CnnEncoder(files, np.float64)  # So that a batch's rounding cannot change a sentence's route.


def costs_of(sentences: Texts) -> Floats:
    costs: Floats = pc.utf8_length(as_column(sentences)).to_numpy() + float(SENTENCE_CHARS)
    return costs


class CascadeEncoder:
    def __init__(self, files: Files, transformer: Encoder) -> None:
        self._quick, self._transformer = quick_encoder(part_of(files, QUICK_PART)), transformer
        self._router = Router(**load(files[CASCADE_FILE]))

    def encode(self, sentences: Texts) -> Floats:
        quick = self._quick.encode(column := as_column(sentences))
        vectors, doubtful = self._router.guesses(quick), self._router.doubts(quick, costs_of(column)) > 0
        if doubtful.any():
            vectors[doubtful] = self._transformer.encode(column.filter(doubtful))
        return vectors
