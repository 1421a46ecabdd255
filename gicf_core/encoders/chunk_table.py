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
                while (found := _find_chunks(text, limits, self._slots, len(self._bounds) - 1))[0] is False:
                    self._clear(2 * len(self._slots))
                _, chunks, counts, new = found
                raw = text.data
                unseen = [str(raw[start:end], "utf-8") for start, end in new.tolist()]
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


@compiled
def _find_chunks(text: Ints, limits: Ints, slots: Ints, known: int) -> tuple[bool, Ints, Ints, Ints]:
    """Whether there was room; each chunk's number; each sentence's count of them; and where the new ones lie."""
    most = (limits[-1] - limits[0]) // 2 + len(limits)
    chunks, counts = np.empty(most, np.int32), np.zeros(len(limits) - 1, np.int64)
    new = np.empty((min(most, len(slots)), 2), np.int64)
    mask, found, added = np.uint64(len(slots) - 1), 0, 0
    for sentence in range(len(counts)):
        position, end = limits[sentence], limits[sentence + 1]
        while position < end:
            start, key = position, np.uint64(0xCBF29CE484222325)  # FNV-1a.
            while position < end and text[position] != 32:
                key = (key ^ np.uint64(text[position])) * np.uint64(0x100000001B3)
                position += 1
            if position > start:
                key = max(key, np.uint64(1))  # 0 marks a free slot.
                slot = (key ^ (key >> np.uint64(32))) & mask
                while slots[slot, 0] != key and slots[slot, 0] != 0:
                    slot = (slot + np.uint64(1)) & mask
                if slots[slot, 0] == 0:
                    if 4 * (known + added) > 3 * len(slots):
                        return False, chunks, counts, new
                    slots[slot, 0], slots[slot, 1] = key, known + added
                    new[added, 0], new[added, 1] = start, position
                    added += 1
                chunks[found] = slots[slot, 1]
                found += 1
                counts[sentence] += 1
            position += 1
    return True, chunks[:found], counts, new[:added]


@compiled
def _expand(chunks: Ints, counts: Ints, bounds: Ints, ids: Ints) -> tuple[Ints, Ints]:
    total = 0
    for chunk in chunks:
        total += bounds[chunk + 1] - bounds[chunk]
    expanded, sizes = np.empty(total, np.int32), np.zeros(len(counts), np.int64)
    read, written = 0, 0
    for sentence in range(len(counts)):
        for chunk in chunks[read : read + counts[sentence]]:
            for index in range(bounds[chunk], bounds[chunk + 1]):
                expanded[written] = ids[index]
                written += 1
            sizes[sentence] += bounds[chunk + 1] - bounds[chunk]
        read += counts[sentence]
    return expanded, sizes
