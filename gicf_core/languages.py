"""Which language a review is in, by py3langid. The thresholds here are round numbers; not tuned."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

UNKNOWN = "unknown"
READ_CHARS = 300
"""How much of a text's start is read."""
FEWEST_LETTER_BYTES = 20
"""A shorter text is not judged. It counts UTF-8 bytes, so that a script with denser characters needs fewer."""
LEAST_CONFIDENCE = 0.6
"""The identifier's probability below which a text's language is unknown."""
REAL_SHARE = 0.1
"""A share of a corpus that is too large to read badly."""
_SMALLEST_SHOWN_SHARE = 0.005
"""Anything less would be printed as 0%."""

ENGLISH_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@cache
def load_identifier() -> Any:
    """Load py3langid's model, once in each process, set to give probabilities."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(text: str) -> str:
    """Return a text's language as an ISO 639-1 code, or `UNKNOWN` if it is too short or too unclear to tell."""
    start = text[:READ_CHARS].lower()
    letters = "".join(filter(str.isalpha, start))
    if len(letters.encode()) < FEWEST_LETTER_BYTES:
        return UNKNOWN
    language, confidence = load_identifier().classify(start)
    return str(language) if confidence >= LEAST_CONFIDENCE else UNKNOWN


def seems_english(text: str) -> bool:
    """Whether English is the best guess, however few the words."""
    language, _confidence = load_identifier().classify(text[:READ_CHARS].lower())
    return bool(language == "en")


def language_shares(texts: Iterable[str]) -> dict[str, float]:
    """Return each language's share of the texts whose language can be told, commonest first."""
    counts = Counter(map(language_of, texts))
    del counts[UNKNOWN]
    return {language: round(count / counts.total(), 4) for language, count in counts.most_common()}


def share_outside(shares: dict[str, float], languages: Iterable[str]) -> float:
    """Return the share of the texts that are in none of these languages."""
    return sum(shares.values()) - sum(shares.get(language, 0) for language in languages)


def is_mixed(shares: dict[str, float]) -> bool:
    """Whether so much of a corpus is not English that it needs the multilingual encoder."""
    return share_outside(shares, ["en"]) > REAL_SHARE


def describe_shares(shares: dict[str, float], most: int = 5) -> str:
    """Describe the first `most` languages for a message, as in "en 80%, de 15%"."""
    commonest = list(shares.items())[:most]
    return ", ".join(f"{language} {share:.0%}" for language, share in commonest if share >= _SMALLEST_SHOWN_SHARE)
