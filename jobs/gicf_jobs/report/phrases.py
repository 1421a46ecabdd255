"""What people ask for and praise, in their own words: phrases that are found in a sample, and marked in every row.

Topics are named as problems, so they cannot head such lists. Complaints get phrases only where there are no topics.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from gicf_core.text.word_lists import read_lines, read_words, uninformative_words
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.wording import tells
from gicf_jobs.inference.groups import place_in
from gicf_jobs.inference.quoting import is_explicit_request
from gicf_jobs.sources.labels import uniform_hash

# Round numbers, chosen by reading the lists that they give for reviews of apps, electronics and restaurants.
SAMPLED_CLAUSES = 15_000
"""Of each kind."""
MOST_PHRASES = 24
FEWEST_PHRASES = 8
"""Single words say less, and only fill a list up to this length."""
FEWEST_REVIEWS = {"complaint": 3, "request": 2, "praise": 3}
LEAST_REQUEST_WORD_SHARE = 0.45
"""One word says what is asked for only if it is seldom used otherwise, as "widget" may be and "account" is not."""
SMOOTHING = 5
"""Uses added at the table's own share of the kind, so that three uses out of three do not come first."""
LONGEST_WORDS = 3
LONGEST_CHARS = 40
BOILERPLATE_CHARS = 40
"""A clause this long counts once however often it recurs. A shorter one, such as "Stopped working.", recurs freely."""

_NEGATIONS = frozenset(["no", "not", "never", "cannot", "can’t", "won’t", "doesn’t", "didn’t", "wouldn’t", "couldn’t"])
_PLURAL_ENDING = r"(?<=[a-z]{2}[a-rt-z])s(?= |$)"
"""Python and Spark read this pattern alike."""


@dataclass(frozen=True)
class CommonPhrase:
    """A word or a short run of words that marks the clauses of one kind."""

    text: str
    """Its commonest spelling."""
    kind: str

    @property
    def key(self) -> str:
        """What its singular and plural spellings have in common."""
        return _without_plurals(self.text)


def find_phrases(
    clauses: DataFrame, clauses_by_kind: Mapping[str, int], catalogue: Catalogue | None
) -> list[CommonPhrase]:
    """Return the phrases that mark requests and praise and, if there is no catalogue of topics, complaints."""
    shares = {kind: min(1.0, SAMPLED_CLAUSES / max(count, 1)) for kind, count in clauses_by_kind.items()}
    share = F.map_from_arrays(F.array(*map(F.lit, shares)), F.array(*map(F.lit, shares.values())))[F.col("kind")]
    sample = clauses.where(uniform_hash("review_id", "place") < share)
    rows = sample.select("review_id", "kind", _spaced_words(), is_explicit_request(F.col("text"))).collect()
    uses = _PhraseUses(sorted(rows), shares, frozenset(catalogue.ignore if catalogue else []))

    phrases = []
    for kind in FEWEST_REVIEWS:
        if clauses_by_kind[kind] and not (kind == "complaint" and catalogue):
            best = uses.best(kind, clauses_by_kind[kind] / sum(clauses_by_kind.values()))
            phrases += [CommonPhrase(text, kind) for text in _without_overlaps(best)]
    return phrases


def phrases_used(phrases: Sequence[CommonPhrase]) -> Column:
    """Return the places among `phrases` of those of the row's own `kind` that its `text` has."""
    used = F.array().cast("array<int>")
    words = F.regexp_replace(_spaced_words(), _PLURAL_ENDING, "")
    for kind in FEWEST_REVIEWS:
        keys = [phrase.key if phrase.kind == kind else "" for phrase in phrases]
        if any(keys):
            # A key has only letters, digits, apostrophes and spaces, none of which a pattern treats specially.
            found = F.regexp_extract_all(words, F.lit(f" (?=({'|'.join(filter(None, keys))}) )"), 1)
            used = F.when(F.col("kind") == kind, _places(F.array_distinct(found), keys)).otherwise(used)
    return used


def _places(found: Column, keys: list[str]) -> Column:
    return F.transform(found, lambda key: place_in(F.split(F.lit("|".join(keys)), r"\|"), key))


def _spaced_words() -> Column:
    """Return the clause's words between spaces, with a bar for each punctuation mark so that no phrase spans one."""
    plain = F.replace(F.lower("text"), F.lit("'"), F.lit("’"))
    return F.concat(F.lit(" "), F.regexp_replace(plain, r"[^a-z ’\p{L}\p{M}\p{N}]", " | "), F.lit(" "))


def _without_plurals(words: str) -> str:
    return re.sub(_PLURAL_ENDING, "", words)


