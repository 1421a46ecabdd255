"""A table of two shops' sentences, and a tiny encoder's topics, which tell subjects apart by their words alone."""

import random
import string
from datetime import UTC, datetime
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

HOSTILE = "=1+1</script><img src=x onerror=alert(1)>"
SUBJECTS = {"battery": "battery charge drains", "delivery": "parcel delivery late", "noise": "fan motor noise"}
COSTS = {"battery": 2, "delivery": 1, "noise": 0}
THEMES = {"battery": "The product", "delivery": f"{HOSTILE} service", "noise": "The product"}
FILLERS = ["so", "very", "again", "always", "really", "now", "too", "just"]
ADVERT = "Battery charge drains? Buy our battery, battery charge drains no more, call {}"


def review_rows(review_id, sentences, rating, month, shop):
    """The rows of one review. Each sentence is a text and its label."""
    review = {"review_score": 0.1, "model_id": "abc", "rating": float(rating)}
    review |= {"review_date": datetime(2025, month, 15, tzinfo=UTC), "shop": shop}
    return [
        {"review_id": review_id, "sentence_index": index, "start_offset": 0, "sentence": text}
        | {"score": 0.1 if label == "negative" else 0.5, "label": label, **review}
        for index, (text, label) in enumerate(sentences)
    ]


def shop_rows():
    """1,200 reviews over a year, and 100 copies of an advert. In December, the second shop's deliveries go wrong.

    A review's signature keeps it from being a copy, unless it says only "Avoid!", which many people do.
    """
    rng = random.Random(0)
    names = random.Random(1)
    rows = []
    for number in range(1_200):
        month = number // 100 + 1
        shop = HOSTILE if number % 2 else {0: "north", 2: " NORTH\xa0"}.get(number % 10, "North")
        chances = {"battery": 0.3, "delivery": 0.8 if (month, shop) == (12, HOSTILE) else 0.1, "noise": 0.1}
        raised = [name for name, chance in chances.items() if rng.random() < chance]
        texts = [f"{SUBJECTS[name]} {SUBJECTS[name]} {rng.choice(FILLERS)}" for name in raised for _ in range(2)]
        sentences = [(text, "negative") for text in [*texts, "Avoid!"]]
        if raised:
            sentences.insert(0, ("".join(names.choices(string.ascii_lowercase, k=8)), "neutral"))
        rows += review_rows(str(number), sentences, 5 - sum(COSTS[name] for name in raised), month, shop)
    for number in range(100):
        advert = [ADVERT, ADVERT.upper(), ADVERT.replace(" ", "  ")][number % 3].format(number)
        rows += review_rows(f"advert-{number:02}", [(advert, "negative")], 3, 6, "North")
    return rows


@pytest.fixture(scope="session")
def shops():
    """What the fixtures were made from."""
    return SimpleNamespace(hostile=HOSTILE, subjects=SUBJECTS, costs=COSTS, rows=shop_rows(), review_rows=review_rows)


@pytest.fixture(scope="session")
def write_rows():
    def write(rows, folder):
        folder.mkdir(exist_ok=True)
        pq.write_table(pa.Table.from_pylist(rows), folder / "part-0.parquet")
        (folder / "_SUCCESS").touch()
        return folder

    return write


@pytest.fixture(scope="session")
def scores(shops, write_rows, tmp_path_factory):
    return write_rows(shops.rows, tmp_path_factory.mktemp("topics") / "scores")


@pytest.fixture(scope="session")
def catalogue(scores, tiny_encoder):
    topics = [
        {"id": key, "name": f"{HOSTILE} {key}", "examples": [words, f"{words} {words} again"]}
        | {"theme": THEMES[key], "description": f"{HOSTILE} about {key}"}
        for key, words in SUBJECTS.items()
    ]
    listed = yaml.safe_dump({"encoder": str(tiny_encoder), "topics": topics}, sort_keys=False)
    file = scores.parent / "mine.yaml"
    file.write_text("# Agreed with the support team\n" + listed.replace("- id: noise", "# Ask Sam\n- id: noise"))
    return file


@pytest.fixture(scope="session")
def counted(gicf, scores, catalogue):
    """The folder and the result of `gicf topics` with that file."""
    output = scores.parent / "counted"
    return output, gicf("topics", "--scores", scores, "--output", output, "--by", "shop", "--topics", catalogue)


@pytest.fixture(scope="session")
def report(gicf, scores, counted):
    """The file and the result of `gicf report` on those topics."""
    file = scores.parent / "report.html"
    return file, gicf("report", "--scores", scores, "--topics", counted[0], "--output", file)
