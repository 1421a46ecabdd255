"""Ratings as people write them, and the scale that they are on."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

PLACEHOLDERS = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "\\n"})
"""What exports write where there is no value."""
STRAY_SHARE = 0.01
"""Up to this share of ratings may lie above a scale without widening it. A round number; not tuned."""
ENOUGH_RATINGS = 50
"""With this many ratings, a best grade that never occurs probably does not exist. A round number; not tuned."""
ENOUGH_SECOND_WORST = 15
"""The worst grade can be rare, so it is taken not to exist only once the next has this many ratings. Not tuned."""
LONGEST_RATING_CHARS = 100
"""No more of a cell is read."""

_NUMBER = r"[+-]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[+-]?\d+)?"
_UNIT = r"(?:[ -]*(?:stars?|bubbles?|points?|sterne?n?|étoiles?|estrellas?|stelle|[*★⭐])(?: rating)?)?"
_LABEL = r"(?:(?:rated|scored|bubble) |(?:rating|overall):? ?)?"
_OUT_OF = rf" ?(?:/|out of|of|von|sur|de|su) ?(?P<top>{_NUMBER}){_UNIT}"
_MEANING = r"(?: ?[-–] | ?= ?| \()[^\W\d]+(?: [^\W\d]+){0,3}\)?"  # As in a survey's "5 - Very satisfied".
_NO_ANSWER = re.compile(
    r"[-–=(] ?(?:i )?(?:not (?:applicable|rated|answered|asked|used|sure|stated)|does ?not apply|do ?no?t know"
    r"|no (?:answer|opinion|response|rating|experience)|(?:prefer|rather) not|did not (?:use|answer)|refused?"
    r"|(?:cannot|unable to) (?:say|rate|judge)|declined?|skipped|missing(?! )|unknown|unrated|unsure|na|dk"
    r"|keine angabe|weiß nicht|ne sai[st] pas|sans objet|no (?:sabe|sé|aplica|contesta))\b"
)
"""What a survey's code means when it is no grade, as in "9 - Refused"."""
_WRITTEN = re.compile(rf"{_LABEL}(?P<value>{_NUMBER}){_UNIT}(?:{_OUT_OF}|(?P<percent> ?%))?(?:{_MEANING}|,)?")
_SCALE = re.compile(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|\.\.|to|,)\s*(-?\d+(?:\.\d+)?)\s*")
_NUMERALS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_NUMERALS |= {"six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}
_NUMERAL = re.compile(rf"\b(?:{'|'.join(_NUMERALS)})\b")


class Rating(NamedTuple):
    """What one cell of the rating column says."""

    value: float | None
    """None when something is written that is no rating."""
    top: float | None = None
    """The top of the scale, where the rating itself says ("4 out of 5")."""


NEUTRAL = Rating(0.5, 1)
"""The middle of whatever scale the other ratings are on."""


def _named(rating: Rating, names: str) -> dict[str, Rating]:
    """Map each of the comma-separated names to the rating."""
    return dict.fromkeys(names.split(","), rating)


_RATINGS_BY_WORD = {
    **_named(Rating(1, 1), "positive,pos,true,yes,recommended,liked,like,thumbs up,fresh,✅,✔,✓,👍"),
    **_named(NEUTRAL, "neutral,mixed"),
    **_named(Rating(0, 1), "negative,neg,false,no,not recommended,disliked,dislike,thumbs down,rotten,❌,✗,✘,👎"),
    **_named(Rating(5, 5), "excellent,very positive,very satisfied,extremely satisfied"),
    **_named(Rating(4, 5), "very good,great,good,satisfied,somewhat satisfied"),
    **_named(Rating(3, 5), "average,ok,okay,fair,neither satisfied nor dissatisfied"),
    **_named(Rating(2, 5), "poor,dissatisfied,somewhat dissatisfied"),
    **_named(Rating(1, 5), "terrible,bad,awful,very bad,very poor,very negative,very dissatisfied"),
    "extremely dissatisfied": Rating(1, 5),
}


@dataclass(frozen=True)
class RatingScale:
    """The lowest and the highest rating that can be given."""

    low: float
    high: float
    low_is_best: bool = False
    """True only of a scale as a source writes it. Such ratings are turned round as they are read."""

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @classmethod
    def parse(cls, written: str) -> RatingScale:
        """Read a scale that is given as its worst rating and then its best, such as `1-5` or `5-1`."""
        match = _SCALE.fullmatch(written)
        if not match or float(match[1]) == float(match[2]):
            raise ValueError("give the worst rating and then the best, as in 1-5, or 5-1 if 1 is best")
        worst, best = map(float, match.groups())
        return cls(min(worst, best), max(worst, best), low_is_best=best < worst)

    @property
    def as_setting(self) -> str:
        """The scale as `input.rating_scale` takes it: the worst rating and then the best."""
        return f"{self.high:g}-{self.low:g}" if self.low_is_best else f"{self.low:g}-{self.high:g}"

    @property
    def middle(self) -> float:
        """The rating halfway between the ends."""
        return (self.low + self.high) / 2

    @property
    def upright(self) -> RatingScale:
        """The same range with its high end best."""
        return replace(self, low_is_best=False)

    @property
    def opposite(self) -> RatingScale:
        """The same range with its other end best."""
        return replace(self, low_is_best=not self.low_is_best)

    def holds(self, rating: Rating) -> bool:
        """Whether the rating lies in this range, and does not say that it is out of another number."""
        if rating == NEUTRAL:
            return True
        on_this_scale = rating.top in (None, self.high)
        return on_this_scale and rating.value is not None and self.low <= rating.value <= self.high

    def higher_is_better(self, value: float) -> float:
        """Turn a rating round if this scale's low end is best, so that 1 of 5-1 becomes 5."""
        return self.low + self.high - value if self.low_is_best else value


@lru_cache(maxsize=4096)
def parse_rating(written: str | None) -> Rating | None:
    """Read a cell such as `4`, `4/5`, `four stars` or `★★★★☆`. Return None if it is empty or a placeholder."""
    plain = _normalised(written or "")
    if plain in PLACEHOLDERS:
        return None
    if plain in _RATINGS_BY_WORD:
        return _RATINGS_BY_WORD[plain]
    if re.fullmatch("[★⭐*]+☆*", plain):
        filled_stars = len(plain.rstrip("☆"))
        return Rating(filled_stars, len(plain) if "☆" in plain else None)

    in_digits = _NUMERAL.sub(lambda word: str(_NUMERALS[word[0]]), plain)
    match = _WRITTEN.fullmatch(in_digits)
    if not match or _NO_ANSWER.search(plain):
        return Rating(None)
    value = float(match["value"].replace(",", "."))
    if not math.isfinite(value):
        return Rating(None)
    if match["percent"]:
        return Rating(value, 100.0)
    return Rating(value, float(match["top"].replace(",", ".")) if match["top"] else None)


def _normalised(written: str) -> str:
    """Put a cell in lower case, with plain digits, single spaces and no final stop."""
    plain = unicodedata.normalize("NFKC", written[:LONGEST_RATING_CHARS])
    plain = plain.replace("\ufe0f", "").replace("_", " ")  # U+FE0F only asks for the emoji form of a star.
    plain = re.sub(r"(?s)(?<=\d stars)\s*\n.*", "", plain)  # Amazon's pages put the title under the stars.
    return " ".join(plain.lower().split()).removesuffix(".")


def detect_scale(ratings: Mapping[Rating, int], low_is_best: bool = False) -> RatingScale | None:
    """Return the usual scale that these ratings fit, given how often each occurs; None if that is unclear.

    With `low_is_best`, choose among the scales that usually run that way, such as school marks from 1 to 6.
    """
    counts_by_top: dict[float | None, dict[float, int]] = {}
    for rating, count in ratings.items():
        if rating.value is not None:
            counts_by_top.setdefault(rating.top, {})[rating.value] = count
    if not counts_by_top:
        return None
    # The commonest way of writing decides, so that one stray "yes" does not. "Neutral" suits every scale.
    votes = {top: sum(counts.values()) for top, counts in counts_by_top.items()}
    if NEUTRAL in ratings:
        votes[NEUTRAL.top] -= ratings[NEUTRAL]
    stated_top = max(votes, key=lambda top: (votes[top], top or 0))
    counts = counts_by_top[stated_top]
    top = _likely_top(counts, low_is_best) if stated_top is None else stated_top
    if top is None or top < 1:
        return None
    return RatingScale(float(_likely_bottom(counts, top)), float(top), low_is_best)


def _likely_top(counts: Mapping[float, int], low_is_best: bool) -> float | None:
    """Guess the scale's highest rating from how often each value occurs; None if several scales fit."""
    total = sum(counts.values())

    def share_above(limit: float) -> float:
        return sum(count for value, count in counts.items() if value > limit) / total

    if share_above(10) >= 0.5:
        if set(counts) <= {10, 20, 30, 40, 50}:  # TripAdvisor's bubbles
            return 50
        return 100 if share_above(50) > 0 and share_above(100) <= STRAY_SHARE else None
    # Codes such as 99 for "no answer" say nothing about the scale.
    highest = next(top for top in (1, 3, 4, 5, 6, 7, 10) if share_above(top) - share_above(10) <= STRAY_SHARE)
    if highest == 1:
        return 1 if -1 <= min(counts) < 1 else None  # Ones alone may be the best or the worst.
    if highest == 3:
        return None  # A short scale, or the lower part of a usual one.
    if low_is_best and highest <= 6 and 6 in counts:
        return 6  # School marks, of which the worst is rare.
    if highest == 4:
        return 4 if _ends_at_four(counts, low_is_best) else 5
    if highest in (6, 7) and (low_is_best or total >= ENOUGH_RATINGS):
        return None
    return 5 if highest == 5 else 10


def _ends_at_four(counts: Mapping[float, int], low_is_best: bool) -> bool:
    """Whether ratings that reach 4 are on a scale that ends there, and not just short of a 5."""
    if 5 in counts:
        return False
    if 0 in counts:
        return True
    if low_is_best:
        return counts.get(4, 0) >= ENOUGH_SECOND_WORST
    return sum(counts.values()) >= ENOUGH_RATINGS


def _likely_bottom(counts: Mapping[float, int], top: float) -> float:
    """Guess the lowest rating of the scale that ends at `top`."""
    if top == 1:
        # Beside zeros, a rare -1 marks an unlabelled row.
        negatives = sum(count for value, count in counts.items() if value < 0)
        return -1 if negatives > STRAY_SHARE * sum(counts.values()) or (negatives and 0 not in counts) else 0
    if top == 100 or (top in (4, 10) and 0 in counts):
        return 0
    if top == 50:
        return 10
    return 0.5 if top == 5 and 0.5 in counts else 1
