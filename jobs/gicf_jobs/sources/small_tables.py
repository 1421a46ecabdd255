"""Small files that the driver reads whole, through the same readers as reviews."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.decoding import UNDECODABLE, detect_encoding, open_bytes, open_text
from gicf_jobs.sources.formats.delimited import read_delimited
from gicf_jobs.sources.formats.records import Contents, as_text
from gicf_jobs.sources.formats.text_files import TextFiles
from gicf_jobs.sources.listing import File, list_files
from gicf_jobs.sources.rows.rejections import REPEATED_HEADER
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source

MAX_MEGABYTES = 50
"""Bounds the driver's memory. A round number."""
_WORKBOOK_FIRST_BYTES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""Of xlsx and ods, and of xls."""
_PARQUET_FIRST_BYTES = b"PAR1"
_START_OF_JSON = re.compile(r"\s*[\[{]")


class TextAndValue(NamedTuple):
    """One row of a small table."""

    text: str
    value: str
    place: str
    """Its file and line, for a message."""


def read_small_text(path: str) -> str:
    """Return a file's whole text, or an empty string for a workbook or a Parquet file. Undecodable bytes raise."""
    file = _one_small_file(path)
    if _first_bytes(file) in (*_WORKBOOK_FIRST_BYTES, _PARQUET_FIRST_BYTES):
        return ""
    with open_text(file, detect_encoding(file)) as text:
        content = text.read()
    damaged = UNDECODABLE.search(content)
    if damaged:
        line = content.count("\n", 0, damaged.start()) + 1
        raise InputError(f"{path}:{line}: cannot be decoded. Save the file as UTF-8.")
    return content if "\n" in content else content.replace("\r", "\n")  # Old Macs end lines with CR alone.


def read_small_table(path: str, value_columns: Sequence[str]) -> list[TextAndValue]:
    """Return each row's text, and its value in the first of `value_columns` that the file has. A bad row raises."""
    file = _one_small_file(path)
    rows = []
    for row in _open_with_value_column(path, value_columns).rows(file):
        if row.damage:
            raise InputError(f"{row.source}: this row cannot be read ({row.damage}).")
        [value] = row.kept or [None]
        rows.append(TextAndValue(row.text or "", value or "", row.source))
    return rows


def _open_with_value_column(path: str, value_columns: Sequence[str]) -> TextFiles:
    """Open the table with the first of `value_columns` that it has as its one kept column.

    The text column is detected or, failing that, is the one named `sentence`.
    """
    refusals = []
    for value_column in value_columns:
        for text_column in (None, "sentence"):
            settings = InputSettings(text_col=text_column, rating_col="none", id_col=["none"], keep=[value_column])
            try:
                reader = open_source(path, settings).reader
            except InputError as refusal:
                refusals.append(refusal)
                continue
            if not isinstance(reader, TextFiles):
                raise InputError(f"{path}: save labelled sentences as CSV, TSV, JSON or xlsx.")
            return reader
    raise InputError(f"{path} needs the columns text and {value_columns[0]}. {refusals[0]}")


def read_small_records(path: str, known_column: str = "problems") -> list[dict[str, str]]:
    """Return every row of a CSV, JSON, workbook or Parquet file, as text by column name. A bad row raises.

    A blank or null is an empty string, and a list is its items joined by ";". The header and the separator are
    recognised by `known_column`, a name that the header should hold.
    """
    file = _one_small_file(path)
    settings = InputSettings(text_col=known_column, header=True)
    first_bytes = _first_bytes(file)
    text = read_small_text(path)
    if first_bytes == _PARQUET_FIRST_BYTES:
        rows = _parquet_rows(file)
    elif first_bytes in _WORKBOOK_FIRST_BYTES:
        from gicf_jobs.sources.formats.workbook import read_workbook

        rows = _named_rows(path, read_workbook(file, settings))
    elif _START_OF_JSON.match(text):
        rows = _json_rows(path, text)
    else:
        rows = _named_rows(path, read_delimited(file, detect_encoding(file), settings, None, skips=lambda line: False))
    return [_cells_as_text(row) for row in rows]


def _parquet_rows(file: File) -> list[dict[str, object]]:
    try:
        return list(pq.read_table(pa.BufferReader(file.location.read_bytes())).to_pylist())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: not a Parquet file that can be read ({error}).") from None


def _named_rows(path: str, contents: Contents) -> list[dict[str, object]]:
    """Pair each row's cells with the header's names. A repeat of the header is passed over; other damage raises."""
    rows: list[dict[str, object]] = []
    for record in contents.records:
        if not record.damage:
            rows.append(dict(zip(contents.names or [], record.values, strict=False)))
        elif record.damage != REPEATED_HEADER:
            raise InputError(f"{path}:{record.number}: this row cannot be read ({record.damage}).")
    return rows


def _json_rows(path: str, text: str) -> list[dict[str, object]]:
    """Parse a JSON list of objects, or one object on each line."""
    is_list = text.lstrip().startswith("[")
    documents = [text] if is_list else text.split("\n")
    values = []
    for lines_above, document in enumerate(documents):
        try:
            if document.strip():
                values.append(json.loads(document))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{lines_above + error.lineno}: the JSON is broken ({error.msg}).") from None
    rows = values[0] if is_list else values
    if not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{path}: each row must be a JSON object.")
    return list(rows)


def _cells_as_text(row: Mapping[str, object]) -> dict[str, str]:
    """Return a row with each value as text, and with the items of a list joined by ";"."""
    cells = {}
    for name, value in row.items():
        items = value if isinstance(value, list) else [value]
        cells[name] = ";".join(as_text(item) or "" for item in items)
    return cells


def _first_bytes(file: File) -> bytes:
    """Return the four bytes by which a binary format is known."""
    with open_bytes(file) as stream:
        return stream.read(4)


def _one_small_file(path: str) -> File:
    """Return the file that the path names, or raise if it names several or one too large to read whole."""
    _, files = list_files(path)
    if len(files) != 1:
        raise InputError(f"{path}: one file is needed here.")
    [file] = files
    if file.size > MAX_MEGABYTES * 1024 * 1024:
        raise InputError(f"{path} is larger than {MAX_MEGABYTES} MB, the limit for a file that is read whole.")
    return file
