"""Quick judgements of whether a column's values are running text, for use before any model is loaded."""

import re
from collections.abc import Sequence

# Each of these is a judgement.
READ_CHARS = 1_000
"""How much of each value is looked at."""
LEAST_DISTINCT_SHARE = 1 / 3
MANY_DISTINCT_VALUES = 100
"""With more distinct values than this, a column varies, however often each is repeated."""
FEWEST_MEAN_WORDS = 3
MOST_CAPITALISED_SHARE = 0.55
"""Names, addresses and product titles have a greater share of capitalised words."""

# A script without spaces spends about two characters on a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]+")
_LINK_CODE_OR_LIST = re.compile(r"""https?://\S+|\S*[\d_@/]\S*|^[\[{]+["'].*""", re.DOTALL)


def word_count(values: Sequence[str]) -> int:
    """Return how many words the values hold in all. Links, codes and serialised lists hold none."""
    return sum(len(_words(value)) for value in values)


def is_prose(values: Sequence[str]) -> bool:
    """Return whether the values are running text that varies from row to row."""
    distinct = set(values)
    words = [word for value in distinct for word in _words(value)]
    varies = len(distinct) > LEAST_DISTINCT_SHARE * len(values) or len(distinct) > MANY_DISTINCT_VALUES
    has_phrases = len(words) >= FEWEST_MEAN_WORDS * len(distinct)
    capitalised_count = sum(word.istitle() for word in words)
    return varies and has_phrases and capitalised_count < MOST_CAPITALISED_SHARE * len(words)


def _words(value: str) -> list[str]:
    text = value[:READ_CHARS]
    if text.isascii():  # In a script without spaces, one digit would make a whole sentence look like a code.
        text = _LINK_CODE_OR_LIST.sub(" ", text)
    return _WORD.findall(text)
