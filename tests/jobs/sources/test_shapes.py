"""Exports of other shapes than one header over one table. The reviews here are model-written."""

import json
from datetime import UTC, datetime

import openpyxl
import pytest

from gicf_core.errors import InputError
from gicf_core.fields import SEPARATOR
from gicf_jobs.sources.detection.dates import parse_date

ONE, OTHER = "The lid never closes well.", "A bright lamp for the money."


@pytest.mark.parametrize(
    "content",
    [
        f",Total,2,\n,,,\nwho,when,said,given\nann,2024-01-02,{ONE},1 star\nbo,2024-01-03,{OTHER},5 stars\n",
        f"ann,2024-01-02,{ONE},1 star\nbo,2024-01-03,{OTHER},5 stars\n",
        f"Ref,How do you rate us?,,Why?\n,Points,Group,Answer\nr1,1,Low,{ONE}\nr2,5,High,{OTHER}\n",
        "StartDate,Progress,rating,Q2\nStart Date,Progress,How was it?,Tell us why you say so\n"
        '"{""ImportId"":""startDate""}","{""ImportId"":""progress""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
        f"2024-01-02,100,1,{ONE}\n2024-01-03,100,5,{OTHER}\n",
        f"Ref,How do you rate us?,Why?\n,Response,Open-Ended Response\nr1,1,{ONE}\nr2,5,{OTHER}\n",
        f",Rate us,Why?,What else?\nRef,Points,Answer,Answer\nr1,1,{ONE},\nr2,5,{OTHER},\n",
        f"Ref,How do you rate us?,,Why?,\n,Points,Group,Answer,\nr1,1,Low,{ONE},\nr2,5,High,{OTHER},\n",
        f"rating,Q2\nHow was your stay?,Tell us why you say so\n1,{ONE}\n5,{OTHER}\n",
        f"End,Progress,Q1,Q2\nEnd Date,Progress,Our grade,Your reasons for it\n"
        f"2 Jan 2024,100,1 star,{ONE}\n3 Jan 2024,100,5 stars,{OTHER}\n",
    ],
    ids=[
        *["summary", "no header", "merged cells", "questions below", "answer labels", "repeated labels"],
        *["trailing separator", "one question", "dates in words"],
    ],
)
def test_no_header_row_is_a_review_and_no_review_a_header(save, rows_of, content):
    assert [(row.text, row.rating.value) for row in rows_of(save("a.csv", content))] == [(ONE, 1), (OTHER, 5)]


@pytest.mark.parametrize("first", ["unrated,Response", "N/A,Why is it so slow?"])
def test_an_odd_first_review_is_no_header(save, texts_of, first):
    assert texts_of(save("a.csv", f"rating,text\n{first}\n1,{ONE}\n5,{OTHER}\n"))[0] == first.partition(",")[2]


def test_a_first_review_of_the_kind_comment_is_no_header(save, texts_of):
    path = save("a.csv", f"type,channel,text\ncomment,comment,{ONE}\nreply,email,{OTHER}\n")
    assert texts_of(path) == [ONE, OTHER]


def test_a_column_of_a_split_header_can_be_given_by_its_printed_name(save, texts_of):
    path = save("a.csv", f"Ref,Rate us,,Why?,\n,Label,Score,Tag,Answer\nr1,Low,1,,{ONE}\nr2,High,5,,{OTHER}\n")
    assert texts_of(path) == texts_of(path, text_col="Why? Answer") == [ONE, OTHER]


def test_a_row_of_totals_is_no_review(save, texts_of):
    assert texts_of(save("a.csv", f"text,rating\n{ONE},1\n{OTHER},5\nTotal,6\n")) == [ONE, OTHER, ""]


def test_a_lone_column_of_unknown_name_may_have_no_header(save, texts_of):
    with pytest.raises(InputError, match="--text-col"):
        texts_of(save("a.txt", f"{ONE}\n{OTHER}\n"))


def test_only_an_unquoted_na_is_missing_and_only_as_text(save, rows_of):
    rows = rows_of(save("a.csv", 'region,text\nEU,NA\nEU,"NA"\nNA,Good\n'), keep="region")
    assert [(row.text, *row.kept) for row in rows] == [("", "EU"), ("NA", "EU"), ("Good", "NA")]


