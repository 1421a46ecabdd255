"""The label of a page's link, such as "Read more", which a scraper has left at the end of a review."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.text.columns import take_or_replace

_END_CHARS = 48
"""How much of a review's end is searched: more than any label, with the word before it."""
_LEADING_ON = (",", ":", "“", "‘", ' "', " '")
_LAST_WORD = re.compile(r"\w*$")


class Trailers:
    """Cuts such labels off. What remains keeps its offsets."""

    def __init__(self, labels: Sequence[str], unfinished_words: Iterable[str]) -> None:
        """An underscore in a label stands for a space. No sentence ends in one of `unfinished_words`, such as "to"."""
        any_label = "|".join(label.replace("_", " ") for label in labels)
        self._label = re.compile(rf"(?:{any_label})[\s\])>»›]*$", re.IGNORECASE)
        self._may_have_label = rf"(?:{any_label})\PL*$"  # RE2 syntax.
        self._unfinished_words = frozenset(unfinished_words)

    def strip(self, review: str) -> str:
        """The review without its label, if it has one."""
        first = max(0, len(review) - _END_CHARS)
        found = self._label.search(review, first)
        if not found or self._is_customers_own(review[first : found.start()], found[0]):
            return review
        return review[: found.start()].rstrip().rstrip("[(")

    def strip_all(self, reviews: pa.Array) -> pa.Array:
        """As `strip`, for a column. Only the reviews that end in a label's words leave Arrow."""
        ends = pc.utf8_slice_codeunits(reviews, -_END_CHARS)
        has_label = pc.match_substring_regex(ends, self._may_have_label, ignore_case=True).fill_null(False)
        if not has_label.true_count:
            return reviews
        stripped = [self.strip(review) for review in reviews.filter(has_label).to_pylist()]
        return take_or_replace(reviews, np.arange(len(reviews)), has_label.to_numpy(zero_copy_only=False), stripped)

    def _is_customers_own(self, before: str, label: str) -> bool:
        """Whether the words only continue the sentence, as in "I want to read more". A label starts afresh."""
        text = before.rstrip(" ")
        last_word = "".join(_LAST_WORD.findall(text))
        if not last_word:  # Punctuation, an emoji or a line break comes before.
            return text.endswith(_LEADING_ON)
        if last_word.lower() in self._unfinished_words or label[0].islower():
            return True
        if text == before:  # It is glued to the last word.
            return False
        # "I tap See More" names a button, and a review may be all in capitals.
        return label.istitle() or (last_word.isupper() and label.isupper())
