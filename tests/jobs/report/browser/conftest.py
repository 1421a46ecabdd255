"""Chromium and Firefox, and reports on real reviews. scripts/fetch-browser-tools.sh gets what these tests need."""

import csv
import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[4]
WIDTHS = {"desktop": 1280, "phone": 360}
HOSTILE_REVIEWS = [
    "</script><script>document.title = 'ran'</script> The card was declined <img src=x onerror=alert(1)> {{ 7 * 7 }}",
    "=SUM(1,2) is all that the awful support chat says;=1+1 \x01\x9b and my card never arrived: *x &y #z - [a]",
]
HOSTILE_GROUP = "=1+1 <img src=x onerror=alert(1)> & #%20"
RECORD_TROUBLE = """() => {
  window.trouble = [];
  for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(type, (event) => trouble.push(`${type} ${event.message ?? event.reason ?? event.blockedURI}`));
  }
}"""


def tool(name):
    found = shutil.which(name, path=f"{ROOT / '.platforms/gecko/bin'}{os.pathsep}{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not installed")


def start_browser(name, downloads):
    from selenium import webdriver

    if name == "chromium":
        options = webdriver.ChromeOptions()
        for argument in ("--headless", "--disable-background-networking"):
            options.add_argument(argument)
        if os.geteuid() == 0:  # As root, Chromium does not start with its sandbox.
            options.add_argument("--no-sandbox")
        allowed = {"profile.default_content_setting_values.automatic_downloads": 1}
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads), **allowed})
        browser, service = webdriver.Chrome, webdriver.ChromeService(tool("chromedriver"))
    else:
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        browser, service = webdriver.Firefox, webdriver.FirefoxService(tool("geckodriver"))
    options.binary_location = tool({"firefox": "firefox-esr"}.get(name, name))
    options.enable_bidi = True
    driver = browser(options=options, service=service)
    driver.script.pin(RECORD_TROUBLE)
    return driver


class Page:
    """A report in a browser. Each action waits until the page has been drawn again."""

    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads

    def resize(self, width):
        self.width = width
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport={"width": width, "height": 800})

    def open(self, file, **address):
        self.driver.get("about:blank")
        self.driver.get(f"{file.as_uri()}#{urlencode(address)}")
        self.wait_for("main")

    def go(self, **address):
        self.run("location.hash = arguments[0]", urlencode(address))
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.wait_for("main")

    def back(self):
        self.driver.back()
        self.wait_for("main")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def wait_until(self, find):
        deadline = time.monotonic() + 20
        while not (found := find()):
            assert time.monotonic() < deadline, self.run("return window.trouble")
            time.sleep(0.02)
        return found

    def wait_for(self, selector):
        self.wait_until(lambda: self.driver.find_elements("css selector", selector))
        self.settle()

    def find(self, selector, text=""):
        """The first element in view that has this text."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .find((each) => each.checkVisibility() && each.textContent.includes(arguments[1]))"""
        return self.run(script, selector, text) or pytest.fail(f"No {selector} with {text!r}")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"
        return [" ".join(text.split()) for text in self.run(f"{script}.map((each) => each.textContent)", selector)]

    def text(self, selector):
        return self.texts(selector)[0]

    def _reach(self, selector, text=""):
        element = self.find(selector, text)
        self.run("arguments[0].scrollIntoView({ block: 'center' })", element)
        return element

    def click(self, selector, text=""):
        self._reach(selector, text).click()
        self.settle()

    def choose(self, selector, text):
        from selenium.webdriver.support.select import Select

        if self.texts(".fold[aria-expanded=false]"):
            self.click(".fold")
        Select(self._reach(selector)).select_by_visible_text(text)
        self.settle()

    def type(self, selector, text):
        """Replace a field's text, and press Enter."""
        element = self._reach(selector)
        self.run("arguments[0].focus(); arguments[0].select()", element)
        self.press("BACKSPACE", text, "ENTER")

    def press(self, *keys):
        """Send keys, by their names in Selenium or as text, to whatever has the focus."""
        from selenium.webdriver import ActionChains, Keys

        for key in keys:
            ActionChains(self.driver, duration=0).send_keys(getattr(Keys, key, key)).perform()
            self.settle()

    def focused(self):
        return " ".join(self.run("return document.activeElement.textContent").split())

    def save(self, selector, text="", files=1):
        """Press a button, and return the files that it saves."""
        for old in self.downloads.iterdir():
            old.unlink()
        self.click(selector, text)

        def finished():
            saved = sorted(self.downloads.iterdir())
            is_whole = all(file.suffix in (".csv", ".yaml", ".safetensors") and file.stat().st_size for file in saved)
            return saved if len(saved) == files and is_whole else None

        return self.wait_until(finished)

    def export(self, text):
        with self.save("button", text)[0].open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def overflow(self):
        """By how many pixels the page is wider than the window."""
        return self.run("const root = document.documentElement; return root.scrollWidth - root.clientWidth")

    def accessibility_faults(self):
        axe = ROOT / "node_modules/axe-core/axe.min.js"
        if not axe.exists():
            pytest.skip("axe-core is not installed")
        script = f"{axe.read_text()}; window.axe.run().then(arguments[0])"
        faults = self.driver.execute_async_script(script)["violations"]
        return [(fault["id"], fault["nodes"][0]["html"], fault["nodes"][0]["failureSummary"]) for fault in faults]


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("home") / "Downloads"
    downloads.mkdir()
    with start_browser(request.param, downloads) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser):
    """A desktop's window. Every test also checks that no script failed, and that the page tried to fetch nothing."""
    browser.resize(WIDTHS["desktop"])
    yield browser
    trouble = browser.run("localStorage.clear(); return window.trouble")
    assert trouble == []


