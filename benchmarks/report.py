"""The report's size and speed with 50,000 real reviews, in Chromium and Firefox.

    python benchmarks/report.py --data DATA --work work/report

The text is Amazon's. Scoring it would take an hour and tell nothing of the page, so clauses are cut at punctuation,
their kinds are drawn by the rating, and a clause's topic is the first of 80 common words that it has.
"""

import argparse
import os
import re
import shutil
import statistics
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DOCS, Cells, gicf_here, measure_and_fill, table
from selenium import webdriver

from gicf_core.topics.catalogue import Catalogue, Topic
from gicf_core.topics.wording import tells
from gicf_core.units import COLUMNS
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.stores.reading import open_scores
from gicf_jobs.topics.topics_file import as_yaml

REVIEWS = 50_000
TOPICS = 80
ROUNDS = 5
# Both end when the frame that shows the result has been painted.
RECORD_OPENING = """() => new MutationObserver((_, observer) => {
  if (!document.querySelector("#problems")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => { window.openedAt = performance.now(); }));
}).observe(document, { childList: true, subtree: true })"""
AWAIT_OPENING = (
    "const check = () => (window.openedAt ? arguments[0](window.openedAt) : setTimeout(check, 200)); check()"
)
TIME_FILTER = """const [hash, done] = arguments;
const start = performance.now();
const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
addEventListener("hashchange", painted, { once: true });
location.hash = hash;"""


def clauses_with_topics(data: Path) -> tuple[pd.DataFrame, Catalogue]:
    reviews = pd.concat([pd.read_parquet(data / "amazon" / f"{part}.parquet") for part in ("train", "test")])[:REVIEWS]
    pieces = reviews["text"].map(lambda text: re.split(r"(?<=[.!?,;]) ", " ".join(text.split())))
    rows = reviews[["review_id", "rating", "product_id"]].assign(review_date=pd.to_datetime(reviews["date"], utc=True))
    rows = rows.assign(clause=pieces).explode("clause", ignore_index=True).astype({"rating": float})
    rng = np.random.default_rng(0)
    rows["score"] = np.clip(rng.normal(0.2 + 0.1 * rows["rating"], 0.25), 0, 1)
    rows["label"] = np.select([rows["score"] < 0.35, rows["score"] > 0.65], ["negative", "positive"], "neutral")
    kinds = rows["label"].map({"negative": "complaint", "positive": "praise", "neutral": "other"})
    rows["kind"] = kinds.where(rng.random(len(rows)) > 0.03, "request")
    rows["sentence_index"] = rows.groupby("review_id").cumcount()
    rows = rows.assign(clause_index=0, start_offset=0, end_offset=0, review_score=rows["rating"] / 5, model_id="drawn")
    rows = rows[["review_id", *COLUMNS["clause"], "rating", "review_date", "product_id"]]

    uses = Counter(re.findall(r"[a-z]{4,}", " ".join(reviews["text"][:2_000]).lower()))
    words = [word for word, _ in uses.most_common() if tells(word)][:TOPICS]
    rows["topic"] = rows["clause"].str.extract(rf"\b({'|'.join(words)})\b")[0]
    topics = [Topic(name=word, theme=f"theme {number % 12}") for number, word in enumerate(words)]
    return rows, Catalogue(topics=topics)


