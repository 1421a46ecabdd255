"""Spreadsheets, parsed by calamine."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.names import fold, listed, names_text
from gicf_jobs.sources.formats.decoding import open_bytes
from gicf_jobs.sources.formats.headers import HEADER_SEARCH_ROWS, column_names, find_header, whole_header
from gicf_jobs.sources.formats.records import Contents, Record, as_text, is_blank
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings


class _SheetRow(NamedTuple):
    """A row with its number, from 1, as the spreadsheet shows it."""

    number: int
    cells: list[str]


class _SheetTable(NamedTuple):
    """A sheet and its header."""

    sheet: CalamineSheet
    names: list[str]
    last_header_row: int
    """0 if it has no header."""


def read_workbook(file: File, settings: InputSettings) -> Contents:
    """Open a workbook's sheets of reviews as one table, whose last column is each row's sheet's name."""
    try:
        with open_bytes(file) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = _choose_sheets(file, book, settings)
    except CalamineError as error:
        raise InputError(
            f"{file}: not a workbook that can be read ({error}). If it is a zip archive, unpack it."
        ) from None
    tables = [_find_table(sheet, settings) for sheet in sheets]
    first = tables[0]
    titles = [sheet.name for sheet in sheets]
    folded_names = sorted(map(fold, first.names))
    if any(sorted(map(fold, table.names)) != folded_names for table in tables):
        raise InputError(f"{file}: the reviews could be in any of the sheets {titles}. Set input.sheet.")

    header_place = f"header in row {first.last_header_row}" if first.last_header_row else "no header row"
    title_column = "workbook_sheet" if "sheet" in folded_names else "sheet"
    return Contents(f"workbook, sheet {listed(titles)}, {header_place}", [*first.names, title_column], _records(tables))


def _records(tables: Sequence[_SheetTable]) -> Iterator[Record]:
    """Yield the rows below each header, with their cells in the first table's order and then the sheet's name."""
    names = tables[0].names
    for table in tables:
        columns = _column_order(table.names, names)
        sheet_label = f"{table.sheet.name}!" if len(tables) > 1 else ""
        for row in _filled_rows(table.sheet):
            if row.number > table.last_header_row:
                cells = [row.cells[column] for column in columns]
                yield Record(row.number, [*cells, table.sheet.name], sheet=sheet_label)


def _column_order(names: list[str], wanted: list[str]) -> list[int]:
    """Return where each wanted name is among `names`, whatever its case and punctuation."""
    if names == wanted:  # This also holds apart two columns of one name.
        return list(range(len(names)))
    folded = [fold(name) for name in names]
    return [folded.index(fold(name)) for name in wanted]


def _find_table(sheet: CalamineSheet, settings: InputSettings) -> _SheetTable:
    """Find a sheet's header. Without one, its columns are named by position."""
    first_rows = _first_rows(sheet)
    rows = [row.cells for row in first_rows]
    width = len(rows[0]) if rows else 0
    header_start = find_header(rows, settings)
    if header_start is None:
        return _SheetTable(sheet, column_names([], width), last_header_row=0)
    header, header_end = whole_header(rows, header_start)
    return _SheetTable(sheet, column_names(header, width), first_rows[header_end].number)


def _choose_sheets(file: File, book: CalamineWorkbook, settings: InputSettings) -> list[CalamineSheet]:
    """Return the sheet that the user named; else the visible ones with a text column; else all that hold anything."""
    if settings.sheet is not None:
        for name in book.sheet_names:
            if name.strip().casefold() == settings.sheet.strip().casefold():
                return [book.get_sheet_by_name(name)]
        raise InputError(f"{file}: no sheet '{settings.sheet}' (input.sheet) among {book.sheet_names}.")
    visible = [
        book.get_sheet_by_name(metadata.name)
        for metadata in book.sheets_metadata
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in visible if _first_rows(sheet)]
    with_text = [sheet for sheet in filled if _has_text_column(sheet, settings)]
    return with_text or filled or [book.get_sheet_by_index(0)]


def _has_text_column(sheet: CalamineSheet, settings: InputSettings) -> bool:
    """Whether a cell near the top names the text column and has at least one row below it."""
    return any(names_text(cell, settings) for row in _first_rows(sheet)[:-1] for cell in row.cells)


def _first_rows(sheet: CalamineSheet) -> list[_SheetRow]:
    """Return the rows among which the header is looked for."""
    return list(islice(_filled_rows(sheet), HEADER_SEARCH_ROWS))


def _filled_rows(sheet: CalamineSheet) -> Iterator[_SheetRow]:
    """Yield the rows that hold something, numbered and positioned as the spreadsheet shows them."""
    if sheet.start is None:
        return
    _, first_column = sheet.start
    margin = [""] * first_column  # calamine leaves out the empty columns on the left.
    for number, values in enumerate(sheet.iter_rows(), 1):
        cells = [as_text(value) or "" for value in values]
        if not is_blank(cells):
            yield _SheetRow(number, margin + cells)
