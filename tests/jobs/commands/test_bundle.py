import os
import shlex
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from gicf_core import SentimentModel
from gicf_core.errors import InputError
from gicf_jobs import __version__


def read_pins(file):
    return dict(line.split("==") for line in file.read_text().splitlines()[1:])


def test_the_bundle_holds_the_code_its_data_and_pinned_requirements(gicf, tmp_path):
    folder = tmp_path / "my bundle"

    command = shlex.split(gicf("bundle", "--output", folder, "--master", "yarn")["command"])

    assert command == ["spark-submit", "--master", "yarn", "--py-files", f"{folder}/gicf.zip", f"{folder}/submit.py"]
    names = zipfile.ZipFile(folder / "gicf.zip").namelist()
    assert {"gicf_core/text/data/titles.txt", "gicf_jobs/sample/reviews.jsonl", "gicf_jobs/cli.py"} <= set(names)
    assert not any("__pycache__" in name for name in names)
    pins = read_pins(folder / "requirements.txt")
    assert "+" not in pins["torch"] and not {"pyspark", "pytest"} & pins.keys()
    for_scoring = read_pins(folder / "requirements-scoring.txt")
    assert pins.keys() - for_scoring.keys() == {"torch", "transformers", "onnx", "onnxscript"}
    assert "rescore" in subprocess.check_output([sys.executable, folder / "submit.py", "--help"], text=True)


def test_a_project_s_own_requirements_are_not_replaced(gicf, tmp_path):
    (tmp_path / "requirements.txt").write_text("mine")
    with pytest.raises(InputError, match="not a bundle's"):
        gicf("bundle", "--output", tmp_path)
    assert (tmp_path / "requirements.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["Dockerfile", "kubernetes.conf"])
def test_the_example_image_is_tagged_with_this_version(name):
    assert f"gicf:{__version__}" in (Path(__file__).parents[3] / "conf" / "cluster" / name).read_text()


SCORE_WITH_EACH_MODEL = """
import sys
from gicf_jobs.cli import app

reviews, *models = sys.argv[1:]
for number, model in enumerate(models):
    app(["score", "--model", model, "--input", reviews, "--output", f"scores-{number}"], standalone_mode=False)
"""


@pytest.mark.slow
def test_the_bundle_scores_with_only_the_scoring_requirements(
    gicf, paper_model, opinion_model, sample_reviews, tmp_path
):
    models = [paper_model, opinion_model]
    gicf("bundle", "--output", tmp_path)
    left_out = read_pins(tmp_path / "requirements.txt").keys() - read_pins(tmp_path / "requirements-scoring.txt").keys()
    venv.create(tmp_path / "python", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "python"}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "gicf" not in entry.name and entry.name.partition("-")[0] not in left_out:
            (packages / entry.name).symlink_to(entry)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK")}
    environment["PYTHONPATH"] = str(tmp_path / "gicf.zip")

    command = [tmp_path / "python/bin/python", "-c", SCORE_WITH_EACH_MODEL, sample_reviews, *models]
    scoring = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    assert scoring.returncode == 0, scoring.stderr[-4000:]
    assert [SentimentModel.load(model).precision for model in models] == ["float32", "int8"]
    for number in range(len(models)):
        assert len(set(pq.read_table(tmp_path / f"scores-{number}")["review_id"].to_pylist())) == 320
