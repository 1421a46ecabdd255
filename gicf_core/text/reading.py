"""A sentence as the encoder should read it. The table still shows it as it was written."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.text.columns import as_column
from gicf_core.text.markup import Markup

# Only a sentence with one of these can change. RE2 syntax.
_MARKS = {False: "[<&]", True: r"[<&\[ÃÂ⭐★\x{10000}-\x{3ffff}]|â€|ðŸ|\((?:Translated|Original)"}
_MOJIBAKE = re.compile("[ÃÂ][\x80-\xbf]|â€|ðŸ")
_FANCY_LETTERS = re.compile("[\U0001d400-\U0001d7ff]{1,100}")
_STARS = re.compile("(?:[⭐★🌟]\ufe0f? ?){2,}")
_RATINGS = {2: "two stars", 3: "three stars", 4: "four stars, good", 5: "five stars, excellent"}
_FACES = str.maketrans({"🤬": " furious, hate it "})


def as_read(sentences: pa.Array, markup: Markup, informal: bool) -> pa.Array:
    marked = pc.indices_nonzero(pc.match_substring_regex(sentences, _MARKS[informal])).to_numpy()
    before = sentences.take(marked).to_pylist()
    if (after := [markup.clean_fully(_repair(each) if informal else each) for each in before]) == before:
        return sentences
    picks = np.arange(len(sentences))
    picks[marked] = len(sentences) + np.arange(len(marked))
    return pa.concat_arrays([sentences, as_column(after)]).take(picks)


def _repair(sentence: str) -> str:
    if _MOJIBAKE.search(sentence):
        import ftfy

        sentence = ftfy.fix_encoding(sentence)
    sentence = _FANCY_LETTERS.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), sentence)
    sentence = _STARS.sub(lambda stars: f" {_RATINGS[min(5, len(re.findall('[⭐★🌟]', stars[0])))]} ", sentence)
    return sentence.translate(_FACES)
