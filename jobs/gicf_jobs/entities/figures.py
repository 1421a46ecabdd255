"""Pictures after the paper's figures 4 to 6: contexts in order of the sentiment towards one name, beside others."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gicf_core.arrays import Floats

Rows = Sequence[Mapping[str, Any]]

LABEL_CHARS = 32
WIDTH_INCHES = 9
FRAME_INCHES = 1.7
"""The height of the legend, the titles and the axis."""
MARKER_INCHES = 0.14
MARKER_SPACING = 0.2
"""The distance between two entities' markers, as a share of the distance between two contexts."""
_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"), ("#cc79a7", "D"))
"""Okabe and Ito's colours, which colour-blind readers can tell apart, each with its own shape."""


def context_label(context: str | None) -> str:
    """A context as it is shown in a picture or a printed table."""
    return "(blank)" if context is None else _label(context)


def draw_entity(names: Sequence[str], contexts: Sequence[str | None], rows: Rows, by: str) -> bytes:
    """A PNG of the first few `names`' scores, with `contexts` from top to bottom. `rows` are the entities table's."""
    rows_by_pair = {(row["context"], row["entity"]): row for row in rows}
    names = names[: len(_STYLES)]
    height = FRAME_INCHES + MARKER_INCHES * (len(names) + 0.5) * len(contexts)
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    mention_axes, refit_axes = figure.subplots(1, 2, sharey=True)

    markers = []
    for index, name in enumerate(names):
        colour, shape = _STYLES[index]
        own_rows = [rows_by_pair[context, name] for context in contexts]
        heights = np.arange(len(contexts)) + MARKER_SPACING * (index - (len(names) - 1) / 2)
        interval = (_column(own_rows, "mention_low"), _column(own_rows, "mention_high"))
        mention_axes.hlines(heights, *interval, color=colour, alpha=0.5)
        mention_axes.plot(_column(own_rows, "mention_score"), heights, shape, color=colour, clip_on=False)
        markers += refit_axes.plot(_column(own_rows, "refit_score"), heights, shape, color=colour, clip_on=False)
    _frame(mention_axes, "Mentions: mean and 95% interval", len(contexts))
    _frame(refit_axes, "Mentions after the refit", len(contexts))

    # Names are the user's text: dollar signs in them are not mathematics.
    mention_axes.set_yticks(range(len(contexts)), [context_label(context) for context in contexts], parse_math=False)
    mention_axes.set_ylabel(_label(by), parse_math=False)
    legend = figure.legend(markers, [""] * len(names), loc="outside upper center", ncols=len(names), frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_label(name), parse_math=False)
    return _as_png(figure)


def _label(text: str) -> str:
    """The text on one line, cut to LABEL_CHARS."""
    plain = "".join(char if char.isprintable() else " " for char in text)
    return plain if len(plain) <= LABEL_CHARS else f"{plain[: LABEL_CHARS - 1]}…"


def _column(rows: Rows, name: str) -> Floats:
    """A null becomes NaN, which is not drawn."""
    return np.array([row[name] for row in rows], dtype=float)


def _frame(axes: Axes, title: str, context_count: int) -> None:
    """Scores from 0 to 1 across, with a line at 0.5, and the contexts downwards."""
    axes.set(xlim=(0, 1), ylim=(context_count - 0.5, -0.5), title=title, xlabel="negative to positive")
    axes.axvline(0.5, color="grey", linestyle=":")
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _as_png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        # The default font lacks many scripts. It draws boxes for them, and the table has the names in full.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
