import json
import shutil
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from gicf_core.errors import InputError
from gicf_jobs.tracking.runs import connect


def edited(review, text="It broke at once. I want my money back."):
    return {**review, "text": text}


def renamed(rows, **names):
    return [{names.get(name, name): value for name, value in row.items()} for row in rows]


def read_with_duckdb(table):
    """Replays the log in SQL, so that nothing of deltalake's takes part."""
    log = [str(path).replace("[", "[[]") for path in (table / "_delta_log").glob("*.json")]
    actions = "read_json($1, columns = {add: 'struct(path text)', remove: 'struct(path text)'})"
    live = duckdb.execute(f"select add.path from {actions} except select remove.path from {actions}", [log]).fetchall()
    files = [str(table / path).replace("[", "[[]") for (path,) in live if path]
    query = "select review_id, sentence, score from read_parquet($1) order by review_id, sentence_index"
    return duckdb.execute(query, [files]).fetchall()


def test_snapshots_score_and_rewrite_only_what_changed(warehouse, reviews):
    first = warehouse.rescore(reviews[:40], "--set", "rescore.file_reviews=10")
    assert (first["reviews_new"], first["table_version"], len(warehouse.files())) == (40, 0, 4)

    again = warehouse.rescore(reviews[:40])
    assert (again["reviews_scored"], again["reviews_reused"], warehouse.delta().version()) == (0, 40, 0)

    before = warehouse.files()
    grown = warehouse.rescore(reviews[:45])
    assert (grown["reviews_scored"], grown["files_rewritten"], grown["bytes_rewritten"]) == (5, 0, 0)
    assert before < warehouse.files()

    today = [edited(reviews[0]), *reviews[1:44]]
    preview = warehouse.rescore(today, "--dry-run")
    assert (preview["reviews_new"], preview["reviews_edited"], preview["reviews_deleted"]) == (0, 1, 1)
    assert "estimated_seconds" in preview and warehouse.delta().version() == 1

    before = warehouse.files()
    changed = warehouse.rescore(today)
    assert (changed["reviews_scored"], changed["reviews_deleted"], len(before - warehouse.files())) == (1, 1, 2)
    warehouse.assert_holds(today)
    assert read_with_duckdb(warehouse.table) == [(r["review_id"], r["sentence"], r["score"]) for r in warehouse.rows()]
    assert list((warehouse.table / "_work").iterdir()) == []

    metrics = connect().get_run(changed["run_id"]).data.metrics
    assert metrics["bytes_rewritten"] == changed["bytes_rewritten"] > 0
    assert sum(metrics[f"share.{label}"] for label in ("positive", "neutral", "negative")) == pytest.approx(1)
    assert {"drift.scores", "drift.familiarity", "reviews_edited"} <= metrics.keys()

    with pytest.raises(InputError, match="lacks 24 of the table's 44 reviews"):
        warehouse.rescore(today[:20])
    with pytest.raises(InputError, match="no reviews"):
        (empty := warehouse.folder / "empty.csv").write_text("review_id,text\n")
        warehouse.rescore(empty)
    assert warehouse.delta().version() == 2


def test_a_blanked_review_goes_and_a_damaged_one_stays_until_the_model_changes(warehouse, reviews, other_model, capsys):
    warehouse.rescore(reviews[:10])
    lines = [json.dumps(review) for review in [edited(reviews[0], " "), edited(reviews[1], "<br>"), *reviews[2:10]]]
    lines[2] = lines[2][:30]
    (today := warehouse.folder / "today.jsonl").write_text("\n".join(lines))

    result = warehouse.rescore(today)
    assert result["rejected"] == {"blank_text": 1, "no_sentences": 1, "malformed": 1}
    assert (result["reviews_blanked"], result["reviews_deleted"], result["reviews_held"]) == (2, 0, 1)
    assert "rescore.hold_deletions" in capsys.readouterr().err
    warehouse.assert_holds(reviews[2:10])

    result = warehouse.rescore(today, model=other_model)
    assert (result["reviews_scored"], result["reviews_withdrawn"], result["reviews_held"]) == (7, 1, 0)
    warehouse.assert_holds(reviews[3:10], other_model)
    with pytest.raises(InputError, match="run --mode snapshot once"):
        warehouse.rescore(reviews[10:12], mode="arrivals")


