"""The quick scan: compiled code cuts UTF-8 text at the boundaries that `Splitter.split` is sure to find.

Most pieces are then one clean sentence. Only the others need the full rules, and the result is the same.
"""

import string
from functools import cache
from typing import cast

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.compiling import compiled
from gicf_core.text import characters

# NumPy numbers, because numba compiles a function again for each Python constant that it is given.
_BITS = cast(list[int], 2 ** np.arange(12))
_LOWER, _UPPER, _DIGIT, _STOP, _CLOSER, _OPENER, _BLANK, _LINE_END, _MARKUP, _BEFORE_WORD, _INFORMAL, _ORDINARY = _BITS
_ALPHANUMERIC = _LOWER | _UPPER | _DIGIT
_SPACE, _DOT, _APOSTROPHE, _BANG, _QUERY, _SLASH, _LESS, _GREATER, _B, _R = b" .'!?/<>br"
_BRACKET, _END_BRACKET, _QUOTE, _O, _T = b'()"OT'
_LAST_KIND = 0xFFFF
_MAX_WORD_BYTES = 30
_KEY_BYTES = 7


def cut(text: Ints, limits: Ints, doubtful: frozenset[str], titles: frozenset[str], informal: bool) -> Ints:
    """The pieces of the reviews that lie end to end in `text`. A stop beside a `doubtful` word ends none.

    Each row holds a piece's review; its start and end in bytes of `text`; the same in code points of its
    review; and 1 if it is one clean sentence.
    """
    room, rules = len(text) // 40 + len(limits), (_kinds(), _keys(doubtful), _keys(titles), informal)
    while (found := _cut(text, limits, *rules, pieces := np.empty((room, 6), np.int64))) < 0:
        room *= 4
    return pieces[:found]


@cache
def _keys(words: frozenset[str]) -> Ints:
    """Each word's last bytes as a number."""
    return np.array([int.from_bytes(word.encode()[-_KEY_BYTES:], "big") for word in words], np.int64)


@cache
def _kinds() -> Ints:
    kinds = np.zeros(_LAST_KIND + 1, dtype=np.int16)
    for kind, members in {
        _LOWER: string.ascii_lowercase,
        _UPPER: string.ascii_uppercase,
        _DIGIT: string.digits,
        _STOP: characters.STOPS,
        _CLOSER: characters.CLOSERS,
        _OPENER: characters.OPENERS,
        _BLANK: "".join(filter(str.isspace, map(chr, range(0x3001)))),
        _LINE_END: characters.LINE_ENDS,
        _MARKUP: "<&",
        _ORDINARY: string.ascii_letters + string.digits + ",'\"-:;/*%$",
        _BEFORE_WORD: ' "()[]*-/,:%$',
    }.items():
        kinds[[*map(ord, members)]] |= kind
    kinds[[*map(ord, f"[{characters.BULLETS}"), *range(0x2600, 0x27C0), 0x2B50, _LAST_KIND]] |= _INFORMAL
    return kinds


@compiled
def _cut(text: Ints, limits: Ints, kinds: Ints, doubtful: Ints, titles: Ints, informal: bool, pieces: Ints) -> int:
    """Fill `pieces` and return their number, or -1 if there is no room."""
    found = 0
    for review in range(len(limits) - 1):
        counted, end, code_points = limits[review], limits[review + 1], 0
        start, _ = _skip_gap(text, counted, end, kinds)
        while start < end:
            stop, following, settled = _next_piece(text, start, end, kinds, doubtful, titles, informal)
            if found == len(pieces):
                return -1
            first = code_points + _count_code_points(text, counted, start)
            code_points = first + _count_code_points(text, start, stop)
            pieces[found, 0], pieces[found, 1], pieces[found, 2] = review, start, stop
            pieces[found, 3], pieces[found, 4], pieces[found, 5] = first, code_points, settled
            counted, start, found = stop, following, found + 1
    return found


