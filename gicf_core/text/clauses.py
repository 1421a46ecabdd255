"""Clauses: sentences cut where the opinion may turn, at a contrast or between two statements.

In a language whose words are not listed here, a clause is the sentence.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gicf_core.arrays import Ints
from gicf_core.text.columns import Sentences, as_column
from gicf_core.text.markup import Markup


def _any(words: str) -> str:
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")"


_ALWAYS = (
    "but although even_though even_if whereas except pero aunque sin_embargo no_obstante cependant pourtant toutefois"
)
_ALWAYS += " par_contre en_revanche bien_que obwohl però tuttavia purtroppo anche_se porém contudo embora no_entanto"
_ALWAYS += " hoewel chociaż jednakże însă но однако хотя αλλά"
_AFTER_COMMA = "however though yet while unfortunately sadly only otherwise aber jedoch allerdings leider trotzdem"
# Ordinary words in another language, so each needs one of its own language's words in the sentence.
_HINTED = {
    "mais": "le la les est et je très pas un une des du ce c'est il",
    "ma": "è il che non molto di per sono gli della una buono buona ottimo ottima bello bella",
    "mas": "é não muito com uma um bom boa os foi",
    "maar": "het een niet is de ik goed wel",
    "men": "och og är er det inte ikke jag jeg bra",
    "ale": "nie się jest bardzo je velmi na że",
    "dar": "și este nu foarte",
    "aber": "der die das ist und nicht sehr ich war",
}
_CONCESSIONS = "although though even_though while whereas despite in_spite_of aside_from apart_from other_than"
_CONCESSIONS += " aunque obwohl bien_que malgré anche_se embora hoewel"
_VERB = (
    r"(?:is|was|are|were|has|had|have|does|did|do|can|could|will|would|seem\w*|look\w*|taste\w*|work\w*|feels?"
    r"|felt|came|took|got|gets|keeps)(?:n['’]?t)?\b"
)
_SUBJECT = r"(?:(?:the|my|our|their|its|this)(?: [\w'’-]+){1,3}|it|they|i|we|he|she|there|which)"
_STATEMENT = rf"{_SUBJECT} {_VERB}|(?:it['’]s|they['’]re)\b"
# After a comma any subject will do. After "and" it may be the end of a longer one: "fish and chips were cold".
_BARE_STATEMENT = r"[\w-]+(?: [\w-]+)? (?:is|was|are|were)(?:n['’]?t)?\b"

CONTRAST = rf"^\W*(?:{_any(f'{_ALWAYS} {_AFTER_COMMA}'.replace(' only', ''))}|{_any(' '.join(_HINTED))})(?:[ ,]|$)"
"""How a sentence or clause starts if it turns against the one before. RE2 syntax, to be matched in any case."""

_BOUNDARY = re.compile(
    rf"(?<=\s)(?P<contrast>{_any(_ALWAYS)}\b)|(?<=\s)(?P<hinted>{_any(' '.join(_HINTED))}\b)"
    rf"|(?:(?<=[,;] )|(?<=\.\. )|(?<=… )|(?<=and ))(?P<pause>{_any(_AFTER_COMMA)}\b)|(?:(?<=\w,)(?=but\b)"
    rf"|(?<=\w )(?=however (?:the|it|i|we|they|my)\b))(?P<tight>\w+)"
    rf"|(?:(?<=; )|(?<= [-–—] )|(?<= -- )|(?<=\w—)|(?<=\w--))(?P<mark>\w)"
    rf"|(?<= )(?P<aside>\((?=(?:{_STATEMENT})|(?:but|although|though) ))"
    rf"|(?:(?<=\s)(?=and )|(?<=, ))(?P<statement>(?:and )?(?:{_STATEMENT})|(?<=, ){_BARE_STATEMENT})",
    re.IGNORECASE,
)
_SCREEN = (
    rf"{_any(f'{_ALWAYS} {_AFTER_COMMA} {_CONCESSIONS} ' + ' '.join(_HINTED))}[ ,]|;|\(|—|--| [-–] |(?:,"
    rf"| and) (?:{_STATEMENT})|, {_BARE_STATEMENT}"
)
CONCESSION = rf"^\W*{_any(_CONCESSIONS)} "
"""How one starts if the next turns against it."""
_CONCESSION = re.compile(rf"\W*{_any(_CONCESSIONS)} [^,]{{3,200}}, +", re.IGNORECASE)
_HAS_VERB = re.compile(rf"\b{_VERB}|['’](?:s|re|m)\b|\b(?:love|like|hate)d?\b", re.IGNORECASE)
_NO_CONTRAST = re.compile(
    r"(?:\b(?:nothing|anything|everything|none|all|help|choice|option|last)|\bnot (?:only|just)\b[^;]*"
    r"|\bnon seulement\b.*"
    r"|\bnon solo\b.*|\bnão só\b.*|\bniet alleen\b.*|\bне только\b.*)\s+$",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[^\W_]+(?:['’]\w+)?")
_LOOK_CHARS = 200


@dataclass(frozen=True)
class Clauses(Sentences):
    """As `Sentences`, with a clause in each place."""

    counts: Ints
    """How many clauses each sentence has."""


def split_clauses(sentences: Sentences, markup: Markup) -> Clauses:
    """Most sentences hold no boundary's words, and are passed over without leaving Arrow."""
    screened = pc.match_substring_regex(sentences.texts, _SCREEN, ignore_case=True).to_numpy(zero_copy_only=False)
    owners, doubtful = np.repeat(np.arange(len(sentences.sizes)), sentences.sizes), np.flatnonzero(screened)
    reviews = dict(
        zip(
            held := np.unique(owners[doubtful]).tolist(),
            sentences.reviews.take(pa.array(held, pa.int64())).to_pylist(),
            strict=True,
        )
    )
    counts, spans = np.ones(len(owners), dtype=np.int64), []
    for index, owner, start, end in zip(
        *(each.tolist() for each in (doubtful, owners[doubtful], sentences.starts[doubtful], sentences.ends[doubtful])),
        strict=True,
    ):
        written = reviews[owner][start:end]
        masked = markup.mask(written)
        if cuts := find_cuts(masked):
            counts[index] = len(cuts) + 1
            for first, following in pairwise([0, *cuts, len(written)]):
                last = first + len(masked[first:following].rstrip())
                spans.append((start + first, start + last, markup.clean(written[first:last])))

    picks = np.repeat(np.arange(len(counts)), counts)
    starts, ends, is_cut = sentences.starts[picks], sentences.ends[picks], counts[picks] > 1
    starts[is_cut], ends[is_cut] = [span[0] for span in spans], [span[1] for span in spans]
    picks[is_cut] = len(counts) + np.arange(len(spans))
    texts = pa.concat_arrays([sentences.texts, as_column([span[2] for span in spans])]).take(picks)
    sizes = np.bincount(owners, counts, len(sentences.sizes)).astype(np.int64)
    return Clauses(sizes, starts, ends, texts, sentences.reviews, counts)


