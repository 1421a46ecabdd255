"""When a run uses the starter. The slow tests download its encoder."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from gicf_core.errors import NoRatingsError
from gicf_core.languages import MULTILINGUAL_ENCODER
from gicf_jobs.config import load_settings
from gicf_jobs.tracking.models import load_model


@pytest.fixture
def unrated(sample_reviews, tmp_path):
    texts = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()[:50]]
    with (tmp_path / "answers.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["What did you think?"], *([text] for text in texts)])
    return tmp_path / "answers.csv"


@pytest.mark.parametrize(
    ("assignments", "name"),
    [
        ([], "english"),
        (["encoder.layers=10"], "english"),
        ([f"encoder.name={MULTILINGUAL_ENCODER}"], "multilingual"),
        (["encoder.starter=false"], None),
        (["encoder.layers=4"], None),
        (["encoder.tune_layers=1"], None),
        (["encoder.pooling=cls"], None),
        (["encoder.name=another/encoder"], None),
    ],
)
def test_only_an_unchanged_default_encoder_begins_from_a_starter(assignments, name):
    starter = load_settings(None, assignments).encoder.chosen_starter()
    assert (starter and starter.name) == name


@pytest.mark.parametrize("options", [["--preset", "paper"], ["--no-score"], ["--set", "encoder.starter=false"]])
def test_a_run_that_is_meant_to_train_still_needs_ratings(gicf, unrated, tmp_path, options):
    with pytest.raises(NoRatingsError, match="no rating column"):
        gicf("run", "--input", unrated, "--workdir", tmp_path / "work", *options)


def test_a_trained_model_is_never_replaced(gicf, unrated, tmp_path):
    (tmp_path / "work" / "model").mkdir(parents=True)
    (tmp_path / "work" / "model" / "model.json").write_text("{}")
    with pytest.raises(NoRatingsError):
        gicf("run", "--input", unrated, "--workdir", tmp_path / "work")


@pytest.mark.slow
@pytest.mark.parametrize("rated", [False, True])
def test_a_small_file_gets_a_report(gicf, unrated, sample_reviews, tmp_path, capfd, rated):
    few = tmp_path / "few.jsonl"
    few.write_text("\n".join(sample_reviews.read_text().splitlines()[:20]))
    result = gicf("run", "--input", few if rated else unrated, "--workdir", tmp_path / "work")
    said = capfd.readouterr().err
    assert "`starter` model" in said and "no licence for commercial use" in said
    assert result["reviews_scored"] == (20 if rated else 50)
    assert set(pq.read_table(tmp_path / "work" / "scores")["model_id"].to_pylist()) == {load_model("starter").model_id}
    assert pq.read_table(tmp_path / "work" / "clauses").num_rows >= result["sentences"]
    assert (tmp_path / "work" / "report.html").stat().st_size > 10_000


@pytest.mark.slow
@pytest.mark.parametrize("site", ["amazon_cells", "imdb", "yelp"])
def test_accuracy_on_the_uci_sentences(real_data, site):
    lines = (real_data / "sentences" / "uci" / f"{site}_labelled.txt").read_text().strip().split("\n")
    texts, labels = zip(*(line.rsplit("\t", 1) for line in lines), strict=True)
    assert len(texts) == 1_000
    assert np.mean((load_model("starter").score_sentences(texts) > 0.5) == (np.array(labels) == "1")) > 0.93
