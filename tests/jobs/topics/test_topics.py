"""On a tiny encoder with random weights, which tells subjects apart by their words alone."""

import shutil
import threading
import time

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from gicf_core.errors import InputError
from gicf_jobs.report.rendering import read_content
from gicf_jobs.tracking.runs import connect

REVIEWS = 1_201
"""The advert counts once."""


def test_reviews_are_counted_and_costed_and_copies_count_once(counted, scores, shops):
    output, result = counted
    mentions = pq.read_table(output / "mentions").to_pandas()
    assert len(mentions) == pq.read_table(scores).num_rows
    complaints = mentions[mentions["kind"] == "complaint"]
    assert complaints["topic"].isna().tolist() == (complaints["sentence"] == "Avoid!").tolist()
    originals = mentions[~mentions["review_id"].between("advert-01", "advert-99")]
    for topic in result["topics"]:
        own = originals[originals["sentence"].str.lower().str.startswith(shops.subjects[topic["topic"]])]
        assert topic["complaints"] == own["review_id"].nunique() == round(REVIEWS * topic["complaint_share"])
        assert topic["star_cost"] == pytest.approx(shops.costs[topic["topic"]], abs=1e-6)
        assert topic["quotes"] and set(topic["quotes"]) <= set(own["sentence"])
    assert result["copies_set_aside"] == 99
    assert mentions[~mentions["is_copy"]].index.equals(originals.index)


def test_a_review_counts_once_in_a_theme(counted, shops):
    output, result = counted
    mentions = pq.read_table(output / "mentions").to_pandas().query("not is_copy and kind == 'complaint'")
    product = mentions[mentions["topic"].isin(["battery", "noise"])]
    themes = pq.read_table(output / "themes").to_pylist()
    assert (themes[0]["theme"], themes[0]["complaints"]) == ("The product", product["review_id"].nunique())
    assert themes[0]["complaints"] < sum(row["complaints"] for row in result["topics"] if row["theme"] == "The product")
    assert len(themes) == 6 and result["themes"] == [row for row in themes if row["group"] is None]


def test_a_real_rise_is_an_alert_and_copies_are_none(counted, shops):
    alerts = {(alert["topic"], alert["group"], alert["period"]) for alert in counted[1]["alerts"]}
    assert alerts == {("delivery", group, "2025-12-01") for group in (None, shops.hostile)}
    assert {(alert["since"], alert["ongoing"]) for alert in counted[1]["alerts"]} == {("2025-12-15", True)}
    assert counted[1]["changes"] == []  # December is not over.


def test_spellings_of_a_group_are_one_group(counted, shops):
    summary = pq.read_table(counted[0] / "summary").to_pylist()
    assert {row["group"]: row["all_reviews"] for row in summary} == {None: REVIEWS, "North": 601, shops.hostile: 600}
    assert (len(summary), pq.read_table(counted[0] / "trend").num_rows) == (9, 108)


