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
SEPARATOR = f"\n\n{MARK}"
"""The blank line ends a sentence for every splitter."""

_NOTHING = (
    r"^\W*(?:(?:there (?:was|is) |absolutely |really )?(?:nothing|none)"
    r"(?: (?:at all|really|much|so far|yet|bad|major|in particular|comes to mind|to (?:dislike|add|report|mention)"
    r"|to complain about|(?:that )?i can think of))*|no(?: (?:negatives?|complaints?|cons|issues?|comments?))?"
    r"|n/?a|nil|nope|not really|nichts|keine|rien|nada|niente|nulla|niets)\W*$"
)
_ASKS_FOR_PRAISE = re.compile(r"(?<![a-z])(?:pros?|liked?|likes|positives?|best|love)(?![a-z])")
_NEGATED = re.compile(r"not|n['’]?t[\W_]|least")


def join(cells: Sequence[str]) -> str:
    return cells[0] if len(cells) == 1 else SEPARATOR.join(cell.replace(MARK, " ") for cell in cells)


@dataclass(frozen=True)
class Fields:
    """The columns of some joined reviews."""

    names: Sequence[str]
    cells: pa.Array
    starts: Ints
    """By review and field: where it starts in the joined text."""

    @classmethod
    def of(cls, reviews: pa.Array, names: Sequence[str]) -> "Fields":
        cells = pc.split_pattern(reviews, SEPARATOR).flatten()
        widths = pc.utf8_length(cells).to_numpy().reshape(len(reviews), len(names)) + len(SEPARATOR)
        return cls(names, cells, widths.cumsum(axis=1) - widths)

    def place(self, found: Sentences) -> dict[str, object]:
        """Each item's `field`, and its offsets within it."""
        reviews, fields = self._owners(found)
        shift = self.starts[reviews, fields]
        offsets = {"start_offset": found.starts - shift, "end_offset": found.ends - shift}
        return {"field": pa.array(self.names).take(fields), **offsets}

    def non_answers(self, found: Sentences) -> NDArray[np.bool_]:
        """The items of a field that says only "Nothing", which is a complaint only where praise was asked for."""
        reviews, fields = self._owners(found)
        is_nothing = pc.match_substring_regex(self.cells, _NOTHING, ignore_case=True).to_numpy(zero_copy_only=False)
        wants_praise = [
            bool(_ASKS_FOR_PRAISE.search(name)) and not _NEGATED.search(name) for name in map(str.lower, self.names)
        ]
        marked: NDArray[np.bool_] = is_nothing.reshape(self.starts.shape) & ~np.array(wants_praise)
        return marked[reviews, fields]

    def _owners(self, found: Sentences) -> tuple[Ints, Ints]:
        reviews = np.repeat(np.arange(len(found.sizes)), found.sizes)
        return reviews, (found.starts[:, None] >= self.starts[reviews]).sum(axis=1) - 1
