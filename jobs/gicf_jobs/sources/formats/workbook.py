"""Spreadsheets, parsed by calamine."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gicf_core.errors import InputError
from gicf_core.text.prose import is_prose, word_count
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS, Evidence, prefer
from gicf_jobs.sources.detection.names import fold, is_position, listed, names_text
from gicf_jobs.sources.detection.rating_evidence import rating_candidates
from gicf_jobs.sources.formats.decoding import open_bytes
from gicf_jobs.sources.formats.headers import HEADER_SEARCH_ROWS, column_names, find_header, whole_header
from gicf_jobs.sources.formats.records import Contents, Record, as_text, is_blank
from gicf_jobs.sources.listing import File
from gicf_jobs.sources.settings import InputSettings

FEWEST_WORDS_OF_COPY = 8
"""Two sheets that say just "Very good service" may well be of different people. Not tuned."""
FEWEST_ANSWERS = 20
"""A sheet with this many rows of prose is more than a page of notes. A round number; not tuned."""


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

    def rows(self) -> Iterator[_SheetRow]:
        """Yield the rows below the header."""
        return (row for row in _filled_rows(self.sheet) if row.number > self.last_header_row)

    def rows_as(self, wanted: Sequence[str]) -> Iterator[_SheetRow]:
        """Yield the rows with a cell for each wanted column, whatever its case. One that the sheet lacks is empty."""
        folded = [fold(name) for name in self.names]
        places = [folded.index(fold(name)) if fold(name) in folded else None for name in wanted]
        if self.names == wanted[: len(self.names)]:  # This holds apart two columns of one name.
            places[: len(self.names)] = range(len(self.names))
        for row in self.rows():
            yield _SheetRow(row.number, ["" if place is None else row.cells[place] for place in places])


class _ReviewSheet(NamedTuple):
    """A sheet's table, and the columns that could play each role if it were read alone."""

    table: _SheetTable
    worded: list[str]
    """Those that hold words, or are empty in their first rows."""
    texts: list[str]
    ratings: list[str]
    dates: list[str]
    ids: list[str]
    has_answers: bool
    """Whether its text is prose that stands under a question, or fills many rows."""


def read_workbook(file: File, settings: InputSettings) -> Contents:
    """Open a workbook's sheets of reviews as one table, whose last column is each row's sheet's name."""
    try:
        with open_bytes(file) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        found = [_find_table(sheet, settings) for sheet in _sheets_to_consider(file, book, settings)]
    except CalamineError as error:
        raise InputError(
            f"{file}: not a workbook that can be read ({error}). If it is a zip archive, unpack it."
        ) from None
    tables = _tables_of_reviews(file, found, settings) if len(found) > 1 else found
    names = list(tables[0].names)
    for table in tables[1:]:
        names += [name for name in table.names if fold(name) not in map(fold, names)]

    titles = [table.sheet.name for table in tables]
    left_out = [table.sheet.name for table in found if table.sheet.name not in titles]
    sheets = listed(titles) + (f" (not {listed(left_out)})" if left_out else "")
    header_place = f"header in row {tables[0].last_header_row}" if tables[0].last_header_row else "no header row"
    title_column = "workbook_sheet" if "sheet" in map(fold, names) else "sheet"
    return Contents(f"workbook, sheet {sheets}, {header_place}", [*names, title_column], _records(tables, names))


