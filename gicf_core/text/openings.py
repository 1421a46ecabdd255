"""Where a clause could start, found by compiled code, so that the slower rules for clauses need look nowhere else.

It may name too many places, but never too few.
"""

from functools import cache

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.compiling import compiled
from gicf_core.text.columns import Texts, utf8_of

_SPACE = ord(" ")
_COMMA = ord(",")
_HYPHEN = ord("-")
_OPENING_BRACKET = ord("(")
_SMALL_A = ord("a")
_SMALL_D = ord("d")
_SMALL_N = ord("n")
_SMALL_Z = ord("z")
_LAST_BYTE_OF_EM_DASH = "—".encode()[-1]

# A word is looked up by a hash of its first letters. A collision only adds a place to check. Neither size is tuned.
_HASHED_LETTERS = 4
_HASH_BUCKETS = 1 << 16


def find_openings(sentences: Texts, words: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Return the places at which a clause could start in lower-case sentences, and how many each sentence has.

    The places count code points of their own sentence, and are listed end to end. They are those of the `words` and
    of a bracket, and those after "and", a dash or any other punctuation.
    """
    text, offsets = utf8_of(sentences)
    return _find_places(text, offsets, _hash_table(words))


@cache
def _hash_table(words: tuple[str, ...]) -> Ints:
    """Return a table that holds 1 at the hash of each word, and 0 elsewhere."""
    table = np.zeros(_HASH_BUCKETS, np.uint8)
    for word in words:
        text, (start, end) = utf8_of([word])
        table[_hash_word_start(text, start, end)] = 1
    return table


@compiled
def _hash_word_start(text: Ints, start: int, end: int) -> int:
    """Hash the first few letters of the word at `start`, up to any byte that is not an ASCII letter."""
    hashed = 0
    for position in range(start, min(end, start + _HASHED_LETTERS)):
        if not _SMALL_A <= text[position] <= _SMALL_Z:
            break
        hashed = hashed * 31 + text[position]
    return hashed % _HASH_BUCKETS


@compiled
def _find_places(text: Ints, offsets: Ints, hash_table: Ints) -> tuple[Ints, Ints]:
    """Do the work of `find_openings` on the UTF-8 bytes of the sentences, which lie between `offsets`."""
    places = np.empty(offsets[-1] - offsets[0], np.int32)
    counts = np.zeros(len(offsets) - 1, np.int64)
    found = 0
    for sentence in range(len(counts)):
        start = offsets[sentence]
        end = offsets[sentence + 1]
        code_point = 0
        for at in range(start + 1, end):
            starts_character = text[at] & 0xC0 != 0x80  # Not a UTF-8 continuation byte.
            code_point += starts_character
            previous = text[at - 1]
            if previous == _SPACE:
                after_word = at - start > 1 and _SMALL_A <= text[at - 2] <= _SMALL_Z
                after_and = (
                    at - start > 3
                    and text[at - 4] == _SMALL_A
                    and text[at - 3] == _SMALL_N
                    and text[at - 2] == _SMALL_D
                )
                may_open = (
                    not after_word
                    or after_and
                    or text[at] == _OPENING_BRACKET
                    or hash_table[_hash_word_start(text, at, end)] > 0
                )
            else:
                after_two_hyphens = previous == _HYPHEN and at - start > 1 and text[at - 2] == _HYPHEN
                may_open = previous in (_COMMA, _LAST_BYTE_OF_EM_DASH) or after_two_hyphens
            if may_open and starts_character and text[at] != _SPACE:
                places[found] = code_point
                found += 1
                counts[sentence] += 1
    return places[:found], counts
