"""Spreadsheets, parsed by calamine."""

import io
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gicf_core.errors import InputError
from gicf_jobs.sources.columns import names_text
from gicf_jobs.sources.decoding import open_bytes
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.records import (
    HEADER_SEARCH_ROWS,
    Contents,
    Record,
    as_text,
    column_names,
    find_header,
)
from gicf_jobs.sources.settings import InputSettings


def read_workbook(file: File, settings: InputSettings) -> Contents:
    try:
        with open_bytes(file) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheet = _choose_sheet(file, book, settings)
    except CalamineError as error:
        raise InputError(
            f"{file}: not a workbook that can be read ({error}). If it is a zip archive, unpack it."
        ) from None
    head = _head(sheet)
    at = find_header([cells for _, cells in head], settings)
    header_row, header = (0, []) if at is None else head[at]
    records = (Record(number, cells) for number, cells in _rows(sheet) if number > header_row)
    place = f"header in row {header_row}" if header else "no header row"
    names = column_names(header, len(head[0][1]) if head else 0)
    return Contents(f"workbook, sheet '{sheet.name}', {place}", names, records)


def _choose_sheet(file: File, book: CalamineWorkbook, settings: InputSettings) -> CalamineSheet:
    if settings.sheet is not None:
        for name in book.sheet_names:
            if name.strip().casefold() == settings.sheet.strip().casefold():
                return book.get_sheet_by_name(name)
        raise InputError(f"{file}: no sheet '{settings.sheet}' (input.sheet) among {book.sheet_names}.")
    sheets = [
        book.get_sheet_by_name(each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in sheets if _head(sheet)]
    candidates = [sheet for sheet in filled if _has_text_column(sheet, settings)] or filled
    if len(candidates) > 1:
        names = [sheet.name for sheet in candidates]
        raise InputError(f"{file}: the reviews could be in any of the sheets {names}. Set input.sheet.")
    return candidates[0] if candidates else book.get_sheet_by_index(0)


def _has_text_column(sheet: CalamineSheet, settings: InputSettings) -> bool:
    return any(names_text(cell, settings) for _, cells in _head(sheet)[:-1] for cell in cells)


def _head(sheet: CalamineSheet) -> list[tuple[int, list[str]]]:
    return list(islice(_rows(sheet), HEADER_SEARCH_ROWS))


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, numbered and positioned as the spreadsheet shows them."""
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [as_text(value) or "" for value in row]
        if any(map(str.strip, cells)):
            yield number, margin + cells
