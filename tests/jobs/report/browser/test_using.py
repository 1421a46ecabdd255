"""The page as people use it: by mouse, by keyboard, on paper, and on tables that lack something."""

import base64
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

pytestmark = pytest.mark.slow
BELOW_THE_BAR = """const bar = document.querySelector(".controls");
const focused = document.activeElement;
return bar.contains(focused) || focused.getBoundingClientRect().top >= bar.getBoundingClientRect().bottom - 1"""


def test_back_and_reload_keep_the_controls_and_the_page_together(any_page, banks):
    page = any_page
    page.open(banks.report)
    page.choose("#group", "revolut")
    page.type("#search", "card")
    before = page.text("#active")
    for leave_and_return in (lambda: (page.driver.get("about:blank"), page.back()), page.reload):
        leave_and_return()
        assert page.text("#active") == before and "app: revolut" in before and "Search: card" in before
        assert page.run("return [group.value, search.value]") == ["revolut", "card"]
    page.back()
    assert page.run("return [group.value, search.value]") == ["revolut", ""]
    page.go(group="gone")
    assert "no such group" in page.text("#active")


def test_filters_change_the_counts_and_leave_open_problems_open(page, banks):
    page.open(banks.report)
    page.click("#problems .opener")
    name = page.text("#problems .opener")
    counts = page.texts("#problems .share")
    page.choose("#rating", "High ratings")
    assert page.texts("#problems .share") != counts
    page.choose("#rating", "Low ratings")
    assert page.texts("#problems .opener[aria-expanded=true]") == [name]
    page.click("#themes .opener")
    members = banks.topics[banks.topics["theme"] == page.text("#themes .opener")]
    assert set() < set(page.texts("#themes .opened .opener")) <= set(members["name"])


def test_requests_and_praise_are_in_customers_words(page, banks):
    page.open(banks.report)
    assert "“easy to use”" in page.texts("#praise .phrase strong")
    assert not set(page.texts("#praise strong, #requests strong")) & set(banks.topics["name"])
    requests = {" ".join(text.split()) for text in banks.mentions.query("kind == 'request'")["clause"]}
    assert set(page.texts("#requests .quote > p:first-child, #requests .phrase p")) <= requests


def tab_to(page, text):
    for _ in range(80):
        page.press("TAB")
        assert page.run(BELOW_THE_BAR) or page.run("return scrollY") == 0
        if page.focused().startswith(text):
            return
    pytest.fail(f"The Tab key never reached {text!r}")


def test_the_keyboard_reaches_everything_and_keeps_its_place(page, banks):
    page.open(banks.report)
    tab_to(page, banks.topics["name"].iloc[0])
    page.press("ENTER")
    tab_to(page, "Whole review")
    page.press("ENTER")
    assert page.focused() == "Whole review" and page.texts(".quote mark")
    tab_to(page, "Show more")
    page.press("ENTER")
    assert page.focused() == page.texts("#problems .quote")[4]
    tab_to(page, "Correct")
    page.press("ENTER", "TAB", "ENTER")
    assert page.text(".latest").startswith("Took") and page.run("return problems.contains(document.activeElement)")
    tab_to(page, "Read all")
    link = page.focused()
    page.press("ENTER")
    assert page.run("return document.activeElement.id") == "reviews-view"
    page.back()
    assert page.focused() == link
    tab_to(page, "Figures")
    page.press("ENTER")
    assert page.texts("#problems tbody th")[0] == "Week of 28 Apr 2025 (not over)"

    page.run("scrollTo(0, document.body.scrollHeight)")
    for link in reversed(page.driver.find_elements("css selector", "#problems .opener")):
        page.run("arguments[0].focus()", link)
        assert page.run(BELOW_THE_BAR)


def test_axe_finds_no_fault_in_any_view(any_page, banks):
    page = any_page
    page.open(banks.report, rating="low")
    for selector, text in [("#problems .opener", ""), (".opened button", "Correct"), (".opened button", "Rename")]:
        page.click(selector, text)
    page.click("#trend button", "Figures")
    page.click(".opened button", "Not this")
    assert page.accessibility_faults() == []
    for view in ("reviews", "label", "save"):
        page.go(view=view, kind="complaint", search="card")
        assert (page.accessibility_faults(), page.overflow()) == ([], 0)


