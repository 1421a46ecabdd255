"""The words of clauses: which of them name a subject, and which only say what is being reviewed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Ints
from gicf_core.encoders.chunk_table import ChunkTable
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.requests import matches
from gicf_core.text.columns import as_column
from gicf_core.text.word_lists import read_words, uninformative_words
from gicf_core.topics.reviews import Complaints

BRAND_SHARE, FEWEST_BRAND_USES, CAPITAL_SHARE = 0.004, 10, 0.15
"""A brand has at least this share and number of uses, one to a review, and this share of them have a capital."""
THING_SHARE, POINTED_SHARE = 0.03, 0.15
"""The reviewed thing has this share of uses. "This hotel" points at it: so does this share of its uses, or of all such
phrases. These five were chosen by reading the words that they pick in reviews of apps and electronics."""
_WORD = re.compile(r"[^\W_]+(?:’\w+)?")
_POINTED_AT = re.compile(r"\b(?:this|these|worst|best) ([^\W_]+)")
_ASCII_PUNCTUATION = re.compile(r"([!-/:-@[-^`{-~])")


@cache
def _empty_words() -> frozenset[str]:
    return uninformative_words() | frozenset(read_words("vague_words"))


def words_of(text: str) -> list[str]:
    """Return the text's words in lower case, with typographic apostrophes."""
    return _WORD.findall(text.lower().replace("'", "’"))


def folded(text: str) -> str:
    """Return the text in a form that compares equal whatever its case and spacing."""
    return " ".join(text.casefold().split())


def tells(word: str) -> bool:
    """Say whether a word could name a subject, as "battery" can and "awful" cannot."""
    return word not in _empty_words() and not word[0].isdigit() and (len(word) > 1 or not word.isascii())


def has_subject(text: str) -> bool:
    """Say whether the text is more than a bare verdict, such as "Avoid!"."""
    return any(tells(word) for word in words_of(text))


def have_subjects(texts: pa.Array) -> NDArray[np.bool_]:
    """Return `has_subject` for many texts, looking at each distinct word once."""
    _, telling_counts = _telling_chunks().encode(texts)
    return telling_counts > 0


@cache
def _telling_chunks() -> ChunkTable:
    """Return a tokeniser that gives one token for each chunk of text that has a subject, and none for the others."""

    def one_id_if_telling(chunks: Sequence[str]) -> tuple[Ints, Ints]:
        sizes = np.fromiter(map(has_subject, chunks), np.int64, len(chunks))
        return np.zeros(sizes.sum(), np.int32), sizes

    return ChunkTable(one_id_if_telling)


def find_ignored(complaints: Complaints) -> list[str]:
    """Return the words that say what is reviewed, and so nothing of what is wrong with it."""
    by_review = {(review_id, word) for text, review_id in complaints.items() for word in words_of(text) if tells(word)}
    uses = Counter(word for _, word in by_review)
    common = {word for word, count in uses.items() if count >= max(FEWEST_BRAND_USES, BRAND_SHARE * len(complaints))}
    pointed = Counter(word for text in complaints for word in _POINTED_AT.findall(text.lower()) if tells(word))
    frequent = {word for word in common if uses[word] >= THING_SHARE * len(complaints)}
    things = {word for word in frequent if pointed[word] >= POINTED_SHARE * uses[word]}
    things |= {word for word in frequent if pointed[word] >= max(FEWEST_BRAND_USES, POINTED_SHARE * pointed.total())}
    things |= {thing + ending for thing in things for ending in ("s", "ing")} & common
    codes = {word for word in common if re.fullmatch(r"[a-z]+\d\d+", word)}  # Such as the model "x200".
    return sorted(_brands(complaints, common) | things | codes)


def _brands(texts: Iterable[str], candidates: set[str]) -> set[str]:
    """Return the candidates that often have a capital inside an English sentence, alone and not as in "Apple Pay"."""
    uses = Counter[str]()
    capital_uses = Counter[str]()
    for text in texts:
        words = ["", *_WORD.findall(text)[1:], ""]  # A first word has a capital anyway. The blanks are neighbours.
        places = [place for place, word in enumerate(words) if word.lower() in candidates]
        capitalised = [place for place in places if _has_lone_capital(words, place)]
        # German gives every noun a capital.
        if not capitalised or language_of(text) in ("en", UNKNOWN):
            uses.update(words[place].lower() for place in places)
            capital_uses.update(words[place].lower() for place in capitalised)
    return {word for word in uses if capital_uses[word] > CAPITAL_SHARE * uses[word]}


def _has_lone_capital(words: list[str], place: int) -> bool:
    """Say whether the word at this place starts with a capital, and its neighbours have none."""
    neighbours = words[place - 1] + words[place + 1]
    return words[place].istitle() and neighbours == neighbours.lower()


def masker(ignored: Sequence[str]) -> Callable[[str], str]:
    """Return a function that writes "it" in place of each ignored word."""
    if not ignored:
        return lambda text: text
    spellings = "|".join(map(re.escape, sorted(ignored, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{spellings})(?:['’]s)?(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("it", text)


def mask_all(texts: pa.Array, ignored: Sequence[str]) -> pa.Array:
    """Apply `masker` to many texts. Few of them leave Arrow."""
    if not ignored:
        return texts
    # Arrow's patterns refuse some of the escapes that `re.escape` writes.
    spellings = "|".join(_ASCII_PUNCTUATION.sub(r"\\\1", word) for word in sorted(ignored, key=len, reverse=True))
    needs_python = np.ones(len(texts), dtype=bool)
    # Arrow knows where a word ends only in ASCII, and only beside a letter or a digit.
    if all(word[:1].isalnum() and word[-1:].isalnum() for word in ignored):
        is_ascii = pc.string_is_ascii(texts)
        masked = pc.replace_substring_regex(texts, rf"(?i)\b(?:{spellings})(?:'s)?\b", "it")
        texts = pc.if_else(is_ascii, masked, texts)
        needs_python = ~np.asarray(is_ascii, dtype=bool)
    needs_python[needs_python] = matches(texts.filter(needs_python), spellings)
    mask = masker(ignored)
    masked = as_column([mask(text) for text in texts.filter(needs_python).to_pylist()])
    return pc.replace_with_mask(texts, pa.array(needs_python), masked)