def test_a_review_withdrawn_by_a_new_model_does_not_come_back_in_an_older_version(warehouse, other_model):
    def snapshot(text, day, model):
        rows = [{"review_id": "a", "text": text, "changed": datetime(2025, 1, day)}]
        rows.append({"review_id": "b", "text": "Fine.", "changed": datetime(2025, 1, 1)})
        return warehouse.rescore(rows, "--updated-col", "changed", model=model)

    snapshot("Second.", 2, warehouse.model)
    assert snapshot("First.", 1, other_model)["reviews_withdrawn"] == 1
    assert snapshot("First.", 1, other_model)["rejected"] == {"superseded": 1}
    snapshot("Second.", 2, other_model)
    assert warehouse.texts() == {"a": "Second.", "b": "Fine."}


def test_arrivals_delete_nothing_and_an_old_day_undoes_no_edit(warehouse, reviews):
    def arrive(day, *rows):
        dated = [{**row, "changed": datetime(2025, 1, day), "seen": datetime(2024, 1, 1)} for row in rows]
        return warehouse.rescore(
            dated, "--updated-col", "changed", "--keep", "seen", "--date-col", "none", mode="arrivals"
        )

    arrive(1, *reviews[:3])
    assert arrive(5, reviews[0], edited(reviews[1]), reviews[3])["reviews_scored"] == 2
    # Newer than the day on which the first review was scored, but older than the day that confirmed it.
    late = arrive(3, edited(reviews[0]), reviews[1])

    assert (late["reviews_scored"], late["rejected"], late["table_version"]) == (0, {"superseded": 2}, 1)
    warehouse.assert_holds([reviews[0], edited(reviews[1]), *reviews[2:4]])
    assert warehouse.rows()[0]["seen"] == datetime(2024, 1, 1, tzinfo=UTC)
    kept = pq.read_table(next((warehouse.table / "_rejected" / late["run_id"]).iterdir()).open("rb"))
    assert set(kept["reason"].to_pylist()) == {"superseded"}
    with pytest.raises(InputError, match="built from the column 'changed'"):
        warehouse.rescore(reviews[:2], mode="arrivals")
    with pytest.raises(InputError, match=r"keeps seen \(timestamp\)"):
        warehouse.rescore(
            [{**reviews[0], "changed": datetime(2025, 2, 1)}], "--updated-col", "changed", mode="arrivals"
        )


