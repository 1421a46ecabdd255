"""A review's distinct words and pairs of words, as hashed buckets. A model that holds their weights holds no text."""

import string
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.arrays import Ints

BITS = 22
_EDGES = string.punctuation + "“”‘’…"


def hash_words(sentences: pa.Array, sizes: Ints) -> tuple[Ints, Ints]:
    """Each bucket that occurs in a review, once, beside that review's number."""
    chunks = pc.ascii_split_whitespace(sentences)
    coded = chunks.flatten().dictionary_encode()
    words = (chunk.strip(_EDGES).lower() or chunk for chunk in coded.dictionary.to_pylist())
    hashes = np.array([zlib.crc32(word.encode()) for word in words], dtype=np.int64)[coded.indices.to_numpy()]
    reviews = np.repeat(np.arange(len(sizes)), sizes)[pc.list_parent_indices(chunks).to_numpy()] << BITS
    pairs, mask = (hashes[:-1] * 1_000_003 + hashes[1:] + 1)[reviews[:-1] == reviews[1:]], (1 << BITS) - 1
    keys = np.sort(np.r_[reviews | hashes & mask, reviews[1:][reviews[:-1] == reviews[1:]] | pairs & mask])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> BITS, keys & mask
