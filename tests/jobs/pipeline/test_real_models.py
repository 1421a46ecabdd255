"""With downloaded encoders, real corpora and real installs."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from gicf_core import SentimentModel
from gicf_core.languages import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from gicf_core.metrics import measure
from gicf_jobs.sources.labelled_sentences import read_labelled_sentences

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[3]


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run([tmp_path / "env/bin/pip", "install", "-q", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    # Dependencies come from this environment; its editable gicf does not, as .pth files do not nest.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYSPARK", "SPARK_HOME"))}
    shown = subprocess.check_output([tmp_path / "env/bin/gicf", "demo"], cwd=tmp_path, env=environment, text=True)
    assert "Complaints inside positive reviews" in shown
    assert "Top problems" in shown
    assert (tmp_path / "gicf-demo" / "report.html").exists()

    model = SentimentModel.load(tmp_path / "gicf-demo" / "model")
    opinions = model.score_reviews(["I adore this lamp. The switch broke after a day.", "👍", "👎"])
    assert opinions["label"].to_pylist() == ["positive", "negative", "positive", "negative"]
    informal = ["I donâ€™t like this blender.", "𝐓𝐞𝐫𝐫𝐢𝐛𝐥𝐞 𝐤𝐞𝐭𝐭𝐥𝐞", "🤬", "⭐⭐⭐⭐⭐"]
    assert (model.score_sentences(informal) > 0.5).tolist() == [False, False, False, True]
    facts = "It has a round base. I ordered it in May. The package weighs two pounds. It is blue. We went on Tuesday. "
    facts += "The cable is one metre long. I bought it for my son. It has a USB port."
    assert model.score_reviews([facts])["label"].to_pylist().count("neutral") >= 6


def test_a_multilingual_encoder_carries_english_ratings_to_other_languages(gicf, sample_reviews, tmp_path):
    gicf(
        "run",
        "--input",
        sample_reviews,
        "--workdir",
        tmp_path,
        "--no-score",
        "--set",
        f"encoder.name={MULTILINGUAL_ENCODER}",
    )
    praise = ["La comida estaba deliciosa.", "Der Akku hält wunderbar lange.", "Un hôtel magnifique.", "非常好吃。"]
    complaints = ["El servicio fue horrible.", "Nach zwei Tagen kaputt.", "La chambre était sale.", "服务太差了。"]
    model = SentimentModel.load(tmp_path / "model")
    assert model.score_sentences(complaints).max() < 0.5 < model.score_sentences(praise).min()


def test_an_english_encoder_warns_about_other_languages(gicf, tmp_path, capfd):
    texts = ["La batería dura muchísimo y funciona perfectamente", "Llegó roto y nadie quiso devolverme el dinero"]
    rows = [{"rating": 5 - 4 * (number % 2), "text": f"{texts[number % 2]} {number}."} for number in range(120)]
    (tmp_path / "es.json").write_text(json.dumps(rows))
    options = ["--input", tmp_path / "es.json", "--workdir", tmp_path / "work", "--set", "encoder.layers=1"]
    options += ["--set", f"encoder.name={ENGLISH_ENCODER}"]
    gicf("prepare", *options)
    gicf("pretrain", *options)
    assert f"--set encoder.name={MULTILINGUAL_ENCODER}" in capfd.readouterr().err


def test_accurate_keeps_its_accuracy_on_the_tuning_sentences(gicf, real_data, tmp_path):
    """This run measures 92.9, and the floor is two points lower."""
    small = ["--workdir", tmp_path, "--set", "train.max_reviews=400", "--no-score"]
    gicf("run", "--input", real_data / "yelp/train.parquet", *small)
    tuning = read_labelled_sentences(str(real_data / "sentences/tuning/restaurants.csv"))
    accuracy = measure(SentimentModel.load(tmp_path / "model").score_sentences(tuning.texts), tuning.classes)
    assert accuracy["balanced_accuracy"].value > 0.909


def test_the_paper_preset_reproduces_the_paper(gicf, real_data, tmp_path):
    """One seed, so the bounds leave room for chance; docs/results.md has the mean of three."""
    corpus = ["--input", real_data / "imdb/train.parquet", "--test-input", real_data / "imdb/test.parquet"]
    assert gicf("run", "--preset", "paper", *corpus, "--workdir", tmp_path, "--no-score")["test"]["accuracy"] > 0.87
    counts = json.loads((tmp_path / "prepared" / "_gicf.json").read_text())["summary"]["metrics"]
    assert (counts["prepare.sentences"], counts["prepare.vocabulary"]) == pytest.approx((311_919, 29_493), rel=0.05)
    uci = read_labelled_sentences(str(real_data / "sentences/uci/imdb_labelled.txt"))
    scores = SentimentModel.load(tmp_path / "model").score_sentences(uci.texts)
    assert ((scores > 0.5) == (uci.classes == 2)).mean() > 0.83
