import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest
import requests
from deltalake import DeltaTable

from gicf_core.errors import InputError
from gicf_jobs.config import Settings
from gicf_jobs.experiments.compare import show_comparison
from gicf_jobs.experiments.promote import RefusedPromotionError
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import connect, track

SERVER_START_S = 240


@pytest.fixture(scope="module")
def backwards_model(scaled_model):
    return scaled_model(-1)


@pytest.fixture(scope="module")
def labelled(sample_reviews, tmp_path_factory):
    """The first sentence of each clearly rated review, with the review's side."""
    reviews = [row for row in map(json.loads, sample_reviews.read_text().splitlines()) if row["rating"] in (1, 5)]
    path = tmp_path_factory.mktemp("labelled") / "openings.csv"
    with path.open("w", newline="") as file:
        rows = [(row["text"].split(". ")[0], int(row["rating"] == 5)) for row in reviews]
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


@pytest.fixture(scope="module")
def sweep_options(paper_run, sample_reviews, tmp_path_factory):
    workdir = shutil.copytree(paper_run[0], tmp_path_factory.mktemp("sweep") / "work")
    return ["--preset", "paper", "--input", sample_reviews, "--workdir", workdir, "--by", "product", "--no-score"]


@pytest.fixture(scope="module")
def swept(gicf, sweep_options):
    return gicf("sweep", *sweep_options, "--set", "train.steps_per_batch=2", "--vary", "train.group_weight=0.04,1")


def held_version(name):
    return str(connect().get_model_version_by_alias(name, "champion").version)


def test_a_sweep_makes_child_runs_that_only_train(swept):
    runs = [connect().get_run(child["run_id"]).data for child in swept["runs"]]
    assert [run.params["train.group_weight"] for run in runs] == ["0.04", "1.0"]
    assert runs[0].metrics.keys() == runs[1].metrics.keys()
    for run, child in zip(runs, swept["runs"], strict=True):
        assert run.tags["mlflow.parentRunId"] == swept["run_id"]
        assert {name for name in run.metrics if name.startswith("seconds.")} == {"seconds.train", "seconds.total"}
        assert load_model(child["model"]).model_id == child["model_id"]


def test_a_sweep_prepares_a_table_once(gicf, spark, sweep_options, sample_reviews):
    spark.read.json(str(sample_reviews)).createOrReplaceTempView("swept_reviews")
    result = gicf("sweep", *sweep_options, "--input", "table:swept_reviews", "--vary", "neutral.band=0.1,0.2")
    prepared = ["seconds.prepare" in connect().get_run(child["run_id"]).data.metrics for child in result["runs"]]
    assert prepared == [True, False]


@pytest.mark.parametrize(
    ("vary", "message"),
    [("train.gama=1,2", "train.gamma"), ("seed", "key=a,b,c"), ("seed=1,x", "seed"), ("spark.master=a,b", "cannot")],
)
def test_a_bad_sweep_is_refused_before_any_run(gicf, sample_reviews, tmp_path, vary, message):
    with pytest.raises(InputError, match=message):
        gicf("sweep", "--preset", "paper", "--input", sample_reviews, "--workdir", tmp_path / "work", "--vary", vary)
    assert not (tmp_path / "work").exists()


def test_compare_shows_only_the_settings_that_differ(gicf, swept):
    comparison = gicf("compare", swept["run_id"])
    assert comparison["settings"] == {"train.group_weight": ["0.04", "1.0"]}
    assert comparison["different_data"] == {}
    assert swept["runs"][-1]["run_id"] in [run["run_id"] for run in gicf("compare")["runs"]]
    with pytest.raises(InputError, match="no run 'nonesuch'"):
        gicf("compare", "nonesuch")


def test_compare_says_when_the_data_differ(gicf, paper_model, labelled, tmp_path, capsys):
    (tmp_path / labelled.name).write_text("text,label\nGreat.,1\nAwful.,0\n")
    files = (labelled, tmp_path / labelled.name)
    runs = [gicf("evaluate", "--model", paper_model, "--sentences", file)["run_id"] for file in files]
    show_comparison(gicf("compare", *runs))
    assert "measured on different data, so sentences.openings.* is not comparable" in capsys.readouterr().out


