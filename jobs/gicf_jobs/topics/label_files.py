"""The files that hold labels: to_label.csv as gicf writes it, and any table of labels as people save it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from gicf_core.errors import InputError
from gicf_core.topics.labels import SEPARATOR
from gicf_jobs.base.outputs import identity
from gicf_jobs.sources.small_tables import read_small_records

SAMPLE_FILE = "to_label.csv"
SAMPLE_COLUMNS = ("review_id", "text", "suggested", "problems")
CELL_CHARS = 30_000
"""Excel holds at most 32,767 characters in a cell."""
_ID_COLUMNS = ("reviewid", "id")
_FORMULA = re.compile(r"[\s\x00-\x1f\u200b-\u200f\ufeff]*[=+\-@＝＋－＠]|[\t\r\n]")
"""How a cell starts that a spreadsheet would run."""


@dataclass(frozen=True)
class LabelsTable:
    """A table of labels, with every column as the user saved it."""

    path: str
    columns: list[str]
    rows: list[dict[str, str]]
    id_column: str
    problems_column: str

    @classmethod
    def read(cls, path: str) -> Self:
        """Read a CSV, workbook, JSON or Parquet file, or raise an InputError that says which column it lacks."""
        rows = read_small_records(path)
        columns = list(dict.fromkeys(name for row in rows for name in row)) or list(SAMPLE_COLUMNS)
        by_letters = {re.sub(r"[\W_]", "", name.lower()): name for name in columns}
        problems_column = by_letters.pop("problems", None)
        id_columns = [by_letters[name] for name in _ID_COLUMNS if name in by_letters]
        if not id_columns and len(by_letters) == 1:
            id_columns = list(by_letters.values())
        if not (problems_column and id_columns):
            raise InputError(f"{path} needs the columns review_id and problems. It has: {', '.join(columns)}.")
        return cls(path, columns, rows, id_columns[0], problems_column)

    def review_ids(self, sample: Mapping[str, str]) -> list[str]:
        """Return each row's review id. `sample` has the `text_digest` of each review that gicf put in to_label.csv.

        A spreadsheet saves the id 007 as 7, and a long one as 1.2E+17. So a row of to_label.csv is known by its text.
        """
        written = [self._written_id(row) for row in self.rows]
        digests = [text_digest(row.get("text", "")) if "suggested" in row else None for row in self.rows]
        intact = {key for key, digest in zip(written, digests, strict=True) if digest and sample.get(key) == digest}
        unclaimed: dict[str | None, list[str]] = {}
        for review_id, sampled_digest in sample.items():
            if review_id not in intact:
                unclaimed.setdefault(sampled_digest, []).append(review_id)
        review_ids = []
        for review_id, digest in zip(written, digests, strict=True):
            is_damaged = sample.get(review_id) != digest and bool(unclaimed.get(digest))
            review_ids.append(unclaimed[digest].pop(0) if is_damaged else review_id)
        return review_ids

    def cells(self, sample: Mapping[str, str]) -> dict[str, str]:
        """Return the `problems` of each review that has any written. Several rows about one review add up."""
        written: dict[str, list[str]] = {}
        for number, (review_id, row) in enumerate(zip(self.review_ids(sample), self.rows, strict=True), start=1):
            cell = _without_guard(row.get(self.problems_column, "").strip()).strip(f"{SEPARATOR} ")
            if cell and not review_id:
                raise InputError(f"{self.path}: row {number} below the header has problems, but no {self.id_column}.")
            if cell:
                written.setdefault(review_id, []).append(cell)
        return {review_id: SEPARATOR.join(cells) for review_id, cells in written.items()}

    def without(self, erased: Collection[str], sample: Mapping[str, str]) -> bytes | None:
        """Return the table as CSV without the rows of these reviews, or None if it has no such row."""
        kept = []
        for review_id, row in zip(self.review_ids(sample), self.rows, strict=True):
            if review_id not in erased:
                kept.append(row)
        if len(kept) == len(self.rows):
            return None
        return as_csv(self.columns, [[row.get(name, "") for name in self.columns] for row in kept])

    def _written_id(self, row: Mapping[str, str]) -> str:
        """Return the row's id. As in a source, one that went through a float and became 100.0 is 100."""
        return re.sub(r"^(-?\d+)\.0$", r"\1", _without_guard(row.get(self.id_column, "").strip()))


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    """Return a CSV file that a spreadsheet opens as UTF-8, and in which it runs no cell as a formula."""
    content = io.StringIO()
    writer = csv.writer(content)
    for row in [columns, *rows]:
        writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in row)
    return content.getvalue().encode("utf-8-sig")


def as_cell(text: str) -> str:
    """Return a review's text for one cell, safe too in a spreadsheet that takes ";" for the separator."""
    one_line = " ".join(text.split())[:CELL_CHARS]
    return re.sub(f";(?={_FORMULA.pattern})", ";'", one_line)


def text_digest(text: str) -> str:
    """Return a hash of a review's letters and digits, which a spreadsheet leaves alone.

    Accented letters may not survive a change of encoding, so they count only in a text that has few others.
    """
    letters = re.sub(r"[\W_]", "", text)
    ascii_letters = letters.encode("ascii", "ignore").decode()
    return identity(ascii_letters if 2 * len(ascii_letters) > len(letters) else letters)


def _without_guard(cell: str) -> str:
    """Return the cell without the apostrophe that `as_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
