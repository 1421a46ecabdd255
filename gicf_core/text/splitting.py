"""Sentences with their offsets. A quick scan settles most boundaries, and the rules here decide the rest.

The rules read `masked`: the review with its markup blanked out, at the same length. A `candidate` is the match of a
stop or a line end in it, with the white space that follows as its group `gap`.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from gicf_core.arrays import Ints
from gicf_core.text.capitals import CapitalRules
from gicf_core.text.characters import CLOSERS, EMOJI, LINE_ENDS, OPENERS, SPACELESS_STOPS, STOPS
from gicf_core.text.columns import Sentences, Span, Texts, as_column, take_or_replace, utf8_of
from gicf_core.text.informal import InformalRules
from gicf_core.text.markup import Markup
from gicf_core.text.pieces import Pieces, ScanWords
from gicf_core.text.reading import as_read
from gicf_core.text.trailers import Trailers
from gicf_core.text.word_lists import read_words

# It opens with one character class, which lets the regex engine skip ordinary text quickly.
_CANDIDATE = re.compile(rf"[{STOPS}{LINE_ENDS}](?:(?<=[{STOPS}])[{STOPS}]*[{re.escape(CLOSERS)}]*)?(?P<gap>\s*)")
# The same, with ". . ." as one mark.
_INFORMAL_CANDIDATE = re.compile(
    rf"[{STOPS}{LINE_ENDS}](?:(?<=[{STOPS}])(?:[{STOPS}]|(?<=\.) \.(?!\w))*+[{re.escape(CLOSERS)}]*)?(?P<gap>\s*)"
)
_LINE_END = re.compile(f"[{LINE_ENDS}]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_CONTENT = re.compile(rf"[^\W_]|[{EMOJI}]|[:;]-?[()]")
"""What makes text worth a score: a letter, a digit, an emoji or a smiley."""
_LAST_WORD = re.compile(r"[\w.'’]*$")
_NEXT_WORD = re.compile(rf"[{re.escape(OPENERS)}]{{0,3}}([\w'’]{{0,30}})")
_LOOK_BACK_CHARS = 60
"""How much of the text before a stop the rules see, so that a long sentence takes linear time. Not tuned."""
MIN_SCANNED_BYTES = 20_000
"""The rules split less text than this before the compiled scan has loaded. A round number."""


def english_word_lists() -> dict[str, list[str]]:
    """Return the word lists that a new model is given, under the keys by which it stores them."""
    return {
        "titles": read_words("titles"),
        "abbreviations": read_words("abbreviations"),
        "lettered": read_words("before_letter_labels"),
        "starters": read_words("sentence_starters"),
        "suffixes": read_words("address_suffixes"),
        "lower_suffixes": read_words("address_suffixes") + read_words("lower_case_suffixes"),
        "numbered": read_words("before_numbers"),
        "unfinished": read_words("unfinished_line_ends"),
        "continuing": read_words("continuing_line_starts"),
        "last_words": read_words("last_words"),
        "trailers": read_words("trailers"),
    }


class Splitter:
    """Splits reviews into sentences. It is built from word lists that travel with the model, so it never drifts."""

    def __init__(self, words: Mapping[str, Sequence[str]] | None = None) -> None:
        self.words = words or english_word_lists()
        has_informal_lists = "continuing" in self.words  # A model of format 1 has none.
        self._informal = InformalRules(self.words) if has_informal_lists else None
        self._candidate = _INFORMAL_CANDIDATE if has_informal_lists else _CANDIDATE
        self.markup = Markup(informal=has_informal_lists)
        has_later_lists = "trailers" in self.words  # Models have had these since format 3.
        self._capitals = CapitalRules(self.words) if has_later_lists else None
        self._trailers = Trailers(self.words["trailers"], self.words["unfinished"]) if has_later_lists else None
        self._titles = frozenset(self.words["titles"])
        self._abbreviations = self._titles | frozenset(self.words["abbreviations"])
        self._starters = frozenset(self.words["starters"])

    def as_read(self, sentences: Texts) -> pa.Array:
        """Return sentences as the encoder should read them: without markup, and with garbled text repaired."""
        return as_read(as_column(sentences), self.markup, informal=self._informal is not None)

    def split_all(self, reviews: Texts) -> Sentences:
        """Split many reviews. The result is what `split` gives for each, several times sooner.

        The quick scan cuts them into pieces. Most pieces are one sentence, and only the others meet the full rules.
        """
        originals = as_column(reviews)
        reviews = self._trailers.strip_all(originals) if self._trailers else originals
        content, offsets = utf8_of(reviews)
        pieces = self._cut_into_pieces(content, offsets)
        texts_and_gaps = pieces.texts_and_gaps(content, offsets[-1])

        unsettled = np.flatnonzero(pieces.settled == 0)
        sentence_counts = np.ones(len(pieces.settled), dtype=np.int64)
        unsettled_texts = texts_and_gaps.take(2 * unsettled).to_pylist()
        needed_reviews, places = np.unique(pieces.reviews[unsettled], return_inverse=True)
        wholes = reviews.take(needed_reviews).to_pylist()
        spans_by_piece = [
            self._split_piece(text, wholes[place]) for text, place in zip(unsettled_texts, places.tolist(), strict=True)
        ]
        sentence_counts[unsettled] = [len(spans) for spans in spans_by_piece]
        spans = [span for piece_spans in spans_by_piece for span in piece_spans]

        # Each sentence starts as a copy of its piece, and those from unsettled pieces then take their spans.
        piece_of_sentence = np.repeat(np.arange(len(sentence_counts)), sentence_counts)
        has_span = pieces.settled[piece_of_sentence] == 0
        starts = pieces.starts[piece_of_sentence]
        ends = pieces.ends[piece_of_sentence]
        piece_starts = starts[has_span]
        starts[has_span] = piece_starts + [start for start, _, _ in spans]
        ends[has_span] = piece_starts + [end for _, end, _ in spans]
        texts = take_or_replace(texts_and_gaps, 2 * piece_of_sentence, has_span, [text for _, _, text in spans])
        sizes = np.bincount(pieces.reviews[piece_of_sentence], minlength=len(offsets) - 1)
        return Sentences(sizes, starts, ends, texts, originals)

    def _cut_into_pieces(self, content: Ints, offsets: Ints) -> Pieces:
        """Run the quick scan over the reviews' bytes, unless there are too few to repay loading it."""
        if offsets[-1] - offsets[0] < MIN_SCANNED_BYTES:
            return Pieces.whole_reviews(offsets)
        from gicf_core.text import scanning  # It imports numba.

        words = ScanWords(
            doubtful=self._abbreviations.union(self.words["suffixes"], self.words.get("numbered", ())),
            titles=self._titles,
            continuing=frozenset(self.words.get("continuing", ())),
            starters=self._starters,
            last_words=frozenset(self.words.get("last_words", ())),
        )
        return scanning.cut(content, offsets, words, informal=self._informal is not None)

    def split(self, text: str) -> list[Span]:
        """Split one review by the full rules, and return each sentence's start, end and cleaned text."""
        review = self._trailers.strip(text) if self._trailers else text
        return self._split_piece(review, review)

    def _split_piece(self, text: str, review: str) -> list[Span]:
        """As `split`, for a piece of a review. The whole `review` shows whether its writer uses capitals."""
        masked = self.markup.mask(text)
        bounds: list[tuple[int, int]] = []
        start = len(masked) - len(masked.lstrip())
        for candidate in self._candidate.finditer(masked, start):
            if self._ends_sentence(masked, start, candidate) and not self._goes_on(masked, start, candidate, review):
                self._add_sentences(bounds, masked, start, candidate.start("gap"))
                start = candidate.end()
        self._add_sentences(bounds, masked, start, len(masked))
        return [(first, end, self.markup.clean(text[first:end])) for first, end in bounds]

    def _add_sentences(self, bounds: list[tuple[int, int]], masked: str, start: int, end: int) -> None:
        """Append to `bounds` the start and end of each sentence between two stops. There is usually one.

        Stray punctuation, as in "Well . . .", joins the sentence before it, and by the informal rules so do emoji.
        """
        inner_breaks = self._informal.breaks_within(masked, start, end) if self._informal else ()
        needed_to_stand_alone = _LETTER_OR_DIGIT if self._informal else _CONTENT
        for first, following in pairwise([start, *inner_breaks, end]):
            sentence = masked[first:following].rstrip()
            if not sentence:
                continue
            if bounds and not needed_to_stand_alone.search(sentence):
                previous_start, previous_end = bounds[-1]
                if first == previous_end + 1 and masked[previous_end] == " ":
                    bounds[-1] = (previous_start, first + len(sentence))
                    continue
            if _CONTENT.search(sentence):
                bounds.append((first, first + len(sentence)))

    def _ends_sentence(self, masked: str, start: int, candidate: re.Match[str]) -> bool:
        """Whether this stop or line end finishes the sentence that began at `start`."""
        mark = masked[candidate.start() : candidate.start("gap")]
        if self._informal and mark in LINE_ENDS and self._informal.is_wrapped(masked, start, candidate):
            return False
        if mark[0] in SPACELESS_STOPS or _LINE_END.search(candidate[0]) or candidate.end() == len(masked):
            return True

        before = masked[max(start, candidate.start() - _LOOK_BACK_CHARS) : candidate.start()]
        next_word = _group_or_empty(_NEXT_WORD.match(masked, candidate.end()), 1)
        if self._informal:
            decision = self._informal.ends_sentence(masked, before, candidate, next_word)
            if decision is not None:
                return decision

        is_glued = not candidate["gap"]  # No space follows, as in "It died.Support was rude".
        last_chunk = before.rpartition(" ")[2]
        if is_glued and (not next_word[:1].isupper() or "://" in last_chunk or "www." in last_chunk):
            return False
        if "!" in mark or "?" in mark:
            return not (mark[-1] in CLOSERS and next_word[:1].islower())  # "Why?" he asked.
        if mark.rstrip(CLOSERS) != ".":  # An ellipsis.
            return self._is_typical_first_word(next_word)
        return self._full_stop_ends_sentence(before, last_chunk, next_word, is_glued)

    def _goes_on(self, masked: str, start: int, candidate: re.Match[str], review: str) -> bool:
        """Whether a sentence with a capital goes on after all, because no capital follows this stop."""
        has_more_on_line = candidate["gap"] and not _LINE_END.search(candidate[0]) and candidate.end() < len(masked)
        if not self._capitals or not has_more_on_line or masked[start].islower():
            return False
        before = masked[max(start, candidate.start() - _LOOK_BACK_CHARS) : candidate.start()]
        mark = masked[candidate.start() : candidate.start("gap")]
        after = masked[candidate.end() : candidate.end() + _LOOK_BACK_CHARS]
        return mark[0] not in SPACELESS_STOPS and self._capitals.goes_on(review, before, mark, after)

    def _full_stop_ends_sentence(self, before: str, last_chunk: str, next_word: str, is_glued: bool) -> bool:
        """Whether a single dot is a full stop, and not part of a title, list number, address, abbreviation or initial.

        `before` is the text up to the dot, and `last_chunk` the part of it after its last space.
        """
        word = _group_or_empty(_LAST_WORD.search(last_chunk), 0).lstrip(".'’").lower()
        is_list_number = word.isdigit() and len(word) < 3 and word == before
        if word in self._titles or is_list_number:
            return False
        if is_glued and (next_word.lower() in self.words["suffixes"] or len(word) == len(next_word) == 1):
            return False  # "Shop.Com" or "U.S".

        is_letter = len(word) == 1 and word.isalpha()
        if is_letter and not is_glued:
            earlier_words = before[: -len(last_chunk)].lower().split()
            if word == "i" or (earlier_words and earlier_words[-1] in self.words["lettered"]):
                return True  # "So do I." or "vitamin D."
        if word in self._abbreviations or ("." in word and _is_dotted_abbreviation(word)):
            return self._is_typical_first_word(next_word)
        if is_letter:  # An initial, unless what follows cannot be a name.
            return _starts_without_case(next_word) or self._is_typical_first_word(next_word)
        return True

    def _is_typical_first_word(self, word: str) -> bool:
        """Whether the word has a capital that it would seldom have inside a sentence.

        This is Punkt's orthographic rule (Kiss and Strunk, 2006).
        """
        stem = word.replace("’", "'").partition("'")[0]
        return word[:1].isupper() and stem.lower() in self._starters


def _is_dotted_abbreviation(word: str) -> bool:
    """Whether the word is one or two letters between each pair of dots, as "u.s" and "ph.d" are."""
    return all(0 < len(part) < 3 and part.isalpha() for part in word.split("."))


def _starts_without_case(word: str) -> bool:
    """Whether the word starts with a digit or a letter of a script that has no capitals."""
    if not word or word[0] in "'’":
        return False
    return not word[0].isupper() and not word[0].islower()


def _group_or_empty(match: re.Match[str] | None, group: int) -> str:
    return match[group] if match else ""
