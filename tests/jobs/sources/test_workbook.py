from datetime import datetime

import openpyxl
import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.dates import parse_date

TABLE = [["Review ID", "Date", "Stars", "Text"], [7, datetime(2024, 1, 2, 3, 4), 4, "Good"]]


@pytest.fixture
def book(tmp_path):
    def write(**sheets):
        workbook = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def test_the_table_is_found_among_notes_and_margins(book, rows_of):
    path = book(notes=[["Exported in May"]], data=[[], [None, "Export"], *([None, *row] for row in TABLE)])
    [row] = rows_of(path)
    assert (row.source, row.ids, row.rating.value, row.text) == (f"{path}:4", ["7"], 4, "Good")
    assert row.date == parse_date("2024-01-02T03:04")


def test_positions_count_from_column_a(book, texts_of):
    assert texts_of(book(data=[[None, 5, "Good"]]), text_col=3) == ["Good"]


def test_two_sheets_of_reviews_need_a_choice(book, texts_of):
    path = book(May=TABLE, June=[["text"], ["Bad"]])
    with pytest.raises(InputError, match=r"\['May', 'June'\]. Set input.sheet"):
        texts_of(path)
    assert texts_of(path, sheet="june") == ["Bad"]


def test_a_broken_workbook_is_refused(book, save, texts_of):
    with pytest.raises(InputError, match="not a workbook"):
        texts_of(save("b.xlsx", book(data=TABLE).read_bytes()[:500]))
