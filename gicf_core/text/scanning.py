"""The quick scan: compiled code cuts UTF-8 text at the boundaries that `Splitter.split` is sure to find.

Most of the resulting pieces are one clean sentence. Only the others need the full rules, and the result is the same.
So whenever the scan is in doubt, it does not cut, and marks the piece as unsettled.

In every function `text` is UTF-8 bytes, positions count bytes, and `kinds` gives each code point's kind as bit flags.
A `mark` is a run of stops with any closing quotes or brackets. The compiled functions share one file because numba
renews a function's cached machine code only when the function's own file changes.
"""

import string
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.compiling import compiled
from gicf_core.text import characters
from gicf_core.text.capitals import LONGEST_ABBREVIATION
from gicf_core.text.pieces import Pieces, ScanWords


def _flag(bit: int) -> int:
    """Return 2 ** bit as a NumPy number, because numba compiles a function again for each Python constant given."""
    return cast(int, np.int64(1 << bit))


_LOWER = _flag(0)
_UPPER = _flag(1)
_DIGIT = _flag(2)
_STOP = _flag(3)
_CLOSER = _flag(4)
_OPENER = _flag(5)
_BLANK = _flag(6)
_LINE_END = _flag(7)
_MARKUP = _flag(8)  # May start a tag or an entity.
_BEFORE_WORD = _flag(9)  # A word that follows it is whole, and not the end of a longer one.
_INFORMAL = _flag(10)  # An emoji, a bullet or a forum tag's bracket, which only the full rules can judge.
_ORDINARY = _flag(11)  # Never matters to splitting.
_ALPHANUMERIC = _LOWER | _UPPER | _DIGIT

_SPACE = ord(" ")
_DOT = ord(".")
_APOSTROPHE = ord("'")
_DOUBLE_QUOTE = ord('"')
_EXCLAMATION_MARK = ord("!")
_QUESTION_MARK = ord("?")
_SLASH = ord("/")
_UNDERSCORE = ord("_")
_TAG_START = ord("<")
_TAG_END = ord(">")
_OPENING_BRACKET = ord("(")
_CLOSING_BRACKET = ord(")")
_SMALL_B = ord("b")
_SMALL_R = ord("r")
_CAPITAL_O = ord("O")
_CAPITAL_T = ord("T")

_FIRST_NON_ASCII = 0x80
_LOWER_CASE_BIT = 0x20
_LAST_WHITE_SPACE = 0x3000
_LAST_CODE_POINT = 0xFFFF
"""The last one in the table of kinds. It stands for all higher ones, among which are most emoji."""
_MAX_WORD_BYTES = 30
"""A stop after a longer word is left to the full rules, which look back only so far."""
_KEY_BYTES = 7
"""A word is looked up by its last bytes, read as one number. This many fit a signed 64-bit integer."""
_KEY_MASK = (1 << 8 * _KEY_BYTES) - 1
_EXPECTED_BYTES_PER_PIECE = 40
"""Sizes the first buffer for the results, which grows if it proves too small. Not tuned."""
_NO_ROOM = -1


class _Keys(NamedTuple):
    """`ScanWords`, as `_keys` gives each of its lists."""

    doubtful: Ints
    titles: Ints
    continuing: Ints
    starters: Ints
    last_words: Ints
    longest_abbreviation: int
    """Passed in, since cached machine code would keep another file's constant as it once was."""


def cut(text: Ints, offsets: Ints, words: ScanWords, informal: bool) -> Pieces:
    """Cut the reviews that lie between `offsets` in `text` into pieces."""
    lists = {name: _keys(listed) for name, listed in words._asdict().items()}
    keys = _Keys(**lists, longest_abbreviation=LONGEST_ABBREVIATION)
    room = len(text) // _EXPECTED_BYTES_PER_PIECE + len(offsets)
    while True:
        rows = np.empty((room, len(Pieces._fields)), np.int64)
        count = _fill_rows(text, offsets, _kinds(), keys, informal, rows)
        if count != _NO_ROOM:
            return Pieces(*rows[:count].T)
        room *= 4


@cache
def _keys(words: frozenset[str]) -> Ints:
    """Return each word's last bytes as one number, which is how `_is_listed` compares words."""
    return np.array([int.from_bytes(word.encode()[-_KEY_BYTES:], "big") for word in words], np.int64)


