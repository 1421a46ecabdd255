import json
import random
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.errors import CollapsedModelError, InputError
from gicf_jobs import score_dataframe
from gicf_jobs.tracking.runs import connect


def write_reviews(path, rows):
    path.write_text("".join(json.dumps({"rating": rating, "text": text}) + "\n" for rating, text in rows))
    return path


def invented(count, positive_share=0.5):
    """Reviews in which one word gives the rating away."""
    rng = random.Random(0)
    things = ["battery", "screen", "room", "film", "coffee", "bag", "service", "sound"]
    for number in range(count):
        positive = rng.random() < positive_share
        word = rng.choice(["great", "lovely", "superb"] if positive else ["awful", "broken", "poor"])
        yield (
            (5 if positive else 1),
            f"The {rng.choice(things)} is {word}. I ordered the {rng.choice(things)} {number}.",
        )


def jobs_run(summary):
    metrics = connect().get_run(summary["run_id"]).data.metrics
    return {name.removeprefix("seconds.") for name in metrics if name.startswith("seconds.")} - {"total", "report"}


@pytest.fixture
def paper_copy(paper_run, sample_reviews, tmp_path):
    """Options that continue in a copy of the finished run."""
    workdir = shutil.copytree(paper_run[0], tmp_path / "work")
    return workdir, ["--preset", "paper", "--input", sample_reviews, "--workdir", workdir, "--by", "product"]


def test_run_scores_every_review_and_logs_the_run(paper_run):
    workdir, summary = paper_run
    assert (summary["reviews_read"], summary["reviews_scored"], summary["rejected"]) == (320, 320, {})
    assert pq.read_table(workdir / "scores").num_rows == summary["sentences"]
    run = connect().get_run(summary["run_id"])
    assert (run.info.status, run.data.params["train.group_weight"]) == ("FINISHED", "0.04")
    assert run.data.metrics["pretrain.workers"] == 2
    assert run.inputs.dataset_inputs[0].dataset.digest
    assert jobs_run(summary) == {"prepare", "pretrain", "embed", "train", "score"}
    for curve in ("pretrain.loss", "train.similarity_term", "train.group_term"):
        assert len(connect().get_metric_history(summary["run_id"], curve)) > 20


def test_the_vocabulary_is_counted_on_training_reviews_only(paper_run):
    rows = pq.read_table(paper_run[0] / "prepared" / "reviews").to_pylist()
    words = [word for row in rows if "validation" not in row["pool"] for word in " ".join(row["tokens"]).split()]
    vocabulary = json.loads((paper_run[0] / "prepared" / "vocabulary.json").read_text())
    assert set(vocabulary) == {word for word in set(words) if words.count(word) >= 5}


def test_every_path_gives_a_sentence_the_same_score(paper_run, spark, gicf):
    workdir, summary = paper_run
    table = pq.read_table(workdir / "scores").slice(0, 60).to_pydict()
    sentences, through_spark = table["sentence"], table["score"]
    model = SentimentModel.load(workdir / "model")
    uri = f"runs:/{summary['run_id']}/model"
    frame = score_dataframe(spark.createDataFrame([*enumerate(sentences)], "n int, body string"), uri, text_col="body")
    paths = {
        "alone": [model.score_sentences([sentence])[0] for sentence in sentences],
        "batch": model.score_sentences(sentences),
        "dataframe": [row["score"] for row in frame.orderBy("n").collect()],
    }
    for name, scores in paths.items():
        np.testing.assert_allclose(scores, through_spark, atol=1e-5, err_msg=name)
    assert gicf("explain", "--model", uri, sentences[0])["review_score"] == pytest.approx(through_spark[0], abs=1e-5)


def test_run_redoes_only_what_a_change_touches(paper_run, paper_copy, gicf):
    _, options = paper_copy
    again = gicf("run", *options)
    assert (jobs_run(again), again["reviews_reused"], again["model_id"]) == (set(), 320, paper_run[1]["model_id"])
    changed = gicf("run", *options, "--set", "neutral.coverage=0.6", "--keep", "date", "--no-score")
    assert jobs_run(changed) == {"prepare", "train"}
    assert connect().get_run(changed["run_id"]).data.metrics["validation.coverage"] == pytest.approx(0.6, abs=0.02)


