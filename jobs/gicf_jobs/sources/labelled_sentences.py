"""Small files of labelled sentences: any table with text and label columns, and the formats of two public sets.

UCI (Kotzias et al., 2015) has a sentence, a tab and 0 or 1 on each line. SPOT (Angelidis and Lapata, 2018) has a
heading for each review, and then +, 0 or -, a tab and a sentence or clause on each line.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.errors import InputError
from gicf_core.neutral import NEGATIVE, NEUTRAL, POSITIVE
from gicf_jobs.base.outputs import identity
from gicf_jobs.sources.small_tables import read_small_table, read_small_text

_CLASS_BY_LABEL = {
    **dict.fromkeys(("negative", "neg", "-", "-1", "false"), NEGATIVE),
    **dict.fromkeys(("neutral", "neu"), NEUTRAL),
    **dict.fromkeys(("positive", "pos", "+", "1", "+1", "true"), POSITIVE),
}
_LABEL_COLUMNS = ("label", "sentiment", "polarity", "class")
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0+$")
_UCI_LINE = re.compile(r"(?P<text>[^\t]*)\t\s*(?P<label>[01])\s*")
_SPOT_HEADING = re.compile(r"\d+ \S+\s*")
_SPOT_LINE = re.compile(r"(?P<label>[-+0])\t(?P<text>.*)", re.DOTALL)
_SPOT_SENTENCE_END = " <s>"
"""In a SPOT file of clauses, this follows the last clause of each sentence."""


class _LabelledLine(NamedTuple):
    """A sentence and its label as the file has them."""

    text: str
    label: str
    review: int
    """A number that the sentences of one review share, and that rises through the file."""
    place: str
    """Its file and line, for a message."""


@dataclass(frozen=True)
class LabelledSentences:
    """Sentences with their true classes, for measuring a model or for setting its neutral band."""

    name: str
    """The file's stem, fit for a metric's name."""
    texts: list[str]
    classes: Ints
    groups: Ints
    """Each sentence's review, numbered from 0; its own number where the file has no reviews."""
    digest: str
    """Changes with the texts and the classes."""
    counts: Ints | None = None
    """For a SPOT file of clauses, how many each sentence has."""


def read_labelled_sentences(path: str) -> LabelledSentences:
    """Read a file of labelled sentences in any of the formats. It must hold at least two classes."""
    lines = _read_uci_or_spot(path)
    if lines is None:
        rows = read_small_table(path, _LABEL_COLUMNS)
        lines = [_LabelledLine(row.text, row.value, number, row.place) for number, row in enumerate(rows)]
    classes = _checked_classes(lines)
    if len(set(classes)) < 2:
        raise InputError(f"{path}: sentences of at least two classes are needed.")

    _, groups = np.unique([line.review for line in lines], return_inverse=True)
    marked_texts = [" ".join(line.text.split()) for line in lines]
    texts = [text.removesuffix(_SPOT_SENTENCE_END) for text in marked_texts]
    return LabelledSentences(
        name=re.sub(r"[^a-z0-9]+", "_", PurePosixPath(path).stem.lower()).strip("_") or "file",
        texts=texts,
        classes=np.array(classes),
        groups=groups,
        digest=identity([texts, classes]),
        counts=_clauses_per_sentence(marked_texts, groups),
    )


def read_band_sentences(path: str) -> LabelledSentences:
    """Read labelled sentences to fit the neutral band to, which needs some neutral ones."""
    labelled = read_labelled_sentences(path)
    if NEUTRAL not in labelled.classes:
        raise InputError(f"{path} has no neutral sentences, so no band can be fitted to it. Set neutral.coverage.")
    return labelled


def _checked_classes(lines: Sequence[_LabelledLine]) -> list[int]:
    """Return each line's class, or raise at an unknown label or a blank sentence.

    The label 0 is negative in a file of 0 and 1, and neutral in one that also has signs.
    """
    labels = [_ZERO_DECIMALS.sub("", line.label.strip().lower()) for line in lines]
    has_signs = not {"-", "-1", "+"}.isdisjoint(labels)
    class_by_label = _CLASS_BY_LABEL | {"0": NEUTRAL if has_signs else NEGATIVE}
    for line, label in zip(lines, labels, strict=True):
        if label not in class_by_label:
            raise InputError(f"{line.place}: the label '{line.label[:40]}' is not positive, neutral, negative, 0 or 1.")
        if not line.text.strip():
            raise InputError(f"{line.place}: the sentence is blank.")
    return [class_by_label[label] for label in labels]


def _clauses_per_sentence(marked_texts: Sequence[str], reviews: Ints) -> Ints | None:
    """Count each sentence's clauses by SPOT's end marks and the ends of reviews. None if no text has such a mark."""
    is_marked = np.array([text.endswith(_SPOT_SENTENCE_END) for text in marked_texts])
    if not is_marked.any():
        return None
    ends_review = np.append(np.diff(reviews) > 0, True)
    return np.diff(np.flatnonzero(is_marked | ends_review), prepend=-1)


def _read_uci_or_spot(path: str) -> list[_LabelledLine] | None:
    """Return the labelled lines of a UCI or SPOT file, which its first two lines show it to be; None for any other."""
    # UCI sentences hold other line separators, so only line feeds end a line.
    all_lines = read_small_text(path).split("\n")
    lines = {number: line for number, line in enumerate(all_lines, 1) if line.strip()}
    if len(lines) < 2:
        return None
    first, second, *_ = lines.values()
    if _SPOT_HEADING.fullmatch(first) and _SPOT_LINE.fullmatch(second):
        return _parse_spot(path, lines)
    if _UCI_LINE.fullmatch(first):
        return _parse_uci(path, lines)
    return None


def _parse_uci(path: str, lines: dict[int, str]) -> list[_LabelledLine]:
    """Parse a UCI file's lines, given by number. Each sentence counts as a review of its own."""
    labelled = []
    for number, line in lines.items():
        found = _UCI_LINE.fullmatch(line)
        if not found:
            raise InputError(f"{path}:{number}: expected a sentence, a tab and 0 or 1, as on the lines before.")
        labelled.append(_LabelledLine(found["text"], found["label"], number, f"{path}:{number}"))
    return labelled


def _parse_spot(path: str, lines: dict[int, str]) -> list[_LabelledLine]:
    """Parse a SPOT file's lines, given by number. A review is known by the number of its heading's line."""
    labelled = []
    review = 0
    for number, line in lines.items():
        if _SPOT_HEADING.fullmatch(line):
            review = number
            continue
        found = _SPOT_LINE.fullmatch(line)
        if not found:
            raise InputError(f"{path}:{number}: expected +, 0 or -, a tab and a sentence, as on the lines before.")
        labelled.append(_LabelledLine(found["text"], found["label"], review, f"{path}:{number}"))
    return labelled
