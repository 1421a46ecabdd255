"""Naming groups of clauses by the customers' own phrase that best tells each group from the others."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gicf_core.arrays import Floats, Ints, unit
from gicf_core.topics.phrases import Meaning, phrases_in
from gicf_core.topics.sample import Sample
from gicf_core.topics.vectors import embed

FEWEST_WRITERS = 2
"""What only one review says is no name for a group. It may also be private, and a name outlives `gicf forget`."""
CANDIDATES = 24
"""The phrases of one group that are encoded and compared. More cost time, and seldom win."""
RIVAL_WEIGHT, USE_WEIGHT = 0.5, 0.15
"""Beside a phrase's likeness to its group, how much its likeness to the nearest other group counts against it, and
how much its use by the group's clauses counts for it."""
LONE_WORD_PENALTY, FAULT_BONUS = 0.12, 0.03
"""A lone word names a subject and not a problem. These four were chosen by reading names for the sets of
benchmarks/problems.py."""
DESCRIBING_PHRASES = 3
SUBJECT_WORDS = 2


@dataclass(frozen=True)
class Candidate:
    """A phrase that could name a group."""

    text: str
    meaning: Meaning
    use: float
    """From 0 to 1: how much the phrase is used in this group and in no other, against the group's most used phrase."""
    likeness: float = 0.0
    """The cosine of the phrase's vector and the group's mean."""
    merit: float = 0.0


class Namer:
    """Ranks the phrases of a sample as names for groups of its clauses."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        ignored = set(sample.ignored)
        self._phrases = [list(phrases_in(text, ignored, sample.stem)) for text in sample.texts]
        self._uses = Counter(meaning for own in self._phrases for meaning in {phrase.meaning for phrase in own})

    def subjects(self, groups: Sequence[Ints]) -> list[list[Candidate]]:
        """Return the short phrases that say what each group is about, and not what is wrong with it, best first."""
        rankings = self.ranked(groups, SUBJECT_WORDS)
        neutral = [[candidate for candidate in ranking if not candidate.meaning.is_fault] for ranking in rankings]
        return [sorted(ranking, key=lambda each: -(each.likeness + each.use / 2)) for ranking in neutral]

    def ranked(self, groups: Sequence[Ints], longest: int | None = None) -> list[list[Candidate]]:
        """Return each group's possible names, best first. `longest` limits their words. A group may have none."""
        shortlists = [self._shortlist(members, longest) for members in groups]
        texts = sorted({candidate.text for shortlist in shortlists for candidate in shortlist})
        if not texts:
            return shortlists
        middles = unit(np.stack([self._sample.vectors[members].mean(axis=0) for members in groups]))
        likeness = dict(zip(texts, embed(self._sample.encoder, texts) @ middles.T, strict=True))
        rankings = []
        for group, shortlist in enumerate(shortlists):
            judged = [_judged(candidate, likeness[candidate.text], group) for candidate in shortlist]
            rankings.append(sorted(judged, key=lambda candidate: -candidate.merit))
        return rankings

    def _shortlist(self, members: Ints, longest: int | None) -> list[Candidate]:
        """Return the phrases that are most strongly associated with the group, each in its commonest whole wording."""
        from nltk.metrics import BigramAssocMeasures

        members = self._sample.in_usual_language(members)
        uses = Counter[Meaning]()
        writers: dict[Meaning, set[str]] = defaultdict(set)
        wordings: dict[Meaning, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for member in self._sample.most_central(members):
            uses.update({phrase.meaning for phrase in self._phrases[member]})
            for phrase in self._phrases[member]:
                writers[phrase.meaning].add(self._sample.review_ids[member])
                if phrase.wholeness and (longest is None or len(phrase.text.split()) <= longest):
                    wordings[phrase.meaning][phrase.text] += phrase.wholeness

        # Dice's measure takes the group and the phrase as a collocation. Of equals, the more central come first.
        association = {}
        for meaning, own in wordings.items():
            if len(writers[meaning]) < FEWEST_WRITERS:
                continue
            whole_share = min(1.0, sum(own.values()) / uses[meaning])
            dice = BigramAssocMeasures.dice(uses[meaning], (len(members), self._uses[meaning]), len(self._phrases))
            association[meaning] = dice * whole_share**0.5
        ranked = sorted(association, key=lambda meaning: -association[meaning])
        lone = [meaning for meaning in ranked if len(meaning.stems) == 1][: CANDIDATES // 3]
        longer = [meaning for meaning in ranked if len(meaning.stems) > 1][: CANDIDATES - len(lone)]
        return [
            Candidate(_commonest(wordings[meaning]), meaning, (association[meaning] / association[ranked[0]]) ** 0.5)
            for meaning in lone + longer
        ]


def _commonest(wordings: dict[str, float]) -> str:
    """Return the wording that is used most. Of equals, the shortest."""
    return min(wordings, key=lambda text: (-wordings[text], len(text), text))


def _judged(candidate: Candidate, likeness_to_groups: Floats, group: int) -> Candidate:
    """Return the candidate with its merit as the name of one of the groups."""
    likeness = float(likeness_to_groups[group])
    rival = float(np.delete(likeness_to_groups, group).max(initial=0))
    merit = likeness - RIVAL_WEIGHT * rival + USE_WEIGHT * candidate.use
    if " " not in candidate.text:
        merit -= LONE_WORD_PENALTY
    if candidate.meaning.is_fault:
        merit += FAULT_BONUS
    return Candidate(candidate.text, candidate.meaning, candidate.use, likeness, merit)


def describe(ranking: Sequence[Candidate]) -> str | None:
    """Return a line that gives the best of a group's phrases, each of which adds a word to those before it."""
    chosen: list[str] = []
    stems: set[str] = set()
    for candidate in ranking:
        if " " in candidate.text and not candidate.meaning.stems <= stems:
            chosen.append(candidate.text)
            stems |= candidate.meaning.stems
    if not chosen:
        return None
    return "In customers' words: " + "; ".join(chosen[:DESCRIBING_PHRASES]) + "."
