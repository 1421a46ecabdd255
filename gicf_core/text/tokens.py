"""Word tokens. A token never spans white space, so each distinct chunk (the text between spaces) is analysed once."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal, TypeVar

Style = Literal["paper", "literal"]
"""`paper` writes NUMBER and SYMBOL; `literal` keeps numbers, emoji and punctuation, which carry opinion."""

NUMBER = "NUMBER"
SYMBOL = "SYMBOL"
UNKNOWN = "UNKNOWN"

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese characters, each of which is a token."""
_LETTER = rf"(?:[^\W_{_IDEOGRAPHS}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0e7f])"
"""With combining accents, and the vowel signs of the scripts from Devanagari to Thai."""
_CLITIC = r"n't\b|'(?:s|re|ve|ll|d|m)\b"
_WORD = rf"(?:(?!n't\b){_LETTER})+"
_NUMBER = rf"\d+(?:[.,:/]\d+)*(?!{_LETTER})"
_PAPER_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|{_CLITIC}|{_WORD}(?:-{_WORD})*|[{_IDEOGRAPHS}.?!]|(?P<symbol>\S)")
_LITERAL_TOKEN = re.compile(rf"{_NUMBER}|{_CLITIC}|{_WORD}|[:;]-?[()]|<3|\.\.|[^\s\ufe0f\u200d]")
_REPEATED_CHARACTER = re.compile(r"(\D)\1{2,}")
# Normalising sorts each run of combining marks in quadratic time, so a long chunk is normalised in parts.
_PART_TO_NORMALISE = re.compile(r".{1,300}\W{0,30}", re.DOTALL)
_PLAIN_QUOTES = str.maketrans("’‘“”", "''\"\"")

Value = TypeVar("Value")


def chunk_tokens(chunk: str, style: Style) -> list[str]:
    """Return the lower-case tokens of text that holds no white space: "Didn't!" gives "did", "n't" and "!"."""
    if not chunk.isascii():
        parts = [unicodedata.normalize("NFKC", part) for part in _PART_TO_NORMALISE.findall(chunk)]
        chunk = "".join(parts).translate(_PLAIN_QUOTES)
    chunk = chunk.lower()
    if style == "literal":
        # "sooooo" becomes "soo". A function is quicker here than a template.
        shortened = _REPEATED_CHARACTER.sub(lambda run: run[1] * 2, chunk)
        return _LITERAL_TOKEN.findall(shortened)
    return [_as_in_paper(token) for token in _PAPER_TOKEN.finditer(chunk)]


def _as_in_paper(token: re.Match[str]) -> str:
    """Return the token, or the placeholder that the paper writes for any number or symbol."""
    if token["number"]:
        return NUMBER
    return SYMBOL if token["symbol"] else token[0]


class Memo(dict[str, Value]):
    """A bounded cache of a function's results. Use it as `map(memo.__getitem__, chunks)`: hits run no Python code."""

    # These bound a worker's memory. Round numbers; not tuned.
    MAX_ENTRIES = 300_000
    MAX_KEY_CHARS = 40

    def __init__(self, compute: Callable[[str], Value]) -> None:
        super().__init__()
        self._compute = compute

    def __missing__(self, key: str) -> Value:
        """Compute the value and remember it, unless the key is long. A full cache starts again from empty."""
        value = self._compute(key)
        if len(self) >= self.MAX_ENTRIES:
            self.clear()
        if len(key) <= self.MAX_KEY_CHARS:
            self[key] = value
        return value


def tokeniser(style: Style) -> Callable[[str], str]:
    """Return a function from a sentence to its tokens, joined by spaces. It remembers the chunks that it has seen."""
    tokens_of_chunk = Memo(lambda chunk: " ".join(chunk_tokens(chunk, style))).__getitem__

    def tokenise(sentence: str) -> str:
        tokenised_chunks = map(tokens_of_chunk, sentence.split())
        return " ".join(filter(None, tokenised_chunks))  # A chunk of invisible characters has no tokens.

    return tokenise
