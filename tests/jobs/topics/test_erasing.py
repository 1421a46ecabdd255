import json
import shutil

import openpyxl
import pyarrow.parquet as pq

from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.topics.request import TopicsRequest
from gicf_jobs.topics.topics_file import without_quotes


def files_holding(folder, text):
    def content(file):
        if file.suffix == ".parquet":
            return json.dumps(pq.read_table(file).to_pylist(), default=str)
        if file.suffix == ".xlsx":
            return str([list(sheet.values) for sheet in openpyxl.load_workbook(file)])
        return file.read_text()

    files = [file for file in folder.rglob("*") if file.is_file() and text in content(file)]
    return {file.relative_to(folder).parts[0] for file in files}


def test_a_reviews_text_leaves_every_file_and_the_users_work_stays(gicf, counted, shops, tmp_path):
    folder = shutil.copytree(counted[0], tmp_path / "topics")
    text = "parcel delivery late parcel delivery late again"
    writers = {row["review_id"] for row in shops.rows if row["sentence"] == text}
    assert files_holding(folder, text) >= {"mentions", "summary", "_gicf.json", "topics.yaml", "to_label.csv"}
    assert "answer.xlsx" in files_holding(folder, text)

    (tmp_path / "ids.txt").write_text("\n".join(writers))
    for held in (len(writers), 0):
        assert gicf("forget", "--ids", tmp_path / "ids.txt", "--output", folder)["reviews_forgotten"] == held
    assert files_holding(folder, text) == set()
    assert set(pq.read_table(folder / "mentions")["review_id"].to_pylist()) == (
        {row["review_id"] for row in shops.rows} - writers
    )
    assert "# Ask Sam" in (folder / "topics.yaml").read_text()
    start = TopicsRequest(Location.parse(folder), str(folder / "topics.yaml")).read(Settings())
    assert "parcel delivery late" in start.given.catalogue.topics[1].examples
    assert not start.is_edited and not start.labels.is_sample_file_edited


def test_quotes_leave_a_merged_topic_too(tmp_path):
    file = tmp_path / "topics.yaml"
    file.write_text("topics:\n- name: a\n  always: [Gone., Kept.]\n  merged:\n  - name: b\n    examples: [Gone.]\n")
    erased = without_quotes(str(file), lambda text: text == "Gone.")
    assert b"Gone." not in erased and b"Kept." in erased
