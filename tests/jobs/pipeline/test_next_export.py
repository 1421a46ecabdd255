"""`gicf run` on a newer export, in a work folder that has a model and topics."""

import csv
import json
import shutil

import pyarrow.parquet as pq
import pytest

from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.topics.assigning import Assigner

TABLES = ("scores", "clauses", "topics/mentions")


def rows_in(folder):
    """A table's rows in a fixed order, with scores to five places."""
    rows = pq.read_table(folder).sort_by([("review_id", "ascending"), ("start_offset", "ascending")]).to_pylist()
    return [row | {name: round(row[name], 5) for name in ("score", "review_score")} for row in rows]


def test_only_new_reviews_are_scored_and_the_result_is_that_of_scoring_all(
    gicf, run_without_ids, write_without_ids, steps_run, tmp_path, monkeypatch, capfd
):
    folder, rows, options = run_without_ids
    workdir = shutil.copytree(folder / "work", tmp_path / "work")
    before = {name: rows_in(workdir / name) for name in TABLES}
    new = [{"rating": 1, "text": "The battery is awful. It broke, but the screen is fine."}, rows[9]]
    edited = rows[2] | {"text": "The room was dirty."}
    # Two reviews leave, the others move, and two rows cannot be scored.
    export = [*new, edited, *rows[:2:-1], {"rating": 3, "text": "..."}, {"rating": 3, "text": " "}]
    options = [*options, "--input", write_without_ids(tmp_path / "next.jsonl", export)]

    assigned = []
    assign = Assigner.assign
    monkeypatch.setattr(Assigner, "assign", lambda *given: assigned.append(given[1].collect()) or assign(*given))
    result = gicf("run", *options, "--workdir", workdir)
    monkeypatch.undo()

    assert steps_run(result) == {"score", "topics"} and "model is kept" in capfd.readouterr().err
    assert (result["reviews_scored"], result["reviews_reused"]) == (3, 318)
    assert result["rejected"] == {"blank_text": 1, "no_sentences": 1}
    assert (result["model_kept"], result["reasons_to_retrain"], result["added_topics"]) == (True, [], [])
    assert [len({row.review_id for row in each}) for each in assigned] == [3]
    after = {name: rows_in(workdir / name) for name in TABLES}
    earlier_ids = {row["review_id"] for row in before["scores"]}
    staying = earlier_ids & {row["review_id"] for row in after["scores"]}
    assert len(staying) == 318
    for name in TABLES:
        assert [row for row in after[name] if row["review_id"] in staying] == [
            row for row in before[name] if row["review_id"] in staying
        ]
        assert list(after[name][0]) == list(before[name][0])

    shutil.rmtree(workdir / "clauses")
    shutil.rmtree(workdir / "topics" / "mentions")
    whole = gicf("run", *options, "--workdir", workdir)
    assert (whole["reviews_scored"], whole["sentences"]) == (321, result["sentences"])
    assert {name: rows_in(workdir / name) for name in TABLES} == after
    assert [(row["topic"], row["reviews"]) for row in whole["topics"]] == [
        (row["topic"], row["reviews"]) for row in result["topics"]
    ]


def test_drift_is_reported_and_other_settings_or_retrain_train_again(
    gicf, paper_run, paper_copy, sample_reviews, steps_run, tmp_path, monkeypatch, capfd
):
    _, options = paper_copy
    text = "Mortgage brokers quoted usurious tariffs. Auditors reconciled ledgers quarterly, number {}."
    others = [
        {"review_id": f"n{number}", "product": "loan", "rating": 1 + 4 * (number % 2), "text": text.format(number)}
        for number in range(400)
    ]
    (tmp_path / "next.jsonl").write_text(sample_reviews.read_text() + "".join(json.dumps(row) + "\n" for row in others))
    options += ["--input", tmp_path / "next.jsonl"]

    kept = gicf("run", *options)
    assert (kept["model_id"], kept["reviews_scored"]) == (paper_run[1]["model_id"], 400)
    drift, growth = kept["reasons_to_retrain"]
    assert "drifted" in drift and "there are now 720" in growth and "--retrain" in capfd.readouterr().err

    class TrainingBegan(Exception):
        pass

    def stop(*given):
        raise TrainingBegan

    monkeypatch.setattr("gicf_jobs.pipeline.prepare._prepare", stop)
    for change in (["--retrain"], ["--no-score"], ["--set", "seed=1"], ["--set", "input.rating_scale=0-5"]):
        with pytest.raises(TrainingBegan):
            gicf("run", *options, *change)
    again = gicf("run", *options)
    assert (steps_run(again), again["reviews_reused"], len(again["reasons_to_retrain"])) == (set(), 720, 2)


def test_labels_follow_their_reviews_from_an_earlier_releases_ids(gicf, run_without_ids, give_former_ids, tmp_path):
    folder, _, options = run_without_ids
    workdir = shutil.copytree(folder / "work", tmp_path / "work")
    former_ids = give_former_ids(workdir)
    topics = workdir / "topics"
    memory = json.loads((topics / "_labels.json").read_text())
    todays_sample = memory["sample"]
    memory["sample"] = {former_ids[review_id]: digest for review_id, digest in todays_sample.items()}
    (topics / "_labels.json").write_text(json.dumps(memory))
    with (topics / "to_label.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    labelled = [[former_ids[review_id], text, suggested, suggested] for review_id, text, suggested, _ in lines[:40]]
    with (topics / "to_label.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *labelled])
    topic_ids = {row["topic"] for row in Output.read(Location.parse(topics))["topics"]}

    result = gicf("run", *options, "--workdir", workdir)

    assert (result["reviews_scored"], result["labelled_reviews"]) == (321, 40)
    assert {row["topic"] for row in result["topics"]} == topic_ids
    assert list(json.loads((topics / "_labels.json").read_text())["filled"]) == list(todays_sample)[:40]
