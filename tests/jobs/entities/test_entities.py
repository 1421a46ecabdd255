import itertools
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_jobs.entities.refits import MOST_REVIEWS
from gicf_jobs.tracking.runs import connect

PRAISE = ["{} is excellent and wonderful.", "I love {}, really great.", "{} was very good, the best."]
PANNING = ["{} is awful and useless.", "{} was terrible, a waste of money.", "{} is the worst, very poor."]
LOVED = "It is excellent. I love it, really great. The best, very good."
ODD_NAME, ODD_FILM = r"$\frac{a$ (C++)", r"$\nope$ 电影"


def about(film, name, count, praised):
    lines = itertools.cycle(PRAISE if praised else PANNING)
    texts = (f"I saw it on day {number}. {next(lines).format(name)}" for number in range(count))
    return [{"film": film, "rating": 5 if praised else 1, "text": text} for text in texts]


def run_entities(gicf, model, rows, folder, *options):
    pq.write_table(pa.Table.from_pylist(rows), folder / "reviews.parquet")
    places = ["--input", folder / "reviews.parquet", "--output", folder / "out"]
    summary = gicf("entities", "--model", model, *places, "--by", "film", "--entity", "Ada Vane", *options)
    return summary, {(row["context"], row["entity"]): row for row in pq.read_table(folder / "out").to_pylist()}


@pytest.fixture(scope="module")
def measured(gicf, paper_model, tmp_path_factory):
    rows = [
        *about("hit", "Ada Vane", 12, True),
        *about("flop", "ada vane", 6, False),
        *about("flop", "Vane", 6, False),
        *about("blockbuster", "Ada Vane", 3 * MOST_REVIEWS, True),
        *about(None, "Ada Vane", 8, False),
        *about("obscure", "Ada Vane", 2, True),
        *about("small", "Ada Vane", 3, True),
        *[{"film": "mixed", "rating": 3, "text": f"Plot {n} is awful but Ada Vane is excellent."} for n in range(3)],
        *[{"film": "loved", "rating": 5, "text": f"{LOVED} Day {n}. Ada Vane was poor."} for n in range(40)],
        *about(ODD_FILM, ODD_NAME, 6, True),
    ]
    options = ["--alias", "Ada Vane=Vane", "--entity", ODD_NAME]
    return run_entities(gicf, paper_model, rows, tmp_path_factory.mktemp("entities"), *options)


@pytest.mark.parametrize("figure", ["refit_score", "mention_score"])
def test_both_figures_rank_the_praised_context_above_the_panned_one(measured, figure):
    _, table = measured
    assert table["hit", "Ada Vane"][figure] > table["flop", "Ada Vane"][figure] + 0.1


def test_a_refit_never_has_the_other_sign_than_the_mentions(measured):
    assert measured[1]["loved", "Ada Vane"]["mention_score"] < 0.5
    refitted = [row for row in measured[1].values() if row["refit_score"] is not None]
    assert len(refitted) >= 5
    assert [row for row in refitted if (row["refit_score"] > 0.5) != (row["mention_score"] > 0.5)] == []


@pytest.fixture(scope="module")
def batteries(gicf, paper_model, sample_reviews, tmp_path_factory):
    options = ["--by", "product", "--entity", "battery", "--set", "mlflow.upload_report=true"]
    output = tmp_path_factory.mktemp("batteries") / "out"
    return gicf("entities", "--model", paper_model, "--input", sample_reviews, "--output", output, *options)


def test_a_bad_battery_in_a_well_liked_laptop_is_negative_after_the_refit(batteries):
    (laptop,) = (row for row in batteries["leading"] if "laptop" in row["context"].lower())
    assert laptop["mention_score"] < 0.5
    assert laptop["refit_score"] < 0.5


def test_pictures_name_the_contexts_and_so_go_to_mlflow_only_on_request(measured, batteries):
    assert connect().list_artifacts(measured[0]["run_id"]) == []
    assert len(connect().list_artifacts(batteries["run_id"], "figures")) == 1


def test_mentions_are_the_models_own_scores_of_every_row(measured, paper_model):
    row = measured[1]["blockbuster", "Ada Vane"]
    sentences = [line.format("Ada Vane") for line in PRAISE]
    assert row["mentions"] == 3 * MOST_REVIEWS
    assert row["mention_score"] == pytest.approx(np.mean(SentimentModel.load(paper_model).score_sentences(sentences)))
    assert row["mention_low"] < row["mention_score"] < row["mention_high"]
    assert row["quotes"] and set(row["quotes"]) <= set(sentences)
    assert measured[1]["hit", "Ada Vane"]["mention_low"] < row["mention_low"]


def test_a_mention_is_its_clause(measured):
    assert measured[1]["mixed", "Ada Vane"]["quotes"] == ["but Ada Vane is excellent."]


def test_aliases_count_once_and_a_null_context_is_a_context(measured):
    _, table = measured
    assert table["flop", "Ada Vane"]["mentions"] == 12
    assert table[None, "Ada Vane"]["mentions"] == 8
    assert table[None, "Ada Vane"]["refit_score"] < table["hit", "Ada Vane"]["refit_score"]


def test_too_little_evidence_is_said_and_not_scored(measured):
    _, table = measured
    obscure, small, absent = table["obscure", "Ada Vane"], table["small", "Ada Vane"], table["hit", ODD_NAME]
    assert (obscure["mentions"], obscure["mention_score"], obscure["refit_score"]) == (2, None, None)
    assert "too little evidence" in obscure["note"]
    assert small["mention_score"] is not None and small["refit_score"] is None and "refit" in small["note"]
    assert (absent["mentions"], absent["quotes"], absent["note"]) == (0, [], "not mentioned")
    assert table["hit", "Ada Vane"]["note"] is None


def test_any_name_gets_a_figure_in_the_folder(measured):
    summary, table = measured
    assert table[ODD_FILM, ODD_NAME]["mentions"] == 6
    assert all(Path(summary["figures"][name]).read_bytes().startswith(b"\x89PNG") for name in ("Ada Vane", ODD_NAME))


@pytest.mark.slow
def test_many_contexts_without_ratings(gicf, paper_model, tmp_path):
    rows = [{"film": number, "text": "Ada Vane is great." if number < 9 else "Fine."} for number in range(100_000)]
    rows += [{"film": 0, "text": f"Ada Vane is great, take {number}."} for number in range(9)]
    summary, table = run_entities(gicf, paper_model, rows, tmp_path)
    assert summary["contexts"] == len(table) == 100_000
    assert (table["0", "Ada Vane"]["mentions"], table["0", "Ada Vane"]["refit_score"]) == (10, None)
    assert json.loads((tmp_path / "out" / "_gicf.json").read_text())["format_version"] == 2


def test_mistakes_are_refused_and_other_files_are_kept(gicf, paper_model, sample_reviews, tmp_path):
    command = ["entities", "--model", paper_model, "--input", sample_reviews, "--entity", "app", "--output", tmp_path]
    with pytest.raises(InputError, match="produce"):
        gicf(*command, "--by", "produce")
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        gicf(*command, "--by", "product")