def printed_words(page, tmp_path):
    """The text of the page on A4, having checked that no word comes within 5 mm of the paper's sides."""
    from selenium.webdriver.common.print_page_options import PrintOptions

    options = PrintOptions()
    options.set_page_size(PrintOptions.A4)
    options.shrink_to_fit = False
    (tmp_path / "page.pdf").write_bytes(base64.b64decode(page.driver.print_page(options)))
    table = subprocess.check_output(["pdftotext", "-tsv", tmp_path / "page.pdf", "-"], text=True)
    words = [line.split("\t") for line in table.splitlines() if line.startswith("5\t")]
    assert all(float(word[6]) > 14 and float(word[6]) + float(word[8]) < 595 - 14 for word in words)
    return " ".join(word[11] for word in words)


def test_a_printout_names_its_filters_and_is_whole(page, banks, tmp_path):
    page.open(banks.report, group="revolut")
    text = printed_words(page, tmp_path)
    assert f"{(banks.source['app'] == 'revolut').sum()} of {len(banks.source)} reviews" in text
    for wanted in ("app: revolut", "Week of 27 Jan 2025", "Week of 28 Apr 2025", "How far to trust this"):
        assert wanted in text
    assert "Export" not in text

    page.go(view="reviews", group="revolut", rating="1")
    wanted_ids = banks.source.query("app == 'revolut' and rating == 1").index
    assert len(wanted_ids) > 25 and set(wanted_ids) <= set(printed_words(page, tmp_path).split())


def test_hostile_text_stays_text(any_page, banks):
    page = any_page
    page.open(banks.report)
    page.choose("#group", banks.hostile_group)
    page.click("#reviews-tab")
    own = banks.source[banks.source["app"] == banks.hostile_group]
    clauses = banks.mentions[banks.mentions["review_id"].isin(own.index)].groupby("review_id")["clause"]
    assert sorted(page.texts(".review .text")) == sorted(" ".join(" ".join(texts).split()) for _, texts in clauses)
    assert page.run("return document.querySelectorAll('#page :is(img, script, b)').length") == 0
    rows = page.export("Export")
    assert {row["review_id"] for row in rows} == {"'=A1", "<b>007"}
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=") or ";=" in cell]
    for search in (".*", "[", '"', "(?<", "\\"):
        page.type("#search", search)
        assert page.texts("#reviews h2")


@pytest.fixture(scope="module")
def odd_reports(gicf, write_scores):
    """Reports without topics: of a table that has only text, and of one with 130 groups of long names."""
    first = datetime(2024, 1, 1, tzinfo=UTC)
    sentences = [("The lid hinge squeaks.", 0.1), ("Boils fast.", 0.9)]
    tables = {
        "bare": [(None, None, None, sentences)] * 4,
        "groups": [
            (f"{number % 130} {'Stainless ' * 9}{'W' * 80}", number % 5 + 1, first + timedelta(days=number), sentences)
            for number in range(400)
        ],
    }
    reports = {}
    for name, reviews in tables.items():
        scores = write_scores(reviews)
        reports[name] = scores.parent / "report.html"
        gicf("report", "--scores", scores, "--output", reports[name], *(["--by", "product"] * (name == "groups")))
    return reports


def test_a_table_without_topics_dates_or_ratings_drops_those_parts(any_page, odd_reports):
    page = any_page
    page.open(odd_reports["bare"])
    assert page.texts("#problems .share") == ["100.0% 4 reviews"]
    assert "The lid hinge squeaks." in page.text("#hidden-complaints")
    assert (
        page.run("return document.querySelectorAll('#news, #trend, #groups, #period, #rating, #save-tab').length") == 0
    )
    assert page.accessibility_faults() == []
    page.click("#reviews-tab")
    assert [row["text"] for row in page.export("Export")] == ["The lid hinge squeaks. Boils fast."] * 4


def test_many_groups_of_long_names_fit(any_page, odd_reports, tmp_path):
    page = any_page
    page.open(odd_reports["groups"])
    assert "100 of 130 groups" in page.text("#groups")
    assert (page.overflow(), page.accessibility_faults()) == (0, [])
    assert "Problems by product" in printed_words(page, tmp_path)
    page.choose("#group", f"99 {'Stainless ' * 9}{'W' * 80}")  # It is not among the 100 that are counted one by one.
    assert page.text("#active").startswith("3 of 400 reviews") and page.overflow() == 0
