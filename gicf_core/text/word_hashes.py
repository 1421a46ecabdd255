"""A review's distinct words and pairs of words, as hashed buckets. A model that holds their weights holds no text.

Stored models hold weights by bucket, so the hashing must never change.
"""

import string
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.arrays import Ints

BITS = 22
"""There are 2 ** BITS buckets: about four million, so that few words share one. Not tuned."""
_BUCKET_MASK = (1 << BITS) - 1
_PAIR_MULTIPLIER = 1_000_003
"""A large prime, so that a pair's hash depends on the order of its words."""
_PUNCTUATION = string.punctuation + "“”‘’…"


def hash_words(sentences: pa.Array, sizes: Ints) -> tuple[Ints, Ints]:
    """Return which buckets occur in which reviews, as two sorted arrays of equal length: reviews' indices, and buckets.

    Review k owns the next `sizes[k]` sentences. A bucket is listed once for a review, however often it occurs there.
    """
    words = pc.ascii_split_whitespace(sentences)
    hashes = _hash_each(words.flatten())
    review_of_sentence = np.repeat(np.arange(len(sizes)), sizes)
    review_of_word = review_of_sentence[pc.list_parent_indices(words).to_numpy()]

    is_pair = review_of_word[:-1] == review_of_word[1:]  # Neighbours in one review.
    pair_hashes = (hashes[:-1] * _PAIR_MULTIPLIER + hashes[1:] + 1)[is_pair]
    review_of_pair = review_of_word[1:][is_pair]

    # A key holds the review above the bucket, so that one sort orders both and brings repeats together.
    word_keys = (review_of_word << BITS) | (hashes & _BUCKET_MASK)
    pair_keys = (review_of_pair << BITS) | (pair_hashes & _BUCKET_MASK)
    keys = np.sort(np.concatenate([word_keys, pair_keys]))
    distinct_keys = keys[np.diff(keys, prepend=-1) > 0]
    return distinct_keys >> BITS, distinct_keys & _BUCKET_MASK


def _hash_each(words: pa.Array) -> Ints:
    """Hash each word, in lower case and without the punctuation around it. Each distinct word is hashed once."""
    coded = words.dictionary_encode()
    plain_words = (word.strip(_PUNCTUATION).lower() or word for word in coded.dictionary.to_pylist())
    distinct_hashes = np.array([zlib.crc32(word.encode()) for word in plain_words], dtype=np.int64)
    hashes: Ints = distinct_hashes[coded.indices.to_numpy()]
    return hashes
