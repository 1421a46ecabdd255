"""Many texts at once, kept in Arrow so that no Python object is made for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Ints

Texts: TypeAlias = "Sequence[str] | pa.Array"


def as_column(texts: Texts) -> pa.Array:
    return texts.cast(pa.large_string()) if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())


def as_strings(texts: Texts) -> Sequence[str]:
    strings: Sequence[str] = texts.to_pylist() if isinstance(texts, pa.Array) else texts
    return strings


def utf8_of(texts: Texts) -> tuple[Ints, Ints]:
    """The bytes, and the limits between which each text lies. A missing text is empty."""
    column = as_column(texts).fill_null("")
    _, limits, content = column.buffers()
    parts = np.frombuffer(content, np.uint8), np.frombuffer(limits, np.int64, len(column) + 1, 8 * column.offset)
    for part in parts:
        part.flags.writeable = False  # Or numba would compile one version for each kind of buffer.
    return parts


@dataclass(frozen=True)
class Sentences:
    """The sentences of some reviews, end to end: review k owns the next `sizes[k]`."""

    sizes: Ints
    starts: Ints
    ends: Ints
    texts: pa.Array

    def without(self, reviews: Ints) -> Sentences:
        """These reviews keep their places, and lose their sentences."""
        is_kept = np.ones(len(self.sizes), dtype=bool)
        is_kept[reviews] = False
        kept = np.repeat(is_kept, self.sizes)
        return Sentences(self.sizes * is_kept, self.starts[kept], self.ends[kept], self.texts.filter(kept))

    def by_review(self, values: pa.Array) -> pa.ListArray:
        """One list for each review, from one value for each sentence."""
        return pa.ListArray.from_arrays(np.cumsum([0, *self.sizes], dtype=np.int32), values)
