"""The CNNs on a CPU, without torch.

A convolution over word vectors is a sum of one term for each word and offset, so the two fold into
one table. Each sentence is computed alone, with no padding, so its batch cannot touch its vector.
"""

import numpy as np
from safetensors.numpy import load

from gicf_core.arrays import Floats, Ints
from gicf_core.compiling import compiled, inlined, prefetch
from gicf_core.encoders import WEIGHTS_FILE, Files, read_config
from gicf_core.encoders.chunk_table import tokens_for
from gicf_core.text.columns import Texts

WORDS_AHEAD = 4
"""The table is larger than a CPU's cache, so a word's terms are fetched this early. It affects only the speed."""
CACHE_LINE_FLOATS = 16


class CnnEncoder:
    """A stored CNN: word vectors, one convolution, k-max pooling, and perhaps a dense layer."""

    def __init__(self, files: Files, dtype: type = np.float32) -> None:
        """`dtype` is that of the last layer, whose rounding varies a little with the size of a batch."""
        config = read_config(files)
        self._weights = load(files[WEIGHTS_FILE])
        self._tokens = tokens_for(config["words"], config["token_style"])
        self._keep = config["shape"]["keep"]
        self._dtype = dtype
        filters = self._weights["convolution.weight"]
        maps, word_size, width = filters.shape
        # Reversed, so that a word's terms fall on consecutive output positions.
        by_offset = filters[:, :, ::-1].transpose(1, 2, 0).reshape(word_size, width * maps)
        self._table = (self._weights["words.weight"] @ by_offset).reshape(-1, width, maps)

    def encode(self, sentences: Texts) -> Floats:
        """One vector for each sentence."""
        ids, sizes = self._tokens.encode(sentences)
        pooled = _convolve_and_pool(self._table, ids, sizes, self._keep)
        vectors: Floats = np.tanh(pooled + np.repeat(self._weights["convolution.bias"], self._keep))
        if "mix.weight" in self._weights:
            mixed = vectors.astype(self._dtype, copy=False) @ self._weights["mix.weight"].T
            vectors = np.tanh(mixed + self._weights["mix.bias"])
        return vectors


@compiled
def _convolve_and_pool(table: Floats, ids: Ints, sizes: Ints, keep: int) -> Floats:
    """For each sentence: a wide convolution, then each map's `keep` largest values in their order of appearance.

    `table` is indexed by word, offset and map. Sentence k owns the next `sizes[k]` of the `ids`.
    """
    words, width, maps = table.shape
    terms = table.reshape(words, width * maps)
    longest = 0
    for size in sizes:
        longest = max(longest, size)
    pooled = np.empty((len(sizes), maps * keep), np.float32)
    # Working space, shared by all the sentences.
    outputs = np.empty((longest + width - 1) * maps, np.float32)
    largest = np.empty((keep, maps), np.float32)
    kept = np.empty(keep + 1, np.float32)

    first = 0
    for sentence in range(len(sizes)):
        positions = sizes[sentence] + width - 1
        for index in range(positions * maps):
            outputs[index] = 0
        _add_terms(terms, ids, first, sizes[sentence], maps, outputs)
        first += sizes[sentence]
        if keep == 1:
            _max_pool(outputs, positions, pooled[sentence])
        else:
            _find_largest(outputs, positions, largest)
            _keep_in_order(outputs, positions, largest, kept, pooled[sentence])
    return pooled


@inlined
def _add_terms(terms: Floats, ids: Ints, first: int, size: int, maps: int, outputs: Floats) -> None:
    """Add the terms of the `size` words from `ids[first]` on to `outputs`, which is laid out by position and map."""
    row_length = terms.shape[1]
    for word in range(size):
        coming = ids[min(first + word + WORDS_AHEAD, len(ids) - 1)] * row_length
        for index in range(coming, coming + row_length, CACHE_LINE_FLOATS):
            prefetch(terms, index)
        row = terms[ids[first + word]]
        window = outputs[word * maps :]
        for index in range(row_length):
            window[index] += row[index]


@inlined
def _max_pool(outputs: Floats, positions: int, result: Floats) -> None:
    """Put each map's largest output in `result`. Unlike the general pooling, this compiles to vector instructions."""
    maps = len(result)
    for channel in range(maps):
        result[channel] = outputs[channel]
    for position in range(1, positions):
        window = outputs[position * maps :]
        for channel in range(maps):
            result[channel] = np.maximum(result[channel], window[channel])  # `max` would not be vectorised.


# Neither of these two passes branches on a value, since a CPU cannot predict such branches.
@inlined
def _find_largest(outputs: Floats, positions: int, largest: Floats) -> None:
    """Fill `largest`, by rank and map, with each map's largest outputs from the highest down: an insertion sort."""
    keep, maps = largest.shape
    largest[:] = -np.inf
    for position in range(positions):
        for channel in range(maps):
            value = outputs[position * maps + channel]
            for rank in range(keep):
                holder = largest[rank, channel]
                largest[rank, channel] = max(holder, value)
                value = min(holder, value)


@inlined
def _keep_in_order(outputs: Floats, positions: int, largest: Floats, kept: Floats, result: Floats) -> None:
    """Put each map's `largest` outputs in `result`, in the order in which they occur. Among equals the first win."""
    keep, maps = largest.shape
    for channel in range(maps):
        least = largest[keep - 1, channel]
        places_for_least = 0
        for rank in range(keep):
            places_for_least += largest[rank, channel] == least
        count = 0
        for position in range(positions):
            value = outputs[position * maps + channel]
            kept[count] = value  # The next value overwrites it, unless `count` moves on.
            count += (value > least) | ((value == least) & (places_for_least > 0))
            places_for_least -= value == least
        for rank in range(keep):
            result[channel * keep + rank] = kept[rank]
