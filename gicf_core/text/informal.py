"""Sentence boundaries in text typed on a phone or pasted from a forum. A model of format 1 goes without them.

Throughout, `masked` is a review whose markup has been blanked out, and a `candidate` is the match of a stop or a line
end in it, with the white space that follows as its group `gap`. The lengths here are round numbers; not tuned.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from gicf_core.text.characters import BULLETS, CLOSERS, EMOJI

WRAPPED_LINE_CHARS = range(60, 101)
"""The lengths at which e-mail programs and editors wrap lines."""
_MAX_LINE_CHARS = 200
_MAX_WORD_CHARS = 30

_BREAK_WITHOUT_STOP = re.compile(
    rf"(?P<emoji>[{EMOJI}][\ufe0f\u200d]*+ ++)(?=[A-ZÀ-ÖØ-ÞА-Я])"  # An emoji before a capital.
    rf"|(?P<bullet>)(?=[{BULLETS}])"
    rf"|(?<![^\s:])(?P<item>\d\d?)[.)] (?=\w)"  # "2. " or "2) " in a list.
)
_MAY_BREAK_WITHOUT_STOP = re.compile(rf"[{EMOJI}{BULLETS}\d](?:(?<!\d)|[.)] )")  # Many times quicker to rule out.
_LOWER_CASE_WORD = re.compile(r"[a-z]{2,30}(?:['’][a-z]+)?(?=$|[\s,!?]|\.(?!\w))")
"""A whole word, and not the middle of an address."""
_LOWER_CASE_LETTERS = re.compile(rf"[a-z]{{1,{_MAX_WORD_CHARS}}}")
_LAST_WORD = re.compile(r"[\w'’]*$")


class InformalRules:
    """The rules that the splitter consults before its plain ones, built from the model's word lists."""

    def __init__(self, words: Mapping[str, Sequence[str]]) -> None:
        self._abbreviations = frozenset([*words["abbreviations"], "www"])
        self._address_suffixes = frozenset(words["lower_suffixes"])
        self._before_numbers = frozenset(words["numbered"])
        self._unfinished_line_ends = frozenset(words["unfinished"])
        self._continuing_line_starts = frozenset(words["continuing"])

    def ends_sentence(self, masked: str, before: str, candidate: re.Match[str], next_word: str) -> bool | None:
        """Whether a stop in the middle of a line ends a sentence. None leaves the decision to the plain rules.

        `before` is the end of the sentence so far, up to the stop.
        """
        mark = candidate[0].rstrip()
        last_word = before.rpartition(" ")[2]
        if not candidate["gap"]:
            if len(next_word) == 1 and last_word[-2:-1] == ".":  # U.S.A.
                return False
            if len(mark) == 1 and self._joins_two_words(last_word, masked, candidate.end()):
                return True
            return None

        stop = mark.rstrip(CLOSERS)
        if stop != mark and next_word[:1].islower():  # He said "no." and left.
            return False
        if stop != ".":
            is_ellipsis = not stop.strip(".… ")
            return next_word[:1].isupper() if is_ellipsis else None
        if last_word.lower() in self._before_numbers and next_word[:1].isdigit():  # No. 5
            return False
        if last_word.isdecimal() and len(last_word) < 3 and _is_list_item(before[: -len(last_word)], int(last_word)):
            return False
        return None

    def _joins_two_words(self, last_word: str, masked: str, after_stop: int) -> bool:
        """Whether a stop with no space after it lies between ordinary words: "lift.rude", but not "hotel.com"."""
        next_word = _LOWER_CASE_WORD.match(masked, after_stop)
        if not next_word or next_word[0] in self._address_suffixes:
            return False
        return len(last_word) > 2 and last_word.isalpha() and last_word.lower() not in self._abbreviations

    def is_wrapped(self, masked: str, start: int, candidate: re.Match[str]) -> bool:
        """Whether a line break lies inside the sentence that began at `start`, as in an e-mail.

        The next line must start in lower case, but that is not enough, since people also write lists that way.
        """
        next_word = _LOWER_CASE_LETTERS.match(masked, candidate.end())
        is_single_break = candidate[0].strip(" \t") in ("\n", "\r\n")
        if not next_word or not is_single_break:
            return False
        before = masked[max(start, candidate.start() - _MAX_LINE_CHARS) : candidate.start()]
        line = before.rpartition("\n")[2].rstrip()
        last_word = _LAST_WORD.search(line[-_MAX_WORD_CHARS:])
        return (
            line.endswith(",")
            or (last_word is not None and last_word[0].lower() in self._unfinished_line_ends)
            or next_word[0] in self._continuing_line_starts
            or len(line) in WRAPPED_LINE_CHARS
        )

    def breaks_within(self, masked: str, start: int, end: int) -> Iterator[int]:
        """Yield where sentences start with no stop: after an emoji, at a bullet, or at a list's next number."""
        if not _MAY_BREAK_WITHOUT_STOP.search(masked, start, end):
            return
        previous_item = None
        for found in _BREAK_WITHOUT_STOP.finditer(masked, start, end):
            if found["emoji"]:
                just_before = masked[max(start, found.start() - len(" I ")) : found.start()]
                if just_before.strip().lower() != "i":  # In "I ❤ London" the emoji is the verb.
                    yield found.end()
            elif found["item"]:
                if previous_item == int(found["item"]) - 1:
                    yield found.start()
                previous_item = int(found["item"])
            else:  # A bullet.
                yield found.start()


def _is_list_item(before: str, number: int) -> bool:
    """Whether a number after this text counts a list: 1 follows a colon, and any other follows the number below it."""
    if number == 1:
        return before.rstrip().endswith(":")
    return re.search(rf"(?<![^\s:]){number - 1}\. ", before) is not None
