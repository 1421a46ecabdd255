"""What the page counts and exports, against the same query on `mentions/` and the source."""

import json
import random
import re
from datetime import date, timedelta

import pandas as pd
import pytest

pytestmark = pytest.mark.slow
RATINGS = {"low": [1, 2], "middle": [3], "high": [4, 5], "1": [1], "5": [5]}
SEARCHES = {
    "card": [r"card"],
    "TRANSFER": [r"transfer"],
    "verif*": [r"verif[^\W_]*"],
    '"customer service"': [r"customer[\W_]+service"],
    "my account": [r"my", r"account"],
    "can't": [r"can[\W_]+t"],
}


def random_filters(rng, banks):
    first = date(2025, 1, 27) + timedelta(days=rng.randrange(70))
    subjects = [{"topic": key} for key in banks.topics.index[:8]]
    subjects += [{"theme": name} for name in banks.topics["theme"].dropna().unique()]
    choices = [
        {"from": str(first), "to": str(first + timedelta(days=rng.randrange(60)))},
        {"group": rng.choice(sorted(set(banks.source["app"])))},
        {"rating": rng.choice(list(RATINGS))},
        {"kind": rng.choice(["complaint", "complaint", "request", "praise"])},
        rng.choice(subjects),
        {"search": rng.choice(list(SEARCHES))},
    ]
    return {name: value for choice in rng.sample(choices, rng.randint(1, 4)) for name, value in choice.items()}


def query(banks, filters):
    """The source's reviews in scope, and those of their mentions that match."""
    reviews = banks.source
    if "from" in filters:
        reviews = reviews[reviews["date"].between(filters["from"], filters["to"])]
    if "group" in filters:
        reviews = reviews[reviews["app"] == filters["group"]]
    if "rating" in filters:
        reviews = reviews[reviews["rating"].isin(RATINGS[filters["rating"]])]
    for words in SEARCHES.get(filters.get("search"), []):
        pattern = re.compile(rf"(?<![^\W_]){words}(?![^\W_])", re.IGNORECASE)
        reviews = reviews.loc[[key for key, text in reviews["text"].items() if pattern.search(text)]]
    mentions = banks.mentions[banks.mentions["review_id"].isin(reviews.index)]
    if "kind" in filters:
        mentions = mentions[mentions["kind"] == filters["kind"]]
    if "topic" in filters:
        mentions = mentions[mentions["topic"] == filters["topic"]]
    if "theme" in filters:
        mentions = mentions[mentions["topic"].map(banks.topics["theme"]) == filters["theme"]]
    return reviews, mentions


def shown_counts(page):
    """Each count on the page, and the filters of the reviews that it opens onto."""
    script = """return [...document.querySelectorAll("a.count")].filter((link) => link.checkVisibility())
        .map((link) => [Number(link.dataset.count), Object.fromEntries(new URLSearchParams(link.hash.slice(1)))])"""
    return [(count, filters) for count, filters in page.run(script) if "phrase" not in filters]


def letters(text):
    return re.sub(r"[\W_]", "", text)


def test_counts_and_exports_equal_the_same_query(any_page, banks):
    page = any_page
    page.open(banks.report)
    rng = random.Random(page.width)
    raised = banks.mentions[banks.mentions["kind"].isin(["complaint", "request"])].dropna(subset="topic")
    exported = 0
    for filters in [{}, *(random_filters(rng, banks) for _ in range(10))]:
        page.go(view="overview", **filters)
        counts = shown_counts(page)
        for count, own_filters in rng.sample(counts, min(len(counts), 25)):
            assert count == query(banks, own_filters)[1]["review_id"].nunique(), own_filters
        assert page.overflow() == 0

        page.go(view="reviews", **filters)
        wanted = set(query(banks, filters)[1]["review_id"])
        assert page.text("#reviews h2").startswith(f"{len(wanted)} review"), filters
        rows = page.export("Export")
        assert sorted(row["review_id"].removeprefix("'") for row in rows) == sorted(wanted), filters
        for row in [row for row in rows if row["app"] != f"'{banks.hostile_group}"][:40]:
            review = banks.source.loc[row["review_id"]]
            assert (row["review_date"], int(row["rating"])) == (str(review["date"].date()), review["rating"])
            assert letters(row["text"]) == letters(review["text"])
            keys = raised[raised["review_id"] == row["review_id"]]["topic"].unique()
            assert row["topics"] == "; ".join(banks.topics["name"][keys])
        exported += len(rows)
    assert exported > len(banks.source)