def test_train_alone_is_seeded_and_needs_matching_earlier_jobs(paper_run, paper_copy, gicf):
    workdir, _ = paper_copy
    shutil.rmtree(workdir / "model")
    assert gicf("train", "--preset", "paper", "--workdir", workdir)["model_id"] == paper_run[1]["model_id"]
    with pytest.raises(InputError, match=r"other inputs \(seed\)"):
        gicf("train", "--preset", "paper", "--workdir", workdir, "--set", "seed=1")
    shutil.rmtree(workdir / "vectors")
    with pytest.raises(InputError, match="Run `gicf embed` first"):
        gicf("train", "--preset", "paper", "--workdir", workdir)


def test_auto_takes_the_lambda_that_validates_best(paper_copy, gicf):
    options = ["--preset", "paper", "--workdir", paper_copy[0], "--set", "train.steps_per_batch=1", "--set"]
    briers = {
        weight: gicf("train", *options, f"train.group_weight={weight}")["metrics"]["validation.brier"]
        for weight in (1, 30, "auto")
    }
    assert briers["auto"] <= min(briers[1], briers[30]) < max(briers[1], briers[30])


@pytest.mark.parametrize("version", ["format1", "format2"])
def test_a_stored_work_folder_still_trains_and_its_scores_still_open(gicf, paper_model, tmp_path, version):
    workdir = shutil.copytree(paper_model.parents[1] / version / "workdir", tmp_path / "work")
    summary = gicf("train", "--preset", "paper", "--workdir", workdir)
    assert jobs_run(summary) == {"train"}
    assert summary["metrics"]["validation.auc"] > 0.6
    gicf("report", "--scores", workdir / "scores", "--output", tmp_path / "report.html", "--by", "product")
    assert "noodle bar" in (tmp_path / "report.html").read_text()


def test_a_collapsed_model_is_not_published(paper_run, paper_copy, gicf):
    workdir, options = paper_copy
    with pytest.raises(CollapsedModelError, match="bunched"):
        gicf("run", *options, "--set", "train.group_weight=0.000001", "--set", "train.gamma=0.001")
    assert SentimentModel.load(workdir / "model").model_id == paper_run[1]["model_id"]


