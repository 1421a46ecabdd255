"""Ratings as people write them, and the scale that they are on."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

# What exports write where there is no value.
PLACEHOLDERS = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "\\n"})
# Up to this share of ratings may lie above a scale without widening it.
STRAY_SHARE = 0.01
# With this many ratings, a top grade that never occurs probably does not exist.
ENOUGH_RATINGS = 50

_NUMBER = r"[+-]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[+-]?\d+)?"
_UNIT = r"(?:[ -]*(?:stars?|bubbles?|points?|sterne?n?|étoiles?|estrellas?|stelle|[*★⭐])(?: rating)?)?"
_LABEL = r"(?:rated |(?:rating|overall):? ?)?"
_WRITTEN = re.compile(rf"{_LABEL}({_NUMBER}){_UNIT}(?: ?(?:/|out of|of|von|sur|de|su) ?({_NUMBER}){_UNIT}|( ?%))?")
_SCALE = re.compile(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|\.\.|to|,)\s*(-?\d+(?:\.\d+)?)\s*")
_NUMERALS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_NUMERALS |= {"six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}
_NUMERAL = re.compile(rf"\b(?:{'|'.join(_NUMERALS)})\b")


class Rating(NamedTuple):
    value: float | None
    """None when something is written that is no rating."""
    top: float | None = None
    """The top of the scale, where the rating itself says ("4 out of 5")."""


_WORDS = {
    word: rating
    for rating, words in {
        Rating(1, 1): "positive,pos,true,yes,recommended,liked,like,thumbs up,fresh,✅,✔,✓,👍",
        Rating(0.5, 1): "neutral,mixed",
        Rating(0, 1): "negative,neg,false,no,not recommended,disliked,dislike,thumbs down,rotten,❌,✗,✘,👎",
        Rating(5, 5): "excellent,very positive,very satisfied",
        Rating(4, 5): "very good,great,good,satisfied",
        Rating(3, 5): "average,ok,okay,fair",
        Rating(2, 5): "poor,dissatisfied",
        Rating(1, 5): "terrible,bad,awful,very bad,very poor,very negative,very dissatisfied",
    }.items()
    for word in words.split(",")
}


@dataclass(frozen=True)
class RatingScale:
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @classmethod
    def parse(cls, written: str) -> RatingScale:
        match = _SCALE.fullmatch(written)
        if not match or float(match[1]) >= float(match[2]):
            raise ValueError("give the worst rating and then the best, as in 1-5")
        return cls(float(match[1]), float(match[2]))

    def holds(self, rating: Rating) -> bool:
        on_this_scale = rating.top in (None, self.high)
        return on_this_scale and rating.value is not None and self.low <= rating.value <= self.high


@lru_cache(maxsize=4096)
def parse_rating(written: str | None) -> Rating | None:
    """None where the review has no rating."""
    plain = unicodedata.normalize("NFKC", (written or "")[:100]).replace("\ufe0f", "").replace("_", " ")
    plain = re.sub(r"(?s)(?<=\d stars)\s*\n.*", "", plain)  # Amazon's pages put the title under the stars.
    plain = " ".join(plain.lower().split()).removesuffix(".")
    if plain in PLACEHOLDERS:
        return None
    if plain in _WORDS:
        return _WORDS[plain]
    if re.fullmatch("[★⭐*]+☆*", plain):
        return Rating(len(plain.rstrip("☆")), len(plain) if "☆" in plain else None)
    match = _WRITTEN.fullmatch(_NUMERAL.sub(lambda word: str(_NUMERALS[word[0]]), plain))
    if not match:
        return Rating(None)
    value, top = (float(number.replace(",", ".")) if number else None for number in match.group(1, 2))
    if value is None or not math.isfinite(value):
        return Rating(None)
    return Rating(value, 100.0 if match[3] else top)


def detect_scale(ratings: Mapping[Rating, int]) -> RatingScale | None:
    """The usual scale that these ratings fit, given how often each occurs; None if that is unclear."""
    by_top: dict[float | None, dict[float, int]] = {}
    for rating, count in ratings.items():
        if rating.value is not None:
            by_top.setdefault(rating.top, {})[rating.value] = count
    if not by_top:
        return None
    # The commonest way of writing decides, so that one stray "yes" does not.
    stated, counts = max(by_top.items(), key=lambda item: (sum(item[1].values()), item[0] or 0))
    top = _likely_top(counts) if stated is None else stated
    if top is None or top < 1:
        return None
    return RatingScale(float(_likely_bottom(counts, top)), float(top))


def _likely_top(counts: Mapping[float, int]) -> float | None:
    total = sum(counts.values())

    def share_above(limit: float) -> float:
        return sum(count for value, count in counts.items() if value > limit) / total

    if share_above(10) >= 0.5:
        if set(counts) <= {10, 20, 30, 40, 50}:  # TripAdvisor's bubbles
            return 50
        return 100 if share_above(50) > 0 and share_above(100) <= STRAY_SHARE else None
    # Codes such as 99 for "no answer" say nothing about the scale.
    highest = next(top for top in (1, 3, 4, 5, 7, 10) if share_above(top) - share_above(10) <= STRAY_SHARE)
    if highest == 1:
        return 1 if -1 <= min(counts) < 1 else None  # ones alone may be the best or the worst
    if highest == 3 or (highest == 7 and total >= ENOUGH_RATINGS):
        return None  # a short scale, or the lower part of a usual one
    if highest == 4:
        return 4 if 0 in counts and 5 not in counts else 5
    return 5 if highest == 5 else 10


def _likely_bottom(counts: Mapping[float, int], top: float) -> float:
    if top == 1:
        # Beside zeros, a rare -1 marks an unlabelled row.
        negatives = sum(count for value, count in counts.items() if value < 0)
        return -1 if negatives > STRAY_SHARE * sum(counts.values()) or (negatives and 0 not in counts) else 0
    if top == 100 or (top in (4, 10) and 0 in counts):
        return 0
    if top == 50:
        return 10
    return 0.5 if top == 5 and 0.5 in counts else 1
