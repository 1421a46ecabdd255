"""Naming groups of clauses by the customers' own phrase that best tells each group from the others."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gicf_core.arrays import Floats, Ints
from gicf_core.topics.phrases import LONGEST_PHRASE, Meaning, Phrase, phrases_in
from gicf_core.topics.sample import Sample
from gicf_core.topics.vectors import embed

FEWEST_WRITERS = 2
"""What only one review says is no name for a group. It may also be private, and a name outlives `gicf forget`."""
CANDIDATES = 24
"""The phrases of one group that are encoded and compared. More cost time, and seldom win."""
RIVAL_WEIGHT, USE_WEIGHT = 0.3, 0.2
"""Beside a phrase's likeness to its group, how much its likeness to the nearest other group counts against it, and
how much its use by the group's clauses counts for it."""
LONE_WORD_PENALTY, BROAD_NAME_PENALTY, FAULT_BONUS = 0.12, 0.04, 0.02
"""A name should say what is wrong, if most of the group agrees on that. These five were chosen by reading names for
the sets of benchmarks/problems.py, and for reviews of banks' apps."""
NOUN_SHARE = 0.15
"""A word is taken for a noun if this share of its uses follow an article. A judgement."""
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
    is_quoted: bool = True
    """Whether the text is customers' own."""


class Namer:
    """Ranks the phrases of a sample as names for groups of its clauses."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        ignored = set(sample.ignored)
        self._phrases = [list(phrases_in(text, ignored, sample.stem)) for text in sample.texts]
        self._nouns = _nouns([phrase for own in self._phrases for phrase in own]) if sample.language == "en" else set()
        self._uses = Counter(meaning for own in self._phrases for meaning in {phrase.meaning for phrase in own})

    def clauses_by_stem(self) -> list[Ints]:
        """Return, for each stem of a word that could name a subject, the clauses that use it. Commonest first."""
        users: dict[str, set[int]] = defaultdict(set)
        for clause, phrases in enumerate(self._phrases):
            for phrase in phrases:
                for stem in phrase.meaning.stems:
                    users[stem].add(clause)
        return [np.array(sorted(users[stem])) for stem in sorted(users, key=lambda stem: (-len(users[stem]), stem))]

    def subjects(self, groups: Sequence[Ints]) -> list[list[Candidate]]:
        """Return the short phrases that say what each group is about, and not what is wrong with it, best first."""
        rankings = self._rank(groups, [self._shortlist(members, SUBJECT_WORDS) for members in groups])
        neutral = [[candidate for candidate in ranking if not candidate.meaning.is_fault] for ranking in rankings]
        return [sorted(ranking, key=lambda each: -(each.likeness + each.use / 2)) for ranking in neutral]

    def ranked(self, groups: Sequence[Ints]) -> list[list[Candidate]]:
        """Return each group's possible names, best first. A group may have none."""
        shortlists = [self._shortlist(members, LONGEST_PHRASE) for members in groups]
        return self._rank(groups, [[self._as_problem(each) for each in shortlist] for shortlist in shortlists])

    def _as_problem(self, candidate: Candidate) -> Candidate:
        """Turn a lone noun into a name such as "card problems", for a group that no sharper phrase fits."""
        if candidate.text not in self._nouns:
            return candidate
        is_plural = candidate.text.endswith("s") and not candidate.text.endswith("ss")
        text = f"problems with {candidate.text}" if is_plural else f"{candidate.text} problems"
        return replace(candidate, text=text, is_quoted=False)

    def _rank(self, groups: Sequence[Ints], shortlists: list[list[Candidate]]) -> list[list[Candidate]]:
        """Judge each group's shortlist against all the groups, and sort it."""
        texts = sorted({candidate.text for shortlist in shortlists for candidate in shortlist})
        if not texts:
            return shortlists
        middles = np.stack([self._sample.middle(members) for members in groups])
        likeness = dict(zip(texts, embed(self._sample.encoder, texts) @ middles.T, strict=True))
        rankings = []
        for group, shortlist in enumerate(shortlists):
            judged = [_judged(candidate, likeness[candidate.text], group) for candidate in shortlist]
            rankings.append(sorted(judged, key=lambda candidate: -candidate.merit))
        return rankings

    def _shortlist(self, members: Ints, longest: int) -> list[Candidate]:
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
                if phrase.wholeness and len(phrase.text.split()) <= longest:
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


def _nouns(phrases: Sequence[Phrase]) -> set[str]:
    """Return the words that often stand whole after an article. An adjective there has a noun after it."""
    whole_words = [phrase for phrase in phrases if phrase.wholeness and " " not in phrase.text]
    uses = Counter(phrase.text for phrase in whole_words)
    after_article = Counter(phrase.text for phrase in whole_words if phrase.follows_article)
    return {word for word, count in after_article.items() if count >= NOUN_SHARE * uses[word]}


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
    if not candidate.is_quoted:
        merit -= BROAD_NAME_PENALTY
    if candidate.meaning.is_fault:
        merit += FAULT_BONUS
    return replace(candidate, likeness=likeness, merit=merit)


def describe(ranking: Sequence[Candidate]) -> str | None:
    """Return a line that gives the best of a group's phrases, each of which adds a word to those before it."""
    chosen: list[str] = []
    stems: set[str] = set()
    for candidate in ranking:
        if candidate.is_quoted and " " in candidate.text and not candidate.meaning.stems <= stems:
            chosen.append(candidate.text)
            stems |= candidate.meaning.stems
    if not chosen:
        return None
    return "In customers' words: " + "; ".join(chosen[:DESCRIBING_PHRASES]) + "."
