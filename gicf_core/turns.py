"""Cuts that only the scores can decide: "Lovely room, filthy bathroom" is two clauses, "a big, bright room" is one.

A pattern offers every place where an opinion might turn. Each part between such places is read alone, and a cut stays
only between parts that clearly say different kinds of thing.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from gicf_core.arrays import Ints, starts_of
from gicf_core.text.word_lists import read_phrases
from gicf_core.units import KINDS

_JOINING_WORDS = "|".join(read_phrases("turning_words"))
MAY_TURN = rf"(?:[,;:.!?…/|+&–—-] +|(?<!not) (?=(?:{_JOINING_WORDS}) )|(?<=[^\W\d])(?:,|\.\.+|…)(?=[^\W\d]))"
"""A part may start where a match ends. Python's syntax, to be matched in any case. A model keeps its own copy."""
FEWEST_WORDS = 2
"""A lone word, as in "Great, it broke again", is no opinion by itself."""
MOST_PARTS = 12
"""Bounds the work on a sentence with no stops. A round number."""
CLEAR_BAND = 0.2
"""A part is clearly praise or a complaint if its score is at least this far from 0.5. Chosen on tuning sentences."""
ONE_SIDED_BAND = 0.47
"""A clause whose score is this far from 0.5 is not tried, which spares the encoder and lost no tuning sentence."""

_OTHER = KINDS.index("other")
_WORD = re.compile(rf"\b(?!(?:{_JOINING_WORDS})\b)\w[\w'’]*", re.IGNORECASE)
"""A word that counts towards `FEWEST_WORDS`. "and unhurried" has one."""


def find_turns(clauses: Sequence[str], pattern: str, clear_kinds: Callable[[list[str]], Ints]) -> list[list[int]]:
    """For each clause, the places where its opinion turns.

    `clear_kinds` gives each of some texts an index into KINDS, which is that of "other" unless its kind is clear.
    """
    offered = [_offered_cuts(clause, pattern) for clause in clauses]
    parts = {
        number: [clause[start:end] for start, end in pairwise([0, *cuts, len(clause)])]
        for number, (clause, cuts) in enumerate(zip(clauses, offered, strict=True))
        if cuts
    }
    turns: list[list[int]] = [[] for _ in clauses]
    for number, kinds in zip(parts, _kinds_of_parts(list(parts.values()), clear_kinds), strict=True):
        turns[number] = [offered[number][part - 1] for part in _turning_parts(kinds)]
    return turns


def _kinds_of_parts(clauses: list[list[str]], clear_kinds: Callable[[list[str]], Ints]) -> list[Ints]:
    """The kinds of each clause's parts, as far as they can make a turn.

    A turn takes two clear parts. So a clause's longest part, which costs most to read, waits until another is clear.
    """
    if not clauses:
        return []
    texts = np.array([part for parts in clauses for part in parts], dtype=object)
    sizes = np.array([len(parts) for parts in clauses])
    starts = starts_of(sizes)
    longest = starts + np.array([parts.index(max(parts, key=len)) for parts in clauses])
    shorter = np.delete(np.arange(len(texts)), longest)

    kinds = np.full(len(texts), _OTHER)
    kinds[shorter] = clear_kinds(texts[shorter].tolist())
    needed = longest[np.logical_or.reduceat(kinds != _OTHER, starts)]
    kinds[needed] = clear_kinds(texts[needed].tolist())
    return np.split(kinds, starts[1:])


def _offered_cuts(clause: str, pattern: str) -> list[int]:
    """The ends of the pattern's matches that leave enough words on each side."""
    cuts: list[int] = []
    words_in_part = 0
    counted_to = 0
    for found in re.finditer(pattern, clause, re.IGNORECASE):
        if len(cuts) + 1 == MOST_PARTS:
            break
        words_in_part += len(_WORD.findall(clause, counted_to, found.end()))
        counted_to = found.end()
        if words_in_part >= FEWEST_WORDS:
            cuts.append(found.end())
            words_in_part = 0
    if cuts and len(_WORD.findall(clause, cuts[-1])) < FEWEST_WORDS:
        cuts.pop()
    return cuts


def _turning_parts(kinds: Ints) -> list[int]:
    """The parts whose kind is clear and not that of the last clear one. An unclear part stays with the one before."""
    clear = np.flatnonzero(kinds != _OTHER)
    return [later for earlier, later in pairwise(clear.tolist()) if kinds[earlier] != kinds[later]]
