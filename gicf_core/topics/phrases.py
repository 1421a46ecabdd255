"""Customers' own phrases, cut from their clauses, as candidates for a topic's name."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache

from gicf_core.text.word_lists import read_lines
from gicf_core.topics.wording import tells, words_of

LONGEST_PHRASE = 5
"""In words. A judgement: longer ones tell one customer's story."""
ENDS_CLAUSE, ENDS_BEFORE_MORE = 1.0, 0.5
"""How sure it is that a phrase is whole, by what follows it. A judgement."""

_PUNCTUATION = re.compile(r"[^\w\s'’-]|\s-+\s")
_CANNOT = re.compile(r"\b(?:can ?not|can['’]?t|couldn['’]?t|could not|unable to|not able to)\b")
_DOES_NOT = re.compile(r"\b(do|does|did|wo)(?: not|n['’]?t)\b")
_PARTICIPLE_ENDINGS = ("ing", "ed", "ble")
_SNOWBALL_LANGUAGES = {
    "ar": "arabic", "da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sv": "swedish",
}  # fmt: skip

Stemmer = Callable[[str], str]


@cache
def stemmer_for(language: str) -> Stemmer:
    """Return the Snowball stemmer of a language (ISO 639-1). Words of a language that has none stay as they are."""
    from nltk.stem.snowball import SnowballStemmer  # Importing nltk takes seconds, which scoring must not pay.

    if language not in _SNOWBALL_LANGUAGES:
        return str
    return cache(SnowballStemmer(_SNOWBALL_LANGUAGES[language]).stem)


@cache
def _grammar() -> dict[str, set[str]]:
    """Return the words of each role in phrase_grammar.txt."""
    roles: dict[str, set[str]] = defaultdict(set)
    for line in read_lines("phrase_grammar"):
        role, words = line.split(":")
        roles[role].update(words.split())
    return roles


@dataclass(frozen=True)
class Meaning:
    """What phrases share when they say the same, as "account blocked" and "blocked accounts" do."""

    stems: frozenset[str]
    """Of the words that name a subject."""
    is_fault: bool
    """Whether a word such as "cannot" or "poor" says that something is wrong."""


@dataclass(frozen=True)
class Phrase:
    """One use of a phrase in one clause."""

    text: str
    meaning: Meaning
    wholeness: float
    """From 0, if it was cut from a longer phrase, to 1, if it ended the clause."""
    follows_article: bool
    """Whether a word such as "the" or "my" stood before it, as one does before a noun."""


def phrases_in(clause: str, ignored: Collection[str], stem: Stemmer) -> Iterator[Phrase]:
    """Yield each run of the clause's words that could stand as a name. None holds an `ignored` word."""
    for words in _stretches(clause, ignored):
        for first in range(len(words)):
            if _can_begin(words, first):
                yield from _phrases_from(words, first, stem)


def _stretches(clause: str, ignored: Collection[str]) -> Iterator[list[str]]:
    """Yield the words between punctuation marks, conjunctions and ignored words."""
    one_spelling = _DOES_NOT.sub(r"\1n’t", _CANNOT.sub("cannot", clause.lower().replace("will not", "won’t")))
    for part in _PUNCTUATION.split(one_spelling):
        stretch: list[str] = []
        for word in words_of(part):
            if word in _grammar()["breaks"] or word.removesuffix("’s") in ignored:
                yield stretch
                stretch = []
            else:
                stretch.append(word)
        yield stretch


def _can_begin(words: list[str], first: int) -> bool:
    """Say whether a name can begin at this word without losing a negation that stands before it."""
    grammar = _grammar()
    if words[first] == "don’t":  # It gives advice, as in "don't update", more often than it names a fault.
        return False
    if words[first] == "not":  # "Not working" can stand alone, and "not load" cannot.
        return first + 1 < len(words) and words[first + 1].endswith(_PARTICIPLE_ENDINGS)
    if words[first] in grammar["negations"] | grammar["openers"]:
        return True
    follows_negation = first > 0 and words[first - 1] in grammar["negations"]
    return tells(words[first]) and words[first] not in grammar["dropped"] and not follows_negation


def _phrases_from(words: list[str], first: int, stem: Stemmer) -> Iterator[Phrase]:
    """Yield the phrases that begin at one word, shortest first."""
    grammar = _grammar()
    follows_article = first > 0 and words[first - 1] in grammar["articles"]
    kept: list[str] = []
    for last in range(first, len(words)):
        word = words[last]
        if word in grammar["persons"] or word[0].isdigit() or word in kept or len(kept) == LONGEST_PHRASE:
            return
        if word in grammar["dropped"]:
            continue
        kept.append(word)
        ends_verb = word in grammar["particles"] and len(kept) > 1 and tells(kept[-2])
        stems = frozenset(stem(each) for each in kept if tells(each))
        is_enough = len(kept) > 1 or word not in grammar["never_alone"]
        if stems and is_enough and (tells(word) or ends_verb or word in grammar["closers"]):
            is_fault = not (grammar["negations"] | grammar["openers"]).isdisjoint(kept)
            yield Phrase(" ".join(kept), Meaning(stems, is_fault), _wholeness(words, last), follows_article)


def _wholeness(words: list[str], last: int) -> float:
    """Return how sure it is that a phrase which ends at this word is whole."""
    if last + 1 == len(words):
        return ENDS_CLAUSE
    following = words[last + 1]
    grammar = _grammar()
    if tells(following) or following in grammar["objects"] | grammar["closers"]:
        return 0.0
    if words[last] in grammar["particles"] or following in grammar["particles"]:
        return ENDS_BEFORE_MORE / 2  # "In" may be a verb's particle, or begin the next phrase.
    return ENDS_BEFORE_MORE
