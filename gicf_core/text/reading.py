"""A sentence as the encoder should read it. The table still shows it as it was written."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.text.columns import take_or_replace
from gicf_core.text.markup import Markup

# Only a sentence that matches can change, so the others never leave Arrow. RE2 syntax.
_MAY_CHANGE = "[<&]"
_MAY_CHANGE_IF_INFORMAL = r"[<&\[ÃÂ⭐★\x{10000}-\x{3ffff}]|â€|ðŸ|\((?:Translated|Original)"

_MOJIBAKE = re.compile("[ÃÂ][\x80-\xbf]|â€|ðŸ")
"""UTF-8 that someone read as Windows-1252, as in "donâ€™t"."""
_DECORATIVE_LETTERS = re.compile("[\U0001d400-\U0001d7ff]{1,100}")
"""Unicode's mathematical alphabets, which people use for bold and italics."""
_STAR = re.compile("[⭐★🌟]")
_ROW_OF_STARS = re.compile("(?:[⭐★🌟]\ufe0f? ?){2,}")
_WORDS_FOR_STARS = {2: "two stars", 3: "three stars", 4: "four stars, good", 5: "five stars, excellent"}
_WORDS_FOR_FACES = str.maketrans({"🤬": " furious, hate it "})


def as_read(sentences: pa.Array, markup: Markup, informal: bool) -> pa.Array:
    """Return the sentences without markup and, if `informal`, with garbled and decorative text in plain words."""
    pattern = _MAY_CHANGE_IF_INFORMAL if informal else _MAY_CHANGE
    rows = pc.indices_nonzero(pc.match_substring_regex(sentences, pattern)).to_numpy()
    written = sentences.take(rows).to_pylist()
    plain = map(_in_plain_words, written) if informal else written
    cleaned = [markup.clean_fully(sentence) for sentence in plain]
    if cleaned == written:
        return sentences
    is_replaced = np.zeros(len(sentences), dtype=bool)
    is_replaced[rows] = True
    return take_or_replace(sentences, np.arange(len(sentences)), is_replaced, cleaned)


def _in_plain_words(sentence: str) -> str:
    """Repair mojibake, and spell out decorative letters, rows of stars and faces that encoders misread."""
    if _MOJIBAKE.search(sentence):
        import ftfy  # Slow to import, and seldom needed.

        sentence = ftfy.fix_encoding(sentence)
    sentence = _DECORATIVE_LETTERS.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), sentence)
    sentence = _ROW_OF_STARS.sub(_stars_in_words, sentence)
    return sentence.translate(_WORDS_FOR_FACES)


def _stars_in_words(row: re.Match[str]) -> str:
    """Spell out a row of stars as a rating. More than five count as five."""
    stars = min(len(_STAR.findall(row[0])), max(_WORDS_FOR_STARS))
    return f" {_WORDS_FOR_STARS[stars]} "