def test_folders_that_are_not_ours_are_refused(warehouse, reviews):
    warehouse.table.mkdir()
    (notes := warehouse.table / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        warehouse.rescore(reviews[:2])

    notes.unlink()
    DeltaTable.create(warehouse.table, pa.schema({"model_id": pa.string()}))
    with pytest.raises(InputError, match="did not make"):
        warehouse.rescore(reviews[:2])

    warehouse.delta().alter.set_column_metadata("model_id", {"gicf.format_version": "99"})
    with pytest.raises(InputError, match="format version 99"):
        warehouse.rescore(reviews[:2])

    warehouse.table = warehouse.folder / "my%20scores"
    with pytest.raises(InputError, match="misreads"):
        warehouse.rescore(reviews[:2])


def test_a_source_needs_an_id(warehouse):
    with pytest.raises(InputError, match="--id-col"):
        warehouse.rescore([{"text": "Fine."}])
    assert not warehouse.table.exists()


def test_a_table_of_format_1_gains_its_record_without_rescoring(warehouse, format1_model, reviews):
    """It pins the table's layout and the review hash."""
    shutil.copytree(format1_model.parent / "table", warehouse.table)
    warehouse.model = format1_model
    files, keep = warehouse.files(), ["--keep", "product"]
    with pytest.raises(InputError, match=r"holds ratings.*--rating-col"):
        warehouse.rescore([{key: row[key] for key in row if key != "rating"} for row in reviews[:5]], *keep)
    assert warehouse.rescore(reviews[:5], *keep)["reviews_scored"] == 0
    assert warehouse.files() == files
    with pytest.raises(InputError, match="built from the column 'rating'"):
        warehouse.rescore(renamed(reviews[:5], rating="stars"), *keep)
    assert warehouse.rescore(reviews[:6], *keep)["reviews_scored"] == 1
    warehouse.assert_holds(reviews[:6])


def test_later_runs_read_the_recorded_columns_until_a_change_is_confirmed(warehouse, reviews):
    first = renamed(reviews[:6], text="opinion", rating="note", review_id="key")
    warehouse.rescore(first, "--text-col", "opinion", "--rating-col", "note", "--id-col", "key")
    decoys = [{"review_id": f"x{row['key']}", "text": "Decoy.", "rating": 1, **row} for row in first]
    assert warehouse.rescore(decoys)["reviews_reused"] == 6
    with pytest.raises(InputError, match=r"built on the id 'key'.*--mode snapshot"):
        warehouse.rescore(decoys, "--id-col", "review_id", mode="arrivals")

    with pytest.raises(InputError, match=r"column 'note'.*--rating-col NAME"):
        warehouse.rescore(later := renamed(first, note="mark"))
    assert warehouse.rescore(later, "--rating-col", "mark")["reviews_reused"] == 6
    assert warehouse.rescore(later)["reviews_reused"] == 6
    warehouse.assert_holds(reviews[:6])


def test_ids_that_went_through_floats_are_the_same_reviews_or_rejected(warehouse):
    (day := warehouse.folder / "day.csv").write_text("review_id,text\n100,Good.\n101,Bad.\n")
    warehouse.rescore(day, mode="arrivals")
    day.write_text("review_id,text\n100.0,Good.\n,Lost.\n101.0,Worse.\n1.2345678901234568e+17,Long.\n")
    assert warehouse.rescore(day, mode="arrivals")["rejected"] == {"missing_id": 1, "rounded_id": 1}
    assert warehouse.texts() == {"100": "Good.", "101": "Worse."}


def test_a_day_without_arrivals_is_a_success(warehouse, reviews):
    warehouse.rescore(reviews[:3], mode="arrivals")
    (folder := warehouse.folder / "days").mkdir()
    empty = {"a.csv": "review_id,rating,text\n", "b.jsonl": "", "c.json": '{"reviews": [], "next": null}'}
    for name, content in empty.items():
        (warehouse.folder / name).write_text(content)
    pq.write_table(pa.Table.from_pylist(reviews).slice(0, 0), parquet := warehouse.folder / "d.parquet")
    for source in [folder, folder / "*.csv", parquet, *(warehouse.folder / name for name in empty)]:
        result = warehouse.rescore(source, mode="arrivals")
        assert (result["reviews_read"], result["table_version"]) == (0, 0), source
    assert connect().get_run(result["run_id"]).info.status == "FINISHED"
    with pytest.raises(InputError, match="no such file"):
        warehouse.rescore(warehouse.folder / "dyas", mode="arrivals")
    assert warehouse.rescore([edited(reviews[0], "")], mode="arrivals")["reviews_blanked"] == 1
    warehouse.assert_holds(reviews[1:3])


def test_a_source_that_lost_its_text_does_not_empty_the_table(warehouse, reviews):
    warehouse.rescore(reviews[:10])
    with pytest.raises(InputError, match="has no text for 9 of the table's 10"):
        warehouse.rescore([reviews[0], *(edited(review, "") for review in reviews[1:10])])


def test_arrivals_are_read_with_the_tables_order_of_dates_and_scale(warehouse):
    day = warehouse.folder / "day.csv"
    again = "a,Works well.,4,01/02/2024\n"
    day.write_text(f"review_id,text,rating,date\n{again}b,Lovely.,10,25/02/2024\nc,Awful.,1,26/02/2024\n")
    warehouse.rescore(day, mode="arrivals")

    day.write_text(f"review_id,text,rating,date\n{again}")
    assert warehouse.rescore(day, mode="arrivals")["reviews_reused"] == 1
    assert warehouse.rows()[0]["review_date"] == datetime(2024, 2, 1, tzinfo=UTC)


def test_arrivals_keep_the_direction_of_the_tables_scale(warehouse):
    first = [{"review_id": "a", "text": "Lovely.", "rating": 1}, {"review_id": "b", "text": "Awful.", "rating": 5}]
    warehouse.rescore(first, "--set", "input.rating_scale=5-1", mode="arrivals")

    later = [{"review_id": "c", "text": "It is a fan.", "rating": 2}]
    warehouse.rescore(later, mode="arrivals")
    assert [row["rating"] for row in warehouse.rows()] == [5, 1, 4]
    with pytest.raises(InputError, match=r"5-1.*--mode snapshot"):
        warehouse.rescore(later, "--set", "input.rating_scale=1-5", mode="arrivals")
