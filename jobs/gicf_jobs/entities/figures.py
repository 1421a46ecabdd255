"""The paper's figures 4 to 6: contexts in order of the sentiment towards one name, beside the other names."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

Rows = Sequence[Mapping[str, Any]]

LABEL_CHARS = 32
# Okabe and Ito's colours, which colour-blind readers can tell apart, each with its own shape.
_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"), ("#cc79a7", "D"))


def context_label(context: str | None) -> str:
    return "(blank)" if context is None else _label(context)


def _label(text: str) -> str:
    plain = "".join(char if char.isprintable() else " " for char in text)
    return plain if len(plain) <= LABEL_CHARS else f"{plain[: LABEL_CHARS - 1]}…"


def draw_entity(names: Sequence[str], contexts: Sequence[str | None], rows: Rows, by: str) -> bytes:
    """A PNG about the first of `names`, with the contexts from top to bottom."""
    found = {(row["context"], row["entity"]): row for row in rows}
    names = names[: len(_STYLES)]
    figure = Figure(figsize=(9, 1.7 + 0.14 * (len(names) + 0.5) * len(contexts)), layout="constrained")
    mention, refit = figure.subplots(1, 2, sharey=True)
    markers = []
    for index, (name, (colour, shape)) in enumerate(zip(names, _STYLES, strict=False)):
        columns = ("refit_score", "mention_score", "mention_low", "mention_high")
        table = np.array([[found[context, name][column] for column in columns] for context in contexts], dtype=float)
        heights = np.arange(len(contexts)) + 0.2 * (index - (len(names) - 1) / 2)
        markers += refit.plot(table[:, 0], heights, shape, color=colour, clip_on=False)
        mention.hlines(heights, table[:, 2], table[:, 3], color=colour, alpha=0.5)
        mention.plot(table[:, 1], heights, shape, color=colour, clip_on=False)
    for axes, title in ((refit, "Refit: the score of the name alone"), (mention, "Mentions: mean and 95% interval")):
        axes.set(xlim=(0, 1), ylim=(len(contexts) - 0.5, -0.5), title=title, xlabel="negative to positive")
        axes.axvline(0.5, color="grey", linestyle=":")
        axes.grid(axis="y", alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)

    # Names are the user's text: dollar signs in them are not mathematics.
    mention.set_yticks(range(len(contexts)), [context_label(context) for context in contexts], parse_math=False)
    mention.set_ylabel(_label(by), parse_math=False)
    legend = figure.legend(markers, [""] * len(names), loc="outside upper center", ncols=len(names), frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_label(name), parse_math=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()
