"""How the page stores its reviews. `data/words.js` and `data/unpacking.js` read what this writes.

Text is stored as the numbers of its words. Gzip makes that a third smaller than it makes the text itself, and the page
can search the numbers without ever putting the text together.
"""

import base64
import gzip
import itertools
import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gicf_core.arrays import Ints

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese."""
_TOKEN = re.compile(rf" ?(?:[^\W_{_UNSPACED}]+|.)", re.DOTALL)
"""A word or any other character, with the space before it. A text is exactly its tokens put together."""
_BITS_PER_BYTE = 7
_MORE_BYTES = 1 << _BITS_PER_BYTE


class PackedTexts(NamedTuple):
    """Texts as the numbers of their tokens."""

    vocabulary: list[str]
    """Each distinct token, the commonest first."""
    lengths: list[int]
    """How many tokens each text has."""
    numbers: bytes
    """The tokens' places in the vocabulary, as unsigned LEB128."""


def pack_texts(texts: Iterable[str]) -> PackedTexts:
    """Return the texts in the form in which the page stores them."""
    places: dict[str, int] = defaultdict(itertools.count().__next__)
    tokens = array("i")
    lengths = []
    for text in texts:
        own_tokens = _TOKEN.findall(text)
        tokens.extend(map(places.__getitem__, own_tokens))
        lengths.append(len(own_tokens))
    commonest_first = np.argsort(-np.bincount(np.array(tokens, np.int32)), kind="stable")
    new_places = np.argsort(commonest_first).astype(np.int32)
    vocabulary = list(places)
    return PackedTexts([vocabulary[place] for place in commonest_first], lengths, as_leb128(new_places[tokens]))


def as_leb128(numbers: Ints) -> bytes:
    """Return each number as seven bits to a byte, lowest first, with the eighth bit set on all but its last byte."""
    remainders = np.stack([numbers >> (_BITS_PER_BYTE * byte) for byte in range(4)], axis=1)
    is_written = remainders > 0
    is_written[:, 0] = True
    written = remainders[is_written]
    return np.where(written < _MORE_BYTES, written, written % _MORE_BYTES + _MORE_BYTES).astype(np.uint8).tobytes()


def as_json(value: object) -> bytes:
    """Return compact JSON."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()


def compressed(content: bytes) -> str:
    """Return bytes as gzip in base64, which cannot end the HTML element that holds it."""
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
