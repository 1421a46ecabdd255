"""Corrections made in the page, saved, and run by the command that the page shows."""

import shlex
import shutil

import openpyxl
import pandas as pd
import pytest

from gicf_core.errors import InputError

pytestmark = pytest.mark.slow
NEW_NAME = '=1+1 <img src=x> "a": #b; \\c *d'


def open_problem(page, key):
    page.go(topic=key)
    if not page.texts("#problems .opened"):
        page.click("#problems .opener")


def correct_topic(page, key):
    open_problem(page, key)
    page.click(".opened button", "Rename, merge")


def correct_first_quote(page, key):
    open_problem(page, key)
    page.click("#problems .quote button", "Correct")
    return page.text("#problems .quote p")


@pytest.fixture
def own_copy(gicf, banks, tmp_path):
    """A copy of the topics, in which someone has written a comment, and its report."""
    topics = shutil.copytree(banks.folder / "topics", tmp_path / "my topics")
    file = topics / "topics.yaml"
    file.write_text(file.read_text().replace("\ntopics:\n", "\n# Agreed with support\ntopics:\n"))
    gicf("report", "--scores", banks.folder / "clauses", "--topics", topics, "--output", tmp_path / "report.html")
    return topics, tmp_path / "report.html"


def save_and_run(page, gicf, files):
    page.click("#save-tab")
    saved = page.save("#save", files=files)
    command = page.text("#command").replace("~/Downloads", str(page.downloads))
    results = [gicf(*shlex.split(part)[1:]) for part in command.split(" && ")]
    return saved, results[0]


def test_corrections_change_the_next_run(page, gicf, banks, own_copy):
    topics, report = own_copy
    renamed, kept, merged, deleted, left, joined, wrong = banks.topics.index[:7]
    names = banks.topics["name"]
    page.open(report)
    correct_topic(page, renamed)
    page.type(".corrector input", NEW_NAME)
    correct_topic(page, merged)
    page.choose(".corrector select", names[kept])
    page.click(".corrector button", "Merge")
    correct_topic(page, deleted)
    page.click(".corrector button", "Delete")
    moved_quote = correct_first_quote(page, left)
    page.choose(".corrector select", names[joined])
    page.click(".corrector button", "Move")
    wrong_quote = correct_first_quote(page, wrong)
    page.click(".corrector button", "Not this")

    page.reload()
    assert page.text("#save-tab") == "Save 5 new"
    assert moved_quote[:20] not in page.run("return JSON.stringify(localStorage)")
    before = banks.mentions.query("kind == 'complaint'")
    union = set(before[before["topic"].isin([kept, merged])]["review_id"])
    page.go(view="reviews", topic=merged, kind="complaint")
    assert page.text("#reviews h2") == f"{len(union)} reviews that complain of “{names[kept]}”"

    _, result = save_and_run(page, gicf, files=1)
    after = pd.read_parquet(topics / "mentions").query("kind == 'complaint' and not is_copy")
    assert {row["topic"]: row["name"] for row in result["topics"]} == dict(names.drop([merged, deleted])) | {
        renamed: NEW_NAME
    }
    # A topic whose examples changed may win a clause. Nothing else takes one from a merged or a renamed topic.
    for keys in ([kept, merged], [renamed]):
        still_there = after[after["topic"].isin([keys[0], left, joined, wrong])]
        assert set(still_there["review_id"]) >= set(before[before["topic"].isin(keys)]["review_id"])
    assert set(after[after["clause"] == moved_quote]["topic"]) == {joined}
    assert wrong not in set(after[after["clause"] == wrong_quote]["topic"])
    assert "# Agreed with support" in (topics / "topics.yaml").read_text()
    cells = [cell for sheet in openpyxl.load_workbook(topics / "answer.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=")} == {"s"}

    page.reload()
    assert "nothing to save" in page.text("#saving")
    page.go(topic=renamed)
    assert page.texts("#problems .opener") == [NEW_NAME]


def test_labels_typed_in_the_page_verify_the_shares(page, gicf, banks, own_copy):
    topics, report = own_copy
    sample = pd.read_csv(topics / "to_label.csv", dtype=str)
    rarest = banks.topics["name"].iloc[-1]
    page.open(report)
    page.click("#label-tab")
    page.press("0", rarest, "ENTER", "ENTER", *["ENTER"] * 18)
    page.reload()
    assert page.text("#question h3") == "Review 21"
    page.click("#find-topic")
    page.press(*["ENTER"] * 20)

    saved, result = save_and_run(page, gicf, files=2)
    labels = pd.read_csv(saved[0], dtype=str)
    assert labels["review_id"].tolist() == sample["review_id"].head(40).tolist()
    in_names = labels["problems"].map(lambda cell: {banks.topics["name"].get(key, key) for key in cell.split("; ")})
    assert in_names[0] == {"none"} and rarest in in_names[1]
    assert in_names[2:].tolist() == [set(cell.split("; ")) for cell in sample["suggested"][2:40]]
    assert result["labelled_reviews"] == 40 and all(row["verified"] for row in result["topics"])

    page.reload()
    page.click("#label-tab")
    page.press("0")
    page.click("#save-tab")
    labels_file, weights_file, topics_file = sorted(page.save("#save", files=3), key=lambda file: file.suffix)
    assert len(pd.read_csv(labels_file)) == 41 and weights_file.name in topics_file.read_text()

    # An edit that the page has not seen is never replaced.
    (topics / "topics.yaml").write_text((topics / "topics.yaml").read_text() + "# Later\n")
    with pytest.raises(InputError, match="was edited"):
        gicf("topics", "--scores", banks.folder / "clauses", "--output", topics, "--topics", topics_file)
    page.click("#overview-tab")
    for selector, text in [("#problems .opener", ""), (".opened button", "Correct"), (".opened button", "Not this")]:
        page.click(selector, text)
    assert all("verified" in share for share in page.texts("#problems .share")) and page.texts(".opened")
