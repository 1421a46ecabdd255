"""The end of `gicf run`: the topics and the report."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from gicf_core.errors import InputError
from gicf_jobs.tracking.runs import connect


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def run_with_topics(gicf, paper_run, sample_reviews, tiny_encoder, tmp_path_factory):
    workdir = shutil.copytree(paper_run[0], tmp_path_factory.mktemp("topics") / "work")
    options = ["--preset", "paper", "--input", sample_reviews, "--by", "product"]
    options += ["--set", f"topics.encoder={tiny_encoder}"]
    assert gicf("run", *options, "--workdir", workdir)["topics"]
    return workdir, options


def test_a_typing_mistake_in_the_topics_stops_the_run_before_anything_changes(gicf, run_with_topics, tmp_path):
    workdir = shutil.copytree(run_with_topics[0], tmp_path / "work")
    with (workdir / "topics" / "topics.yaml").open("a") as file:
        file.write("topcs: [unclosed\n")
    before = contents(workdir)
    with pytest.raises(InputError, match=r"topics\.yaml"):
        gicf("run", *run_with_topics[1], "--workdir", workdir, "--set", "neutral.band=0.06")
    assert contents(workdir) == before


def test_a_topic_encoder_that_cannot_be_loaded_fails_the_run_and_keeps_the_report(gicf, paper_copy, tmp_path):
    workdir, options = paper_copy
    report = (workdir / "report.html").read_bytes()
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="encoder"):
        gicf("run", *options, "--set", f"topics.encoder={tmp_path / 'empty'}")
    assert (workdir / "report.html").read_bytes() == report


def test_the_topics_rest_on_clauses_that_match_the_sentences(run_with_topics):
    workdir, _ = run_with_topics
    sentences = pq.read_table(workdir / "scores", columns=["review_id", "sentence_index", "model_id"])
    clauses = pq.read_table(workdir / "clauses", columns=sentences.column_names)
    assert clauses.num_rows > sentences.num_rows
    assert {tuple(row.values()) for row in clauses.to_pylist()} == {
        tuple(row.values()) for row in sentences.to_pylist()
    }
    assert pq.read_table(workdir / "topics" / "mentions", columns=["clause"]).num_rows == clauses.num_rows


def test_run_takes_a_topics_file_and_uploads_no_review(gicf, run_with_topics, tmp_path):
    workdir = shutil.copytree(run_with_topics[0], tmp_path / "work")
    shutil.rmtree(workdir / "topics")
    topics = [{"name": name, "examples": [f"The {name} is poor."]} for name in ("battery", "room")]
    (tmp_path / "mine.yaml").write_text(json.dumps({"topics": topics}))
    summary = gicf("run", *run_with_topics[1], "--workdir", workdir, "--topics", tmp_path / "mine.yaml")
    assert {row["topic"] for row in summary["topics"]} <= {"battery", "room"} and summary["topics"]

    (tmp_path / "logged").mkdir()
    connect().download_artifacts(summary["run_id"], "", str(tmp_path / "logged"))
    logged = b"".join(contents(tmp_path / "logged").values()) + str(connect().get_run(summary["run_id"])).encode()
    clauses = pq.read_table(workdir / "clauses")["clause"].to_pylist()
    assert [clause for clause in clauses if len(clause) > 30 and clause.encode() in logged] == []
    assert not (tmp_path / "logged" / "report.html").exists()


@pytest.mark.parametrize("stop", [["--no-score"], ["--set", "topics.enabled=false"]])
def test_labels_that_would_not_be_used_are_refused(gicf, sample_reviews, tmp_path, stop):
    with pytest.raises(InputError, match="would do nothing"):
        gicf("run", "--input", sample_reviews, "--workdir", tmp_path, "--labels", "labels.csv", *stop)
