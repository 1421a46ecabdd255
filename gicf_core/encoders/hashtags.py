"""Reading a run-together hashtag as words: "#neveragain" becomes "#never again"."""

import math
import re
from collections.abc import Callable, Sequence

HASHTAG = re.compile(r"(?<![\w&/])#([A-Za-z]{4,40})\b")
"""Not the end of an address, nor of an HTML entity. Its group is the tag's letters."""
LONGEST_WORD = 16
BROKEN_WORD_COST = 4.0
"""For each further piece that a word needs: about half a common word's cost, so whole words win. Not tuned."""

_CAPITALISED_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def split_hashtag(letters: str, ids_of: Callable[[str], Sequence[int]]) -> str:
    """The tag's words, with spaces between them. `ids_of` gives a tokenizer's ids for a word.

    Capitals decide where there are any, as in "NeverAgain". Otherwise the tokenizer stands in for a dictionary: its ids
    roughly follow frequency, so the likeliest reading has the fewest pieces and the lowest ids.
    """
    by_capitals = _CAPITALISED_WORDS.findall(letters)
    if len(by_capitals) > 1:
        return " ".join(by_capitals)

    def cost_of(word: str) -> float:
        ids = ids_of(word.lower())
        return sum(math.log(piece + 2) for piece in ids) + BROKEN_WORD_COST * (len(ids) - 1)

    # The cheapest reading of each beginning of the tag, with its cost.
    best: list[tuple[float, list[str]]] = [(0.0, [])]
    for end in range(1, len(letters) + 1):
        readings = []
        for start in range(max(0, end - LONGEST_WORD), end):
            cost, words = best[start]
            readings.append((cost + cost_of(letters[start:end]), [*words, letters[start:end]]))
        best.append(min(readings))
    _cost, words = best[-1]
    return " ".join(words)
