"""Small files of labelled sentences: the UCI and SPOT formats, and any table with text and label columns."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.errors import InputError
from gicf_core.neutral import NEGATIVE, NEUTRAL, POSITIVE
from gicf_jobs.base.outputs import identity
from gicf_jobs.sources.small_tables import read_small_table, read_small_text

_CLASSES = {
    **dict.fromkeys(("negative", "neg", "-", "-1", "false"), NEGATIVE),
    **dict.fromkeys(("neutral", "neu"), NEUTRAL),
    **dict.fromkeys(("positive", "pos", "+", "1", "+1", "true"), POSITIVE),
}
_UCI_LINE = re.compile(r"([^\t]*)\t\s*([01])\s*")
_SPOT_HEADING = re.compile(r"\d+ \S+\s*")
_SPOT_LINE = re.compile(r"([-+0])\t(.*)", re.DOTALL)
_SENTENCE_END = " <s>"
_LABEL_COLUMNS = ("label", "sentiment", "polarity", "class")

Labelled = tuple[str, str, int, str]
"""Text, label as written, the review that it belongs to, and its place in the file."""


@dataclass(frozen=True)
class LabelledSentences:
    name: str
    """The file's stem, fit for a metric's name."""
    texts: list[str]
    classes: Ints
    groups: Ints
    """Each sentence's review, numbered from 0; its own number where the file has no reviews."""
    digest: str
    counts: Ints | None = None
    """For a SPOT file of clauses, how many each sentence has."""


def read_labelled_sentences(path: str) -> LabelledSentences:
    rows = _read_plain(path)
    if rows is None:
        table = read_small_table(path, _LABEL_COLUMNS)
        rows = [(text, label, number, place) for number, (text, label, place) in enumerate(table)]
    labels = [re.sub(r"(?<=\d)[.,]0+$", "", label.strip().lower()) for _, label, _, _ in rows]
    # 0 is negative beside 1 alone, and neutral beside a minus.
    known = _CLASSES | {"0": NEUTRAL if {"-", "-1", "+"} & set(labels) else NEGATIVE}
    for (text, written, _, place), label in zip(rows, labels, strict=True):
        if label not in known:
            raise InputError(f"{place}: the label '{written[:40]}' is not positive, neutral, negative, 0 or 1.")
        if not text.strip():
            raise InputError(f"{place}: the sentence is blank.")
    texts, classes = [" ".join(row[0].split()) for row in rows], [known[label] for label in labels]
    counts = None
    if any(ends := [text.endswith(_SENTENCE_END) for text in texts]):
        is_last = np.array(ends) | np.append(np.diff([row[2] for row in rows]) > 0, True)
        counts, texts = (
            np.diff(np.flatnonzero(is_last), prepend=-1),
            [text.removesuffix(_SENTENCE_END) for text in texts],
        )
    if len(set(classes)) < 2:
        raise InputError(f"{path}: sentences of at least two classes are needed.")
    name = re.sub(r"[^a-z0-9]+", "_", PurePosixPath(path).stem.lower()).strip("_") or "file"
    groups = np.unique([row[2] for row in rows], return_inverse=True)[1]
    return LabelledSentences(name, texts, np.array(classes), groups, identity([texts, classes]), counts)


def read_band_sentences(path: str) -> LabelledSentences:
    labelled = read_labelled_sentences(path)
    if NEUTRAL not in labelled.classes:
        raise InputError(f"{path} has no neutral sentences, so no band can be fitted to it. Set neutral.coverage.")
    return labelled


def _read_plain(path: str) -> list[Labelled] | None:
    """The rows of a UCI or SPOT file; None for any other kind."""
    # UCI sentences hold other line separators, so only line feeds end a line.
    lines = [(number, line) for number, line in enumerate(read_small_text(path).split("\n"), 1) if line.strip()]
    if len(lines) < 2:
        return None
    is_spot = bool(_SPOT_HEADING.fullmatch(lines[0][1]) and _SPOT_LINE.fullmatch(lines[1][1]))
    if not is_spot and not _UCI_LINE.fullmatch(lines[0][1]):
        return None
    rows, review = [], 0
    for number, line in lines:
        if is_spot and _SPOT_HEADING.fullmatch(line):
            review = number
        elif is_spot and (found := _SPOT_LINE.fullmatch(line)):
            rows.append((found[2], found[1], review, f"{path}:{number}"))
        elif not is_spot and (found := _UCI_LINE.fullmatch(line)):
            rows.append((found[1], found[2], number, f"{path}:{number}"))
        else:
            shape = "+, 0 or -, a tab and a sentence" if is_spot else "a sentence, a tab and 0 or 1"
            raise InputError(f"{path}:{number}: expected {shape}, as on the lines before.")
    return rows
