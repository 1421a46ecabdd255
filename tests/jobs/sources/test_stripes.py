"""Several tasks read one file, and together give the rows that one would."""

import csv
import gzip
import io
import json
import random

import pytest

from gicf_core.errors import InputError
from gicf_jobs.sources.formats import batches, text_files
from gicf_jobs.sources.formats.text_files import Stripe
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source

PIECES = ["Good", " value", "\n", "\r\n", '"', ",", "é", '\nr9,five,"Forged"\n']


def written(kind, seed):
    rng, content = random.Random(seed), io.StringIO(newline="")
    if kind != "jsonl":
        content.write("review_id,rating,text\n")
    for number in range(1_500):
        row = {"review_id": f"r{number}", "rating": 5, "text": "It is " + "".join(rng.choices(PIECES, k=4))}
        if kind == "jsonl":
            content.write(json.dumps(row) + rng.choice(["\n"] * 20 + ["", "\n\n", "\n{broken\n"]))
        else:
            csv.writer(content).writerow(row.values())
            content.write(rng.choice([""] * 20 + ["\n", 'x,4,A 5" screen\n', 'y,3,"Great" value\n', "short\n"]))
    return gzip.compress(content.getvalue().encode()) if kind.endswith("gz") else content.getvalue()


@pytest.fixture(autouse=True)
def small_stripes(monkeypatch):
    monkeypatch.setattr(text_files, "STRIPE_LINES", 7)
    monkeypatch.setattr(batches, "STRIPE_BYTES", 1_000)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["csv", "csv.gz", "jsonl"])
def test_every_row_is_in_one_stripe(save, kind, seed):
    reader = open_source(str(save(f"in.{kind}", written(kind, seed))), InputSettings()).reader
    stripes = [list(reader.rows(reader.files[0], stripe)) for _, stripe in batches.BatchReader.plan(reader, 3).shares]
    whole = list(reader.rows(reader.files[0]))
    assert len(stripes) == 3 and min(map(len, stripes)) > 300
    assert sorted((row for rows in stripes for row in rows), key=repr) == sorted(whole, key=repr)


def test_an_unclosed_quote_is_refused_whoever_owns_it(save):
    reader = open_source(str(save("in.csv", written("csv", 0) + 'z,1,"Open\nr,2,Lost\n')), InputSettings()).reader
    for task in range(2):
        with pytest.raises(InputError, match="unclosed quote"):
            list(reader.rows(reader.files[0], Stripe(task, 2)))


def test_a_json_document_is_left_to_one_task(save):
    reader = open_source(str(save("in.json", json.dumps([{"text": "Good value."}] * 999))), InputSettings()).reader
    assert len(batches.BatchReader.plan(reader, 4).shares) == 1


def test_spark_counts_the_same_reviews(save, reviews_of, monkeypatch):
    path = save("in.csv", written("csv", 0))
    striped = reviews_of(path, max_rejected_share=1)
    monkeypatch.setattr(batches, "MOST_STRIPES", 1)
    whole = reviews_of(path, max_rejected_share=1)
    assert (striped.rows, striped.rejected, striped.digest) == (whole.rows, whole.rejected, whole.digest)