@cache
def _kinds() -> Ints:
    """Return the table of each code point's kind."""
    miscellaneous_symbols = "".join(map(chr, range(0x2600, 0x27C0)))
    members = {
        _LOWER: string.ascii_lowercase,
        _UPPER: string.ascii_uppercase,
        _DIGIT: string.digits,
        _STOP: characters.STOPS,
        _CLOSER: characters.CLOSERS,
        _OPENER: characters.OPENERS,
        _BLANK: "".join(chr(point) for point in range(_LAST_WHITE_SPACE + 1) if chr(point).isspace()),
        _LINE_END: characters.LINE_ENDS,
        _MARKUP: "<&",
        _ORDINARY: string.ascii_letters + string.digits + ",'\"-:;/*%$",
        _BEFORE_WORD: ' "()[]*-/,:%$',
        _INFORMAL: "[⭐" + characters.BULLETS + miscellaneous_symbols + chr(_LAST_CODE_POINT),
    }
    kinds = np.zeros(_LAST_CODE_POINT + 1, dtype=np.int16)
    for kind, its_characters in members.items():
        kinds[[ord(character) for character in its_characters]] |= kind
    return kinds


@compiled
def _fill_rows(text: Ints, offsets: Ints, kinds: Ints, keys: _Keys, informal: bool, rows: Ints) -> int:
    """Write a row for each piece, in the order of the fields of `Pieces`. Return how many, or `_NO_ROOM`."""
    count = 0
    for review in range(len(offsets) - 1):
        review_end = offsets[review + 1]
        previous_byte_end = offsets[review]
        end = 0  # `start` and `end` count code points of this review.
        byte_start, _ = _skip_gap(text, offsets[review], review_end, kinds)
        while byte_start < review_end:
            byte_end, following, settled = _next_piece(text, byte_start, review_end, kinds, keys, informal)
            if count == len(rows):
                return _NO_ROOM
            start = end + _count_code_points(text, previous_byte_end, byte_start)
            end = start + _count_code_points(text, byte_start, byte_end)
            for field, value in enumerate((review, byte_start, byte_end, start, end, int(settled))):
                rows[count, field] = value
            count += 1
            previous_byte_end = byte_end
            byte_start = following
    return count


@compiled
def _next_piece(text: Ints, start: int, end: int, kinds: Ints, keys: _Keys, informal: bool) -> tuple[int, int, bool]:
    """Return where the piece at `start` ends, where the next one starts, and whether it is one clean sentence.

    Each turn of the loop passes ordinary text, and then judges one character that may matter.
    """
    position = start
    is_clean = True
    has_words = False
    while position < end:
        position, passed_kinds = _skip_ordinary(text, position, end, kinds)
        has_words = has_words or passed_kinds & _ALPHANUMERIC != 0
        if position == end:
            break
        byte = text[position]
        kind, after = _read_character(text, position, end, kinds)
        if kind & _INFORMAL or _is_notice_or_list_bracket(text, start, position, end, kinds):
            is_clean = False

        # Find the end of the mark, if this is one, and the text that follows the white space after it.
        mark_end = position
        if kind & _STOP:
            stops_end = _skip_kind(text, position, end, kinds, _STOP)
            mark_end = _skip_kind(text, stops_end, end, kinds, _CLOSER)
        following, ends_piece = _skip_gap(text, mark_end, end, kinds)
        if kind & _BLANK and ends_piece and following < end and kinds[text[following]] & (_LOWER | _MARKUP | _INFORMAL):
            ends_piece = False  # A line break with no stop before it and no capital after it may be a wrapped line.

        # Two kinds of dots are sure to end no sentence: "well... maybe" and "Dr. Lee".
        if byte == _DOT and not ends_piece and following < end and _is_at_most_a_space(text, mark_end, following):
            next_kind = kinds[text[following]]
            is_lone_dot_before_word = mark_end == position + 1 and following > mark_end and next_kind & _ALPHANUMERIC
            if _is_ellipsis(text, position, mark_end):
                if next_kind & _LOWER:
                    position = following
                    continue
                ends_piece = informal and following > mark_end and next_kind & _UPPER != 0
            elif is_lone_dot_before_word and _follows_title(text, start, position, kinds, keys.titles):
                position = following
                continue

        if kind & _STOP and not ends_piece and following < end:
            # After a stop, a lower-case word or a number may go on with a sentence that began with a capital.
            needs_capital = not is_clean or not kinds[text[start]] & _LOWER
            if needs_capital and kinds[text[following]] & _LOWER:
                needs_capital = not _is_missing_capital(text, start, position, following, end, kinds, keys)
            if _surely_opens_sentence(text, mark_end, following, end, kinds, keys.doubtful, needs_capital):
                is_glued = following == mark_end
                ends_piece = _surely_ends_sentence(text, start, position, mark_end, is_glued, kinds, keys.doubtful)
        if ends_piece or following == end:
            return mark_end, following, is_clean and has_words

        # The piece goes on. A doubtful stop, white space other than one space, or markup unsettles it.
        if kind & (_STOP | _BLANK):
            is_clean = is_clean and byte == _SPACE and following == after
            after = following
        elif kind & _MARKUP and after < end:
            is_clean = is_clean and text[after] == _SPACE
            # A tag's attributes may hold stops and line ends, so pass them.
            while byte == _TAG_START and after < end and text[after] != _TAG_START and text[after] != _TAG_END:
                is_clean = False
                after += 1
        position = after
    return end, end, is_clean and has_words