def test_skewed_ratings_teach_accurate_and_fast_both_classes(gicf, tiny_encoder, tmp_path):
    reviews = write_reviews(tmp_path / "reviews.jsonl", invented(700, positive_share=0.9))
    options = [
        "--input",
        reviews,
        "--workdir",
        tmp_path / "work",
        "--set",
        f"encoder.name={tiny_encoder}",
        "--no-score",
    ]
    options += ["--set", "encoder.tune_layers=1"]
    probes = ["The screen is great.", "The screen is awful.", "The screen is lovley.", "The screen is awfull."]
    encoder = shutil.copytree(tiny_encoder, tmp_path / "topic-encoder")

    gicf("run", *options)
    accurate = SentimentModel.load(tmp_path / "work" / "model")
    assert accurate.precision == "int8"
    assert (accurate.score_reviews(probes[:2], "review")["verdict"].to_numpy() > 0.5).tolist() == [True, False]
    assert (accurate.score_sentences(probes[:2]) > 0.5).tolist() == [True, False]

    options += ["--preset", "fast", "--set", "pretrain.steps=150", "--set"]
    summary = gicf("run", *options, f"topics.encoder={tmp_path / 'work' / 'prepared'}")
    assert jobs_run(summary) == {"teach", "pretrain", "embed", "train"}  # The accurate model is the teacher.
    assert jobs_run(gicf("run", *options, f"topics.encoder={encoder}")) == {"distil", "train"}
    fast = SentimentModel.load(tmp_path / "work" / "model")
    assert (fast.score_sentences(probes) > 0.5).tolist() == [True, False, True, False]

    shutil.rmtree(encoder)  # The model now assigns topics by itself.
    topics = [{"name": thing, "examples": [f"The {thing} is poor."]} for thing in ("battery", "coffee", "room")]
    (file := tmp_path / "topics.yaml").write_text(json.dumps({"encoder": str(encoder), "topics": topics}))
    few = write_reviews(tmp_path / "few.jsonl", [(3, "The room is poor; the coffee is poor. Avoid!")])
    own = ["--model", tmp_path / "work" / "model", "--topics", file]
    gicf("score", *own, "--input", few, "--output", tmp_path / "scores", "--unit", "clause")
    gicf("topics", *own, "--scores", tmp_path / "scores", "--output", tmp_path / "topics")
    for table in ("scores", "topics/mentions"):
        assert pq.read_table(tmp_path / table)["topic"].to_pylist() == ["room", "coffee", None]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([*invented(100, positive_share=1)], "no negative reviews"), ([*invented(20)], "Too few reviews")],
)
def test_reviews_that_cannot_train_are_refused(gicf, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        gicf(
            "run",
            "--preset",
            "paper",
            "--input",
            write_reviews(tmp_path / "in.jsonl", rows),
            "--workdir",
            tmp_path / "work",
        )


def test_too_few_rated_reviews_are_refused_before_any_is_split(gicf, tmp_path, failing_writes):
    reviews = write_reviews(tmp_path / "in.jsonl", [*invented(20), *((None, text) for _, text in invented(200))])
    with failing_writes(), pytest.raises(InputError, match="Too few reviews"):
        gicf("prepare", "--preset", "paper", "--input", reviews, "--workdir", tmp_path / "work")


def test_a_users_own_folder_is_never_cleared(gicf, sample_reviews, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "mine.txt").write_text("keep")
    with pytest.raises(InputError, match="did not write"):
        gicf("run", "--preset", "paper", "--input", sample_reviews, "--workdir", tmp_path)
    assert (tmp_path / "model" / "mine.txt").read_text() == "keep"


def test_evaluate_measures_the_model_beside_the_baselines(paper_run, gicf, sample_reviews, tmp_path):
    sentences = tmp_path / "mine.csv"
    sentences.write_text(
        "text,label\nIt is great.,positive\nIt broke.,negative\nIt is blue.,neutral\nLove it.,positive\n"
    )
    options = ["--reviews", sample_reviews, "--sentences", sentences, "--set", "evaluate.max_reviews=200"]
    summary = gicf("evaluate", "--model", paper_run[0] / "model", *options)
    on_reviews = summary["figures"]["test"]
    assert set(on_reviews) == {"gicf", "bow_reviews", "bow_sentences", "embeddings"}
    assert all(method["auc"]["low"] > 0.7 for method in on_reviews.values())  # They were trained on these.
    metrics = connect().get_run(summary["run_id"]).data.metrics
    assert metrics["test.accuracy"] == on_reviews["gicf"]["accuracy"]["value"]
    assert {"sentences.mine.macro_f1_low", "baseline.bow_reviews.sentences.mine.auc"} <= set(metrics)
    assert {Path(each.path).name for each in connect().list_artifacts(summary["run_id"], "roc")} == {
        "test.png",
        "sentences.mine.png",
    }


def test_a_student_never_replaces_its_teacher(paper_copy, gicf):
    workdir, options = paper_copy
    with pytest.raises(InputError, match="replace its teacher"):
        gicf("run", *options, "--preset", "fast", "--set", f"teacher.model={workdir / 'model'}")


def test_a_rare_class_gets_its_share_of_validation_reviews(gicf, tmp_path):
    rows = [*invented(25_000, positive_share=1), *invented(60, positive_share=0)]
    options = ["--preset", "paper", "--input", write_reviews(tmp_path / "in.jsonl", rows), "--workdir", tmp_path / "w"]
    assert gicf("prepare", *options)["metrics"]["prepare.validation_negative_reviews"] >= 8


def test_later_jobs_take_a_table_as_prepare_read_it(gicf, spark, sample_reviews, tmp_path):
    spark.read.json(str(sample_reviews)).createOrReplaceTempView("sample_reviews")
    options = ["--preset", "paper", "--input", "table:sample_reviews", "--workdir", tmp_path]
    gicf("prepare", *options)
    with pytest.raises(InputError, match="Run `gicf pretrain` first"):
        gicf("embed", *options)
