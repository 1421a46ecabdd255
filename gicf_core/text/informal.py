"""Sentence boundaries in text typed on a phone or pasted from a forum. A model of format 1 goes without them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gicf_core.text.characters import BULLETS, CLOSERS, EMOJI

WRAPPED_LINE_CHARS = range(60, 101)
_BREAK = re.compile(
    rf"(?P<emoji>[{EMOJI}][\ufe0f\u200d]*+ ++)(?=[A-ZÀ-ÖØ-ÞА-Я])|(?P<bullet>)(?=[{BULLETS}])"
    rf"|(?<![^\s:])(?P<item>\d\d?)[.)] (?=\w)"
)
_MAY_BREAK = re.compile(rf"[{EMOJI}{BULLETS}\d]")  # Many times quicker to rule out.
_GLUED_WORD = re.compile(r"[a-z]{2,30}(?:['’][a-z]+)?(?=$|[\s,!?]|\.(?!\w))")
_LAST_WORD = re.compile(r"[\w'’]*$")


class InformalRules:
    def __init__(self, words: Mapping[str, Sequence[str]]) -> None:
        self._words = {name: frozenset(listed) for name, listed in words.items()}

    def ends_sentence(self, masked: str, before: str, candidate: re.Match[str], following: str) -> bool | None:
        """At a stop that more text follows on its line. None leaves it to the plain rules."""
        mark, gap, chunk = candidate[0].rstrip(), candidate[1], before.rpartition(" ")[2]
        bare = mark.rstrip(CLOSERS)
        if not gap and len(following) == 1 and chunk[-2:-1] == ".":  # U.S.A.
            return False
        if not gap:
            glued = _GLUED_WORD.match(masked, candidate.end())
            is_word = len(chunk) > 2 and chunk.isalpha() and chunk.lower() not in {"www", *self._words["abbreviations"]}
            return bool(is_word and glued and glued[0] not in self._words["lower_suffixes"] and len(mark) == 1) or None
        if bare != mark and following[:1].islower():
            return False
        if bare != "." and not bare.strip(".… "):
            return following[:1].isupper()
        if bare == "." and chunk.lower() in self._words["numbered"] and following[:1].isdigit():
            return False
        if bare == "." and chunk.isdecimal() and len(chunk) < 3 and _is_item(before[: -len(chunk)], int(chunk)):
            return False
        return None

    def is_wrapped(self, masked: str, start: int, candidate: re.Match[str]) -> bool:
        """Whether one line break lies inside a sentence, as in an e-mail. A list in lower case is not wrapped."""
        following = re.match("[a-z]+", masked[candidate.end() : candidate.end() + 30])
        if not following or candidate[0].strip(" \t") not in ("\n", "\r\n"):
            return False
        line = masked[max(start, candidate.start() - 200) : candidate.start()].rpartition("\n")[2].rstrip()
        last = _LAST_WORD.search(line[-30:])
        is_unfinished = line.endswith(",") or (last is not None and last[0].lower() in self._words["unfinished"])
        return is_unfinished or following[0] in self._words["continuing"] or len(line) in WRAPPED_LINE_CHARS

    def breaks_within(self, masked: str, start: int, end: int) -> Iterator[int]:
        """Where a sentence starts with no stop before it: after an emoji, at a bullet, or at a list's next number."""
        last_item = None
        for found in _BREAK.finditer(masked, start, end) if _MAY_BREAK.search(masked, start, end) else ():
            if found["emoji"] and masked[max(start, found.start() - 3) : found.start()].strip().lower() != "i":
                yield found.end()
            elif found["bullet"] is not None:
                yield found.start()
            elif found["item"]:
                if last_item == int(found["item"]) - 1:
                    yield found.start()
                last_item = int(found["item"])


def _is_item(before: str, number: int) -> bool:
    return (
        before.rstrip().endswith(":") if number == 1 else re.search(rf"(?<![^\s:]){number - 1}\. ", before) is not None
    )