@pytest.mark.parametrize("wrap", [lambda each: each, lambda each: {"count": {"all": 2}, "reviews": each}])
def test_json_keyed_by_id(save, rows_of, wrap):
    path = save("a.json", json.dumps(wrap({"r71": {"said": ONE}, "r95": {"said": OTHER}})))
    assert [(row.ids, row.text) for row in rows_of(path)] == [(["r71"], ONE), (["r95"], OTHER)]


def test_two_lists_with_an_unknown_text_field_are_one_table(save, texts_of):
    document = {"north": [{"stars": 1, "said": ONE}], "south": [{"stars": 5, "said": OTHER}]}
    assert texts_of(save("a.json", json.dumps(document))) == [ONE, OTHER]


def test_sheets_with_the_same_columns_are_one_table(tmp_path, rows_of):
    book = openpyxl.Workbook()
    for title, rows in {"North": [["text", "stars"], [ONE, 1]], "South": [["Stars", "Text"], [5, OTHER]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    rows = rows_of(tmp_path / "a.xlsx", keep="sheet")
    assert [(row.source.rpartition("/")[2], row.text, row.rating.value, *row.kept) for row in rows] == [
        ("a.xlsx:North!2", ONE, 1, "North"),
        ("a.xlsx:South!2", OTHER, 5, "South"),
    ]


def test_pros_and_cons_are_both_read(save, texts_of):
    assert texts_of(save("a.csv", f"pros,cons\n{OTHER},{ONE}\n")) == [OTHER + SEPARATOR + ONE]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Stayed in March 2024", (2024, 3, 1)),
        ("Dined on March 5, 2024", (2024, 3, 5)),
        ("Rezension aus Deutschland vom 3. März 2024", (2024, 3, 3)),
        ("12 de abril de 2023", (2023, 4, 12)),
        ("14-févr.-24", (2024, 2, 14)),
        ("14 maj 24", (2024, 5, 14)),
        ("Posted 5 Mar 24", (2024, 3, 5)),
        ("Reviewed on 2024-03-05", (2024, 3, 5)),
        ("2024年3月5日", (2024, 3, 5)),
        ("2024년 3월 5일 오후 3:04", (2024, 3, 5, 15, 4)),
        ("3 déc. 2024, 18:40:05 CET", (2024, 12, 3, 17, 40, 5)),
        ("le 12/12/2024 à 18h40", (2024, 12, 12, 18, 40)),
        ("3. maj 2024 kl. 18.40", (2024, 5, 3, 18, 40)),
        ("Avis du 13/12/2024, pour un achat du 01/12/2024", None),
        ("Reviewed on 2024-13-05", None),
        ("3 weeks ago", None),
        ("Bought in 2019", None),
        ("From May 2023 to June 2024", None),
    ],
)
def test_dates_in_phrases(written, expected):
    assert set(parse_date(written)) == {expected and datetime(*expected, tzinfo=UTC).timestamp() * 1e6}


@pytest.mark.parametrize(
    ("name", "ratings", "chosen"),
    [
        ("empty-column-wins.csv", [None] * 3, "reviews"),
        ("helpfulness-named-score.csv", [1, 0, 1], "Created"),
        ("keyed-by-id.json", [1, 0, 1], "timestamp_created"),
        ("lists-by-app-and-day.json", [1, 5, 2, 4, 1], "review_date"),
        ("nps-zero.csv", [0, 0, 4, 7, 9, 10], "NPS_Score"),
        ("page-scraped-twice.csv", [None] * 10, "id"),
        ("r-missing-values.csv", [3, 8], "comment"),
        ("sheet-per-branch.xlsx", [5, 2, 4, 1], "review"),
        ("star-rating-words.json", [2, 5, 4], "star"),
        ("stayed-in-dates.csv", [9, 5, 10], "Date"),
        ("summary-above-header.csv", [1, 0, 1], "Review ID"),
        ("survey-two-header-rows.csv", [3, 10, 0], "Q#3: Anything else?"),
        ("two-texts-liked-disliked.csv", [7, 3, 10], "review_post_date"),
        ("two-texts-pros-cons.csv", [4, 2, 5], "cons"),
        ("unknown-text-name.csv", [5, 1], "id_review"),
    ],
)
def test_exports(real_inputs, reviews_of, name, ratings, chosen):
    reviews = reviews_of(real_inputs / "exports" / name)
    assert [row.rating for row in reviews.accepted.orderBy("source").collect()] == ratings
    assert chosen in reviews.columns.used
    assert not reviews.warnings
