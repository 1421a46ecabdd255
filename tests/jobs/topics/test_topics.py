"""On a tiny encoder with random weights, which tells subjects apart by their words alone."""

import csv
import random
import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from deltalake import DeltaTable
from playwright.sync_api import expect, sync_playwright

from gicf_core.errors import InputError
from gicf_jobs.tracking.runs import connect

HOSTILE = "=1+1</script><img src=x onerror=alert(1)>"
SUBJECTS = {"battery": "battery charge drains", "delivery": "parcel delivery late", "noise": "fan motor noise"}
COSTS = {"battery": 2, "delivery": 1, "noise": 0}
FILLERS = ["so", "very", "again", "always", "really", "now", "too", "just"]


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """1,200 reviews of two shops over a year. In December, the second shop's deliveries go wrong."""
    rng, rows = random.Random(0), []
    for number in range(1_200):
        month, shop = number // 100 + 1, ["north", HOSTILE][number % 2]
        chances = {"battery": 0.3, "delivery": 0.8 if (month, shop) == (12, HOSTILE) else 0.1, "noise": 0.1}
        raised = [name for name, chance in chances.items() if rng.random() < chance]
        texts = [f"{SUBJECTS[name]} {SUBJECTS[name]} {rng.choice(FILLERS)}" for name in raised for _ in range(2)]
        for index, text in enumerate([*texts, "Avoid!"]):
            row = {"review_id": str(number), "sentence_index": index, "start_offset": 0, "sentence": text, "score": 0.1}
            row |= {
                "label": "negative",
                "review_score": 0.1,
                "model_id": "abc",
                "rating": 5.0 - sum(map(COSTS.get, raised)),
            }
            rows.append(row | {"review_date": datetime(2025, month, 15, tzinfo=UTC), "shop": shop})
    (folder := tmp_path_factory.mktemp("topics") / "scores").mkdir()
    pq.write_table(pa.Table.from_pylist(rows), folder / "part-0.parquet")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture(scope="module")
def catalogue(scores, tiny_encoder):
    topics = [{"id": key, "name": f"{HOSTILE} {key}", "examples": [words]} for key, words in SUBJECTS.items()]
    (file := scores.parent / "mine.yaml").write_text(yaml.safe_dump({"encoder": str(tiny_encoder), "topics": topics}))
    return file


@pytest.fixture(scope="module")
def counted(gicf, scores, catalogue):
    output = scores.parent / "counted"
    return output, gicf("topics", "--scores", scores, "--output", output, "--by", "shop", "--topics", catalogue)


def test_reviews_are_counted_costed_and_watched(counted, scores):
    output, result = counted
    mentions = pq.read_table(output / "mentions").to_pandas()
    assert len(mentions) == pq.read_table(scores).num_rows
    assert mentions["topic"].isna().tolist() == (mentions["sentence"] == "Avoid!").tolist()
    for topic in result["topics"]:
        own = mentions[mentions["sentence"].str.startswith(SUBJECTS[topic["topic"]])]
        assert topic["complaints"] == own["review_id"].nunique() == round(1_200 * topic["complaint_share"])
        assert topic["star_cost"] == pytest.approx(COSTS[topic["topic"]], abs=1e-6)
        assert topic["quotes"] and set(topic["quotes"]) <= set(own["sentence"])
    alerts = {(alert["topic"], alert["group"], alert["period"]) for alert in result["alerts"]}
    assert alerts == {("delivery", group, "2025-12-01") for group in (None, HOSTILE)}
    assert connect().get_run(result["run_id"]).data.metrics["topics.alerts"] == 2
    assert (pq.read_table(output / "summary").num_rows, pq.read_table(output / "trend").num_rows) == (9, 108)


def test_found_topics_are_the_subjects_and_an_edit_is_never_lost(gicf, scores, tiny_encoder, tmp_path):
    command = ["topics", "--scores", scores, "--output", tmp_path, "--set", f"topics.encoder={tiny_encoder}"]
    found = gicf(*command, "--count", "3")["topics"]
    owners = [
        key for topic in found for key, words in SUBJECTS.items() if set(topic["name"].split()) & set(words.split())
    ]
    assert sorted(owners) == sorted(SUBJECTS)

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


def test_a_changed_file_reassigns_a_table_without_scoring_it_again(gicf, paper_model, catalogue, tmp_path):
    rows = [{"review_id": key, "text": words} for key, words in SUBJECTS.items()]
    pq.write_table(pa.Table.from_pylist(rows), source := tmp_path / "in.parquet")
    common = ["--model", paper_model, "--input", source, "--unit", "clause"]
    rescore = ["rescore", *common, "--output", tmp_path / "table", "--mode", "snapshot"]

    def topics(table):
        return dict(zip(table["review_id"].to_pylist(), table["topic"].to_pylist(), strict=True))

    gicf("score", *common, "--output", tmp_path / "scores", "--topics", catalogue)
    gicf(*rescore, "--topics", catalogue)
    assert topics(pq.read_table(tmp_path / "scores")) == {key: key for key in SUBJECTS}
    (changed := tmp_path / "changed.yaml").write_text(catalogue.read_text().replace("id: noise", "id: sound"))
    assert gicf(*rescore, "--topics", changed)["reviews_scored"] == 0
    assert topics(pa.table(DeltaTable(tmp_path / "table").scan())) == {key: key for key in SUBJECTS} | {
        "noise": "sound"
    }
    assert gicf(*rescore, "--topics", changed)["table_version"] == 1
    with pytest.raises(InputError, match="Give its topics"):
        gicf(*rescore)


def test_a_run_without_its_topic_encoder_still_succeeds(gicf, paper_run, sample_reviews, tmp_path, capsys):
    work = shutil.copytree(paper_run[0], tmp_path / "work")
    options = ["--preset", "paper", "--input", sample_reviews, "--workdir", work, "--by", "product"]
    assert "topics" not in gicf("run", *options, "--set", f"topics.encoder={tmp_path}")
    assert "goes on without topics" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_opens_with_the_answer_and_text_stays_text(gicf, counted, scores, width):
    report, trouble = scores.parent / "report.html", []
    gicf("report", "--scores", scores, "--topics", counted[0], "--output", report)
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: trouble.append(found))
        page.goto(report.as_uri())
        first = page.locator("#problems details").first
        expect(first.locator(".name > bdi")).to_have_text(f"{HOSTILE} battery")
        expect(first.locator(".cost strong")).to_have_text("−2.0 stars")
        first.locator("summary").click()
        first.get_by_role("button", name="in its review").first.click()
        expect(first.locator(".sentence").last).to_have_text("Avoid!")
        expect(page.locator("#alerts")).to_contain_text(f"delivery in {HOSTILE}, Dec 2025")
        expect(page.locator("#comparison th button")).to_have_count(2)
        expect(page.locator("main img, main script")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        with page.expect_download() as download:
            page.get_by_role("button", name="Save topics.csv").click()
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            saved = list(csv.DictReader(file))
        assert (saved[0]["name"], {row["group"] for row in saved}) == (
            f"'{HOSTILE} battery",
            {"", "north", f"'{HOSTILE}"},
        )
        page.fill("#search", "parcel")
        expect(page.locator("#problems details")).to_have_count(1)
    assert not trouble
