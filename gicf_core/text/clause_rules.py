"""Where one sentence is cut into clauses: at a contrast, at a dash or semicolon, or between two statements.

The compiled patterns read lower case, which is several times quicker than ignoring case. The counts of words in the
rules are judgements of how short a clause can be; none was tuned by a search.
"""

import re
from collections.abc import Iterable

from gicf_core.text.word_lists import read_lines, read_phrases


def _any_of(phrases: Iterable[str]) -> str:
    """Return a pattern that matches any one of the phrases."""
    return "(?:" + "|".join(phrases) + ")"


_CONTRASTS = read_phrases("contrasts")
_CONTRASTS_AFTER_PAUSE = read_phrases("contrasts_after_pause")
_CONCESSIONS = read_phrases("concessions")
_AMBIGUOUS_CONTRASTS = {word: frozenset(others) for word, *others in map(str.split, read_lines("ambiguous_contrasts"))}
"""For a word such as the Swedish "men", the words that show a sentence to be in its language."""

_VERBS = read_phrases("clause_verbs")
_VERB_STEMS = ["seem", "look", "taste", "work"]
_VERB = rf"(?:{_any_of(_VERBS)}|{_any_of(_VERB_STEMS)}\w*)(?:n['’]?t)?\b"
_SUBJECT = r"(?:(?:the|my|our|their|its|this)(?: [\w'’-]+){1,3}|it|they|i|we|he|she|there|which)"
_STATEMENT = rf"{_SUBJECT} {_VERB}|(?:it['’]s|they['’]re)\b"
# After a comma any subject will do. After "and" it may be the end of a longer one: "fish and chips were cold".
_STATEMENT_WITH_ANY_SUBJECT = r"[\w-]+(?: [\w-]+)? (?:is|was|are|were)(?:n['’]?t)?\b"

_LEADING_CONTRASTS = [word for word in _CONTRASTS + _CONTRASTS_AFTER_PAUSE if word != "only"]
CONTRAST = rf"^\W*(?:{_any_of(_LEADING_CONTRASTS)}|{_any_of(_AMBIGUOUS_CONTRASTS)})(?:[ ,]|$)"
"""How a sentence or clause starts if it turns against the one before. RE2 syntax, to be matched in any case."""
CONCESSION = rf"^\W*{_any_of(_CONCESSIONS)} "
"""How one starts if the next turns against it."""

_CONNECTIVES = [*_CONTRASTS, *_CONTRASTS_AFTER_PAUSE, *_CONCESSIONS, *_AMBIGUOUS_CONTRASTS]
MAY_HAVE_CUT = (
    rf"{_any_of(_CONNECTIVES)}[ ,]|;|\(|—|--| [-–] |(?:,| and) (?:{_STATEMENT})|, {_STATEMENT_WITH_ANY_SUBJECT}"
)
"""A sentence that does not match this is one clause. RE2 syntax, to be matched in any case."""
OPENING_WORDS = tuple(phrase.split()[0] for phrase in [*_CONTRASTS, *_CONTRASTS_AFTER_PAUSE, *_AMBIGUOUS_CONTRASTS])
"""The first words of the contrasts."""
VERB_FORMS = (*_VERB_STEMS, *(verb + ending for verb in _VERBS for ending in ("", "n", "nt")))
"""How a statement's verb starts, up to any apostrophe."""

# The name of the group that matches is the kind of boundary.
BOUNDARY = re.compile(
    rf"(?<= )(?P<contrast>{_any_of(_CONTRASTS)}\b)"
    rf"|(?<= )(?P<ambiguous_contrast>{_any_of(_AMBIGUOUS_CONTRASTS)}\b)"
    rf"|(?:(?<=[,;] )|(?<=\.\. )|(?<=… )|(?<=and ))(?P<contrast_after_pause>{_any_of(_CONTRASTS_AFTER_PAUSE)}\b)"
    # "good,but" and "good however it"
    r"|(?:(?<=\w,)(?=but\b)|(?<=\w )(?=however (?:the|it|i|we|they|my)\b))(?P<badly_punctuated_contrast>\w+)"
    r"|(?:(?<=; )|(?<= [-–—] )|(?<= -- )|(?<=\w—)|(?<=\w--))(?P<after_dash_or_semicolon>\w)"
    rf"|(?<= )(?P<bracket>\((?=(?:{_STATEMENT})|(?:but|although|though) ))"
    rf"|(?:(?<= )(?=and )|(?<=, ))(?P<statement>(?:and )?(?:{_STATEMENT})|(?<=, ){_STATEMENT_WITH_ANY_SUBJECT})"
)
_OPENING_CONCESSION = re.compile(rf"\W*{_any_of(_CONCESSIONS)} [^,]{{3,200}}, +")
_HAS_VERB = re.compile(rf"\b(?:{_VERB}|(?:love|like|hate)d?\b)|['’](?:s|re|m)\b")
_BEFORE_BUT_MEANING_EXCEPT = re.compile(r"\b(?:nothing|anything|everything|none|all|help|choice|option|last)$")
"""As in "nothing but trouble" and "last but not least"."""
_NOT_ONLY = re.compile(
    r"not(?<!\wnot) (?:only|just)\b[^;]* $|non (?:seulement|solo)\b|não só\b|niet alleen\b|не только\b"
)
_CONDITION = re.compile(r"\W*(?:if|when|as|since|because|after)\b")
_INTRODUCTORY_PHRASE = re.compile(r"\W*(?:in|on|at|for|with|to|of|last|this|so|by|all|from|before|upon|being)\b")
_BEFORE_ABER_INSIDE_CLAUSE = ("ist", "war", "sind", "ich", "es", "man", "hat")
"""German puts "aber" after the verb too: "Das Zimmer ist aber laut"."""