@compiled
def _skip_ordinary(text: Ints, position: int, end: int, kinds: Ints) -> tuple[int, int]:
    """Pass ordinary bytes, and a space before one. Return the position reached and the union of the kinds passed.

    Nearly all the time is spent here. A space is judged by the byte after it, which saves a branch at each word's end.
    """
    here = np.uint64(position)  # Unsigned indexing is quicker.
    last = np.uint64(end - 1)
    passed_kinds = 0
    while here <= last:
        judged = min(here + np.uint64(text[here] == _SPACE), last)
        kind = kinds[text[judged]]
        if not kind & _ORDINARY:
            break
        passed_kinds |= kind
        here += np.uint64(1)
    return np.int64(here), passed_kinds  # type: ignore[return-value]


@compiled
def _is_notice_or_list_bracket(text: Ints, start: int, position: int, end: int, kinds: Ints) -> bool:
    """Whether a bracket here may open "(Original)" or "(Translated by Google)", or end a list's number, as in "2)"."""
    if text[position] == _OPENING_BRACKET:
        return position + 2 < end and text[position + 2] == _SMALL_R and text[position + 1] in (_CAPITAL_O, _CAPITAL_T)
    follows_digit = position > start and kinds[text[position - 1]] & _DIGIT != 0
    is_year = position > start + 2 and kinds[text[position - 2]] & kinds[text[position - 3]] & _DIGIT != 0
    return text[position] == _CLOSING_BRACKET and follows_digit and not is_year


@compiled
def _is_at_most_a_space(text: Ints, gap_start: int, gap_end: int) -> bool:
    """Whether the gap is empty or one plain space."""
    return gap_end == gap_start or (gap_end == gap_start + 1 and text[gap_start] == _SPACE)


@compiled
def _is_ellipsis(text: Ints, mark: int, mark_end: int) -> bool:
    """Whether the mark is two or more dots and nothing else."""
    dots = 0
    for index in range(mark, mark_end):
        dots += text[index] == _DOT
    return dots > 1 and dots == mark_end - mark


@compiled
def _follows_title(text: Ints, start: int, mark: int, kinds: Ints, titles: Ints) -> bool:
    """Whether the whole word just before the mark is a title, such as "Mr"."""
    word_start = mark
    while word_start > start and kinds[text[word_start - 1]] & _ALPHANUMERIC:
        word_start -= 1
    is_whole_word = word_start == start or kinds[text[word_start - 1]] & _BEFORE_WORD != 0
    return is_whole_word and mark - word_start < _KEY_BYTES and _is_listed(text, word_start, mark, titles)


@compiled
def _is_missing_capital(text: Ints, start: int, mark: int, following: int, end: int, kinds: Ints, keys: _Keys) -> bool:
    """Whether the words on each side of the mark rule out that `CapitalRules` joins the lower-case one to it."""
    word_end = _skip_kind(text, following, end, kinds, _ALPHANUMERIC)
    if word_end < end:
        next_byte = text[word_end]
        if next_byte >= _FIRST_NON_ASCII or next_byte == _UNDERSCORE or kinds[next_byte] & _MARKUP:
            return False  # The word may go on.
    if _is_listed(text, following, word_end, keys.continuing):
        return False
    if word_end - following < _KEY_BYTES and _is_listed(text, following, word_end, keys.starters):
        return True

    word_start = mark
    while word_start > start and kinds[text[word_start - 1]] & (_LOWER | _UPPER):
        word_start -= 1
    if mark - word_start > keys.longest_abbreviation:
        return True
    is_whole_word = word_start > start and text[word_start - 1] == _SPACE
    return is_whole_word and _is_listed(text, word_start, mark, keys.last_words)


@compiled
def _surely_opens_sentence(
    text: Ints, mark_end: int, following: int, end: int, kinds: Ints, doubtful: Ints, needs_capital: bool
) -> bool:
    """Whether the text at `following` can only be the start of a sentence, if the mark before it ends one.

    A word must follow, since stray punctuation joins the sentence before. Next to a quote, or with no space before
    it, it must not be in lower case.
    """
    kind, after = _read_character(text, following, end, kinds)
    if following == mark_end:
        word_end = _skip_kind(text, following, end, kinds, _ALPHANUMERIC)
        is_whole_word = word_end == end or text[word_end] < _FIRST_NON_ASCII
        return kind & _UPPER != 0 and is_whole_word and not _is_listed(text, following, word_end, doubtful)
    if kind & _OPENER:
        kind_after_opener, _ = _read_character(text, after, end, kinds)
        return kind_after_opener & (_UPPER | _DIGIT) != 0
    if needs_capital:
        return kind & _UPPER != 0
    after_quote = text[mark_end - 1] >= _FIRST_NON_ASCII or kinds[text[mark_end - 1]] & _CLOSER != 0
    return kind & (_UPPER | _DIGIT if after_quote else _ALPHANUMERIC) != 0