def test_every_count_opens_onto_so_many_whole_reviews(page, banks):
    page.open(banks.report)
    for card in ("news", "problems", "themes", "requests", "praise", "comparison", "groups", "hidden-complaints"):
        for selector in (f"#{card} a.count", f"#{card} li a.count"):
            if page.texts(selector):
                count = int(page.find(selector).get_attribute("data-count"))
                page.click(selector)
                assert page.text("#reviews h2").startswith(f"{count} review"), card
                assert len(page.texts(".review:has(mark)")) == min(count, 25) or card == "groups"
                page.back()


def test_a_sampled_page_counts_everything_and_says_what_it_samples(page, banks):
    page.open(banks.sample)
    rng = random.Random(0)
    week = {"from": "2025-04-21", "to": "2025-04-27"}
    for filters in ({}, week, {"group": "revolut", "rating": "low"}, {"topic": banks.topics.index[0], "rating": "1"}):
        page.go(view="overview", **filters)
        counts = shown_counts(page)
        for count, own_filters in [*counts[:8], *rng.sample(counts, min(len(counts), 20))]:
            assert count == query(banks, own_filters)[1]["review_id"].nunique(), own_filters
        assert "Counts cover every review" in page.text("#problems .sample")

    page.go(view="reviews", kind="complaint")
    rows = page.export("Export")
    wanted = set(query(banks, {"kind": "complaint"})[1]["review_id"])
    assert {row["review_id"].removeprefix("'") for row in rows} < wanted
    note = f"A random sample: {len(rows)} of the {len(wanted)} that match."
    assert {row["note"] for row in rows} == {page.text("#reviews .sample")} == {note}
    page.go(view="overview", search="card")
    assert "counted in that sample alone" in page.text("#active")
    assert "random sample" in page.export("Export problems")[0]["note"]


@pytest.mark.parametrize("group", [None, "revolut"])
def test_the_pages_statistics_agree_with_the_tables(page, banks, group):
    # Days that leave nothing out make the page work its figures out, where it would otherwise show the stored ones.
    page.open(banks.report, group=group or "", **{"from": "2025-01-01", "to": "2025-12-31"})
    stored = banks.summary[banks.summary["group"].fillna("") == (group or "")].set_index("topic")
    rows = page.export("Export problems")
    assert len(rows) == (stored["complaints"] > 0).sum()
    for row in rows:
        for name in ("complaint_share", "star_cost"):
            for column in (name, f"{name}_low", f"{name}_high"):
                wanted = stored.loc[row["topic"], column]
                assert float(row[column] or "nan") == pytest.approx(wanted, abs=2e-3, nan_ok=True), column

    trend = pd.read_parquet(banks.folder / "topics/trend")
    trend = trend[trend["group"].fillna("") == (group or "")]
    exported = {(row["topic"], row["period"]): int(row["complaints"]) for row in page.export("Export trend")}
    assert exported == dict(zip(zip(trend["topic"], trend["period"], strict=True), trend["complaints"], strict=True))


def test_the_first_screen_says_what_changed(any_page, banks):
    page = any_page
    summary = json.loads((banks.folder / "topics/_gicf.json").read_text())["summary"]
    alert = next(alert for alert in summary["alerts"] if alert["group"] is None)
    assert alert["ongoing"] and "2025-04-17" <= alert["since"] <= "2025-04-21" and "verif" in alert["name"]
    page.open(banks.report)
    assert page.text("#source") == f"banks.parquet: {len(banks.source)} reviews, 27 Jan to 30 Apr 2025"
    news = page.text(".news")
    assert f"{alert['name']} has been up since {int(alert['since'][-2:])} Apr 2025" in news and "still going on" in news
    assert page.find(".news a").get_attribute("data-count") == str(alert["rise_complaints"])
    assert page.run("return document.querySelector('#problems .problem').getBoundingClientRect().bottom") < 800
    assert "which is striped, is not over" in page.text("#trend")
    assert summary["changes"]
    assert page.texts(".news:has(.new, .rising, .falling) strong") == [row["name"] for row in summary["changes"]]

    page.choose("#group", "revolut")
    assert any("across all groups" in text for text in page.texts(".news"))
