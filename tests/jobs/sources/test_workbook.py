from datetime import datetime

import openpyxl
import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.dates import parse_date
from gicf_jobs.sources.detection.evidence import SAMPLED_ROWS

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


def test_sheets_may_differ_in_optional_columns(book, rows_of):
    path = book(
        Summary=[["Shop", "Reviews", "Stars"], ["North", 1, 4], ["South", 1, 1]],
        North=[["Stars", "Text", "Date"], [4, "Good", "2024-01-02"]],
        South=[["Waiter", "text", "Visited on", "stars"], ["Al", "Bad", "2024-01-03", 1]],
    )
    assert [(row.text, row.rating.value, row.date, *row.kept) for row in rows_of(path, keep=["waiter", "sheet"])] == [
        ("Good", 4, parse_date("2024-01-02"), None, "North"),
        ("Bad", 1, parse_date("2024-01-03"), "Al", "South"),
    ]


def test_a_date_that_only_a_later_sheet_has_is_read(book, rows_of):
    rows = rows_of(book(Old=[["Stars", "Text"], *[[5, "Fine"]] * SAMPLED_ROWS], New=TABLE))
    assert len({row.source for row in rows}) == SAMPLED_ROWS + 1
    assert [row.text for row in rows if row.date] == ["Good"]


def test_a_sheet_that_copies_part_of_another_is_not_counted_again(book, texts_of):
    rows = [[1, "The lid never closes well."], [2, "The cable is far too short."], [5, "A bright lamp for the money."]]
    path = book(Unhappy=[["Stars", "Text"], *rows[:2]], All=[["Stars", "Text", "Shop"], *rows])
    assert texts_of(path) == [text for _, text in rows]
    assert texts_of(book(May=TABLE, June=TABLE)) == ["Good", "Good"]


def test_sheets_with_the_same_texts_under_other_ids_are_no_copies(book, texts_of):
    text = "The lid never closes well, and the cable is short."
    path = book(May=[["review_id", "text"], ["a", text]], June=[["review_id", "text"], ["b", text]])
    assert texts_of(path) == [text, text]


def test_a_sheet_too_small_to_show_its_text_column_is_read(book, texts_of):
    path = book(
        Lyon=[["Note", "Avis"], [1, "Le couvercle ferme mal et la poignée chauffe."]],
        Nice=[["Note", "Avis"], [5, "Parfait"]],
    )
    assert texts_of(path) == ["Le couvercle ferme mal et la poignée chauffe.", "Parfait"]


def test_a_broken_workbook_is_refused(book, save, texts_of):
    with pytest.raises(InputError, match="not a workbook"):
        texts_of(save("b.xlsx", book(data=TABLE).read_bytes()[:500]))


def test_sheets_that_each_number_their_rows_have_no_ids(book, rows_of):
    def numbered(thing, rows):
        return [["id", "text"], *([row, f"The {thing} broke on day {row}."] for row in range(1, rows + 1))]

    assert [list(row.ids) for row in rows_of(book(May=numbered("lid", 60), June=numbered("lamp", 8)))] == [[]] * 68


@pytest.mark.parametrize(("heading", "rows"), [("What should we improve?", 3), ("Suggestions", 50)])
def test_a_sheet_of_other_reviews_is_not_taken_for_notes(book, texts_of, heading, rows):
    answers = [["Who", heading], *([f"p{row}", f"The queue took {row} minutes to move."] for row in range(rows))]
    with pytest.raises(InputError, match=r"\['Android', 'Survey'\]. Set input.sheet"):
        texts_of(book(Android=TABLE, Survey=answers))


def test_a_short_sheet_of_prose_is_notes(book, texts_of):
    notes = [["Field", "Meaning"], ["Stars", "What the customer gave us."], ["Date", "When they wrote it down."]]
    assert texts_of(book(Android=TABLE, About=notes)) == ["Good"]
