"""Results for people, on standard output."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console

# Blue and orange stay apart for colour-blind readers.
_STYLES = {"positive": "dodger_blue1", "neutral": None, "negative": "dark_orange"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show_line(line: str, style: str | None = None) -> None:
    """A review's text must not steer the terminal."""
    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(_CONTROL.sub("\ufffd", line), style=style)


def show_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Columns are as wide as their content: a cell that is cut short could not be copied."""
    widths = [max(map(cell_len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        show_line("  ".join(cells).rstrip(), "bold" if row is heading else None)


def show_review(sentences: Sequence[Mapping[str, Any]]) -> None:
    for row in sentences:
        show_line(f"{row['score']:.3f}  {row['label']:<8}  {row['sentence']}", _STYLES[row["label"]])
    show_line(f"{sentences[0]['review_score']:.3f}  review")
