"""Word tokens. A token never spans white space, so each distinct chunk of text is analysed once."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal, TypeVar

Style = Literal["paper", "literal"]
"""`paper` writes NUMBER and SYMBOL; `literal` keeps numbers, emoji and punctuation, which carry opinion."""

NUMBER, SYMBOL, UNKNOWN = "NUMBER", "SYMBOL", "UNKNOWN"

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W_{_IDEOGRAPHS}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0e7f])"
_CLITIC = r"n't\b|'(?:s|re|ve|ll|d|m)\b"
_WORD = rf"(?:(?!n't\b){_LETTER})+"
_NUMBER = rf"\d+(?:[.,:/]\d+)*(?!{_LETTER})"
_PAPER = re.compile(rf"(?P<number>{_NUMBER})|{_CLITIC}|{_WORD}(?:-{_WORD})*|[{_IDEOGRAPHS}.?!]|(?P<symbol>\S)")
_LITERAL = re.compile(rf"{_NUMBER}|{_CLITIC}|{_WORD}|[:;]-?[()]|<3|\.\.|[^\s\ufe0f\u200d]")
_STRETCHED = re.compile(r"(\D)\1{2,}")
# Normalising sorts each run of combining marks in quadratic time, so a long chunk is taken in stretches.
_STRETCH = re.compile(r".{1,300}\W{0,30}", re.DOTALL)
_PLAIN_QUOTES = str.maketrans("’‘“”", "''\"\"")

Value = TypeVar("Value")


def chunk_tokens(chunk: str, style: Style) -> list[str]:
    if not chunk.isascii():
        chunk = "".join(unicodedata.normalize("NFKC", part) for part in _STRETCH.findall(chunk)).translate(
            _PLAIN_QUOTES
        )
    chunk = chunk.lower()
    if style == "literal":
        return _LITERAL.findall(_STRETCHED.sub(lambda run: run[1] * 2, chunk))  # Quicker than a template.
    return [NUMBER if token["number"] else SYMBOL if token["symbol"] else token[0] for token in _PAPER.finditer(chunk)]


class Memo(dict[str, Value]):
    """A bounded cache whose hits run no Python code, for use as `map(memo.__getitem__, chunks)`."""

    MAX_ENTRIES = 300_000
    MAX_KEY_CHARS = 40

    def __init__(self, compute: Callable[[str], Value]) -> None:
        super().__init__()
        self._compute = compute

    def __missing__(self, key: str) -> Value:
        value = self._compute(key)
        if len(self) >= self.MAX_ENTRIES:
            self.clear()
        if len(key) <= self.MAX_KEY_CHARS:
            self[key] = value
        return value


def tokeniser(style: Style) -> Callable[[str], str]:
    """A function from a sentence to its tokens, joined by spaces."""
    look_up = Memo(lambda chunk: " ".join(chunk_tokens(chunk, style))).__getitem__
    return lambda sentence: " ".join(filter(None, map(look_up, sentence.split())))
