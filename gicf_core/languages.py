"""Which language a review is in, by py3langid."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

UNKNOWN = "unknown"
READ_CHARS = 300
FEWEST_LETTERS = 20
LEAST_CONFIDENCE = 0.6
REAL_SHARE = 0.1
"""A share of a corpus that is too large to read badly."""

ENGLISH_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@cache
def load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(text: str) -> str:
    """An ISO 639-1 code. A few words are too little to tell."""
    start = text[:READ_CHARS].lower()
    if sum(len(letter.encode()) for letter in start if letter.isalpha()) < FEWEST_LETTERS:
        return UNKNOWN
    language, confidence = load_identifier().classify(start)
    return str(language) if confidence >= LEAST_CONFIDENCE else UNKNOWN


def seems_english(text: str) -> bool:
    """The best guess, however few the words."""
    return bool(load_identifier().classify(text[:READ_CHARS].lower())[0] == "en")


def language_shares(texts: Iterable[str]) -> dict[str, float]:
    """Among the texts that can be told, commonest first."""
    counts = Counter(language for text in texts if (language := language_of(text)) != UNKNOWN)
    return {language: round(count / counts.total(), 4) for language, count in counts.most_common()}


def share_outside(shares: dict[str, float], languages: Iterable[str]) -> float:
    return sum(shares.values()) - sum(shares.get(language, 0) for language in languages)


def is_mixed(shares: dict[str, float]) -> bool:
    return share_outside(shares, ["en"]) > REAL_SHARE


def describe_shares(shares: dict[str, float], most: int = 5) -> str:
    return ", ".join(f"{language} {share:.0%}" for language, share in list(shares.items())[:most] if share >= 0.005)
