"""The lower bounds in pyproject.toml are versions that install together and run gicf."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def uv(*arguments):
    return subprocess.check_output([find_uv_bin(), *map(str, arguments)], text=True)


@pytest.fixture(scope="module")
def lowest_python(tmp_path_factory):
    """An interpreter with gicf and the lowest version of each dependency that resolves."""
    folder = tmp_path_factory.mktemp("lowest")
    uv("venv", "--quiet", "--python", sys.executable, folder)
    uv("pip", "install", "--quiet", "--python", folder / "bin/python", "--resolution", "lowest-direct", ROOT)
    return folder / "bin/python"


def test_each_lower_bound_is_the_version_that_resolves(lowest_python):
    listed = json.loads(uv("pip", "list", "--python", lowest_python, "--format", "json"))
    installed = {canonicalize_name(package["name"]): Version(package["version"]) for package in listed}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    lower_bounds = {}
    for requirement in map(Requirement, declared):
        bound = next(specifier.version for specifier in requirement.specifier if specifier.operator == ">=")
        lower_bounds[canonicalize_name(requirement.name)] = Version(bound)

    assert {name: installed[name] for name in lower_bounds} == lower_bounds


def test_the_lowest_versions_train_score_and_report(lowest_python, sample_reviews, tiny_encoder, tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYSPARK", "SPARK_HOME"))}
    environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{tmp_path}/mlflow.db"
    environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    def gicf(*arguments):
        command = [lowest_python, "-m", "gicf_jobs", *arguments, "--input", sample_reviews, "--json"]
        finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    encoders = ["--set", f"encoder.name={tiny_encoder}", "--set", f"topics.encoder={tiny_encoder}"]
    trained = gicf("run", "--workdir", "work", "--by", "product", *encoders)
    rescored = gicf("rescore", "--model", "work/model", "--output", "table", "--mode", "snapshot")

    assert trained["reviews_scored"] == rescored["reviews_scored"] == 320
    assert trained["topics"]
    assert (tmp_path / "work" / "report.html").exists()
