"""Random review text, written by ordinary writers, comes back unchanged."""

import csv
import gzip
import io
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

AWKWARD = [
    '"',
    '""',
    ",",
    ";",
    "|",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\\",
    '\\"',
    " ",
    "'",
    "{",
    "text",
    "é",
    "’",
    "😀",
]
AWKWARD += ["\x00", "\x85", "\u2028", "\ufeff", "NULL", "007", "=1"]
PIECES = st.sampled_from(AWKWARD) | st.text(st.characters(exclude_categories=["Cs"]), max_size=5)
TEXTS = st.lists(st.lists(PIECES, max_size=12).map("".join), min_size=1, max_size=8)
HEADER = ["review_id", "text", "rating"]


def table(texts):
    return [HEADER, *([f"r{index}", text, 5] for index, text in enumerate(texts))]


def records(texts):
    return [dict(zip(HEADER, row, strict=True)) for row in table(texts)[1:]]


def delimited(encoding, **dialect):
    def write(texts):
        out = io.StringIO()
        csv.writer(out, **dialect).writerows(table(texts))
        return out.getvalue().encode(encoding)

    return write


def json_lines(texts):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records(texts)).encode()


def workbook(texts):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in table(texts):
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).data_type = "s"  # or =1 would be a formula
    book.save(out)
    return out.getvalue()


WRITERS = {
    "commas.csv": delimited("utf-8"),
    "quoted.csv": delimited("utf-8-sig", delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs.tsv": delimited("utf-8", delimiter="\t"),
    "unicode.txt": delimited("utf-16", delimiter="\t"),
    "lines.jsonl": json_lines,
    "lines.json.gz": lambda texts: gzip.compress(json_lines(texts)),
    "array.json": lambda texts: json.dumps(records(texts), indent=1).encode(),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trip")


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=60)
@given(texts=TEXTS)
def test_text_formats(folder, texts_of, name, texts):
    (folder / name).write_bytes(WRITERS[name](texts))
    assert texts_of(folder / name) == texts


@settings(max_examples=30)
@given(texts=TEXTS)
def test_workbooks(folder, texts_of, texts):
    # XML holds no control characters, and its parsers turn a carriage return into a line feed.
    texts = ["x" + "".join(c for c in text if c in "\t\n" or " " <= c < "\ufffe" or c > "\uffff") for text in texts]
    (folder / "book.xlsx").write_bytes(workbook(texts))
    assert texts_of(folder / "book.xlsx") == texts


@pytest.mark.parametrize("kind", ["csv", "parquet", "delta"])
def test_through_spark(tmp_path, reviews_of, kind):
    chance = random.Random(4)
    texts = ["".join(chance.sample([*chance.choices(AWKWARD, k=11), "word"], 12)) for _ in range(3000)]
    path = tmp_path / f"reviews.{kind}"
    if kind == "csv":
        path.write_bytes(WRITERS["commas.csv"](texts))
    elif kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records(texts)), path)
    else:
        write_deltalake(path, pa.Table.from_pylist(records(texts)))
    found = dict(reviews_of(path).frame.select("review_id", "text").collect())
    assert found == {record["review_id"]: record["text"] for record in records(texts)}