@pytest.fixture(params=WIDTHS)
def any_page(request, page):
    page.resize(WIDTHS[request.param])
    return page


def bank_reviews(real_data):
    """900 real reviews of banks' apps, and two hostile ones. They have no dates, so these are dealt out over 94 days.

    Those that complain of verification fall on the last 12 days, from 19 April.
    """
    rng = np.random.default_rng(0)
    reviews = pd.read_parquet(real_data / "apps/train.parquet")
    reviews = reviews[reviews["text"].str.contains(r"\b(?:the|and|my)\b") & (reviews["text"].str.len() < 400)]
    is_planted = reviews["text"].str.contains("verif") & (reviews["rating"] < 3)
    planted = reviews[is_planted].head(80)
    planted = planted.assign(day=rng.integers(82, 94, len(planted)))
    usual = reviews[~is_planted].sample(900 - len(planted), random_state=0)
    usual = usual.assign(day=rng.integers(0, 94, len(usual)))
    hostile = {"review_id": ["=A1", "<b>007"], "text": HOSTILE_REVIEWS, "rating": 1, "app": HOSTILE_GROUP, "day": 50}
    table = pd.concat([usual, planted, pd.DataFrame(hostile)], ignore_index=True)
    table["date"] = pd.Timestamp("2025-01-27") + pd.to_timedelta(table.pop("day"), unit="D")
    return table


@pytest.fixture(scope="session")
def bank_folder(gicf, real_data, tmp_path_factory):
    """The reviews' clauses and found topics, a report that holds every review, and one that holds about 300."""
    folder = tmp_path_factory.mktemp("banks")
    bank_reviews(real_data).to_parquet(folder / "banks.parquet")
    scoring = ["--model", "starter", "--input", folder / "banks.parquet", "--unit", "clause", "--keep", "app"]
    gicf("score", *scoring, "--output", folder / "clauses")
    gicf("topics", "--scores", folder / "clauses", "--output", folder / "topics", "--by", "app", "--count", "20")
    reporting = ["report", "--scores", folder / "clauses", "--topics", folder / "topics", "--output"]
    gicf(*reporting, folder / "report.html")
    gicf(*reporting, folder / "sample.html", "--set", "report.max_reviews=150")
    return folder


@pytest.fixture(scope="session")
def banks(bank_folder):
    mentions = pd.read_parquet(bank_folder / "topics/mentions").query("not is_copy")
    source = pd.read_parquet(bank_folder / "banks.parquet").astype({"review_id": str})
    summary = pd.read_parquet(bank_folder / "topics/summary")
    return SimpleNamespace(
        folder=bank_folder,
        report=bank_folder / "report.html",
        sample=bank_folder / "sample.html",
        mentions=mentions.sort_values(["review_id", "sentence_index", "clause_index"]),
        source=source[source["review_id"].isin(mentions["review_id"])].set_index("review_id"),
        summary=summary,
        topics=summary[summary["group"].isna()].set_index("topic"),
        hostile_group=HOSTILE_GROUP,
    )
