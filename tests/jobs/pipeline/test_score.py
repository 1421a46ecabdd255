import json
import re
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_jobs import score_dataframe
from gicf_jobs.base.storage import Location
from gicf_jobs.config import load_settings
from gicf_jobs.inference.table_scoring import TableScoring
from gicf_jobs.pipeline.score import update_tables
from gicf_jobs.sources.source import open_source

ROWS = [
    {"id": "007", "stars": 5, "date": "2024-03-01", "text": "😍 bright.<br>Too  loud.", "label": "x", "a.b": "y"},
    {"id": "blank", "stars": 1, "text": " "},
    {"id": "dots", "stars": 1, "text": "..."},
    {"id": "long", "stars": 1, "text": "Bad. " * 20},
    {"id": "plain", "text": "Fine"},
]


@pytest.fixture
def reviews(tmp_path):
    path = tmp_path / "reviews.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return path


def test_the_table_its_rejected_rows_and_overwriting(gicf, paper_model, reviews, tmp_path):
    output = tmp_path / "scores [1]"
    command = ["score", "--model", paper_model, "--input", reviews, "--output", output]
    summary = gicf(*command, "--keep", "label", "--keep", "a.b", "--id-col", "id", "--set", "input.max_sentences=10")
    assert (summary["reviews_read"], summary["reviews_scored"], summary["sentences"]) == (5, 2, 3)
    assert summary["rejected"] == {"blank_text": 1, "no_sentences": 1, "too_many_sentences": 1}

    table = pq.read_table(output).sort_by([("review_id", "ascending"), ("sentence_index", "ascending")])
    names = "review_id review_hash sentence_index start_offset end_offset sentence score label review_score model_id"
    assert table.column_names == [*names.split(), "rating", "review_date", "source_label", "a_b"]
    _, loud, plain = table.to_pylist()
    assert ROWS[0]["text"][loud["start_offset"] : loud["end_offset"]] == "Too  loud."
    assert (loud["review_id"], loud["sentence"], loud["rating"], loud["a_b"]) == ("007", "Too loud.", 5, "y")
    assert (loud["review_date"].month, plain["rating"], plain["review_date"]) == (3, None, None)
    rejected = pq.read_table(output / "_rejected" / summary["run_id"]).to_pylist()
    assert {row["review_id"]: row["source"].rpartition(":")[2] for row in rejected} == {
        "blank": "2",
        "dots": "3",
        "long": "4",
    }

    with pytest.raises(InputError, match="--overwrite"):
        gicf(*command)
    (notes := output / "notes.txt").write_text("mine")
    replaced = gicf(*command, "--overwrite")
    notes.unlink()  # It is still there.
    assert pq.read_table(output).num_rows == replaced["sentences"] == 23
    assert [entry.name for entry in (output / "_rejected").iterdir()] == [replaced["run_id"]]
    assert (output / "_SUCCESS").exists()


