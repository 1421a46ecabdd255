"""The CNNs on a CPU, without torch.

A convolution over word vectors is a sum of one term for each word and offset, so the two fold into
one table. Each sentence is computed alone, with no padding, so its batch cannot touch its vector.
"""

import numpy as np
from safetensors.numpy import load

from gicf_core.arrays import Floats, Ints
from gicf_core.compiling import compiled, prefetch
from gicf_core.encoders import WEIGHTS_FILE, Files, read_config
from gicf_core.encoders.chunk_table import tokens_for
from gicf_core.text.columns import Texts

WORDS_AHEAD = 4
"""The table is larger than a CPU's cache, so a word's terms are fetched early."""
CACHE_LINE_FLOATS = 16


class CnnEncoder:
    def __init__(self, files: Files, dtype: type = np.float32) -> None:
        """`dtype` is that of the last layer, whose rounding varies a little with the size of a batch."""
        config, self._weights = read_config(files), load(files[WEIGHTS_FILE])
        self._tokens = tokens_for(config["words"], config["token_style"])
        self._keep, self._dtype = config["shape"]["keep"], dtype
        filters = self._weights["convolution.weight"]
        maps, word_size, width = filters.shape
        # Reversed, so that a word's terms fall on consecutive output positions.
        by_offset = filters[:, :, ::-1].transpose(1, 2, 0).reshape(word_size, width * maps)
        self._table = (self._weights["words.weight"] @ by_offset).reshape(-1, width, maps)

    def encode(self, sentences: Texts) -> Floats:
        ids, sizes = self._tokens.encode(sentences)
        pooled = _convolve_and_pool(self._table, ids, sizes, self._keep)
        vectors: Floats = np.tanh(pooled + np.repeat(self._weights["convolution.bias"], self._keep))
        if "mix.weight" in self._weights:
            vectors = np.tanh(
                vectors.astype(self._dtype, copy=False) @ self._weights["mix.weight"].T + self._weights["mix.bias"]
            )
        return vectors


@compiled
def _convolve_and_pool(table: Floats, ids: Ints, sizes: Ints, keep: int) -> Floats:
    """Wide convolution, then each map's `keep` largest values in their order of appearance."""
    words, width, maps = table.shape
    terms = table.reshape(words, width * maps)
    longest = 0
    for size in sizes:
        longest = max(longest, size)
    outputs = np.empty((longest + width - 1) * maps, np.float32)
    pooled = np.empty((len(sizes), maps * keep), np.float32)
    largest, kept = np.empty((keep, maps), np.float32), np.empty(keep + 1, np.float32)
    first = 0
    for sentence in range(len(sizes)):
        positions = sizes[sentence] + width - 1
        for index in range(positions * maps):
            outputs[index] = 0
        for word in range(sizes[sentence]):
            coming = ids[min(first + word + WORDS_AHEAD, len(ids) - 1)] * width * maps
            for index in range(coming, coming + width * maps, CACHE_LINE_FLOATS):
                prefetch(terms, index)
            row, window = terms[ids[first + word]], outputs[word * maps :]
            for index in range(width * maps):
                window[index] += row[index]
        first += sizes[sentence]

        best = pooled[sentence]
        if keep == 1:  # The same result as below, in a form that compiles to vector instructions.
            for channel in range(maps):
                best[channel] = outputs[channel]
            for position in range(1, positions):
                window = outputs[position * maps :]
                for channel in range(maps):
                    best[channel] = max(best[channel], window[channel])
            continue
        # Neither pass branches on a value, since a CPU cannot predict such branches.
        largest[:] = -np.inf
        for position in range(positions):
            for channel in range(maps):
                value = outputs[position * maps + channel]
                for rank in range(keep):
                    holder = largest[rank, channel]
                    largest[rank, channel], value = max(holder, value), min(holder, value)
        for channel in range(maps):
            least, ties, count = largest[keep - 1, channel], 0, 0
            for rank in range(keep):
                ties += largest[rank, channel] == least
            for position in range(positions):
                kept[count] = value = outputs[position * maps + channel]
                count += (value > least) | ((value == least) & (ties > 0))
                ties -= value == least
            for rank in range(keep):
                best[channel * keep + rank] = kept[rank]
    return pooled
