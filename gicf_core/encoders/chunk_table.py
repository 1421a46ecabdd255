"""`Vocabulary.encode` without a Python object for each word.

Compiled code cuts the UTF-8 text at white space and looks each chunk up by its 64-bit hash. Python
tokenises a chunk only the first time that it is seen.
"""

import threading
from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.compiling import compiled
from gicf_core.text.columns import Texts, utf8_of
from gicf_core.text.tokens import Style
from gicf_core.text.vocabulary import Vocabulary

MAX_CHUNKS = 500_000
MAX_IDS = 4 * MAX_CHUNKS
"""Past either limit the table starts again, so a worker's memory does not grow with the corpus. Round numbers."""
MIN_SLOTS = 1 << 20
MOST_LOAD = 0.75
"""The share of the slots that may be filled: the usual limit for linear probing."""
_SPACE = ord(" ")
_FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)
# The two columns of a slot.
_HASH = 0
_NUMBER = 1


class ChunkTable:
    """Turns sentences into token ids, and remembers the ids of each chunk: a run of text between two spaces."""

    _slots: Ints
    """The hash table, from a chunk's hash to its number."""
    _ids: Ints
    _bounds: Ints
    """Chunk n's ids are `_ids[_bounds[n] : _bounds[n + 1]]`."""

    def __init__(self, encode_chunks: Callable[[Sequence[str]], tuple[Ints, Ints]]) -> None:
        """`encode_chunks` gives the ids of some chunks, end to end, and each chunk's number of ids."""
        self._encode_chunks = encode_chunks
        self._lock = threading.Lock()
        self._clear(MIN_SLOTS)

    def encode(self, sentences: Texts) -> tuple[Ints, Ints]:
        """The ids of all the sentences, end to end, and each sentence's number of ids."""
        text, limits = utf8_of(sentences)
        with self._lock:
            if len(self._bounds) > MAX_CHUNKS or len(self._ids) > MAX_IDS:
                self._clear(MIN_SLOTS)
            try:
                hashes, ends, chunks_per_sentence = _hash_chunks(text, limits)
                numbers, new = self._number(hashes)
                ids, sizes = self._encode_chunks(_chunks_ending_at(text, limits, ends[new]))
            except BaseException:
                self._clear(MIN_SLOTS)  # The slots may name chunks that got no ids.
                raise
            self._ids = np.concatenate([self._ids, ids])
            self._bounds = np.concatenate([self._bounds, self._bounds[-1] + np.cumsum(sizes)])
            return _expand(numbers, chunks_per_sentence, self._bounds, self._ids)

    def _clear(self, slots: int) -> None:
        """Forget every chunk, and start a hash table with this many slots, which is a power of two."""
        self._slots = np.zeros((slots, 2), dtype=np.uint64)
        self._bounds = np.zeros(1, dtype=np.int64)
        self._ids = np.zeros(0, dtype=np.int32)

    def _number(self, hashes: Ints) -> tuple[Ints, Ints]:
        """Each chunk's number, and the indices of the new ones. A table that fills up starts again, twice as large."""
        while True:
            had_room, numbers, new = _number_chunks(hashes, self._slots, len(self._bounds) - 1)
            if had_room:
                return numbers, new
            self._clear(2 * len(self._slots))


_in_use: WeakValueDictionary[tuple[str, ...], ChunkTable] = WeakValueDictionary()


def tokens_for(words: Sequence[str], style: Style) -> ChunkTable:
    """The table for a vocabulary. Encoders with the same words share one, which is then filled once."""
    key = (style, *words)
    table = _in_use.get(key)
    if table is None:
        table = ChunkTable(Vocabulary(words, style).encode_chunks)
        _in_use[key] = table
    return table