def without_connectives(clauses: pa.Array) -> pa.Array:
    """For the encoder, which takes a leading "but" or "although" for an opinion of its own."""
    edges = r"(?i)^(?:but|and|although|even though|though|however,?|while|yet|despite) |[,; -]+$"
    return pc.replace_substring_regex(clauses, edges, "")


def find_cuts(sentence: str) -> list[int]:
    """Where each clause but the first starts."""
    sentence = re.sub(r"\s", " ", sentence)
    cuts: list[int] = []
    start = 0

    def cut_after_concession(end: int) -> None:
        nonlocal start
        if (found := _CONCESSION.match(sentence, start, end)) and len(
            _WORDS.findall(sentence[found.end() : end][:_LOOK_CHARS])
        ) > 1:
            cuts.append(start := found.end())

    for found in _BOUNDARY.finditer(sentence):
        if not cuts:
            cut_after_concession(found.start())
        before = sentence[max(start, found.start() - _LOOK_CHARS) : found.start()]
        if _is_boundary(found, before, sentence[found.start() : found.start() + _LOOK_CHARS]):
            cuts.append(start := found.start())
    if not cuts:
        cut_after_concession(len(sentence))
    return cuts


def _is_boundary(found: re.Match[str], before: str, after: str) -> bool:
    left, right, kind = _WORDS.findall(before.lower()), _WORDS.findall(after.lower()), found.lastgroup
    if not left or len(right) < 2 or left[-1] in ("but", "even"):
        return False
    if before.count("(") > before.count(")") and kind != "contrast":
        return False
    if kind == "statement":
        return ((bool(_HAS_VERB.search(before)) and len(left) > 2) or _is_remark(before, right)) and not re.match(
            r"(?i)\W*(?:if|when|as|since|because|after)\b", before
        )
    if kind in ("mark", "aside"):
        return len(left) > 1 and len(right) > 2
    if kind == "pause":
        return len(left) > 2 and (
            right[0] not in ("however", "though") or bool(_HAS_VERB.search(before)) or len(left) > 5
        )
    if kind == "hinted":
        is_mid_clause = right[0] == "aber" and left[-1] in ("ist", "war", "sind", "ich", "es", "man", "hat")
        if is_mid_clause or not set(_HINTED.get(right[0], "").split()) & {*left, *right}:
            return False
    return not _NO_CONTRAST.search(before) or bool(re.search(r"(?i)\bat all\s+$", before))


def _is_remark(before: str, right: list[str]) -> bool:
    """Whether a statement follows a remark that has no common verb, as in "Good view, the food is poor"."""
    starts_aside = re.match(r"(?i)\W*(?:in|on|at|for|with|to|of|last|this|so|by|all|from|before|upon|being)\b", before)
    return not starts_aside and before.rstrip().endswith(",") and len(before.split()) > 1 and right[0] != "which"
