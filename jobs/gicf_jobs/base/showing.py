"""Results for people, on standard output."""

import re
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console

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
