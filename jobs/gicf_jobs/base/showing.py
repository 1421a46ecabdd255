"""Results for people, on standard output."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show_line(line: str, style: str | None = None) -> None:
    """Print a line, with its control characters replaced so that a review's text cannot steer the terminal."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(_CONTROL_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", line), style=style)


def show_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print rows under a bold heading. Columns are as wide as their content: a cell cut short could not be copied."""
    widths = [max(map(cell_len, column)) for column in zip(heading, *rows, strict=True)]

    def aligned(row: Sequence[str]) -> str:
        padded_cells = [set_cell_size(cell, width) for cell, width in zip(row, widths, strict=True)]
        return "  ".join(padded_cells).rstrip()

    show_line(aligned(heading), "bold")
    for row in rows:
        show_line(aligned(row))
