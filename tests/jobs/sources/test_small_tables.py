import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.small_tables import read_small_records

EXPECTED = [
    {"review_id": "007", "problems": "fees;login;crashes"},
    {"review_id": "8", "problems": ""},
    {"review_id": "9", "problems": "fees;login"},
]
TYPED = [
    {"review_id": "007", "problems": ["fees", "login", "crashes"]},
    {"review_id": "8", "problems": None},
    {"review_id": "9", "problems": ["fees", "login"]},
]


@pytest.mark.parametrize(
    "content",
    [
        "review_id,problems\n007,fees;login;crashes\n8,\n9,fees;login\n",
        '\ufeffsep=;\r\nreview_id;problems\r\n007;"fees;login;crashes"\r\n8;\r\n9;"fees;login"\r\n',
        "Checked in May\n\nreview_id\tproblems\n007\tfees;login;crashes\n8\t\n9\tfees;login",
        json.dumps(TYPED, indent=1),
        "\r\n".join(map(json.dumps, TYPED)) + "\r\n",
    ],
)
def test_text_files(save, content):
    assert read_small_records(str(save("labels.txt", content))) == EXPECTED


def test_parquet_and_workbooks(tmp_path):
    pq.write_table(pa.Table.from_pylist(TYPED), tmp_path / "labels.parquet")
    assert read_small_records(str(tmp_path / "labels.parquet")) == EXPECTED
    book = openpyxl.Workbook()
    for row in [("review_id", "problems"), ("007", "fees;login;crashes"), (8, None), (9, "fees;login")]:
        book.active.append(row)
    book.save(tmp_path / "labels.xlsx")
    assert read_small_records(str(tmp_path / "labels.xlsx")) == [{**row, "sheet": "Sheet"} for row in EXPECTED]


def test_a_header_alone_has_no_rows(save):
    assert read_small_records(str(save("labels.csv", "review_id,text,suggested,problems\n"))) == []


@pytest.mark.parametrize(
    "content", ["review_id,problems\n1,fees\n2,fees,login\n3,\n", '{"review_id": 1}\n\n{"review_id": \n']
)
def test_a_damaged_row_is_named(save, content):
    with pytest.raises(InputError, match=r"labels\.txt:3: "):
        read_small_records(str(save("labels.txt", content)))
