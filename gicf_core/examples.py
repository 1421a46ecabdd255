"""Model-written sentences, each with its kind. They teach what ratings cannot: what is a plain fact, and a request."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.units import KINDS

EVERYDAY = ("apps", "products", "services")
INDIRECT = ("absent_faults", "hashtags", "idioms", "sarcasm", "solved_problems")
OTHER_LANGUAGES = ("other_languages",)
"""The names of the files in `text/data/examples/`. All but the last are in English."""


@dataclass(frozen=True)
class Examples:
    """Some of the examples."""

    texts: list[str]
    kinds: Ints
    """For each text, an index into KINDS."""


def read_examples(names: Iterable[str], most: int | None = None) -> Examples:
    """The examples of these files, or `most` of them that are evenly spread. Each line is a kind, a tab and a text."""
    rows = []
    for name in names:
        content = (resources.files("gicf_core.text") / "data" / "examples" / f"{name}.tsv").read_text("utf-8")
        rows += [line.split("\t") for line in content.splitlines() if not line.startswith("#")]
    if most is not None and most < len(rows):
        rows = [rows[index] for index in np.linspace(0, len(rows) - 1, most, dtype=int)]
    return Examples([text for _, text in rows], np.array([KINDS.index(kind) for kind, _ in rows]))
