"""Sentences with their offsets. A quick scan settles most boundaries, and rules decide the rest."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Ints
from gicf_core.text import english
from gicf_core.text.characters import CLOSERS, EMOJI, LINE_ENDS, OPENERS, SPACELESS_STOPS, STOPS
from gicf_core.text.columns import Sentences, Texts, as_column, utf8_of
from gicf_core.text.informal import InformalRules
from gicf_core.text.markup import Markup
from gicf_core.text.reading import as_read

Span = tuple[int, int, str]
"""Start and end in code points of the original text, and the cleaned sentence."""

# It opens with one character class, which lets the regex engine skip ordinary text quickly.
_CANDIDATE = re.compile(rf"[{STOPS}{LINE_ENDS}](?:(?<=[{STOPS}])[{STOPS}]*[{re.escape(CLOSERS)}]*)?(\s*)")
# The same, with ". . ." as one mark.
_INFORMAL_CANDIDATE = re.compile(
    rf"[{STOPS}{LINE_ENDS}](?:(?<=[{STOPS}])(?:[{STOPS}]|(?<=\.) \.(?!\w))*+[{re.escape(CLOSERS)}]*)?(\s*)"
)
_LINE_END = re.compile(f"[{LINE_ENDS}]")
_CONTENT = re.compile(rf"[^\W_]|[{EMOJI}]|[:;]-?[()]")
_WORD = re.compile(r"[^\W_]")
_LAST_WORD = re.compile(r"[\w.'’]*$")
_NEXT_WORD = re.compile(rf"[{re.escape(OPENERS)}]{{0,3}}([\w'’]{{0,30}})")
_CONTEXT_CHARS = 60
MIN_SCANNED_BYTES = 20_000
"""Less text is split before the compiled scan has loaded."""


class Splitter:
    """Built from word lists that travel with the model."""

    def __init__(self, words: Mapping[str, Sequence[str]] | None = None) -> None:
        self.words = words or {
            "titles": english.TITLES.split(),
            "abbreviations": f"{english.ABBREVIATIONS} {english.UNITS}".split(),
            "lettered": english.LETTERED.split(),
            "starters": english.STARTERS.split(),
            "suffixes": english.SUFFIXES.split(),
            "lower_suffixes": f"{english.SUFFIXES} {english.MORE_SUFFIXES}".split(),
            "numbered": english.NUMBERED.split(),
            "unfinished": english.UNFINISHED.split(),
            "continuing": english.CONTINUING.split(),
        }
        self._informal = InformalRules(self.words) if "continuing" in self.words else None
        self.markup = Markup(informal=bool(self._informal))
        self._titles = frozenset(self.words["titles"])
        self._doubtful = self._titles | frozenset(self.words["abbreviations"])
        self._starters = frozenset(self.words["starters"])

    def as_read(self, sentences: Texts) -> pa.Array:
        return as_read(as_column(sentences), self.markup, bool(self._informal))

    def split_all(self, reviews: Texts) -> Sentences:
        """What `split` gives for each review, several times sooner."""
        text, limits = utf8_of(reviews)
        owners, first_bytes, end_bytes, starts, ends, settled = self._cut(text, limits).T
        bounds, content = np.column_stack([first_bytes, end_bytes]).ravel(), pa.py_buffer(text)
        # A view in which the even items are the pieces, and the odd ones the gaps between them.
        view = pa.LargeStringArray.from_buffers(len(bounds), pa.py_buffer(np.append(bounds, limits[-1])), content)
        unsettled = np.flatnonzero(settled == 0)
        found = [self.split(piece) for piece in view.take(2 * unsettled).to_pylist()]
        spans = [span for each in found for span in each]

        counts = settled.copy()
        counts[unsettled] = [len(each) for each in found]
        pieces = np.repeat(np.arange(len(counts)), counts)
        starts, ends, picks, by_rules = starts[pieces], ends[pieces], 2 * pieces, settled[pieces] == 0
        ends[by_rules] = starts[by_rules] + [span[1] for span in spans]
        starts[by_rules] = starts[by_rules] + [span[0] for span in spans]
        picks[by_rules] = len(view) + np.arange(len(spans))
        texts = pa.concat_arrays([view, as_column([span[2] for span in spans])]).take(picks)
        return Sentences(
            np.bincount(owners[pieces], minlength=len(limits) - 1), starts, ends, texts, as_column(reviews)
        )

    def _cut(self, text: Ints, limits: Ints) -> Ints:
        if limits[-1] - limits[0] < MIN_SCANNED_BYTES:  # Each review is one piece, and unsettled.
            reviews = np.arange(len(limits) - 1)
            return np.column_stack([reviews, limits[:-1], limits[1:], *[0 * reviews] * 3])
        from gicf_core.text import scanning

        doubtful = self._doubtful.union(self.words["suffixes"], self.words.get("numbered", ()))
        return scanning.cut(text, limits, doubtful, self._titles, bool(self._informal))

    def split(self, text: str) -> list[Span]:
        masked = self.markup.mask(text)
        bounds: list[tuple[int, int]] = []
        start = len(masked) - len(masked.lstrip())
        for candidate in (_INFORMAL_CANDIDATE if self._informal else _CANDIDATE).finditer(masked, start):
            if self._ends_sentence(masked, start, candidate):
                self._add(bounds, masked, start, candidate.start(1))
                start = candidate.end()
        self._add(bounds, masked, start, len(masked))
        return [(first, end, self.markup.clean(text[first:end])) for first, end in bounds]

    def _add(self, bounds: list[tuple[int, int]], masked: str, start: int, end: int) -> None:
        breaks = self._informal.breaks_within(masked, start, end) if self._informal else ()
        for first, following in pairwise([start, *breaks, end]):
            piece = masked[first:following].rstrip()
            follows = bool(piece and bounds and first - bounds[-1][1] == 1 and masked[first - 1] == " ")
            # Stray punctuation, as in "Well . . .", belongs to the sentence before it, and so do a few emoji.
            if follows and not (_WORD if self._informal else _CONTENT).search(piece):
                bounds[-1] = (bounds[-1][0], first + len(piece))
            elif _CONTENT.search(piece):
                bounds.append((first, first + len(piece)))

    def _ends_sentence(self, masked: str, start: int, candidate: re.Match[str]) -> bool:
        mark, gap = masked[candidate.start() : candidate.start(1)], candidate[1]
        if self._informal and mark in LINE_ENDS and self._informal.is_wrapped(masked, start, candidate):
            return False
        if mark[0] in SPACELESS_STOPS or _LINE_END.search(candidate[0]) or candidate.end() == len(masked):
            return True
        before = masked[max(start, candidate.start() - _CONTEXT_CHARS) : candidate.start()]
        following = _matched(_NEXT_WORD.match(masked, candidate.end()), 1)
        if self._informal and (ruled := self._informal.ends_sentence(masked, before, candidate, following)) is not None:
            return ruled
        chunk = before.rpartition(" ")[2]
        if not gap and (not following[:1].isupper() or "://" in chunk or "www." in chunk):
            return False
        if "!" in mark or "?" in mark:
            return not (mark[-1] in CLOSERS and following[:1].islower())  # "Why?" he asked.
        if mark.rstrip(CLOSERS) != ".":
            return self._is_starter(following)

        written = _matched(_LAST_WORD.search(chunk), 0).lstrip(".'’")
        word = written.lower()
        if word in self._titles or (word.isdigit() and len(word) < 3 and word == before):
            return False  # A title, or the number of a list item.
        if not gap and (following.lower() in self.words["suffixes"] or len(word) == len(following) == 1):
            return False
        is_letter = len(word) == 1 and word.isalpha()
        if is_letter and gap:
            earlier = before[: -len(chunk)].lower().split()[-1:]
            if word == "i" or (earlier and earlier[0] in self.words["lettered"]):
                return True
        is_dotted = "." in word and all(0 < len(part) < 3 and part.isalpha() for part in word.split("."))
        if word in self._doubtful or is_dotted:
            return self._is_starter(following)
        # An initial goes on before any other word that has a case.
        is_caseless = following[:1] not in "'’" and not following[0].isupper() and not following[0].islower()
        return not is_letter or is_caseless or self._is_starter(following)

    def _is_starter(self, word: str) -> bool:
        """Punkt's orthographic rule (Kiss and Strunk, 2006): a capital on a word that seldom has one elsewhere."""
        return word[:1].isupper() and word.replace("’", "'").partition("'")[0].lower() in self._starters


def _matched(match: re.Match[str] | None, group: int) -> str:
    return match[group] if match else ""
