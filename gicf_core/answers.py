"""A heading and its bare answer, as in "Complaints? None." Each alone looks like a complaint, so they are read as one.

The encoder then decides what the pair means: "Cons: nothing" is praise, and "Refund? Nothing" a complaint.
"""

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Ints, positions_within
from gicf_core.requests import matches
from gicf_core.text.word_lists import read_words

_NO_SUBJECT = "|".join(read_words("empty_answer_words"))

HEADING = r"^(?:\S+ ){0,7}\S*[?:–—-]$"
BARE_ANSWER = (
    rf"^\W*(?:(?:{_NO_SUBJECT}) )?(?:none|nothing|nope|no|nil|zero|n/a|not (?:one|any|really))"
    rf"(?:\W+(?:{_NO_SUBJECT}))*\W*$"
)
"""A bare answer names no subject of its own, unlike "no hot water". RE2 syntax. A model keeps its own copies."""


def find_answered_headings(texts: pa.Array, sizes: Ints, heading: str, answer: str) -> Ints:
    """The indices of the texts that are a heading, and are followed in their own group by a bare answer."""
    answers = np.flatnonzero(matches(texts, answer) & (positions_within(sizes) > 0))
    before = answers - 1
    headings: Ints = before[matches(texts.take(before), heading)]
    return headings
