"""Quick judgements of a column's values, for use before any model is loaded."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

READ_CHARS = 1_000
# A script without spaces spends about two characters on a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]+")
_MACHINE_MADE = re.compile(r"""https?://\S+|\S*[\d_@/]\S*|^[\[{]+["'].*""", re.DOTALL)
_NEGATION = r"((?:not|never|no|n[’']?t) (?:\w+ )?)?"
_PRAISE = re.compile(
    rf"{_NEGATION}\b(?:good|great|excellent\w*|lov(?:e[ds]?|ely)|best|amazing|awesome|perfect\w*|wonderful|nice|easy"
    r"|fantastic|delicious|friendly|happy|recommend\w*|enjoy\w*|helpful|super\w?|beautiful|fun|comfortable|well)\b"
)
_BLAME = re.compile(
    r"\b(?:bad|worst|worse|terrible|horrible|awful|poor\w*|waste\w*|useless|disappoint\w+|rude|broke\w*|slow|dirty"
    r"|boring|refund|crash\w*|fail\w*|avoid|hate\w?|scam|junk|stopped|cannot|never|nothing|unfortunately)\b"
)


def word_count(values: Sequence[str]) -> int:
    """Links, codes and serialised lists hold no words."""
    return sum(len(_words(value)) for value in values)


def is_prose(values: Sequence[str]) -> bool:
    """Running text that varies from row to row. Names, addresses and product titles are mostly capitalised."""
    distinct = set(values)
    words = [word for value in distinct for word in _words(value)]
    varies = len(distinct) > len(values) / 3 or len(distinct) > 100
    return varies and len(words) >= 3 * len(distinct) and sum(map(str.istitle, words)) < 0.55 * len(words)


def _words(value: str) -> list[str]:
    return _WORD.findall(
        _MACHINE_MADE.sub(" ", value[:READ_CHARS]) if value[:READ_CHARS].isascii() else value[:READ_CHARS]
    )


def tone(text: str) -> int:
    """-1, 0 or 1, from a few English words. Too rough for a score; enough to tell ratings from vote counts."""
    plain = text[:READ_CHARS].lower()
    return int(np.sign(sum(-1 if negated else 1 for negated in _PRAISE.findall(plain)) - len(_BLAME.findall(plain))))


class Agreement(NamedTuple):
    """How well numbers follow the tone of the texts beside them. With few rows, it is neither clear nor lacking."""

    correlation: float = 0.0
    rows: int = 0

    @classmethod
    def of(cls, tones: Sequence[int], numbers: Sequence[float | None]) -> "Agreement":
        pairs = np.array([pair for pair in zip(tones, numbers, strict=True) if pair[0] and pair[1] is not None])
        if len(pairs) < 8 or not np.ptp(pairs, axis=0).all():
            return cls()
        return cls(float(np.corrcoef(pairs.T)[0, 1]), len(pairs))

    @property
    def is_clear(self) -> bool:
        return bool(self.correlation > 0.3 and self.correlation * self.rows**0.5 > 3)

    @property
    def is_lacking(self) -> bool:
        return bool(self.rows >= 20 and self.correlation < 0.2 - self.rows**-0.5)
