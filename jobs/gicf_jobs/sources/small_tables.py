"""Small files that the driver reads whole, through the same readers as reviews."""

from collections.abc import Sequence

from gicf_core.errors import InputError
from gicf_jobs.sources.formats.decoding import UNDECODABLE, detect_encoding, open_bytes, open_text
from gicf_jobs.sources.formats.text_files import TextFiles
from gicf_jobs.sources.listing import File, list_files
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source

MAX_BYTES = 50 * 1024 * 1024


def read_small_text(path: str) -> str:
    """The file's text; nothing for a workbook or Parquet file."""
    file = _one_file(path)
    with open_bytes(file) as stream:
        if stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"):
            return ""
    with open_text(file, detect_encoding(file, None)) as text:
        content = text.read()
    if damaged := UNDECODABLE.search(content):
        line = content.count("\n", 0, damaged.start()) + 1
        raise InputError(f"{path}:{line}: cannot be decoded. Save the file as UTF-8.")
    return content if "\n" in content else content.replace("\r", "\n")


def read_small_table(path: str, value_columns: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each row's text, its value in the first of `value_columns` that the file has, and its place."""
    file, refusals = _one_file(path), []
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
            rows = list(reader.rows(file))
            if damaged := next((row for row in rows if row.damage), None):
                raise InputError(f"{damaged.source}: this row cannot be read ({damaged.damage}).")
            return [(row.text or "", (row.kept or [""])[0] or "", row.source) for row in rows]
    raise InputError(f"{path} needs the columns text and {value_columns[0]}. {refusals[0]}")


def _one_file(path: str) -> File:
    files = list_files(path)[1]
    if len(files) != 1:
        raise InputError(f"{path}: one file is needed here.")
    if files[0].size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB, the limit for labelled sentences.")
    return files[0]
