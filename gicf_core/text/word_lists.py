"""The word lists and cue patterns in `data/`. Each file starts by saying what it is for.

A model keeps its own copy of the splitter's lists and of its cues, and these count in its id, order included.
"""

from functools import cache
from importlib import resources


def read_lines(name: str) -> list[str]:
    """Return the lines of `data/NAME.txt`, without blank lines and comments. This also works inside a zip file."""
    content = (resources.files("gicf_core.text") / "data" / f"{name}.txt").read_text("utf-8")
    return [line for line in content.splitlines() if line.strip() and not line.startswith("#")]


def read_words(name: str) -> list[str]:
    """Return the words of `data/NAME.txt`, in the order in which they are written."""
    return " ".join(read_lines(name)).split()


def read_phrases(name: str) -> list[str]:
    """Return the words of `data/NAME.txt`, in which an underscore stands for a space."""
    return [word.replace("_", " ") for word in read_words(name)]


@cache
def function_words() -> frozenset[str]:
    """Return common English words that say nothing of a text's subject. "i'll" is there as "i" and "ll"."""
    words = read_words("sentence_starters") + read_words("function_words")
    return frozenset(" ".join(words).replace("'", " ").split())


@cache
def uninformative_words() -> frozenset[str]:
    """Return English words that do not say what a complaint is about: function words, intensifiers and verdicts.

    They are in lower case, with typographic apostrophes.
    """
    return frozenset(read_words("uninformative_words"))
