"""A topics folder as 8b10fd1 wrote it, for the sentences of the sample reviews."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from gicf_jobs.config import Settings
from gicf_jobs.stores.reading import open_scores
from gicf_jobs.topics.topics_file import read_catalogue

STORED = Path(__file__).parents[2] / "stored" / "format2" / "workdir"


@pytest.fixture
def workdir(tmp_path):
    return shutil.copytree(STORED, tmp_path / "work")


def test_the_file_opens_whole():
    file = STORED / "topics" / "topics.yaml"
    written = yaml.safe_load(file.read_text())
    assert read_catalogue(str(file)).model_dump(include=set(written), exclude_none=True) == written | {
        "topics": [topic | {"counter_examples": [], "always": [], "merged": []} for topic in written["topics"]]
    }


def test_the_folder_still_makes_a_report(gicf, workdir):
    # Topics know their table by its files' paths and times, which a checkout does not keep.
    record_file = workdir / "topics" / "_gicf.json"
    record = json.loads(record_file.read_text())
    record["inputs"]["scores"] = open_scores(str(workdir / "scores"), Settings().spark).fingerprint
    record_file.write_text(json.dumps(record))

    report = workdir / "report.html"
    gicf("report", "--scores", workdir / "scores", "--topics", workdir / "topics", "--output", report)
    for topic in record["summary"]["topics"]:
        assert topic["name"] in report.read_text()


def test_an_edited_file_is_counted_again_under_its_ids(gicf, workdir, tiny_encoder):
    file = workdir / "topics" / "topics.yaml"
    before = read_catalogue(str(file))
    file.write_text(file.read_text().replace(before.encoder, str(tiny_encoder)))
    result = gicf("topics", "--scores", workdir / "scores", "--output", workdir / "topics", "--topics", file)
    assert {row["topic"] for row in result["topics"]} == {topic.id for topic in before.topics}
    assert read_catalogue(str(file)).topics == before.topics
