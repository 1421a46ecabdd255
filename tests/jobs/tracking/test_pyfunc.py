"""The MLflow model, loaded in a process of its own, where it runs the code that was logged with it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gicf_core import SentimentModel
from gicf_jobs.config import Settings
from gicf_jobs.tracking.models import load_model, log_model_once, model_requirements
from gicf_jobs.tracking.runs import connect, track

TEXTS = ["Great sound.", "It broke.", "It is blue."]
PREDICT = """
import json, sys, mlflow, numpy, pandas
model, texts, results = mlflow.pyfunc.load_model(sys.argv[1]), json.loads(sys.argv[2]), {}
forms = {
    "list": texts,
    "array": numpy.array(texts),
    "lone column": pandas.DataFrame({"opinion": texts}),
    "named column": pandas.DataFrame({"id": [str(n) for n in range(len(texts))], "text": texts}),
    "records": [{"text": text, "stars": 5} for text in texts],
    "doubtful": pandas.DataFrame({"title": texts, "opinion": texts}),
}
for name, given in forms.items():
    try:
        results[name] = model.predict(given).tolist()
    except Exception as error:
        results[name] = str(error)
if model.metadata.get_params_schema():
    results["clauses"] = model.predict(["Bright but loud."], params={"unit": "clause"})["clause"].tolist()
print(json.dumps({**results, "inputs": model.metadata.get_input_schema().input_names()}))
"""


def predict(uri, texts, folder, python=sys.executable):
    printed = subprocess.check_output([python, "-I", "-B", "-c", PREDICT, uri, json.dumps(texts)], cwd=folder)
    return json.loads(printed)


def test_each_form_of_input_gives_one_score_a_text_or_is_refused(paper_run, tmp_path):
    results = predict(paper_run[1]["model_uri"], TEXTS, tmp_path)
    expected = SentimentModel.load(paper_run[0] / "model").score_sentences(TEXTS)
    assert len(set(expected.round(3))) == len(TEXTS)
    assert results.pop("inputs") == ["text"]
    assert results.pop("clauses") == ["Bright", "but loud."]
    assert "which of the columns" in results.pop("doubtful")
    assert results == dict.fromkeys(results, pytest.approx(expected))


def test_only_a_transformer_in_floats_requires_torch(paper_model, opinion_model):
    def required(folder, precision):
        pins = model_requirements(SentimentModel.load(folder, precision=precision))
        return {pin.partition("==")[0] for pin in pins} & {"onnxruntime", "tokenizers", "torch", "transformers"}

    assert required(paper_model, "float32") == set()
    assert required(opinion_model, "int8") == {"onnxruntime", "tokenizers"}
    assert required(opinion_model, "float32") == {"tokenizers", "torch", "transformers"}


@pytest.mark.slow
def test_an_accurate_model_predicts_in_a_fresh_environment_without_torch(gicf, sample_reviews, tmp_path):
    import mlflow

    options = ["--input", sample_reviews, "--workdir", tmp_path / "work", "--no-score"]
    result = gicf("run", "--preset", "accurate", *options, "--set", "encoder.layers=2")
    logged = Path(mlflow.artifacts.download_artifacts(result["model_uri"], dst_path=tmp_path / "logged"))

    uv, python = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "fresh" / "bin" / "python"
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "fresh"], check=True, cwd=tmp_path)
    subprocess.run(
        [*uv, "pip", "install", "--python", python, "-r", logged / "requirements.txt"], check=True, cwd=tmp_path
    )
    listed = subprocess.check_output([sys.executable, "-m", "uv", "pip", "freeze", "--python", python], text=True)
    installed = {line.partition("==")[0] for line in listed.splitlines()}
    assert installed & {"mlflow", "torch", "transformers", "pyspark", "gicf"} == {"mlflow"}

    texts = [*TEXTS, "I donâ€™t like it 😡"]
    results = predict(logged, texts, tmp_path, python)
    assert results["list"] == pytest.approx(SentimentModel.load(tmp_path / "work" / "model").score_sentences(texts))
    assert results["clauses"] == ["Bright", "but loud."]


def test_a_model_logged_in_format_1_still_predicts(format1_model, gicf, tmp_path):
    stored, logged = json.loads((format1_model.parent / "scores.json").read_text()), format1_model.parent / "mlflow"
    assert predict(str(logged), stored["sentences"], tmp_path)["list"] == pytest.approx(stored["scores"], abs=1e-5)
    assert gicf("explain", "--model", logged / "artifacts" / "model", "Fine.")["model_id"] == stored["model_id"]


def test_a_model_is_stored_once_and_later_runs_refer_to_it(scaled_model, tmp_path):
    model, client = SentimentModel.load(scaled_model(1.25)), connect()

    def logged():
        with track(Settings(), "run") as run:
            return run.id, log_model_once(run, model)

    (_, first), (later, again) = logged(), logged()
    assert again == first
    assert "model/artifacts" not in [each.path for each in client.list_artifacts(later, "model")]
    assert load_model(f"runs:/{later}/model").model_id == model.model_id
    assert predict(f"runs:/{later}/model", TEXTS, tmp_path)["list"] == pytest.approx(model.score_sentences(TEXTS))

    client.delete_logged_model(first.removeprefix("models:/"))
    assert first != logged()[1] == logged()[1]