def test_a_logged_model_loads_by_every_uri(paper_run):
    _, summary = paper_run
    for uri in (summary["model_uri"], f"runs:/{summary['run_id']}", f"runs:/{summary['run_id']}/model"):
        assert load_model(uri).model_id == summary["model_id"]
    for uri in ("models:/nonesuch@champion", "runs:/nonesuch/model", "models:/"):
        with pytest.raises(InputError):
            load_model(uri)


def test_the_alias_moves_only_to_a_clearly_better_model(gicf, paper_model, backwards_model, scaled_model, labelled):
    def promote(model, *data):
        return gicf("promote", "--model", model, "--to", "ladder@champion", *data)

    assert promote(backwards_model)["version"] == "1"
    with pytest.raises(InputError, match="Give --sentences or --reviews"):
        promote(paper_model)
    better = promote(paper_model, "--sentences", labelled)
    assert better["measured"][0]["gain"]["low"] > 0
    assert better["flips"]["counts"]["negative to positive"] and better["flips"]["examples"]
    assert load_model("models:/ladder@champion").model_id == better["model_id"]

    refusals = {backwards_model: "worse", scaled_model(2): "not clearly", paper_model: "already"}
    for model, reason in refusals.items():
        with pytest.raises(RefusedPromotionError, match=reason):
            promote(model, "--sentences", labelled)
    assert held_version("ladder") == "2"
    assert len(connect().search_model_versions("name = 'ladder'")) == 2


def test_a_registry_that_lowers_the_case_of_aliases_still_compares(
    gicf, paper_model, backwards_model, labelled, monkeypatch
):
    """As Unity Catalog does."""
    from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore

    def lowering(method):
        return lambda store, name, alias, *rest: method(store, name, alias.lower(), *rest)

    for name in ("set_registered_model_alias", "get_model_version_by_alias"):
        monkeypatch.setattr(SqlAlchemyStore, name, lowering(getattr(SqlAlchemyStore, name)))
    connect().create_registered_model("cased")
    gicf("promote", "--model", paper_model, "--to", "cased@Champion")

    with pytest.raises(RefusedPromotionError, match="worse"):
        gicf("promote", "--model", backwards_model, "--to", "cased@Champion", "--sentences", labelled)
    assert held_version("cased") == "1"


def test_promote_does_not_guess_the_scale_between_two_models(
    gicf, paper_model, backwards_model, sample_reviews, tmp_path
):
    holder = shutil.copytree(backwards_model, tmp_path / "holder")
    manifest = json.loads((holder / "model.json").read_text())
    (holder / "model.json").write_text(json.dumps(manifest | {"rating_scale": [1, 10]}))
    gicf("promote", "--model", holder, "--to", "stars@champion")
    promotion = ["promote", "--model", paper_model, "--to", "stars@champion", "--reviews", sample_reviews]

    with pytest.raises(InputError, match="different rating scales"):
        gicf(*promotion)
    assert held_version("stars") == "1"
    assert gicf(*promotion, "--set", "input.rating_scale=1-5")["version"] == "2"


@pytest.mark.parametrize("upload", [False, True])
def test_sentences_go_to_mlflow_only_if_asked(gicf, paper_model, backwards_model, labelled, tmp_path, upload):
    options = ["--to", f"quoting{upload}@champion", *(["--set", "mlflow.upload_report=true"] if upload else [])]
    gicf("promote", "--model", backwards_model, *options)
    result = gicf("promote", "--model", paper_model, *options, "--sentences", labelled)

    logged = json.loads(Path(connect().download_artifacts(result["run_id"], "promotion.json", tmp_path)).read_text())
    assert logged["flips"]["counts"] == result["flips"]["counts"]
    sentence = result["flips"]["examples"][0]["sentence"]
    assert (json.dumps(sentence) in json.dumps(logged)) == upload


