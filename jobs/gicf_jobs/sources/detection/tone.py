"""Whether a text praises or blames, from a short list of words in the common languages.

This is far too rough for a score. It needs no model and no download, and over many reviews it is enough to tell
ratings from counts of votes, and which end of a scale is best.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources

READ_CHARS = 600
"""How much of a text is read. A round number; not tuned."""
NEGATION_REACH = 3
"""A negation applies to this many words after it, as in "not a very good". Not tuned."""

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese
_CLAUSE_ENDS = ".,;:!?"


@dataclass(frozen=True)
class _WordList:
    roles: dict[str, str]
    """`praise`, `blame` or `negation`, by word. A stem ends in `*`."""
    token: re.Pattern[str]
    """Matches a word, a listed expression of a script without spaces, a listed emoji, or the end of a clause."""


def tone(text: str) -> int:
    """Return 1 if the text has more words of praise than of blame, -1 if it has fewer, and otherwise 0."""
    plain = text[:READ_CHARS].lower().replace("’", "'")
    balance = 0
    negated_until = -1
    for place, token in enumerate(_word_list().token.findall(plain)):
        role = _role_of(token)
        if role is None:
            continue
        is_negated = place <= negated_until
        if role == "negation":
            negated_until = place + NEGATION_REACH
        elif role == "clause end":
            negated_until = -1
        elif role == "praise":
            balance += -1 if is_negated else 1
        elif not is_negated:  # "Not bad" is no blame, and hardly praise.
            balance -= 1
    return max(-1, min(1, balance))


@lru_cache(maxsize=65_536)
def _role_of(token: str) -> str | None:
    """Look a token up as a whole word, and then by each of its beginnings as a stem."""
    if token in _CLAUSE_ENDS:
        return "clause end"
    roles = _word_list().roles
    if token in roles:
        return roles[token]
    for length in range(len(token), 0, -1):
        stem = f"{token[:length]}*"
        if stem in roles:
            return roles[stem]
    return None


@cache
def _word_list() -> _WordList:
    """Read `opinion_words.txt`, once."""
    content = resources.files(__package__).joinpath("opinion_words.txt").read_text(encoding="utf-8")
    roles: dict[str, str] = {}
    unspaced: list[str] = []
    for line in content.splitlines():
        if not line or line.startswith("#"):
            continue
        language, role, *words = line.split()
        roles |= dict.fromkeys(words, role)
        if language in ("zh", "ja", "emoji"):
            unspaced += words
    letters = rf"[^\W\d_{_UNSPACED}]+"
    longest_first = sorted(unspaced, key=len, reverse=True)
    return _WordList(roles, re.compile("|".join([f"{letters}(?:'t)?", f"[{_CLAUSE_ENDS}]", *longest_first])))