_WORD = r"[^\W_]++(?:['’]\w++)?+"
_WORDS = re.compile(_WORD)
_LONG_CLAUSE_WORDS = 6
_STARTS_WITH_WORDS = [re.compile(rf"(?:[\W_]*+{_WORD}){{{count}}}") for count in range(_LONG_CLAUSE_WORDS + 1)]
"""By the number of words."""
_EDGE_CHARS = 12
"""More than any word that is looked for beside a boundary."""
_CONTEXT_CHARS = 200
"""How far the rules look to each side, so that a long sentence takes linear time. A round number."""


def cuts_in(sentence: str, openings: Iterable[int]) -> list[int]:
    """Return where each clause but the first starts in a lower-case sentence. Only the `openings` are considered."""
    cuts: list[int] = []
    previous_match_end = 0
    for at in openings:
        boundary = BOUNDARY.match(sentence, at) if at >= previous_match_end else None
        if not boundary:
            continue
        previous_match_end = boundary.end()
        if not cuts:
            cuts = _cut_after_concession(sentence, at)
        clause_start = cuts[-1] if cuts else 0
        before = sentence[max(clause_start, at - _CONTEXT_CHARS) : at]
        if _starts_clause(boundary.lastgroup, before, sentence[at : at + _CONTEXT_CHARS]):
            cuts.append(at)
    return cuts or _cut_after_concession(sentence, len(sentence))


def _cut_after_concession(sentence: str, end: int) -> list[int]:
    """Return the cut after an opening "Although it is small, ", if two words follow it before `end`; else none."""
    concession = _OPENING_CONCESSION.match(sentence, 0, end)
    if concession and _has_words(sentence[concession.end() : end][:_CONTEXT_CHARS], 2):
        return [concession.end()]
    return []


def _has_words(text: str, count: int) -> bool:
    """Whether the text has at least so many words."""
    return _STARTS_WITH_WORDS[count].match(text) is not None


def _first_word(text: str) -> str:
    word = _WORDS.search(text, 0, _EDGE_CHARS)
    return word[0] if word else ""


def _last_word(text: str) -> str:
    words = _WORDS.findall(text[-_EDGE_CHARS:])
    return words[-1] if words else ""


def _starts_clause(kind: str | None, before: str, after: str) -> bool:
    """Whether a match of `BOUNDARY` of this kind really parts two clauses, given the text on each side of it."""
    is_inside_brackets = "(" in before and before.count("(") > before.count(")")
    if is_inside_brackets and kind != "contrast":
        return False
    last_word = _last_word(before)
    if last_word in ("but", "even"):  # The clause began a word earlier, as in "even though".
        return False
    if not (last_word or _has_words(before, 1)) or not _has_words(after, 2):
        return False

    if kind == "statement":
        if _CONDITION.match(before):
            return False
        return _is_verbless_remark(before, after) or (_has_words(before, 3) and bool(_HAS_VERB.search(before)))
    if kind in ("after_dash_or_semicolon", "bracket"):
        return _has_words(before, 2) and _has_words(after, 3)
    if kind == "contrast_after_pause":
        # In "The new battery, however, is poor" the word interrupts a clause that has no verb yet.
        may_interrupt = _first_word(after) in ("however", "though") and not _has_words(before, _LONG_CLAUSE_WORDS)
        return _has_words(before, 3) and (not may_interrupt or bool(_HAS_VERB.search(before)))
    if kind == "ambiguous_contrast" and not _is_contrast_here(_first_word(after), last_word, f"{before} {after}"):
        return False
    return not _belongs_to_idiom(before)


def _is_verbless_remark(before: str, after: str) -> bool:
    """Whether the text before a statement is an opinion with no common verb, as in "Good view, the food is poor"."""
    remark = before.strip()
    if not (remark.endswith(",") and " " in remark):
        return False
    return _first_word(after) != "which" and not _INTRODUCTORY_PHRASE.match(before)


def _is_contrast_here(word: str, word_before: str, context: str) -> bool:
    """Whether an ambiguous word such as "men" opens a contrast: other words of its language must be near."""
    if word == "aber" and word_before in _BEFORE_ABER_INSIDE_CLAUSE:
        return False
    return not _AMBIGUOUS_CONTRASTS.get(word, frozenset()).isdisjoint(_WORDS.findall(context))


def _belongs_to_idiom(before: str) -> bool:
    """Whether a "but" after this text is no contrast, as in "nothing but" and "not only cheap but sturdy"."""
    ending = before.rstrip()[-_EDGE_CHARS:]
    if f" {ending}".endswith(" at all"):  # "Not bad at all but too dear" is no "all but".
        return False
    return bool(_BEFORE_BUT_MEANING_EXCEPT.search(ending) or _NOT_ONLY.search(before))