def make_page(data: Path, work: Path) -> dict[str, float]:
    rows, catalogue = clauses_with_topics(data)
    for folder in ("clauses", "topics/mentions"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    options = {"index": False, "coerce_timestamps": "us", "row_group_size": 100_000}
    rows.drop(columns="topic").to_parquet(work / "clauses/part-0.parquet", **options)
    (work / "clauses/_SUCCESS").touch()
    rows.assign(is_copy=False).to_parquet(work / "topics/mentions/part-0.parquet", **options)
    (work / "topics/topics.yaml").write_bytes(as_yaml(catalogue))
    inputs = {"scores": open_scores(str(work / "clauses"), Settings().spark).fingerprint, "by": "product_id"}
    listed = [{"topic": topic.key, "name": topic.name, "theme": topic.theme} for topic in catalogue.topics]
    summary = {"topics": listed, "alerts": [], "assigned_share": rows["topic"].notna().mean(), "copies_set_aside": 0}
    Output(Location.parse(work / "topics"), "topics", inputs, summary, ["mentions/part-0.parquet"]).write()

    page = work / "report.html"
    gicf_here("report", "--scores", work / "clauses", "--topics", work / "topics", "--output", page)
    return {
        "clauses": len(rows),
        "chars": int(rows["clause"].str.len().sum()),
        "bytes": page.stat().st_size,
        "topic": catalogue.topics[0].key,
        "group": rows["product_id"].mode()[0],
    }


def start_browser(name: str) -> webdriver.Chrome | webdriver.Firefox:
    if name == "Chromium":
        options = webdriver.ChromeOptions()
        options.add_argument("--disable-background-networking")
        if os.geteuid() == 0:  # As root, Chromium does not start with its sandbox.
            options.add_argument("--no-sandbox")
        start = partial(webdriver.Chrome, service=webdriver.ChromeService(shutil.which("chromedriver")))
    else:
        options = webdriver.FirefoxOptions()
        driver = shutil.which("geckodriver") or str(DOCS.parent / ".platforms/gecko/bin/geckodriver")
        start = partial(webdriver.Firefox, service=webdriver.FirefoxService(driver))
    options.binary_location = shutil.which("chromium" if name == "Chromium" else "firefox-esr")
    options.add_argument("--headless")
    options.enable_bidi = True
    return start(options=options)


def time_page(browser: str, page: Path, about: dict[str, str]) -> dict[str, list[float]]:
    """Each round opens the page anew, and then applies each filter for the first time."""
    filters = [
        "rating=low",
        "from=2010-01-01&to=2013-12-31",
        f"group={about['group']}",
        f"topic={about['topic']}",
        "kind=request",
        "search=battery",
        'search="the sound" good*',
        "search=the&view=reviews",
        f"topic={about['topic']}&kind=complaint&view=reviews",
        "view=overview",
    ]
    times: dict[str, list[float]] = {name: [] for name in ["opening", *filters]}
    with start_browser(browser) as driver:
        driver.set_window_size(1280, 900)
        driver.script.pin(RECORD_OPENING)
        for _ in range(ROUNDS):
            driver.get("about:blank")
            driver.get(page.as_uri())
            times["opening"].append(driver.execute_async_script(AWAIT_OPENING))
            for each in filters:
                times[each].append(driver.execute_async_script(TIME_FILTER, each))
    return times


def speed(results: dict[str, dict]) -> str:
    page = results["page"]
    rows = []
    for browser in ("Chromium", "Firefox"):
        medians = {name: statistics.median(times) for name, times in results[browser].items()}
        opening = medians.pop("opening")
        usual, slowest = statistics.median(medians.values()), max(medians.values())
        rows.append([browser, f"{opening / 1000:.1f} s", f"{usual:.0f} ms", f"{slowest:.0f} ms"])
    size = f"{page['clauses']:,} clauses and {page['chars'] / 1e6:.0f} million characters make a page of"
    return f"{size} {page['bytes'] / 1e6:.1f} MB.\n\n" + table(["", "Opening", "A usual filter", "The slowest"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="*", help="page, Chromium or Firefox")
    options = parser.parse_args()
    cells = Cells(options.work)
    plan = {"page": partial(make_page, options.data, cells.folder)}
    for browser in ("Chromium", "Firefox"):
        plan[browser] = lambda name=browser: time_page(name, cells.folder / "report.html", cells.finished()["page"])
    measure_and_fill(cells, plan, options.only, DOCS / "report.md", [speed])


if __name__ == "__main__":
    main()