def _records(tables: Sequence[_SheetTable], names: Sequence[str]) -> Iterator[Record]:
    """Yield the rows with these columns and then the sheet's name.

    Each sheet's first rows come first, so that the sample from which columns are chosen shows them all.
    """

    def records_of(table: _SheetTable) -> Iterator[Record]:
        title = table.sheet.name
        for row in table.rows_as(names):
            yield Record(row.number, [*row.cells, title], sheet=f"{title}!" if len(tables) > 1 else "")

    streams = [records_of(table) for table in tables]
    return chain(*(islice(stream, SAMPLED_ROWS // len(streams)) for stream in streams), *streams)


def _tables_of_reviews(file: File, tables: Sequence[_SheetTable], settings: InputSettings) -> list[_SheetTable]:
    """Leave out notes, summaries and copies. Raise unless the rest share their text and their rating."""
    sheets = [_find_roles(table, settings) for table in tables]
    clearest = prefer(sheets, lambda each: bool(each.texts))
    clearest = prefer(clearest, lambda each: any([*each.ratings, *(names_text(name, settings) for name in each.texts)]))
    # A small sheet may not show by itself which column is the text.
    text_names = {fold(name) for each in clearest for name in each.texts}
    sheets = prefer(sheets, lambda each: each.has_answers or not text_names.isdisjoint(map(fold, each.worded)))
    shared = set.intersection(*({fold(name) for name in each.table.names} for each in sheets))
    roles = [names for each in sheets for names in (each.texts, each.ratings) if names]
    has_unshared_role = any(shared.isdisjoint(map(fold, names)) for names in roles)
    is_by_position = is_position(settings.text_col) or not all(each.table.last_header_row for each in sheets)
    if has_unshared_role or (is_by_position and any(len(each.table.names) != len(shared) for each in sheets)):
        titles = [each.table.sheet.name for each in sheets]
        raise InputError(f"{file}: the text or the rating differs between the sheets {titles}. Set input.sheet.")
    return _with_one_date_name(_without_copies(sheets, shared), shared)


def _find_roles(table: _SheetTable, settings: InputSettings) -> _ReviewSheet:
    """Judge a sheet's columns by its first rows. A column that the user named stands for its role."""
    columns = zip(*(row.cells for row in islice(table.rows(), SAMPLED_ROWS)), strict=True)
    evidence = Evidence(table.names, dict(zip(table.names, columns, strict=False)))
    # A summary's "Reviews" holds counts. `forget` reads a column of ids as the text.
    counts = [name for name, values in evidence.values.items() if values and not word_count(values)]
    worded = [name for name in evidence.sample if name not in counts or name in settings.id_col]
    if settings.text_col and not is_position(settings.text_col):
        texts = [name for name in worded if names_text(name, settings)]
    else:
        texts = [name for name in chain(*evidence.texts()) if name in worded]
    if settings.rating_col:
        ratings = [name for name in table.names if fold(name) == fold(settings.rating_col)]
    else:
        ratings = rating_candidates(evidence, texts)
    dates = evidence.dates([*texts, *ratings], updated=None)
    prose = [name for name in texts if name in evidence.prose]
    has_answers = any("?" in name or len(evidence.values[name]) >= FEWEST_ANSWERS for name in prose)
    return _ReviewSheet(table, worded, texts, ratings, dates, evidence.ids(texts), has_answers)


def _without_copies(sheets: Sequence[_ReviewSheet], shared: set[str]) -> list[_ReviewSheet]:
    """Leave out each sheet whose reviews are all in one other, as a sheet for one branch's are in the sheet of all."""
    roles = {fold(name) for each in sheets for name in [*each.texts, *each.ratings, *each.dates, *each.ids]}
    compared = sorted(roles & shared)
    reviews = [{" ".join(row.cells).strip() for row in each.table.rows_as(compared)} - {""} for each in sheets]
    kept: list[int] = []
    for index in sorted(range(len(sheets)), key=lambda index: -len(reviews[index])):
        own = list(reviews[index])
        is_telling = is_prose(own) and word_count(own) >= FEWEST_WORDS_OF_COPY
        if not (is_telling and any(reviews[index] <= reviews[other] for other in kept)):
            kept.append(index)
    return [sheets[index] for index in sorted(kept)]


def _with_one_date_name(sheets: Sequence[_ReviewSheet], shared: set[str]) -> list[_SheetTable]:
    """Return the tables, with dates that each names differently under the first one's name."""
    dates = [each.dates[0] for each in sheets if len(each.dates) == 1]
    if any(fold(name) in shared for name in dates):
        return [each.table for each in sheets]
    tables = []
    for each in sheets:
        names = each.table.names
        if len(each.dates) == 1 and dates[0] not in names:
            names = [dates[0] if name in each.dates else name for name in names]
        tables.append(each.table._replace(names=names))
    return tables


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


def _sheets_to_consider(file: File, book: CalamineWorkbook, settings: InputSettings) -> list[CalamineSheet]:
    """Return the sheet that the user named; or else the visible ones that hold anything."""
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
    return [sheet for sheet in visible if _first_rows(sheet)] or [book.get_sheet_by_index(0)]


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
