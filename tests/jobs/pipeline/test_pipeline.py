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
from gicf_jobs.config import Settings
from gicf_jobs.tracking.models import log_model
from gicf_jobs.tracking.runs import connect, track

STORED = Path(__file__).parents[2] / "stored"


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


def test_run_scores_every_review_and_logs_the_run(paper_run, steps_run):
    workdir, summary = paper_run
    assert (summary["reviews_read"], summary["reviews_scored"], summary["rejected"]) == (320, 320, {})
    assert pq.read_table(workdir / "scores").num_rows == summary["sentences"]
    run = connect().get_run(summary["run_id"])
    assert (run.info.status, run.data.params["train.group_weight"]) == ("FINISHED", "0.04")
    assert run.data.metrics["pretrain.workers"] == 2
    assert run.inputs.dataset_inputs[0].dataset.digest
    assert steps_run(summary) == {"prepare", "pretrain", "embed", "train", "score"}
    for curve in ("pretrain.loss", "train.similarity_term", "train.group_term"):
        assert len(connect().get_metric_history(summary["run_id"], curve)) > 20


def test_the_vocabulary_is_counted_on_training_reviews_only(paper_run):
    rows = pq.read_table(paper_run[0] / "prepared" / "reviews").to_pylist()
    words = [word for row in rows if "validation" not in row["pool"] for word in " ".join(row["tokens"]).split()]
    vocabulary = json.loads((paper_run[0] / "prepared" / "vocabulary.json").read_text())
    assert set(vocabulary) == {word for word in set(words) if words.count(word) >= 5}


def test_every_path_gives_a_review_the_same_scores(opinion_model, sample_reviews, spark, gicf, tmp_path):
    """On a model that batches sentences and reads their context, which is where the paths could part."""
    import mlflow

    texts = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()[:25]]
    reviews = tmp_path / "reviews.jsonl"
    reviews.write_text("".join(json.dumps({"id": f"r{n:02}", "text": text}) + "\n" for n, text in enumerate(texts)))
    gicf("score", "--model", opinion_model, "--input", reviews, "--output", tmp_path / "scores")
    table = pq.read_table(tmp_path / "scores").sort_by([("review_id", "ascending"), ("sentence_index", "ascending")])
    expected = table["score"].to_numpy()
    model = SentimentModel.load(opinion_model)
    assert np.abs(model.score_sentences(table["sentence"].to_pylist()) - expected).max() > 0.01  # Context matters.

    with track(Settings(), "test") as run:
        uri = log_model(run, model)
    frame = score_dataframe(spark.createDataFrame([*enumerate(texts)], "n int, body string"), uri, text_col="body")
    paths = {
        "alone": np.concatenate([model.score_reviews([text])["score"].to_numpy() for text in texts]),
        "batch": model.score_reviews(texts)["score"].to_numpy(),
        "dataframe": [row["score"] for row in frame.orderBy("n", "sentence_index").collect()],
        "mlflow": mlflow.pyfunc.load_model(uri).predict(texts, params={"unit": "sentence"})["score"],
    }
    for name, scores in paths.items():
        np.testing.assert_allclose(scores, expected, atol=1e-5, err_msg=name)
    explained = [row["score"] for row in gicf("explain", "--model", opinion_model, texts[0])["sentences"]]
    assert len(explained) > 1
    np.testing.assert_allclose(explained, expected[: len(explained)], atol=1e-5)


def test_run_redoes_only_what_a_change_touches(paper_run, paper_copy, gicf, steps_run):
    _, options = paper_copy
    again = gicf("run", *options)
    assert (steps_run(again), again["reviews_reused"], again["model_id"]) == (set(), 320, paper_run[1]["model_id"])
    changed = gicf("run", *options, "--set", "neutral.coverage=0.6", "--keep", "date", "--no-score")
    assert steps_run(changed) == {"prepare", "train"}
    assert connect().get_run(changed["run_id"]).data.metrics["validation.coverage"] == pytest.approx(0.6, abs=0.02)


def test_train_alone_is_seeded_and_needs_matching_earlier_jobs(paper_run, paper_copy, gicf):
    workdir, _ = paper_copy
    shutil.rmtree(workdir / "model")
    assert gicf("train", "--preset", "paper", "--workdir", workdir)["model_id"] == paper_run[1]["model_id"]
    with pytest.raises(InputError, match=r"other inputs \(seed\)"):
        gicf("train", "--preset", "paper", "--workdir", workdir, "--set", "seed=1")
    others = write_reviews(workdir.parent / "others.jsonl", invented(60))
    with pytest.raises(InputError, match=r"other inputs \(source\)"):
        gicf("train", "--preset", "paper", "--workdir", workdir, "--input", others)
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
def test_a_stored_work_folder_still_trains_and_its_scores_still_open(
    gicf, sample_reviews, tmp_path, steps_run, version
):
    workdir = shutil.copytree(STORED / version / "workdir", tmp_path / "work")
    same_input = ["--input", sample_reviews] if version == "format2" else []
    summary = gicf("train", "--preset", "paper", "--workdir", workdir, *same_input)
    assert steps_run(summary) == {"train"}
    assert summary["metrics"]["validation.auc"] > 0.6
    gicf("report", "--scores", workdir / "scores", "--output", tmp_path / "report.html", "--by", "product")
    assert "noodle bar" in (tmp_path / "report.html").read_text()


def test_a_collapsed_model_is_not_published(paper_run, paper_copy, gicf):
    workdir, options = paper_copy
    with pytest.raises(CollapsedModelError, match="bunched"):
        gicf("run", *options, "--set", "train.group_weight=0.000001", "--set", "train.gamma=0.001")
    assert SentimentModel.load(workdir / "model").model_id == paper_run[1]["model_id"]


def test_skewed_ratings_teach_accurate_and_fast_both_classes(gicf, tiny_encoder, tmp_path, steps_run):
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
    with pytest.raises(InputError, match="encoder"):  # And no model that lacks its own topic encoder is published.
        gicf("run", *options, f"topics.encoder={tmp_path / 'work' / 'prepared'}")
    assert SentimentModel.load(tmp_path / "work" / "model").model_id == accurate.model_id
    options.append(f"topics.encoder={encoder}")
    assert not {step for step in steps_run(gicf("run", *options)) if "teach" in step}
    assert SentimentModel.load(tmp_path / "work" / "teacher" / "model").model_id == accurate.model_id
    fast = SentimentModel.load(tmp_path / "work" / "model")
    assert (fast.score_sentences(probes) > 0.5).tolist() == [True, False, True, False]

    # The same teacher by name comes without its vectors, so it scores other sentences.
    named = shutil.copytree(tmp_path / "work", tmp_path / "named")
    again = ["--workdir", named, "--set", f"teacher.model={named / 'teacher' / 'model'}", "--set", "pretrain.steps=1"]
    assert "teach" in steps_run(gicf("pretrain", *options, *again))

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
