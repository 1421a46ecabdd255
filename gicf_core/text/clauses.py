"""Clauses: sentences cut where the opinion may turn, at a contrast or between two statements.

In a language whose words are not listed here, a clause is the sentence.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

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
_HINTS = " ".join(_HINTED)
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

CONTRAST = rf"^\W*(?:{_any(f'{_ALWAYS} {_AFTER_COMMA}'.replace(' only', ''))}|{_any(_HINTS)})(?:[ ,]|$)"
"""How a sentence or clause starts if it turns against the one before. RE2 syntax, to be matched in any case."""

# This and the other compiled patterns read lower case, which is several times quicker than ignoring case.
_BOUNDARY = re.compile(
    rf"(?<= )(?P<contrast>{_any(_ALWAYS)}\b)|(?<= )(?P<hinted>{_any(_HINTS)}\b)"
    rf"|(?:(?<=[,;] )|(?<=\.\. )|(?<=… )|(?<=and ))(?P<pause>{_any(_AFTER_COMMA)}\b)|(?:(?<=\w,)(?=but\b)"
    rf"|(?<=\w )(?=however (?:the|it|i|we|they|my)\b))(?P<tight>\w+)"
    rf"|(?:(?<=; )|(?<= [-–—] )|(?<= -- )|(?<=\w—)|(?<=\w--))(?P<mark>\w)"
    rf"|(?<= )(?P<aside>\((?=(?:{_STATEMENT})|(?:but|although|though) ))"
    rf"|(?:(?<= )(?=and )|(?<=, ))(?P<statement>(?:and )?(?:{_STATEMENT})|(?<=, ){_BARE_STATEMENT})"
)
_OPENING_WORDS = f"and however {_ALWAYS} {_HINTS}"
"""The only ones that start a clause with no mark or "and" before them."""
_SCREEN = (
    rf"{_any(f'{_ALWAYS} {_AFTER_COMMA} {_CONCESSIONS} {_HINTS}')}[ ,]|;|\(|—|--| [-–] |(?:,"
    rf"| and) (?:{_STATEMENT})|, {_BARE_STATEMENT}"
)
CONCESSION = rf"^\W*{_any(_CONCESSIONS)} "
"""How one starts if the next turns against it."""
_CONCESSION = re.compile(rf"\W*{_any(_CONCESSIONS)} [^,]{{3,200}}, +")
_HAS_VERB = re.compile(rf"\b(?:{_VERB}|(?:love|like|hate)d?\b)|['’](?:s|re|m)\b")
_NO_CONTRAST = re.compile(r"\b(?:nothing|anything|everything|none|all|help|choice|option|last)$")
"""As in "nothing but"."""
_NOT_ONLY = re.compile(
    r"not(?<!\wnot) (?:only|just)\b[^;]* $|non (?:seulement|solo)\b|não só\b|niet alleen\b|не только\b"
)
_CONDITION = re.compile(r"\W*(?:if|when|as|since|because|after)\b")
_ASIDE = re.compile(r"\W*(?:in|on|at|for|with|to|of|last|this|so|by|all|from|before|upon|being)\b")
_WORD = r"[^\W_]++(?:['’]\w++)?+"
_WORDS = re.compile(_WORD)
_FIRST_WORDS = re.compile(rf"(?:[\W_]*+({_WORD}))?+" * 6)
_EDGE_CHARS = 12
"""More than any word that is looked for beside a boundary."""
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
    held, places = np.unique(owners[doubtful], return_inverse=True)
    reviews, counts, spans = sentences.reviews.take(held).to_pylist(), np.ones(len(owners), dtype=np.int64), []
    firsts, lasts = sentences.starts[doubtful].tolist(), sentences.ends[doubtful].tolist()
    written = [reviews[place][start:end] for place, start, end in zip(places.tolist(), firsts, lasts, strict=True)]
    masked = [*map(markup.mask, written)]
    for index, start, text, bare, cuts in zip(
        doubtful.tolist(), firsts, written, masked, find_cuts(masked), strict=True
    ):
        if cuts:
            counts[index] = len(cuts) + 1
            for first, following in pairwise([0, *cuts, len(text)]):
                last = first + len(bare[first:following].rstrip())
                spans.append((start + first, start + last, markup.clean(text[first:last])))

    picks = np.repeat(np.arange(len(counts)), counts)
    starts, ends, is_cut = sentences.starts[picks], sentences.ends[picks], counts[picks] > 1
    starts[is_cut], ends[is_cut] = [span[0] for span in spans], [span[1] for span in spans]
    picks[is_cut] = len(counts) + np.arange(len(spans))
    texts = pa.concat_arrays([sentences.texts, as_column([span[2] for span in spans])]).take(picks)
    sizes = np.bincount(owners, counts, len(sentences.sizes)).astype(np.int64)
    return Clauses(sizes, starts, ends, texts, sentences.reviews, counts)


def without_connectives(clauses: pa.Array) -> pa.Array:
    """For the encoder, which takes a leading "but" or "although" for an opinion of its own."""
    leading = r"(?i)^(?:but|and|although|even though|though|however,?|while|yet|despite) "
    return pc.ascii_rtrim(pc.replace_substring_regex(clauses, leading, "", max_replacements=1), ",; -")


def find_cuts(sentences: Sequence[str]) -> list[list[int]]:
    """For each sentence, where each clause but the first starts."""
    from gicf_core.text.openings import find_openings  # A driver that only starts a job needs no numba.

    spaced = (each if each.isprintable() else re.sub(r"\s", " ", each) for each in sentences)
    lower = [each.replace("İ", "i").lower() for each in spaced]  # The one letter whose lower case is longer.
    openings, counts = find_openings(lower, _OPENING_WORDS)
    unread = iter(openings.tolist())
    return [_cuts(sentence, islice(unread, count)) for sentence, count in zip(lower, counts.tolist(), strict=True)]


def _cuts(sentence: str, openings: Iterable[int]) -> list[int]:
    cuts: list[int] = []
    passed = 0
    for at in openings:
        if at < passed or not (found := _BOUNDARY.match(sentence, at)):
            continue
        passed = found.end()
        cuts = cuts or _after_concession(sentence, at)
        before = sentence[max(cuts[-1] if cuts else 0, at - _LOOK_CHARS) : at]
        if _is_boundary(found.lastgroup, before, sentence[at : at + _LOOK_CHARS]):
            cuts.append(at)
    return cuts or _after_concession(sentence, len(sentence))


def _after_concession(sentence: str, end: int) -> list[int]:
    found = _CONCESSION.match(sentence, 0, end)
    return [found.end()] if found and _count_words(sentence[found.end() : end][:_LOOK_CHARS]) > 1 else []


def _count_words(text: str) -> int:
    """Up to six."""
    found = _FIRST_WORDS.match(text)
    return (found and found.lastindex) or 0


def _is_boundary(kind: str | None, before: str, after: str) -> bool:
    left, right = _count_words(before), _count_words(after)
    if not left or right < 2 or ("(" in before and before.count("(") > before.count(")") and kind != "contrast"):
        return False
    last, first = "".join(_WORDS.findall(before[-_EDGE_CHARS:])[-1:]), "".join(_WORDS.findall(after[:_EDGE_CHARS])[:1])
    if last in ("but", "even"):
        return False
    if kind == "statement":
        is_statement = _is_remark(before, first) or (left > 2 and bool(_HAS_VERB.search(before)))
        return is_statement and not _CONDITION.match(before)
    if kind in ("mark", "aside"):
        return left > 1 and right > 2
    if kind == "pause":
        return left > 5 or (left > 2 and (first not in ("however", "though") or bool(_HAS_VERB.search(before))))
    if kind == "hinted":
        is_mid_clause = first == "aber" and last in ("ist", "war", "sind", "ich", "es", "man", "hat")
        if is_mid_clause or not set(_HINTED.get(first, "").split()) & {*_WORDS.findall(f"{before} {after}")}:
            return False
    ending = before.rstrip()[-_EDGE_CHARS:]
    return f" {ending}".endswith(" at all") or not (_NO_CONTRAST.search(ending) or _NOT_ONLY.search(before))


def _is_remark(before: str, first: str) -> bool:
    """Whether a statement follows a remark that has no common verb, as in "Good view, the food is poor"."""
    remark = before.strip()
    return remark.endswith(",") and " " in remark and first != "which" and not _ASIDE.match(before)
