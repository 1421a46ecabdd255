"""`gicf forget` on a work folder."""

import base64
import gzip
import json
import re
import shutil
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline.forget import forget_in_work_folder, is_work_folder
from gicf_jobs.rescoring.ids import check_former_ids
from gicf_jobs.sources.rows.generated_ids import is_former_id
from gicf_jobs.stores.removals import FolderRemovalLog

SECRET = "quixbarlow"


def readable_content(file):
    if file.suffix == ".parquet":
        return str(pq.ParquetFile(file).read().to_pylist()).encode()
    if file.suffix == ".xlsx":
        with zipfile.ZipFile(file) as workbook:
            return b"".join(workbook.read(name) for name in workbook.namelist())
    if file.name == "report.html":
        packed = re.findall(rb'type="application/gzip">(.*?)<', file.read_bytes())
        return b"".join([file.read_bytes(), *(gzip.decompress(base64.b64decode(part)) for part in packed)])
    return file.read_bytes()


def places_of_secret(workdir):
    """The work folder's entries in which some file holds the secret word."""
    files = [file for file in workdir.rglob("*") if file.is_file()]
    return {file.relative_to(workdir).parts[0] for file in files if SECRET.encode() in readable_content(file)}


def id_of_secret(workdir):
    rows = pq.read_table(workdir / "scores", columns=["review_id", "sentence"]).to_pylist()
    return frozenset(row["review_id"] for row in rows if SECRET in row["sentence"])


def test_an_erased_review_is_in_no_file_and_stays_out_until_readmitted(
    gicf, run_without_ids, write_without_ids, tmp_path
):
    folder, rows, options = run_without_ids
    workdir = shutil.copytree(folder / "work", tmp_path / "work")
    (workdir / "notes.html").write_text("<p>Mine</p>")
    location = Location.parse(workdir)
    ids = id_of_secret(workdir)
    assert is_work_folder(location) and not is_work_folder(location / "scores")
    assert places_of_secret(workdir) >= {"prepared", "encoder", "vectors", "model", "scores", "clauses", "topics"}
    assert "report.html" in places_of_secret(workdir)

    (tmp_path / "ids.txt").write_text("\n".join(ids))
    forget = ["forget", "--ids", tmp_path / "ids.txt", "--output", workdir]
    assert gicf(*forget, "--dry-run")["reviews_forgotten"] == 1
    assert "scores" in places_of_secret(workdir)
    assert gicf(*forget)["reviews_forgotten"] == 1
    assert places_of_secret(workdir) == set()
    assert (workdir / "notes.html").exists()
    assert len(set(pq.read_table(workdir / "clauses")["review_id"].to_pylist())) == 320
    assert SentimentModel.load(workdir / "model").score_sentences([rows[0]["text"]]).shape == (1,)

    # The review has moved to another line.
    write_without_ids(tmp_path / "reviews.jsonl", rows[::-1])
    options = [*options, "--workdir", workdir, "--input", tmp_path / "reviews.jsonl"]
    again = gicf("run", *options)
    assert (again["reviews_scored"], again["rejected"]) == (320, {"erased": 1})
    assert places_of_secret(workdir) == set()
    assert (workdir / "report.html").exists()

    assert gicf(*forget, "--readmit")["reviews_readmitted"] == 1
    gicf("prepare", *options)
    assert places_of_secret(workdir) == {"prepared"}


def test_identical_reviews_are_erased_together(gicf, run_without_ids, write_without_ids, tmp_path):
    folder, rows, _ = run_without_ids
    workdir = shutil.copytree(folder / "work", tmp_path / "work")
    ids = id_of_secret(workdir)
    for part in ("prepared/reviews", "scores", "clauses", "topics/mentions"):
        for file in (workdir / part).rglob("*.parquet"):
            stored = pq.ParquetFile(file).read()
            copies = [row | {"review_id": f"{row['review_id']}-2"} for row in stored.to_pylist() if SECRET in str(row)]
            pq.write_table(pa.concat_tables([stored, pa.Table.from_pylist(copies, stored.schema)]), file)
            file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
    assert forget_in_work_folder(Settings(), Location.parse(workdir), ids, dry_run=False)["reviews_forgotten"] == 2
    assert places_of_secret(workdir) == set()

    source = write_without_ids(tmp_path / "reviews.jsonl", [rows[0], *rows[:3]])
    gicf("score", "--model", workdir / "model", "--input", source, "--output", tmp_path / "alone" / "table")
    (tmp_path / "ids.txt").write_text(f"{min(ids)}-2")
    forget = ["forget", "--ids", tmp_path / "ids.txt", "--output", tmp_path / "alone" / "table"]
    assert gicf(*forget)["reviews_forgotten"] == 2
    assert places_of_secret(tmp_path / "alone") == set()


def test_only_a_place_in_a_file_is_taken_for_a_former_id():
    assert all(map(is_former_id, ["may.csv:12", "2024/May.XLSX:North!3", "a.jsonl.gz:7.1", "5d41402abc4b2a76:1"]))
    assert not any(map(is_former_id, ["trustpilot.com:12345", "amazon.com:R1234567", "com.acme.app:991"]))


def test_an_absent_id_is_refused_only_where_ids_were_generated(spark, tmp_path):
    log = FolderRemovalLog(Location.parse(tmp_path))
    check_former_ids(["123456789012:5"], log, [spark.sql("select '123456789012:4' as review_id")])
    with pytest.raises(InputError, match="an id that an earlier release generated"):
        check_former_ids(["123456789012:5"], log, [spark.sql("select 'r5d41402abc4b2a76' as review_id")])


def test_a_review_without_an_id_stays_out_of_an_earlier_releases_work_folder(
    gicf, run_without_ids, write_without_ids, give_former_ids, tmp_path
):
    folder, rows, options = run_without_ids
    workdir = shutil.copytree(folder / "work", tmp_path / "work")
    give_former_ids(workdir)
    for later_addition in ("clauses", "topics"):
        shutil.rmtree(workdir / later_addition)
    with pytest.raises(InputError, match="an id that an earlier release generated"):
        forget_in_work_folder(Settings(), Location.parse(workdir), frozenset({"last-week.jsonl:1"}), dry_run=False)
    forget_in_work_folder(Settings(), Location.parse(workdir), id_of_secret(workdir), dry_run=False)

    write_without_ids(tmp_path / "reviews.jsonl", rows[::-1])
    gicf("prepare", *options, "--workdir", workdir, "--input", tmp_path / "reviews.jsonl")
    assert places_of_secret(workdir) == set()
    assert pq.read_table(workdir / "prepared" / "_rejected")["reason"].to_pylist() == ["erased"]


def test_naming_a_work_folders_scores_erases_from_all_of_it_and_from_a_table_inside(gicf, run_without_ids, tmp_path):
    workdir = shutil.copytree(run_without_ids[0] / "work", tmp_path / "work")
    (review_id,) = id_of_secret(workdir)
    (tmp_path / "one.jsonl").write_text(json.dumps({"review_id": review_id, "text": run_without_ids[1][0]["text"]}))
    rescoring = ["--input", tmp_path / "one.jsonl", "--output", workdir / "table", "--mode", "arrivals"]
    gicf("rescore", "--model", workdir / "model", *rescoring)
    write_deltalake(workdir / "mine", pa.table({"review_id": [review_id], "note": [SECRET]}))
    assert "table" in places_of_secret(workdir)

    (tmp_path / "ids.txt").write_text(review_id)
    gicf("forget", "--ids", tmp_path / "ids.txt", "--output", workdir / "scores")
    assert places_of_secret(workdir) == {"mine"}
