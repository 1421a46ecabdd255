"""Clauses: sentences cut where the opinion may turn, at a contrast or between two statements.

`clause_rules` decides the cuts. In a language whose words it does not list, a clause is the sentence.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.arrays import Ints
from gicf_core.text.clause_rules import CONCESSION, CONTRAST, MAY_HAVE_CUT, cuts_in
from gicf_core.text.columns import Sentences, take_or_replace
from gicf_core.text.markup import Markup

__all__ = ["CONCESSION", "CONTRAST", "Clauses", "cut_apart", "find_cuts", "split_clauses", "without_connectives"]

_LEADING_CONNECTIVE = r"(?i)^(?:but|and|although|even though|though|however,?|while|yet|despite) "

_WHITE_SPACE = re.compile(r"\s")


@dataclass(frozen=True)
class Clauses(Sentences):
    """The clauses of some reviews. The fields are those of `Sentences`, with a clause in each sentence's place."""

    counts: Ints
    """How many clauses each sentence has."""


def split_clauses(sentences: Sentences, markup: Markup) -> Clauses:
    """Cut sentences into clauses. Most hold nothing that could start a clause, and are passed over inside Arrow."""
    may_have_cut = pc.match_substring_regex(sentences.texts, MAY_HAVE_CUT, ignore_case=True)
    candidates = np.flatnonzero(may_have_cut.to_numpy(zero_copy_only=False))
    return cut_apart(sentences, markup, candidates, find_cuts)


def cut_apart(
    sentences: Sentences, markup: Markup, candidates: Ints, find: Callable[[Sequence[str]], list[list[int]]]
) -> Clauses:
    """Cut the sentences at the indices `candidates` where `find` says.

    It is given their text without markup, and with plain spaces for any other white space.
    """
    review_of_sentence = np.repeat(np.arange(len(sentences.sizes)), sentences.sizes)
    originals = _texts_with_markup(sentences, candidates, review_of_sentence)
    masked_texts = sentences.texts.take(candidates).to_pylist()
    for place, original in originals.items():
        masked_texts[place] = _WHITE_SPACE.sub(" ", markup.mask(original))
    cuts_by_candidate = find(masked_texts)

    # The clauses of the sentences that are cut, with offsets in their sentence.
    span_starts: list[int] = []
    span_ends: list[int] = []
    span_texts: list[str] = []
    for place, cuts in enumerate(cuts_by_candidate):
        if cuts:
            masked = masked_texts[place]
            for start, next_start in pairwise([0, *cuts, len(masked)]):
                clause = masked[start:next_start].rstrip()
                end = start + len(clause)
                span_starts.append(start)
                span_ends.append(end)
                span_texts.append(markup.clean(originals[place][start:end]) if place in originals else clause.lstrip())
    clause_counts = np.ones(len(review_of_sentence), dtype=np.int64)
    clause_counts[candidates] += np.fromiter(map(len, cuts_by_candidate), np.int64)

    # Each clause starts as a copy of its sentence, and those of cut sentences then take their spans.
    sentence_of_clause = np.repeat(np.arange(len(clause_counts)), clause_counts)
    has_span = clause_counts[sentence_of_clause] > 1
    starts = sentences.starts[sentence_of_clause]
    ends = sentences.ends[sentence_of_clause]
    sentence_starts = starts[has_span]
    starts[has_span] = sentence_starts + span_starts
    ends[has_span] = sentence_starts + span_ends
    texts = take_or_replace(sentences.texts, sentence_of_clause, has_span, span_texts)
    sizes = np.bincount(review_of_sentence, weights=clause_counts, minlength=len(sentences.sizes)).astype(np.int64)
    return Clauses(sizes, starts, ends, texts, sentences.reviews, clause_counts)


def _texts_with_markup(sentences: Sentences, chosen: Ints, review_of_sentence: Ints) -> dict[int, str]:
    """Return, by their places among the chosen, the sentences that cleaning has shortened, as they were written.

    Offsets count in the review's own text. In any other sentence they hold for the cleaned text too.
    """
    starts = sentences.starts[chosen]
    ends = sentences.ends[chosen]
    cleaned_lengths = pc.utf8_length(sentences.texts.take(chosen)).to_numpy()
    places = np.flatnonzero(cleaned_lengths != ends - starts)
    needed_reviews, their_reviews = np.unique(review_of_sentence[chosen[places]], return_inverse=True)
    reviews = sentences.reviews.take(needed_reviews).to_pylist()
    return {
        place: reviews[review][starts[place] : ends[place]]
        for place, review in zip(places.tolist(), their_reviews.tolist(), strict=True)
    }


def without_connectives(clauses: pa.Array) -> pa.Array:
    """Drop each clause's leading "but" or "although", which the encoder takes for an opinion, and its last comma."""
    shortened = pc.replace_substring_regex(clauses, _LEADING_CONNECTIVE, "", max_replacements=1)
    return pc.ascii_rtrim(shortened, ",; -")


def find_cuts(sentences: Sequence[str]) -> list[list[int]]:
    """Return, for each sentence, where each of its clauses but the first starts."""
    from gicf_core.text.openings import find_openings  # A driver that only starts a job needs no numba.

    # The rules read lower case, at the sentence's own length. This is the one letter whose lower case is longer.
    lowered = [sentence.replace("İ", "i").lower() for sentence in sentences]
    openings, counts = find_openings(lowered)
    unread = iter(openings.tolist())
    return [cuts_in(sentence, islice(unread, count)) for sentence, count in zip(lowered, counts.tolist(), strict=True)]
