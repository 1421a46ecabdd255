"""Where a clause could start, found by compiled code, so that the slower rules for clauses need look nowhere else.

It may name too many places, but never too few.
"""

from functools import cache

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.compiling import compiled
from gicf_core.text.clause_rules import OPENING_WORDS, VERB_FORMS
from gicf_core.text.columns import Texts, utf8_of

_SPACE = ord(" ")
_COMMA = ord(",")
_SEMICOLON = ord(";")
_HYPHEN = ord("-")
_APOSTROPHE = ord("'")
_OPENING_BRACKET = ord("(")
_SMALL_A = ord("a")
_SMALL_Z = ord("z")
_FIRST_NON_ASCII = 0x80
_LAST_BYTE_OF_EM_DASH = "—".encode()[-1]

# A word is looked up by a hash of its first letters. A collision only adds a place to check. Neither size is tuned.
_HASHED_LETTERS = 4
_HASH_BUCKETS = 1 << 16
# What a word may be, as bit flags.
_CONTRAST = 1
_AND = 2
_VERB = 4
_MOST_WORDS_BEFORE_VERB = 5
"""As in "and the new front door is"."""


def find_openings(sentences: Texts) -> tuple[Ints, Ints]:
    """Return the places at which a clause could start in lower-case sentences, and how many each sentence has.

    The places count code points of their own sentence, and are listed end to end. They are those of a contrast, of a
    bracket, of what follows a dash or a semicolon, and of "and" or what follows a comma if a verb comes soon.
    """
    text, offsets = utf8_of(sentences)
    return _find_places(text, offsets, _roles())


@cache
def _roles() -> Ints:
    """Return a table that holds, at the hash of each word, what the word may be."""
    roles = np.zeros(_HASH_BUCKETS, np.uint8)
    for role, words in ((_CONTRAST, OPENING_WORDS), (_AND, ("and",)), (_VERB, VERB_FORMS)):
        for word in words:
            text, (start, end) = utf8_of([word])
            roles[_hash_word_start(text, start, end)] |= role
    return roles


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
def _verb_comes_soon(text: Ints, start: int, end: int, roles: Ints) -> bool:
    """Whether a statement that starts here may have its verb, perhaps shortened as in "it's"."""
    spaces = 0
    for position in range(start, end - 1):
        byte = text[position]
        if byte == _SPACE:
            if roles[_hash_word_start(text, position + 1, end)] & _VERB:
                return True
            spaces += 1
            if spaces == _MOST_WORDS_BEFORE_VERB:
                return False
        elif spaces < 2 and (byte == _APOSTROPHE or byte >= _FIRST_NON_ASCII):
            return True
    return False


@compiled
def _find_places(text: Ints, offsets: Ints, roles: Ints) -> tuple[Ints, Ints]:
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
            if previous in (_SPACE, _COMMA):
                starts_word = _SMALL_A <= text[at] <= _SMALL_Z or text[at] >= _FIRST_NON_ASCII
                role = roles[_hash_word_start(text, at, end)] if starts_word else 0
                mark = text[at - 2] if at - start > 1 else _SPACE
                after_dash_or_semicolon = mark in (_HYPHEN, _SEMICOLON) or mark >= _FIRST_NON_ASCII
                may_open = role & _CONTRAST != 0 or after_dash_or_semicolon or text[at] == _OPENING_BRACKET
                if not may_open and (mark == _COMMA or role & _AND):
                    may_open = _verb_comes_soon(text, at, end, roles)
            else:
                after_two_hyphens = previous == _HYPHEN and at - start > 1 and text[at - 2] == _HYPHEN
                may_open = previous == _LAST_BYTE_OF_EM_DASH or after_two_hyphens
            if may_open and starts_character and text[at] != _SPACE:
                places[found] = code_point
                found += 1
                counts[sentence] += 1
    return places[:found], counts