def _chunks_ending_at(text: Ints, limits: Ints, ends: Ints) -> list[str]:
    """The text of the chunks that end at these bytes. `limits` are the bytes between which each sentence lies."""
    sentence_starts = limits[np.searchsorted(limits, ends) - 1]
    starts = _starts_of_chunks(text, sentence_starts, ends)
    content = text.data
    return [str(content[start:end], "utf-8") for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


# The steps are apart so that none waits for memory behind a branch that the CPU cannot predict.
@compiled
def _hash_chunks(text: Ints, limits: Ints) -> tuple[Ints, Ints, Ints]:
    """Each chunk's FNV-1a hash and its end, and each sentence's count of chunks.

    To avoid a branch, the current place is written at every byte, and is left behind only where a chunk ends.
    """
    most_chunks = (limits[-1] - limits[0]) // 2 + len(limits)
    hashes = np.empty(most_chunks, np.uint64)
    ends = np.empty(most_chunks, np.int64)
    counts = np.empty(len(limits) - 1, np.int64)
    found = np.uint64(0)  # Unsigned indexing is quicker.
    for sentence in range(len(counts)):
        found_before = found
        running_hash = _FNV_START
        was_inside = False
        for position in range(np.uint64(limits[sentence]), np.uint64(limits[sentence + 1])):
            is_inside = text[position] != _SPACE
            hashes[found] = running_hash
            ends[found] = position
            found += np.uint64(was_inside > is_inside)  # 1 at the space that ends a chunk.
            running_hash = (running_hash ^ np.uint64(text[position])) * _FNV_PRIME if is_inside else _FNV_START
            was_inside = is_inside
        hashes[found] = running_hash
        ends[found] = limits[sentence + 1]
        found += np.uint64(was_inside)
        counts[sentence] = found - found_before
    return hashes[:found], ends[:found], counts


@compiled
def _number_chunks(hashes: Ints, slots: Ints, known: int) -> tuple[bool, Ints, Ints]:
    """Look each hash up by linear probing. One that is absent is added, and numbered after the `known` chunks.

    Returns whether there was room for all; each chunk's number; and the indices of those that were added.
    """
    numbers = np.empty(len(hashes), np.int32)
    new = np.empty(len(hashes), np.int32)
    mask = np.uint64(len(slots) - 1)
    added = 0
    for index in range(len(hashes)):
        key = max(hashes[index], np.uint64(1))  # 0 marks a free slot.
        slot = (key ^ (key >> np.uint64(32))) & mask
        while slots[slot, _HASH] != key and slots[slot, _HASH] != 0:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot, _HASH] == 0:
            if known + added > MOST_LOAD * len(slots):
                return False, numbers, new
            slots[slot, _HASH] = key
            slots[slot, _NUMBER] = known + added
            new[added] = index
            added += 1
        numbers[index] = slots[slot, _NUMBER]
    return True, numbers, new[:added]


@compiled
def _starts_of_chunks(text: Ints, earliest: Ints, ends: Ints) -> Ints:
    """Go back from each chunk's end to the space before it, or to its `earliest` byte."""
    starts = ends.copy()
    for index in range(len(starts)):
        while starts[index] > earliest[index] and text[starts[index] - 1] != _SPACE:
            starts[index] -= 1
    return starts


@compiled
def _expand(numbers: Ints, counts: Ints, bounds: Ints, ids: Ints) -> tuple[Ints, Ints]:
    """Replace each chunk by its stored ids. Also returns each sentence's number of ids, from its count of chunks."""
    stored_starts = np.empty(len(numbers), np.int32)
    output_starts = np.zeros(len(numbers) + 1, np.int64)
    for index in range(len(numbers)):
        stored_starts[index] = bounds[numbers[index]]
        output_starts[index + 1] = output_starts[index] + bounds[numbers[index] + 1] - stored_starts[index]

    # At first each place holds how many chunks start there, which may be several, since some have no ids.
    output = np.zeros(output_starts[-1] + 1, np.int32)
    for index in range(len(numbers)):
        output[output_starts[index]] += 1
    chunk = -1
    for index in range(output_starts[-1]):
        chunk += output[index]
        output[index] = ids[stored_starts[chunk] + index - output_starts[chunk]]
    sentence_ends = np.cumsum(counts)
    return output[:-1], output_starts[sentence_ends] - output_starts[sentence_ends - counts]
