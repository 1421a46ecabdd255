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
"""Past either limit the table starts again, so a worker's memory does not grow with the corpus."""
MIN_SLOTS = 1 << 20
_NO_BYTES, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class ChunkTable:
    def __init__(self, encode_chunks: Callable[[Sequence[str]], tuple[Ints, Ints]]) -> None:
        self._encode_chunks, self._lock = encode_chunks, threading.Lock()
        self._clear(MIN_SLOTS)

    def _clear(self, slots: int) -> None:
        self._slots = np.zeros((slots, 2), dtype=np.uint64)  # A chunk's hash, and its number.
        self._bounds = np.zeros(1, dtype=np.int64)  # Chunk n's ids are _ids[_bounds[n] : _bounds[n + 1]].
        self._ids = np.zeros(0, dtype=np.int32)

    def encode(self, sentences: Texts) -> tuple[Ints, Ints]:
        text, limits = utf8_of(sentences)
        with self._lock:
            if len(self._bounds) > MAX_CHUNKS or len(self._ids) > MAX_IDS:
                self._clear(MIN_SLOTS)
            try:
                keys, ends, counts = _hash_chunks(text, limits)
                while (found := _number_chunks(keys, self._slots, len(self._bounds) - 1))[0] is False:
                    self._clear(2 * len(self._slots))
                _, chunks, new = found
                raw, last = text.data, ends[new]
                first = _starts_of_chunks(text, limits[np.searchsorted(limits, last) - 1], last)
                unseen = [
                    str(raw[start:end], "utf-8") for start, end in zip(first.tolist(), last.tolist(), strict=True)
                ]
                ids, sizes = self._encode_chunks(unseen)
            except BaseException:
                self._clear(MIN_SLOTS)  # The slots may name chunks that got no ids.
                raise
            self._ids = np.concatenate([self._ids, ids])
            self._bounds = np.concatenate([self._bounds, self._bounds[-1] + np.cumsum(sizes)])
            return _expand(chunks, counts, self._bounds, self._ids)


_in_use: WeakValueDictionary[tuple[str, ...], ChunkTable] = WeakValueDictionary()


def tokens_for(words: Sequence[str], style: Style) -> ChunkTable:
    """Encoders with the same words share one table, which is then filled once."""
    if (table := _in_use.get(key := (style, *words))) is None:
        table = _in_use[key] = ChunkTable(Vocabulary(words, style).encode_chunks)
    return table


# The steps are apart so that none waits for memory behind a branch that the CPU cannot predict.
@compiled
def _hash_chunks(text: Ints, limits: Ints) -> tuple[Ints, Ints, Ints]:
    """Each chunk's FNV-1a hash and its end, and each sentence's count of chunks."""
    most = (limits[-1] - limits[0]) // 2 + len(limits)
    keys, ends, counts = np.empty(most, np.uint64), np.empty(most, np.int64), np.empty(len(limits) - 1, np.int64)
    found = np.uint64(0)  # Unsigned indexing is quicker.
    for sentence in range(len(counts)):
        before, key, was_inside = found, _NO_BYTES, False
        for position in range(np.uint64(limits[sentence]), np.uint64(limits[sentence + 1])):
            is_inside = text[position] != 32
            keys[found], ends[found] = key, position
            found += np.uint64(was_inside > is_inside)
            key, was_inside = (key ^ np.uint64(text[position])) * _PRIME if is_inside else _NO_BYTES, is_inside
        keys[found], ends[found] = key, limits[sentence + 1]
        found += np.uint64(was_inside)
        counts[sentence] = found - before
    return keys[:found], ends[:found], counts


@compiled
def _number_chunks(keys: Ints, slots: Ints, known: int) -> tuple[bool, Ints, Ints]:
    """Whether there was room; each chunk's number; and which of them are new."""
    chunks, new = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    mask, added = np.uint64(len(slots) - 1), 0
    for index in range(len(keys)):
        key = max(keys[index], np.uint64(1))  # 0 marks a free slot.
        slot = (key ^ (key >> np.uint64(32))) & mask
        while slots[slot, 0] != key and slots[slot, 0] != 0:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot, 0] == 0:
            if 4 * (known + added) > 3 * len(slots):
                return False, chunks, new
            slots[slot, 0], slots[slot, 1], new[added] = key, known + added, index
            added += 1
        chunks[index] = slots[slot, 1]
    return True, chunks, new[:added]


@compiled
def _starts_of_chunks(text: Ints, earliest: Ints, ends: Ints) -> Ints:
    starts = ends.copy()
    for index in range(len(starts)):
        while starts[index] > earliest[index] and text[starts[index] - 1] != 32:
            starts[index] -= 1
    return starts


@compiled
def _expand(chunks: Ints, counts: Ints, bounds: Ints, ids: Ints) -> tuple[Ints, Ints]:
    firsts, totals = np.empty(len(chunks), np.int32), np.zeros(len(chunks) + 1, np.int64)
    for index in range(len(chunks)):
        firsts[index] = bounds[chunks[index]]
        totals[index + 1] = totals[index] + bounds[chunks[index] + 1] - firsts[index]
    expanded, chunk = np.zeros(totals[-1] + 1, np.int32), -1
    for index in range(len(chunks)):
        expanded[totals[index]] += 1
    for index in range(totals[-1]):
        chunk += expanded[index]  # How many chunks start here; some have no ids.
        expanded[index] = ids[firsts[chunk] + index - totals[chunk]]
    ends = np.cumsum(counts)
    return expanded[:-1], totals[ends] - totals[ends - counts]
