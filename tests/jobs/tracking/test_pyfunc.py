"""The MLflow model, loaded in a process of its own, where it runs the code that was logged with it."""

import json
import subprocess
import sys

import pytest

from gicf_core import SentimentModel
from gicf_jobs.config import Settings
from gicf_jobs.tracking.models import load_model, log_model_once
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


def predict(uri, texts, folder):
    printed = subprocess.check_output([sys.executable, "-B", "-c", PREDICT, uri, json.dumps(texts)], cwd=folder)
    return json.loads(printed)


def test_each_form_of_input_gives_one_score_a_text_or_is_refused(paper_run, tmp_path):
    results = predict(paper_run[1]["model_uri"], TEXTS, tmp_path)
    expected = SentimentModel.load(paper_run[0] / "model").score_sentences(TEXTS)
    assert len(set(expected.round(3))) == len(TEXTS)
    assert results.pop("inputs") == ["text"]
    assert results.pop("clauses") == ["Bright", "but loud."]
    assert "which of the columns" in results.pop("doubtful")
    assert results == dict.fromkeys(results, pytest.approx(expected))


def test_a_model_logged_in_format_1_still_predicts(paper_model, gicf, tmp_path):
    stored, logged = json.loads((paper_model.parent / "scores.json").read_text()), paper_model.parent / "mlflow"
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