def test_the_workbook_has_the_answer_and_its_text_stays_text(counted, shops):
    output, result = counted
    sheets = pd.read_excel(output / "answer.xlsx", sheet_name=None, dtype={"review_id": str})
    assert list(sheets) == ["Themes", "Topics", "Trend", "Changes", "Alerts", "Complaints", "About"]
    overall = sheets["Topics"][sheets["Topics"]["group"].isna()]
    assert overall[["name", "complaints"]].to_dict("records") == [
        {"name": row["name"], "complaints": row["complaints"]} for row in result["topics"]
    ]
    assert sheets["Complaints"].groupby("name")["review_id"].nunique().to_dict() == dict(
        zip(overall["name"], overall["complaints"], strict=True)
    )
    assert set(sheets["Complaints"]["group"]) == {"North", shops.hostile}
    assert (len(sheets["Themes"]), len(sheets["Trend"]), len(sheets["Alerts"])) == (6, 108, 2)
    cells = [cell for sheet in openpyxl.load_workbook(output / "answer.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith(shops.hostile)} == {"s"}


def test_the_reports_figures_agree_with_the_topics(report, counted, shops):
    content = read_content(report[0].read_bytes())
    assert (content["groups"], content["reviews"], content["unit"]) == (["North", shops.hostile], REVIEWS, "month")
    assert [topic["key"] for topic in content["topics"]["list"]] == [row["topic"] for row in counted[1]["topics"]]
    assert content["alerts"] == counted[1]["alerts"]
    assert content["copies"] == report[1]["copies_set_aside"] == 99


def test_only_figures_go_to_mlflow_unless_the_user_asks(gicf, counted, report, scores, catalogue):
    def uploaded(result):
        return [file.path for file in connect().list_artifacts(result["run_id"])]

    assert uploaded(counted[1]) == uploaded(report[1]) == []
    assert connect().get_run(counted[1]["run_id"]).data.metrics["topics.alerts"] == 2
    asking = ["--scores", scores, "--by", "shop", "--set", "mlflow.upload_report=true"]
    assert uploaded(gicf("topics", *asking, "--output", counted[0], "--topics", catalogue)) == ["alerts.json"]
    assert uploaded(gicf("report", *asking, "--output", report[0], "--topics", counted[0])) == ["report.html"]


def test_comments_are_kept(counted):
    written = (counted[0] / "topics.yaml").read_text()
    assert "# Agreed with the support team\n" in written and "# Ask Sam\n- id: noise" in written


def test_an_edit_saved_during_a_run_is_kept(gicf, counted, scores, tmp_path):
    output = shutil.copytree(counted[0], tmp_path / "topics")
    file = output / "topics.yaml"
    edited = file.read_text() + "- name: hidden fees\n"

    def save_once_the_work_has_begun():
        deadline = time.monotonic() + 60
        while not list(output.glob(".staging-*")) and time.monotonic() < deadline:
            time.sleep(0.01)
        file.write_text(edited)

    editor = threading.Thread(target=save_once_the_work_has_begun)
    editor.start()
    gicf("topics", "--scores", scores, "--output", output, "--topics", file)
    editor.join()
    assert file.read_text() == edited
    with pytest.raises(InputError, match="was edited"):
        gicf("topics", "--scores", scores, "--output", output)


def test_found_topics_are_the_subjects_and_an_edit_is_never_lost(gicf, scores, shops, tiny_encoder, tmp_path):
    command = ["topics", "--scores", scores, "--output", tmp_path, "--set", f"topics.encoder={tiny_encoder}"]
    found = gicf(*command, "--count", "3")["topics"]
    owners = [
        key
        for topic in found
        for key, words in shops.subjects.items()
        if set(topic["name"].split()) & set(words.split())
    ]
    assert sorted(owners) == sorted(shops.subjects)

    file = tmp_path / "topics.yaml"
    file.write_text(file.read_text().replace(f"name: {found[0]['name']}", "name: Power"))
    with pytest.raises(InputError, match="was edited"):
        gicf(*command)
    assert (
        gicf(*command, "--topics", file)["topics"][0].items()
        >= {"topic": found[0]["topic"], "name": "Power", "complaints": found[0]["complaints"]}.items()
    )
    with pytest.raises(InputError, match="was edited"):
        gicf(*command)


def test_a_changed_file_reassigns_a_table_without_scoring_it_again(gicf, paper_model, catalogue, shops, tmp_path):
    rows = [{"review_id": key, "text": words} for key, words in shops.subjects.items()]
    pq.write_table(pa.Table.from_pylist(rows), source := tmp_path / "in.parquet")
    common = ["--model", paper_model, "--input", source, "--unit", "clause"]
    rescore = ["rescore", *common, "--output", tmp_path / "table", "--mode", "snapshot"]

    def topics(table):
        return dict(zip(table["review_id"].to_pylist(), table["topic"].to_pylist(), strict=True))

    gicf("score", *common, "--output", tmp_path / "scores", "--topics", catalogue)
    gicf(*rescore, "--topics", catalogue)
    assert topics(pq.read_table(tmp_path / "scores")) == {key: key for key in shops.subjects}
    (changed := tmp_path / "changed.yaml").write_text(catalogue.read_text().replace("id: noise", "id: sound"))
    assert gicf(*rescore, "--topics", changed)["reviews_scored"] == 0
    assert topics(pa.table(DeltaTable(tmp_path / "table").scan())) == {key: key for key in shops.subjects} | {
        "noise": "sound"
    }
    assert gicf(*rescore, "--topics", changed)["table_version"] == 1
    with pytest.raises(InputError, match="Give its topics"):
        gicf(*rescore)
