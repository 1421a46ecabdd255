"""Reviews made of several text columns, such as pros and cons. They travel as one text, joined by SEPARATOR."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Ints
from gicf_core.text.columns import Sentences

MARK = "\x1e"
"""ASCII's record separator. It is taken out of the cells, so it stands only between them."""
SEPARATOR = f"\n\n{MARK}"
"""The blank line ends a sentence for every splitter."""

_NOTHING = (
    r"^\W*(?:(?:there (?:was|is) |absolutely |really )?(?:nothing|none)"
    r"(?: (?:at all|really|much|so far|yet|bad|major|in particular|comes to mind|to (?:dislike|add|report|mention)"
    r"|to complain about|(?:that )?i can think of))*|no(?: (?:negatives?|complaints?|cons|issues?|comments?))?"
    r"|n/?a|nil|nope|not really|nichts|keine|rien|nada|niente|nulla|niets)\W*$"
)
"""A whole cell that says only "Nothing", "No complaints", "n/a" or the like."""
_ASKS_FOR_PRAISE = re.compile(r"(?<![a-z])(?:pros?|liked?|likes|positives?|best|love)(?![a-z])")
_NEGATED = re.compile(r"not|n['’]?t[\W_]|least")


def join(cells: Sequence[str]) -> str:
    """One review's text, from the cells of its text columns."""
    return cells[0] if len(cells) == 1 else SEPARATOR.join(cell.replace(MARK, " ") for cell in cells)


@dataclass(frozen=True)
class Fields:
    """Some joined reviews, taken apart again, to tell which field each sentence or clause came from."""

    names: Sequence[str]
    cells: pa.Array
    """Each review's cells, end to end."""
    starts: Ints
    """By review and field: where it starts in the joined text."""

    @classmethod
    def of(cls, reviews: pa.Array, names: Sequence[str]) -> "Fields":
        """Take apart reviews that were each joined from the columns `names`."""
        cells = pc.split_pattern(reviews, SEPARATOR).flatten()
        widths = pc.utf8_length(cells).to_numpy().reshape(len(reviews), len(names)) + len(SEPARATOR)
        return cls(names, cells, widths.cumsum(axis=1) - widths)

    def place(self, found: Sentences) -> dict[str, object]:
        """The columns that place each sentence or clause: its `field`, and its offsets within that."""
        reviews, fields = self._owners(found)
        field_starts = self.starts[reviews, fields]
        return {
            "field": pa.array(self.names).take(fields),
            "start_offset": found.starts - field_starts,
            "end_offset": found.ends - field_starts,
        }

    def non_answers(self, found: Sentences) -> NDArray[np.bool_]:
        """Marks the sentences of a cell that says only "Nothing". Where praise was asked for, that is an answer."""
        says_nothing = pc.match_substring_regex(self.cells, _NOTHING, ignore_case=True).to_numpy(zero_copy_only=False)
        asks_for_praise = np.array([_asks_for_praise(name) for name in self.names])
        is_non_answer: NDArray[np.bool_] = says_nothing.reshape(self.starts.shape) & ~asks_for_praise
        reviews, fields = self._owners(found)
        return is_non_answer[reviews, fields]

    def sizes(self, found: Sentences) -> Ints:
        """How many of the sentences or clauses each cell has."""
        reviews, fields = self._owners(found)
        return np.bincount(reviews * len(self.names) + fields, minlength=self.starts.size)

    def _owners(self, found: Sentences) -> tuple[Ints, Ints]:
        """The index of each sentence's review, and of its field."""
        reviews = np.repeat(np.arange(len(found.sizes)), found.sizes)
        fields_begun = (found.starts[:, None] >= self.starts[reviews]).sum(axis=1)
        return reviews, fields_begun - 1


def _asks_for_praise(column_name: str) -> bool:
    """True of "Pros" and "What did you like?", but not of "What did you like least?"."""
    name = column_name.lower()
    return bool(_ASKS_FOR_PRAISE.search(name)) and not _NEGATED.search(name)