@compiled
def _next_piece(
    text: Ints, start: int, end: int, kinds: Ints, doubtful: Ints, titles: Ints, informal: bool
) -> tuple[int, int, bool]:
    """Where the piece ends, where the next one starts, and whether it is one clean sentence."""
    position, clean, has_words = start, True, False
    while position < end:
        position, passed = _skip_ordinary(text, position, end, kinds)
        has_words = has_words or passed & _ALPHANUMERIC != 0
        if position == end:
            break
        byte = text[position]
        kind, after = _read(text, position, end, kinds)
        mark_end = position
        if kind & _STOP:
            mark_end = _skip(text, _skip(text, position, end, kinds, _STOP), end, kinds, _CLOSER)
        following, is_last = _skip_gap(text, mark_end, end, kinds)
        if kind & _BLANK and is_last and following < end and kinds[text[following]] & (_LOWER | _MARKUP | _INFORMAL):
            is_last = False  # The line may be wrapped.
        if kind & _INFORMAL or _may_be_special(text, start, position, end, kinds):
            clean = False
        goes_on = False
        if byte == _DOT and not is_last and following < end and following <= mark_end + (text[mark_end] == _SPACE):
            next_kind = kinds[text[following]]
            if _is_ellipsis(text, position, mark_end):
                goes_on, is_last = (
                    next_kind & _LOWER != 0,
                    informal and following > mark_end and next_kind & _UPPER != 0,
                )
            elif position + 1 == mark_end < following and next_kind & _ALPHANUMERIC:
                goes_on = _follows_title(text, start, position, kinds, titles)
        if goes_on:
            position = following
            continue
        if kind & _STOP and not is_last and _opens_sentence(text, mark_end, following, end, kinds, doubtful):
            is_last = _ends_sentence(text, start, position, mark_end, following == mark_end, kinds, doubtful)
        if is_last or following == end:
            return mark_end, following, clean and has_words
        if kind & (_STOP | _BLANK):
            clean, after = clean and byte == _SPACE and following == after, following
        elif kind & _MARKUP and after < end:
            clean = clean and text[after] == _SPACE
            # A tag's attributes may hold stops and line ends.
            while byte == _LESS and after < end and text[after] != _LESS and text[after] != _GREATER:
                clean, after = False, after + 1
        position = after
    return end, end, clean and has_words


@compiled
def _skip_ordinary(text: Ints, position: int, end: int, kinds: Ints) -> tuple[int, int]:
    """Pass ordinary bytes, and a space before one, without a branch at each word's end. Also gives their kinds."""
    here, last, one, passed = np.uint64(position), np.uint64(end - 1), np.uint64(1), 0  # Unsigned indexing is quicker.
    while here <= last:
        kind = kinds[text[min(here + np.uint64(text[here] == _SPACE), last)]]
        if not kind & _ORDINARY:
            break
        here, passed = here + one, passed | kind
    return np.int64(here), passed  # type: ignore[return-value]


@compiled
def _may_be_special(text: Ints, start: int, position: int, end: int, kinds: Ints) -> bool:
    """Whether a bracket here may open a translation notice, or end a list item's number."""
    if text[position] == _BRACKET:
        return position + 2 < end and text[position + 2] == _R and text[position + 1] in (_O, _T)
    is_year = position > start + 2 and kinds[text[position - 2]] & kinds[text[position - 3]] & _DIGIT != 0
    return (
        text[position] == _END_BRACKET and position > start and kinds[text[position - 1]] & _DIGIT != 0 and not is_year
    )


@compiled
def _is_ellipsis(text: Ints, mark: int, mark_end: int) -> bool:
    dots = 0
    for index in range(mark, mark_end):
        dots += text[index] == _DOT
    return dots == mark_end - mark > 1


@compiled
def _follows_title(text: Ints, start: int, mark: int, kinds: Ints, titles: Ints) -> bool:
    first = mark
    while first > start and kinds[text[first - 1]] & _ALPHANUMERIC:
        first -= 1
    is_whole = first == start or kinds[text[first - 1]] & _BEFORE_WORD != 0
    return is_whole and mark - first < _KEY_BYTES and _is_listed(text, first, mark, titles)