def test_sentences_and_clauses_come_from_one_pass_whose_time_is_foretold(
    spark, opinion_model, reviews, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr("gicf_jobs.rescoring.estimate.LARGE_CHARS_PER_SLOT", 10)
    passes = []
    write_files = TableScoring.write_files
    monkeypatch.setattr(TableScoring, "write_files", lambda *given: passes.append(given) or write_files(*given))
    settings, model = load_settings(), SentimentModel.load(opinion_model)
    folders = {unit: Location.parse(tmp_path / unit) for unit in ("sentence", "clause")}

    update_tables(model, open_source(str(reviews), settings.input), folders, settings, SimpleNamespace(id="run"))

    assert len(passes) == 1
    assert re.search(r"will take about \d+ s.*--preset fast would take about 1 s", capfd.readouterr().err)
    for unit in folders:
        expected = model.score_reviews([row["text"] for row in ROWS], unit=unit)
        table = pq.read_table(tmp_path / unit).sort_by([("review_id", "ascending"), ("start_offset", "ascending")])
        assert table[unit].to_pylist() == expected[unit].to_pylist()
        assert table["score"].to_pylist() == pytest.approx(expected["score"].to_pylist(), abs=1e-5)
        assert (tmp_path / unit / "_rejected").exists() == (unit == "sentence")


def test_rows_rejected_while_splitting_count_towards_the_limit(gicf, paper_model, reviews, tmp_path):
    limits = ["--set", "input.max_sentences=10", "--set", "input.max_rejected_share=0"]
    with pytest.raises(InputError, match="too_many_sentences"):
        gicf("score", "--model", paper_model, "--input", reviews, "--output", tmp_path / "scores", *limits)
    assert not (tmp_path / "scores").exists()


def test_the_input_is_never_overwritten(gicf, paper_model, reviews):
    with pytest.raises(InputError, match="overlap"):
        gicf("score", "--model", paper_model, "--input", reviews, "--output", reviews.parent, "--overwrite")


def test_score_dataframe_keeps_the_other_columns(spark, paper_model):
    rows = [("Good. Bad.", 1.5, ["a"]), ("", 2.0, []), (None, 3.0, None)]
    frame = spark.createDataFrame(rows, "`the.body` string, Score double, tags array<string>")
    scored = score_dataframe(frame, paper_model, text_col="the.body")
    assert scored.columns[:3] == ["source_Score", "tags", "sentence_index"]
    assert [(row[0], row["tags"], row["sentence"]) for row in scored.collect()] == [
        (1.5, ["a"], "Good."),
        (1.5, ["a"], "Bad."),
    ]


def test_text_unlike_the_training_text_gets_a_warning(gicf, paper_model, sample_reviews, tmp_path, capfd):
    foreign = tmp_path / "foreign.json"
    foreign.write_text(
        json.dumps([{"text": "Llegó roto y nadie quiso devolverme el dinero ni pedir perdón " * 3}] * 99)
    )
    for source in (sample_reviews, foreign):
        gicf("score", "--model", paper_model, "--input", source, "--output", tmp_path / source.stem)
        assert ("no longer resembles" in capfd.readouterr().err) == (source == foreign)


@pytest.mark.slow
def test_the_shared_inputs_give_their_stated_results(gicf, paper_model, real_inputs, tmp_path, capfd):
    expected = json.loads((real_inputs / "expected.json").read_text())
    for path in sorted(set(real_inputs.glob("*/*")) - set(real_inputs.glob("exports/*"))):
        kind, output = path.parent.name, tmp_path / path.name
        command = ["score", "--model", paper_model, "--input", path, "--output", output]
        if kind == "refused":
            with pytest.raises(InputError, match=path.name):
                gicf(*command)
            assert not output.exists()
            continue
        assert sum(gicf(*command)["rejected"].values()) == (kind == "damaged"), path
        found = {}
        for row in pq.read_table(output).sort_by("sentence_index").to_pylist():
            found.setdefault(row["review_id"], []).append(row["sentence"])
        assert found == expected, path
        assert "Warning" not in capfd.readouterr().err, path


def test_kept_columns_keep_their_types(gicf, spark, paper_model, tmp_path):
    values = ["1.50 as price", "date'1500-01-02' as made", "timestamp_ntz'2024-01-02 03:04:05' as seen", "X'00' as raw"]
    values += ["array('a', null) as tags", "map('k', 1) as counts", "true as verified", "1y as tiny"]
    (source := spark.range(1).selectExpr("'Fine.' as text", *values).drop("id")).createOrReplaceTempView("typed")
    keep = [part for name in source.columns[1:] for part in ("--keep", name)]
    gicf("score", "--model", paper_model, "--input", "table:typed", "--output", tmp_path / "scores", *keep)
    kept = spark.read.parquet(str(tmp_path / "scores")).select(source.columns[1:])
    assert (kept.dtypes, kept.collect()) == (source.dtypes[1:], source.drop("text").collect())
