"""The sum of a sentence's word vectors: a stand-in for a similarity encoder, at a microsecond or two a sentence."""

import numpy as np
from safetensors.numpy import load

from gicf_core.arrays import Floats, Ints
from gicf_core.compiling import compiled
from gicf_core.encoders import WEIGHTS_FILE, Files, read_config
from gicf_core.encoders.chunk_table import tokens_for
from gicf_core.text.columns import Texts


class WordBagEncoder:
    """A stored table of word vectors, which encodes a sentence without regard to the order of its words."""

    def __init__(self, files: Files) -> None:
        self._tokens = tokens_for(read_config(files)["words"], "literal")
        self._table = load(files[WEIGHTS_FILE])["words"].astype(np.float32)

    def encode(self, sentences: Texts) -> Floats:
        """The sum of each sentence's word vectors."""
        ids, sizes = self._tokens.encode(sentences)
        return _add_up(self._table, ids, sizes)


@compiled
def _add_up(table: Floats, ids: Ints, sizes: Ints) -> Floats:
    """The sum of each sentence's rows of `table`. Sentence k owns the next `sizes[k]` of the `ids`."""
    sums = np.zeros((len(sizes), table.shape[1]), np.float32)
    first = 0
    for sentence in range(len(sizes)):
        total = sums[sentence]
        for word in ids[first : first + sizes[sentence]]:
            row = table[word]
            for index in range(len(row)):
                total[index] += row[index]
        first += sizes[sentence]
    return sums
