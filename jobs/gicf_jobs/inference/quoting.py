"""Which sentences or clauses make the best quotes. The topics' tables and the report share this one ranking."""

import re
from collections.abc import Mapping

from pyspark.sql import Column
from pyspark.sql import functions as F

from gicf_core.text.word_lists import uninformative_words

# Round numbers; not tuned.
READABLE_CHARS = (35, 160)
"""A shorter quote names nothing, and a longer one goes unread."""
STEM_CHARS = 5
"""Words that begin with the same five letters count as one, as "crashes" and "crashing" do."""
MOST_NAME_WORDS = 2
"""A quote gains nothing from using more words of its topic's name than this."""


def quote_rank(text_column: str, topic_names: Mapping[str, str] | None = None) -> Column:
    """Return a number that is lowest for the best quote: a whole thought, of a readable length, with a strong `score`.

    Given the names of the keys in the column `topic`, a quote that uses the words of its topic's name ranks better.
    Each fault or word counts 1, so the score, which counts at most 0.5, only decides between equals.
    """
    text = F.col(text_column)
    has_awkward_length = ~F.length(text).between(*READABLE_CHARS)
    starts_in_mid_sentence = text.rlike(r"^\p{Ll}")
    strength = F.abs(F.col("score") - 0.5)
    rank = has_awkward_length.cast("int") + starts_in_mid_sentence.cast("int") - strength
    if topic_names:
        rank -= F.least(_name_words_used(text, topic_names), F.lit(MOST_NAME_WORDS))
    return rank


def _name_words_used(text: Column, topic_names: Mapping[str, str]) -> Column:
    """Return how many of the informative words of the row's topic's name are in its text."""
    keys = F.array(*map(F.lit, topic_names))
    stems = F.array(*(F.lit(" ".join(_stems(name))) for name in topic_names.values()))
    own_stems = F.split(F.map_from_arrays(keys, stems)[F.col("topic")], " ")
    return F.size(F.filter(own_stems, lambda stem: F.contains(F.lower(text), stem)))


def _stems(name: str) -> list[str]:
    return [word[:STEM_CHARS] for word in re.findall(r"\w{2,}", name.lower()) if word not in uninformative_words()]
