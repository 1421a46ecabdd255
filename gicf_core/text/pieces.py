"""Reviews cut at the sentence boundaries that are certain: what the quick scan hands to the splitter."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Ints


class ScanWords(NamedTuple):
    """The words that the quick scan needs to know. The last three lists are those of `CapitalRules`."""

    doubtful: frozenset[str]
    """A dot beside one of these ends no piece."""
    titles: frozenset[str]
    continuing: frozenset[str]
    starters: frozenset[str]
    last_words: frozenset[str]


class Pieces(NamedTuple):
    """Stretches of review text, in order, that no sentence crosses. Each array has one item for each piece."""

    reviews: Ints
    """The index of its review."""
    byte_starts: Ints
    """Where it starts in the UTF-8 bytes of all the reviews, laid end to end."""
    byte_ends: Ints
    starts: Ints
    """Where it starts in code points of its own review."""
    ends: Ints
    """Where it ends in the same count. Needed only for a settled piece."""
    settled: Ints
    """1 if it is exactly one sentence and needs no cleaning; 0 if the splitter's full rules must read it."""

    @classmethod
    def whole_reviews(cls, offsets: Ints) -> Pieces:
        """Return one unsettled piece for each review, given the byte offsets between which the reviews lie."""
        count = len(offsets) - 1
        zeros = np.zeros(count, dtype=np.int64)
        return cls(np.arange(count), offsets[:-1], offsets[1:], starts=zeros, ends=zeros, settled=zeros)

    def texts_and_gaps(self, content: Ints, content_end: int) -> pa.Array:
        """View the bytes as strings, without copying: piece k is item 2k, and the gap after it item 2k + 1."""
        bounds = np.column_stack([self.byte_starts, self.byte_ends]).ravel()
        offsets = np.append(bounds, content_end)
        return pa.LargeStringArray.from_buffers(len(bounds), pa.py_buffer(offsets), pa.py_buffer(content))