@compiled
def _opens_sentence(text: Ints, mark_end: int, following: int, end: int, kinds: Ints, doubtful: Ints) -> bool:
    """A word must follow, since stray punctuation joins the sentence before. Its case often matters."""
    kind, after = _read(text, following, end, kinds)
    if following == mark_end:
        word_end = _skip(text, following, end, kinds, _ALPHANUMERIC)
        is_whole = word_end == end or text[word_end] < 128
        return kind & _UPPER != 0 and is_whole and not _is_listed(text, following, word_end, doubtful)
    if kind & _OPENER:
        return _read(text, after, end, kinds)[0] & (_UPPER | _DIGIT) != 0
    after_quote = text[mark_end - 1] >= 128 or kinds[text[mark_end - 1]] & _CLOSER != 0
    return kind & (_UPPER | _DIGIT if after_quote else _ALPHANUMERIC) != 0


@compiled
def _ends_sentence(text: Ints, start: int, mark: int, mark_end: int, glued: bool, kinds: Ints, doubtful: Ints) -> bool:
    """Whether the mark holds `!` or `?`, or is a lone stop after an ordinary word, a bracket or a quote."""
    first, seen = mark, 0
    while first > start and (kinds[text[first - 1]] & _ALPHANUMERIC or text[first - 1] == _APOSTROPHE):
        first, seen = first - 1, seen | kinds[text[first - 1]]
    before = text[first - 1] if first > start else _SPACE
    if glued and before != _SPACE:  # It may be part of an address.
        return False
    for index in range(mark, mark_end):
        if text[index] == _BANG or text[index] == _QUERY:
            return True
    if text[mark] != _DOT or _skip(text, mark + 1, mark_end, kinds, _CLOSER) < mark_end:
        return False
    if not kinds[before] & _BEFORE_WORD or (first < mark and text[first] == _APOSTROPHE):
        return False
    if first == mark:
        return before in (_END_BRACKET, _QUOTE)
    if seen == _DIGIT | _ORDINARY:  # It may be a list item's number.
        return mark - first > 2
    return mark - first > 1 and mark - first <= _MAX_WORD_BYTES and not _is_listed(text, first, mark, doubtful)


@compiled
def _is_listed(text: Ints, start: int, end: int, keys: Ints) -> bool:
    key, matches = 0, 0
    for index in range(start, end):
        key = (key << 8 | text[index] | 0x20) & 0xFFFFFFFFFFFFFF  # 0x20 lowers a letter's case.
    for index in range(len(keys)):
        matches += keys[index] == key
    return matches > 0


@compiled
def _skip_gap(text: Ints, position: int, end: int, kinds: Ints) -> tuple[int, bool]:
    """Pass white space and `<br>` tags, and say whether they break the line."""
    breaks_line = False
    while position < end:
        kind, after = _read(text, position, end, kinds)
        if text[position] == _LESS and position + 3 < end and text[after] == _B and text[after + 1] == _R:
            after += 2
            for optional in (_SPACE, _SLASH):
                if after + 1 < end and text[after] == optional:
                    after += 1
            kind, after = (_BLANK | _LINE_END if text[after] == _GREATER else 0), after + 1
        if not kind & _BLANK:
            break
        position, breaks_line = after, breaks_line or bool(kind & _LINE_END)
    return position, breaks_line


@compiled
def _skip(text: Ints, position: int, end: int, kinds: Ints, wanted: int) -> int:
    kind, after = _read(text, position, end, kinds)
    while kind & wanted:
        position = after
        kind, after = _read(text, position, end, kinds)
    return position


@compiled
def _read(text: Ints, position: int, end: int, kinds: Ints) -> tuple[int, int]:
    """The kind of the character here, and where the next one starts."""
    if position >= end:
        return 0, position
    point = int(text[position])
    size = 1 if point < 0xC0 else 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    if size > 1:
        point &= 0x7F >> size
        for index in range(position + 1, min(position + size, end)):
            point = point << 6 | text[index] & 0x3F
    return int(kinds[min(point, _LAST_KIND)]), min(position + size, end)


@compiled
def _count_code_points(text: Ints, start: int, end: int) -> int:
    count = 0
    for index in range(start, end):
        count += text[index] & 0xC0 != 0x80
    return count
