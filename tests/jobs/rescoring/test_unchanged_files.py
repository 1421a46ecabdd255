"""A run reads only the files that changed, and still ends as one that reads them all."""

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_jobs.tracking.runs import connect

SKIPPED, ALL_READ = "are not read: ", "read after all"


@pytest.fixture(params=["parquet", "jsonl"])
def save(request, warehouse):
    (folder := warehouse.folder / "in 5%").mkdir()

    def save(name, rows):
        if request.param == "parquet":
            pq.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet")
        else:
            (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return folder

    return save


def test_an_unchanged_source_needs_no_java_and_a_disguised_edit_is_noticed(warehouse, reviews, gicf_process):
    (source := warehouse.folder / "in.csv").write_text("review_id,text\na,Good value.\nb,\n")
    warehouse.rescore(source)

    ended = gicf_process(*warehouse.arguments(source), "--json", env={"PATH": "", "JAVA_HOME": ""})
    assert json.loads(ended.stdout).items() >= {"reviews_reused": 1, "rejected": {"blank_text": 1}}.items()

    before = source.stat()
    source.write_text(source.read_text().replace("Good", "Poor"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert warehouse.rescore(source)["reviews_edited"] == 1
    warehouse.forget(["a"])
    assert not (warehouse.table / "_last_run.json").exists()
    source.write_text(source.read_text() + "c,Fine.\n")
    assert warehouse.rescore(source)["rejected"] == {"blank_text": 1, "erased": 1}
    warehouse.forget(["a"], "--readmit")
    assert warehouse.rescore(source)["reviews_new"] == 1


def test_only_changed_files_are_read_until_an_id_repeats(warehouse, reviews, save, capsys):
    save("old", reviews[:10])
    save("rejected", [reviews[30] | {"text": ""}, reviews[31] | {"text": "<br>"}])
    warehouse.rescore(save("recent", reviews[10:15]))
    recent = [reviews[10] | {"text": "It broke."}, *reviews[11:17]]

    result = warehouse.rescore(save("recent", recent))
    said = capsys.readouterr().err
    assert f"{SKIPPED}1" in said and ALL_READ not in said
    assert (result["reviews_read"], result["reviews_scored"]) == (19, 3)
    assert result["rejected"] == {"blank_text": 1, "no_sentences": 1}
    warehouse.assert_holds([*reviews[:10], *recent])

    # One review is deleted and one of the unread file is repeated, so the counts alone would agree.
    result = warehouse.rescore(save("recent", [reviews[0], *recent[1:]]))
    assert ALL_READ in capsys.readouterr().err
    assert (result["reviews_deleted"], result["rejected"]["duplicate"]) == (1, 1)
    warehouse.assert_holds([*reviews[:10], *recent[1:]])


def test_deleted_reviews_and_files_are_found_without_reading_the_rest(warehouse, reviews, capsys):
    (source := warehouse.folder / "in").mkdir()
    for name, rows in {"old": reviews[:10], "small": reviews[10:12], "recent": reviews[12:17]}.items():
        pq.write_table(pa.Table.from_pylist(rows), source / f"{name}.parquet")
    lenient = ["--set", "rescore.max_deleted_share=0.5"]
    warehouse.rescore(source, *lenient)

    pq.write_table(pa.Table.from_pylist(reviews[13:18]), source / "recent.parquet")
    result = warehouse.rescore(source, *lenient)
    assert (result["reviews_deleted"], result["reviews_new"], result["reviews_reused"]) == (1, 1, 16)
    (source / "recent.parquet").unlink()
    assert warehouse.rescore(source, *lenient)["reviews_deleted"] == 5

    said = capsys.readouterr().err
    assert f"{SKIPPED}2" in said and f"{SKIPPED}1" in said and ALL_READ not in said
    warehouse.assert_holds(reviews[:12])
    assert len(list((warehouse.table / "_source_ids").iterdir())) == 2  # Those of the first run and the last.
    warehouse.forget([reviews[0]["review_id"]])
    assert warehouse.files_holding(f"'{reviews[0]['review_id']}'") == []


@pytest.mark.slow
def test_the_digest_and_the_scale_are_those_of_the_whole_source(warehouse, reviews, save, capsys):
    def digest(result):
        return connect().get_run(result["run_id"]).data.tags["gicf.data.scoring"]

    save("old", reviews[:10])
    warehouse.rescore(save("recent", reviews[10:15]))
    partial = warehouse.rescore(source := save("today", [reviews[20] | {"rating": 1}]))
    assert ALL_READ not in capsys.readouterr().err
    (warehouse.table / "_last_run.json").unlink()
    assert digest(whole := warehouse.rescore(source)) == digest(partial) and whole["reviews_scored"] == 0

    warehouse.rescore(save("tomorrow", [reviews[21] | {"rating": 9}]))
    assert ALL_READ in capsys.readouterr().err


def test_edits_to_recent_reviews_rewrite_one_file(warehouse, reviews):
    rows = [review | {"date": f"2025-01-{number * 7 % 30 + 1:02}"} for number, review in enumerate(reviews[:60])]
    warehouse.rescore(rows, "--set", "rescore.file_reviews=10")
    edited = [row | {"text": "It broke."} if row["date"] > "2025-01-27" else row for row in rows]
    assert (warehouse.rescore(edited)["files_rewritten"], warehouse.delta().version()) == (1, 1)