@compiled
def _surely_ends_sentence(
    text: Ints, start: int, mark: int, mark_end: int, is_glued: bool, kinds: Ints, doubtful: Ints
) -> bool:
    """Whether the mark holds `!` or `?`, or is a lone dot after an ordinary word, a bracket or a quote.

    `is_glued` says that no space follows the mark.
    """
    word_start = mark
    word_kinds = 0
    while word_start > start and (kinds[text[word_start - 1]] & _ALPHANUMERIC or text[word_start - 1] == _APOSTROPHE):
        word_start -= 1
        word_kinds |= kinds[text[word_start]]
    word_bytes = mark - word_start
    before_word = text[word_start - 1] if word_start > start else _SPACE

    if is_glued and before_word != _SPACE:  # It may be part of an address.
        return False
    for index in range(mark, mark_end):
        if text[index] == _EXCLAMATION_MARK or text[index] == _QUESTION_MARK:
            return True
    is_lone_dot = text[mark] == _DOT and _skip_kind(text, mark + 1, mark_end, kinds, _CLOSER) >= mark_end
    if not is_lone_dot or not kinds[before_word] & _BEFORE_WORD:
        return False
    if word_bytes == 0:
        return before_word in (_CLOSING_BRACKET, _DOUBLE_QUOTE)
    if text[word_start] == _APOSTROPHE:
        return False
    if word_kinds == _DIGIT | _ORDINARY:  # A number of one or two digits may count a list.
        return word_bytes > 2
    return word_bytes > 1 and word_bytes <= _MAX_WORD_BYTES and not _is_listed(text, word_start, mark, doubtful)


@compiled
def _is_listed(text: Ints, start: int, end: int, keys: Ints) -> bool:
    """Whether the word between `start` and `end`, in lower case, has one of the `keys` that `_keys` made."""
    key = 0
    for index in range(start, end):
        key = (key << 8 | text[index] | _LOWER_CASE_BIT) & _KEY_MASK
    matches = 0
    for index in range(len(keys)):  # With no early exit, the compiler compares several at once.
        matches += keys[index] == key
    return matches > 0


@compiled
def _skip_gap(text: Ints, position: int, end: int, kinds: Ints) -> tuple[int, bool]:
    """Pass white space and `<br>` tags. Return the position reached, and whether they break the line."""
    breaks_line = False
    while position < end:
        kind, after = _read_character(text, position, end, kinds)
        may_be_tag = text[position] == _TAG_START and position + 3 < end
        if may_be_tag and text[after] == _SMALL_B and text[after + 1] == _SMALL_R:
            after += 2
            for optional in (_SPACE, _SLASH):  # <br>, <br/> or <br />
                if after + 1 < end and text[after] == optional:
                    after += 1
            kind = _BLANK | _LINE_END if text[after] == _TAG_END else 0
            after += 1
        if not kind & _BLANK:
            break
        breaks_line = breaks_line or bool(kind & _LINE_END)
        position = after
    return position, breaks_line


@compiled
def _skip_kind(text: Ints, position: int, end: int, kinds: Ints, skipped: int) -> int:
    """Return the position of the first character from here on that is not of the `skipped` kind."""
    kind, after = _read_character(text, position, end, kinds)
    while kind & skipped:
        position = after
        kind, after = _read_character(text, position, end, kinds)
    return position


@compiled
def _read_character(text: Ints, position: int, end: int, kinds: Ints) -> tuple[int, int]:
    """Decode one UTF-8 character. Return its kind (0 at the end of the text), and where the next one starts."""
    if position >= end:
        return 0, position
    point = int(text[position])
    if point < 0xC0:
        size = 1
    elif point < 0xE0:
        size = 2
    elif point < 0xF0:
        size = 3
    else:
        size = 4
    if size > 1:
        point &= 0x7F >> size  # The first byte's high bits give the size; each further byte adds six bits.
        for index in range(position + 1, min(position + size, end)):
            point = point << 6 | text[index] & 0x3F
    return int(kinds[min(point, _LAST_CODE_POINT)]), min(position + size, end)


@compiled
def _count_code_points(text: Ints, start: int, end: int) -> int:
    """Count the characters between two positions: every byte but UTF-8's continuation bytes, 10xxxxxx."""
    count = 0
    for index in range(start, end):
        count += text[index] & 0xC0 != 0x80
    return count