class _PhraseUses:
    """How often each phrase is used in a sample of the clauses of each kind."""

    def __init__(self, rows: Sequence[Row], sampled_shares: Mapping[str, float], ignored: Collection[str]) -> None:
        self._sampled_shares = sampled_shares
        self._reviews: dict[str, Counter[str]] = {kind: Counter() for kind in sampled_shares}
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self._explicitly_requested: set[str] = set()
        seen_clauses = set()
        seen_uses = set()
        for review_id, kind, words, is_explicit in rows:
            wording = re.sub(r"\d+", "", words)  # A template is one wording, whatever its order numbers.
            if wording in seen_clauses and len(wording) >= BOILERPLATE_CHARS:
                continue
            seen_clauses.add(wording)
            for text in _phrases_in(words, ignored):
                key = _without_plurals(text)
                if is_explicit:
                    self._explicitly_requested.add(key)
                if (review_id, kind, key) not in seen_uses:
                    seen_uses.add((review_id, kind, key))
                    self._reviews[kind][key] += 1
                    self._spellings[key][text] += 1

    def best(self, kind: str, usual_share: float) -> list[str]:
        """Return the phrases that most mark this kind, of which `usual_share` of all clauses are. The best is first."""
        merits = {}
        for key, reviews in self._reviews[kind].items():
            if reviews >= FEWEST_REVIEWS[kind] and (kind != "request" or self._is_asked_for(key)):
                estimates = {each: self._reviews[each][key] / share for each, share in self._sampled_shares.items()}
                own_share = (estimates[kind] + SMOOTHING * usual_share) / (sum(estimates.values()) + SMOOTHING)
                if kind == "request" and " " not in key and own_share < LEAST_REQUEST_WORD_SHARE:
                    continue
                # Weighted gently by their number: a z-score would favour the commonest words.
                merits[key] = (own_share - usual_share) * math.log1p(reviews)
        keys = [key for key in merits if merits[key] > 0]
        keys.sort(key=lambda key: (-merits[key], -len(key), key))  # Of phrases that always go together, the longest.
        return [self._spellings[key].most_common(1)[0][0] for key in keys]

    def _is_asked_for(self, key: str) -> bool:
        """Say whether someone plainly asked for this, and it is not itself a way of asking, such as "please add"."""
        words = key.split()
        return key in self._explicitly_requested and _asking_words().isdisjoint([words[0], words[-1]])


def _phrases_in(spaced_words: str, ignored: Collection[str]) -> Iterator[str]:
    """Yield each short run of words that names a subject, and that neither begins nor ends with an empty word."""
    words = spaced_words.strip().split(" ")
    for first, opening in enumerate(words):
        is_negated = first > 0 and words[first - 1] in _NEGATIONS
        if is_negated or not (_is_informative(opening) or opening in _NEGATIONS):
            continue
        for last in range(first, min(first + LONGEST_WORDS, len(words))):
            if words[last] in ("|", "") or words[last] in ignored:
                break
            run = words[first : last + 1]
            if _is_informative(words[last]) and any(map(_names_subject, run)) and len(" ".join(run)) <= LONGEST_CHARS:
                yield " ".join(run)


def _names_subject(word: str) -> bool:
    return tells(word) and not word.endswith("ly")  # An adverb, as in "highly recommend", names nothing.


def _is_informative(word: str) -> bool:
    return len(word) > 1 and word[0].isalpha() and word not in uninformative_words() and word not in _NEGATIONS


@cache
def _asking_words() -> frozenset[str]:
    """Return the words of the requests' cue patterns, such as "please" and "add"."""
    patterns = re.sub(r"\\\w|\?", " ", " ".join(read_lines("request_cues")))
    words = [*re.findall(r"[^\W\d]+", patterns), *read_words("request_verbs")]
    return frozenset(map(_without_plurals, words))


def _without_overlaps(best: Sequence[str]) -> list[str]:
    """Return the first of the longer phrases, and some words if they are few. None holds another, or overlaps it."""
    chosen: list[str] = []
    for is_long, most in ((True, MOST_PHRASES), (False, FEWEST_PHRASES)):
        for text in best:
            if len(chosen) < most and (" " in text) == is_long and not any(_overlap(text, each) for each in chosen):
                chosen.append(text)
    return chosen


def _overlap(one: str, other: str) -> bool:
    """Say whether one phrase has all the words of the other, or they share two, as pieces of one sentence do."""
    words, other_words = (set(_without_plurals(text).split()) for text in (one, other))
    shared = words & other_words
    return shared in (words, other_words) or sum(map(_is_informative, shared)) > 1
