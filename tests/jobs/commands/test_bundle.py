import shlex
import subprocess
import sys
import zipfile

import pytest

from gicf_core.errors import InputError


def test_the_bundle_holds_the_code_its_data_and_pinned_requirements(gicf, tmp_path):
    folder = tmp_path / "my bundle"

    command = shlex.split(gicf("bundle", "--output", folder, "--master", "yarn")["command"])

    assert command == ["spark-submit", "--master", "yarn", "--py-files", f"{folder}/gicf.zip", f"{folder}/submit.py"]
    names = zipfile.ZipFile(folder / "gicf.zip").namelist()
    assert {"gicf_core/text/data/plain_facts.txt", "gicf_jobs/sample/reviews.jsonl", "gicf_jobs/cli.py"} <= set(names)
    assert not any("__pycache__" in name for name in names)
    pins = dict(line.split("==") for line in (folder / "requirements.txt").read_text().splitlines()[1:])
    assert "+" not in pins["torch"] and not {"pyspark", "pytest"} & pins.keys()
    assert "rescore" in subprocess.check_output([sys.executable, folder / "submit.py", "--help"], text=True)


def test_a_project_s_own_requirements_are_not_replaced(gicf, tmp_path):
    (tmp_path / "requirements.txt").write_text("mine")
    with pytest.raises(InputError, match="not a bundle's"):
        gicf("bundle", "--output", tmp_path)
    assert (tmp_path / "requirements.txt").read_text() == "mine"
