"""On a tiny encoder with random weights, which tells subjects apart by their words alone."""

import csv
import json
import re
import shutil
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from playwright.sync_api import expect, sync_playwright

from gicf_core.errors import InputError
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


def test_spellings_of_a_group_are_one_group(counted, shops):
    summary = pq.read_table(counted[0] / "summary").to_pylist()
    assert {row["group"]: row["all_reviews"] for row in summary} == {None: REVIEWS, "North": 601, shops.hostile: 600}
    assert (len(summary), pq.read_table(counted[0] / "trend").num_rows) == (9, 108)


def test_the_reports_figures_agree_with_the_topics(report, shops):
    content = json.loads(re.search(r'application/json">(.*?)</script>', report[0].read_text(), re.DOTALL)[1])
    cells = [dict(zip(content["cells"]["columns"], row, strict=True)) for row in content["cells"]["rows"]]
    assert content["groups"] == ["North", shops.hostile]
    assert sum(cell["reviews"] for cell in cells if cell["group"] == 0) == 601
    assert {row["all_reviews"] for row in content["topics"]["summary"] if row["group"] == 0} == {601}
    assert content["copies"] == report[1]["copies_set_aside"] == 99
    assert content["unit"] == content["topics"]["period"]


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


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_opens_with_the_answer_and_text_stays_text(report, shops, width):
    trouble = []
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: trouble.append(found))
        page.goto(report[0].as_uri())
        first = page.locator("#problems details").first
        expect(first.locator(".name > bdi")).to_have_text(f"{shops.hostile} battery")
        expect(first.locator(".cost strong")).to_have_text("−2.0 stars")
        first.locator("summary").click()
        expect(first.locator(".description")).to_have_text(f"{shops.hostile} about battery")
        expect(page.locator("#problems > .note")).to_contain_text("cover sampling alone")
        expect(page.locator("#themes .name > bdi")).to_have_text(["The product", f"{shops.hostile} service"])
        first.get_by_role("button", name="in its review").first.click()
        expect(first.locator(".sentence").last).to_have_text("Avoid!")
        expect(page.locator("#alerts")).to_contain_text(f"delivery in {shops.hostile}, Dec 2025")
        expect(page.locator("#comparison th button")).to_have_count(2)
        expect(page.locator("main img, main script")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        with page.expect_download() as download:
            page.get_by_role("button", name="Save topics.csv").click()
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            saved = list(csv.DictReader(file))
        assert (saved[0]["name"], {row["group"] for row in saved}) == (
            f"'{shops.hostile} battery",
            {"", "North", f"'{shops.hostile}"},
        )
        page.fill("#search", "parcel")
        expect(page.locator("#problems details")).to_have_count(1)
    assert not trouble