def test_a_run_logs_no_sentence_of_any_review(paper_run, sample_reviews, tmp_path):
    from mlflow.artifacts import download_artifacts

    _, summary = paper_run
    record = connect().get_run(summary["run_id"]).to_dictionary()
    download_artifacts(run_id=summary["run_id"], dst_path=str(tmp_path / "run"))
    download_artifacts(summary["model_uri"], dst_path=str(tmp_path / "model"))
    files = [path for path in tmp_path.rglob("*") if path.is_file() and "code" not in path.parts]
    logged = b"".join([str(record).encode(), *(file.read_bytes() for file in files)])

    texts = [json.loads(line)["text"] for line in sample_reviews.read_text().splitlines()]
    phrases = {phrase for text in texts for phrase in re.findall(r"[A-Za-z]+(?: [a-z]+){3}", text)}
    assert len(phrases) > 500 and b"gicf_model_id" in logged
    logged_text = b" | ".join(re.findall(rb"[A-Za-z ]{7,}", logged)).decode()
    assert [phrase for phrase in phrases if phrase in logged_text] == []


@pytest.mark.parametrize(("upload", "expected"), [(False, "InputError"), (True, "InputError: 'I am Ann' is no rating")])
def test_an_error_s_message_goes_to_mlflow_only_if_asked(upload, expected):
    with pytest.raises(InputError), track(Settings(mlflow={"upload_report": upload}), "score") as run:
        raise InputError("'I am Ann' is no rating")
    logged = connect().get_run(run.id)
    assert (logged.info.status, logged.data.tags["gicf.error"]) == ("FAILED", expected)


@pytest.mark.parametrize("alias", ["reviews", "reviews@latest", "a'b@champion", "a@b@c"])
def test_a_bad_alias_is_refused(gicf, paper_model, alias):
    with pytest.raises(InputError, match=r"alias|ALIAS"):
        gicf("promote", "--model", paper_model, "--to", alias)


@pytest.fixture
def mlflow_server(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", tmp_path / "server.log"
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/server.db", "--artifacts-destination", tmp_path / "files"]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with log.open("w") as sink:
        server = subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | quiet, stdout=sink, stderr=sink, start_new_session=True
        )

    def answers():
        with suppress(requests.RequestException):
            return requests.get(f"{url}/health", timeout=2).ok

    try:
        deadline = time.monotonic() + SERVER_START_S
        while not answers():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", url)
            yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.slow
def test_sweep_promote_and_rescore_against_a_server(
    gicf, gicf_process, sweep_options, sample_reviews, backwards_model, labelled, mlflow_server, tmp_path
):
    sweep = gicf("sweep", *sweep_options, "--vary", "train.group_weight=0.04,1,10")
    assert gicf("compare", sweep["run_id"])["settings"] == {"train.group_weight": ["0.04", "1.0", "10.0"]}

    chosen, to = sweep["runs"][1], ["--to", "reviews@champion"]
    gicf("promote", "--model", backwards_model, *to)
    promotion = gicf("promote", "--model", f"runs:/{chosen['run_id']}/model", *to, "--reviews", sample_reviews)
    refusal = gicf_process("promote", "--model", backwards_model, *to, "--sentences", labelled, "--json")
    assert (refusal.returncode, json.loads(refusal.stdout)["promoted"]) == (3, False)

    table = tmp_path / "table"
    gicf(
        "rescore",
        "--model",
        "models:/reviews@champion",
        "--input",
        sample_reviews,
        "--output",
        table,
        "--mode",
        "snapshot",
    )
    assert set(pa.table(DeltaTable(table).scan())["model_id"].to_pylist()) == {chosen["model_id"]}
    gicf("report", "--scores", table, "--output", tmp_path / "report.html")
    assert '"role":"validation"' in (tmp_path / "report.html").read_text()

    subprocess.run(promotion["roll_back"], shell=True, check=True)
    assert held_version("reviews") == "1"


def test_a_child_that_changes_nothing_has_its_own_model_and_baselines(gicf, sweep_options, labelled):
    [child], workdir = gicf("sweep", *sweep_options, "--vary", "seed=0")["runs"], sweep_options[5]
    assert child["model"] == str(workdir / "sweep" / "seed-0" / "model")
    measured = gicf("evaluate", "--model", child["model"], "--sentences", labelled, "--workdir", workdir)
    assert "bow_reviews" in measured["figures"]["sentences.openings"]
