"""Where a clause could start, found by compiled code, so that the rules of `clauses` need look nowhere else."""

from functools import cache

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.compiling import compiled
from gicf_core.text.columns import Texts, utf8_of

_SPACE, _COMMA, _HYPHEN, _BRACKET, _A, _N, _D, _Z = b" ,-(andz"
_EM_DASH_END = "—".encode()[-1]
_KEY_BYTES, _KEYS = 4, 1 << 16


def find_openings(sentences: Texts, words: str) -> tuple[Ints, Ints]:
    """Places in lower-case sentences, in code points and end to end, and how many each has.

    They are those of the `words` and of a bracket, and those after "and", a dash or any other mark.
    """
    return _find(*utf8_of(sentences), _beginnings(words))


@cache
def _beginnings(words: str) -> Ints:
    known = np.zeros(_KEYS, np.uint8)
    for word in words.replace("_", " ").split():
        text, (start, end) = utf8_of([word])
        known[_key(text, start, end)] = 1
    return known


@compiled
def _key(text: Ints, start: int, end: int) -> int:
    """Of the first few of a word's leading ASCII letters."""
    key = 0
    for position in range(start, min(end, start + _KEY_BYTES)):
        if not _A <= text[position] <= _Z:
            break
        key = key * 31 + text[position]
    return key % _KEYS


@compiled
def _find(text: Ints, limits: Ints, beginnings: Ints) -> tuple[Ints, Ints]:
    places, counts, found = np.empty(limits[-1] - limits[0], np.int32), np.zeros(len(limits) - 1, np.int64), 0
    for sentence in range(len(counts)):
        start, end, place = limits[sentence], limits[sentence + 1], 0
        for at in range(start + 1, end):
            place += text[at] & 0xC0 != 0x80
            last = text[at - 1]
            opens = last in (_COMMA, _EM_DASH_END) or (last == _HYPHEN and at - start > 1 and text[at - 2] == _HYPHEN)
            if last == _SPACE:
                after_word = at - start > 1 and _A <= text[at - 2] <= _Z
                after_and = at - start > 3 and text[at - 4] == _A and text[at - 3] == _N and text[at - 2] == _D
                opens = not after_word or after_and or text[at] == _BRACKET or beginnings[_key(text, at, end)] > 0
            if opens and text[at] != _SPACE and text[at] & 0xC0 != 0x80:
                places[found] = place
                found += 1
                counts[sentence] += 1
    return places[:found], counts
