"""Stops that end no sentence because no capital follows: "cust. service", "Rs. 1500", "an hour! - for a table".

No list of abbreviations can be complete, so the evidence is the writer's own use of capitals, and the words on each
side. Capitals alone are not enough: in real reviews, most missing ones are slips at the start of a sentence.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

LONGEST_ABBREVIATION = 6
USUAL_ABBREVIATION = 4
"""In letters. Judgements; not tuned."""

_OPENING_LETTER = re.compile(r"\W*(\w?)[.!?]?")
_LETTER_AFTER_STOP = re.compile(r"[.!?](?<=[^.].)\s+(\w)[.!?]?")
"""The stop is no ellipsis. Both patterns pass over a stop after a lone letter, as in "J. R. Smith"."""
_ASIDE_ENDS = re.compile(r"[-–—]{1,2} ?(\w)")
_DASH = re.compile("[-–—]")
_LAST_LETTERS = re.compile(r"(?<![\w'’])[^\W\d_]+$")
_FIRST_WORD = re.compile(r"\w+")
_RATING = re.compile(r"\d+(?:[.,]\d+)? ?(?:/ ?(?:5|10)\b|\*|out of|stars?\b|[★⭐])", re.IGNORECASE)


class CapitalRules:
    """Decides whether a sentence goes on after a stop that a lower-case word, a number or a dash follows."""

    def __init__(self, words: Mapping[str, Sequence[str]]) -> None:
        self._last_words = frozenset(words["last_words"])
        self._continuing = frozenset(words["continuing"])
        self._starters = frozenset(words["starters"]) - self._continuing

    def goes_on(self, review: str, before: str, mark: str, after: str) -> bool:
        """Whether the sentence goes on across `mark`, which has white space after it.

        `before` is the end of the sentence so far, and `after` the start of what follows. `review` is the whole text.
        """
        is_dot = mark == "."
        aside_end = _ASIDE_ENDS.match(after)
        if aside_end:  # With no dash before it, a dash starts an item of a list.
            return not is_dot and bool(_DASH.search(before)) and self._continues_aside(aside_end[1], before)
        if after[0].isdigit():
            return is_dot and self._may_be_abbreviation(before, USUAL_ABBREVIATION) and not _RATING.match(after)

        first_word = _FIRST_WORD.match(after)
        next_word = first_word[0] if first_word else ""
        if not next_word.islower() or next_word in self._starters:
            return False
        if is_dot and self._may_be_abbreviation(before, USUAL_ABBREVIATION):
            # Phones give the first word a capital unasked, so a tie shows little, and only so short a word will do.
            return _lead_of_capitals(review) >= 0
        follows_short_word = is_dot and self._may_be_abbreviation(before, LONGEST_ABBREVIATION)
        return (follows_short_word or next_word in self._continuing) and _lead_of_capitals(review) > 0

    def _may_be_abbreviation(self, before: str, most_letters: int) -> bool:
        """Whether the last word is short, and not one of the ordinary words that often end a sentence."""
        word = _LAST_LETTERS.search(before, max(0, len(before) - most_letters))
        return word is not None and word[0].lower() not in self._last_words

    @staticmethod
    def _continues_aside(next_letter: str, before: str) -> bool:
        """Whether the text after an aside's closing dash belongs to its sentence, and is no further item of a list."""
        is_list_item = bool(_DASH.match(before))
        return not next_letter.isupper() and not is_list_item


@lru_cache(maxsize=1)  # A review's stops are judged one after another.
def _lead_of_capitals(review: str) -> int:
    """How many more of the review's apparent sentences start with a capital than in lower case."""
    opening = _OPENING_LETTER.match(review)
    assert opening  # The pattern also matches an empty text.
    letters = [opening[1], *_LETTER_AFTER_STOP.findall(review, opening.end())]
    return sum(map(str.isupper, letters)) - sum(map(str.islower, letters))
