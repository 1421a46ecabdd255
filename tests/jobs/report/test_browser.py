import csv
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, shop_report):
    """Every test also checks that the page logged nothing, opened no dialog and fetched nothing."""
    trouble = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda found: trouble.append(found))
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or trouble.append(request))
        page.goto(shop_report.as_uri())
        yield page
    assert not trouble


def test_the_page_answers_the_main_questions(page):
    expect(page.locator("#complaints")).to_contain_text("11 of 31 positive reviews hold a complaint")
    expect(page.locator("#praise .quote p:first-child")).to_have_text(["Lovely shade."])
    expect(page.locator("#trend polyline")).to_have_count(2)
    expect(page.locator("#quality")).to_contain_text("Balanced accuracy")
    page.locator("#phrases summary", has_text="stopped working").click()
    expect(page.locator("#phrases details[open] mark")).to_have_text(["Stopped working"])
    page.locator("#praise").get_by_role("button", name="in its review").click()
    expect(page.locator("#praise .sentence.negative")).to_have_count(2)


def test_search_is_literal_and_marks_what_it_finds(page):
    page.fill("#search", "LID HINGE")
    expect(page.locator("#status")).to_contain_text("10 found")
    expect(page.locator("#complaints mark").first).to_have_text("lid hinge")
    expect(page.locator("#praise .quote")).to_have_count(0)
    for words, found in ((".*", 0), ("=SUM(1", 1), ("[", 0)):
        page.fill("#search", words)
        expect(page.locator("#reviews .review")).to_have_count(found)


def test_filters_change_the_counts_and_the_lists(page):
    page.select_option("#group", label="lamp")
    expect(page.locator("#summary strong").first).to_have_text("20")
    expect(page.locator("#groups h3")).to_have_text(["lamp"])
    page.select_option("#side", "positive")
    expect(page.locator("#reviews .review")).to_have_count(0)
    page.select_option("#group", "")
    expect(page.locator("#summary strong").first).to_have_text("31")
    page.select_option("#holding", "mixed")
    expect(page.locator("#reviews .more")).to_have_text("Show more (4 left)")
    page.select_option("#order", "negative")
    expect(page.locator("#groups h3")).to_have_text(["<b>odd</b>", "kettle"])


def test_markup_in_a_review_stays_text(page, odd_texts):
    page.fill("#search", "<script>")
    expect(page.locator("#reviews .sentence[title]").first).to_have_text(odd_texts["hostile"])
    expect(page).to_have_title("What reviewers say")
    expect(page.locator("main img, main script, main b")).to_have_count(0)


def test_the_export_follows_the_filters_and_holds_no_formula(page, odd_texts):
    page.select_option("#group", label="<b>odd</b>")
    with page.expect_download() as download:
        page.click("#export")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["sentence"] for row in rows] == [odd_texts["hostile"], "'" + odd_texts["formula"]]
    assert (rows[0]["score"], rows[0]["rating"], rows[0]["product"]) == ("0.01", "4", "<b>odd</b>")


def test_nothing_overflows_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_table_with_no_ratings_dates_or_groups_drops_those_parts(page, gicf, write_scores, tmp_path):
    scores = write_scores([(None, None, None, [("It broke.", 0.1), ("It shines.", 0.9)])])
    gicf("report", "--scores", scores, "--output", tmp_path / "bare.html")
    page.goto((tmp_path / "bare.html").as_uri())
    expect(page.locator("#complaints h2")).to_have_text("The strongest complaints")
    expect(page.locator("#complaints")).to_contain_text("It broke.")
    for part in ("#trend", "#groups", "#group", "#side"):
        expect(page.locator(part)).to_be_hidden()
