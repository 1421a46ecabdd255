"""Spreadsheets, parsed by calamine."""

import io
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.names import fold, listed, names_text
from gicf_jobs.sources.formats.decoding import open_bytes
from gicf_jobs.sources.formats.headers import HEADER_SEARCH_ROWS, column_names, find_header, whole_header
from gicf_jobs.sources.formats.records import Contents, Record, as_text
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings


def read_workbook(file: File, settings: InputSettings) -> Contents:
    try:
        with open_bytes(file) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = _choose_sheets(file, book, settings)
    except CalamineError as error:
        raise InputError(
            f"{file}: not a workbook that can be read ({error}). If it is a zip archive, unpack it."
        ) from None
    headers = [_header(sheet, settings) for sheet in sheets]
    (header_row, names), titles = headers[0], [sheet.name for sheet in sheets]
    if any(sorted(map(fold, others)) != sorted(map(fold, names)) for _, others in headers):
        raise InputError(f"{file}: the reviews could be in any of the sheets {titles}. Set input.sheet.")

    def records() -> Iterator[Record]:
        for sheet, (last_row, own) in zip(sheets, headers, strict=True):
            places = range(len(names)) if own == names else [[*map(fold, own)].index(fold(name)) for name in names]
            label = f"{sheet.name}!" * (len(sheets) > 1)
            for number, cells in _rows(sheet):
                if number > last_row:
                    yield Record(number, [*(cells[place] for place in places), sheet.name], sheet=label)

    place = f"header in row {header_row}" if header_row else "no header row"
    title_column = "sheet" if "sheet" not in map(fold, names) else "workbook_sheet"
    return Contents(f"workbook, sheet {listed(titles)}, {place}", [*names, title_column], records())


def _header(sheet: CalamineSheet, settings: InputSettings) -> tuple[int, list[str]]:
    head = _head(sheet)
    rows = [cells for _, cells in head]
    at = find_header(rows, settings)
    header, last = ([], 0) if at is None else whole_header(rows, at)
    return head[last][0] if header else 0, column_names(header, len(rows[0]) if rows else 0)


def _choose_sheets(file: File, book: CalamineWorkbook, settings: InputSettings) -> list[CalamineSheet]:
    if settings.sheet is not None:
        for name in book.sheet_names:
            if name.strip().casefold() == settings.sheet.strip().casefold():
                return [book.get_sheet_by_name(name)]
        raise InputError(f"{file}: no sheet '{settings.sheet}' (input.sheet) among {book.sheet_names}.")
    sheets = [
        book.get_sheet_by_name(each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in sheets if _head(sheet)]
    return [sheet for sheet in filled if _has_text_column(sheet, settings)] or filled or [book.get_sheet_by_index(0)]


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
