import base64
import gzip
import itertools
import json
import re
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SCHEMA = pa.schema(
    {
        "review_id": pa.string(),
        "review_hash": pa.string(),
        **dict.fromkeys(("sentence_index", "start_offset", "end_offset"), pa.int32()),
        "sentence": pa.string(),
        "score": pa.float64(),
        "label": pa.string(),
        "review_score": pa.float64(),
        "model_id": pa.string(),
        "rating": pa.float64(),
        "review_date": pa.timestamp("us", "UTC"),
        "product": pa.string(),
    }
)
HOSTILE = "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)> {{ 7 * 7 }} <!--"
FORMULA = '=SUM(1,2) is what the "manual" says to type.'
BOILERPLATE = "I received this sample free under voucher {} and cannot resell it."


def scores_table(reviews):
    """Each review is (product, rating, date, [(sentence, score), ...])."""
    rows = []
    for number, (product, rating, date, sentences) in enumerate(reviews):
        mean = sum(score for _, score in sentences) / len(sentences)
        for index, (text, score) in enumerate(sentences):
            label = "negative" if score < 0.4 else "positive" if score > 0.6 else "neutral"
            row = [f"r{number}", "0", index, 9 * index, 9 * index + 8, text, score, label, mean, "abc123"]
            rows.append(dict(zip(SCHEMA.names, [*row, rating, date, product], strict=True)))
    return pa.Table.from_pylist(rows, SCHEMA)


@pytest.fixture(scope="session")
def write_scores(tmp_path_factory):
    def write(reviews):
        folder = tmp_path_factory.mktemp("report") / "scores"
        folder.mkdir()
        pq.write_table(scores_table(reviews), folder / "part-0.parquet")
        (folder / "_SUCCESS").touch()
        return folder

    return write


@pytest.fixture(scope="session")
def unpack_texts():
    def unpack(vocabulary, lengths, numbers):
        codes = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", numbers)
        tokens = (vocabulary[sum((byte & 127) << 7 * place for place, byte in enumerate(code))] for code in codes)
        return ["".join(itertools.islice(tokens, length)) for length in lengths]

    return unpack


@pytest.fixture(scope="session")
def read_page(unpack_texts):
    """A report's plain content, with its held reviews as a DataFrame under `held`, and its other `columns`."""

    def read(file):
        parts = dict(re.findall(r'<script id="(\w+)" type="[\w/]+">(.*?)</script>', file.read_text(), re.DOTALL))
        columns, words = (gzip.decompress(base64.b64decode(parts[name])) for name in ("columns", "words"))
        columns = json.loads(columns)
        held = pd.DataFrame({name: columns[name] for name in ("ids", "days", "ratings", "bands", "groups")})
        held["texts"] = unpack_texts(columns["vocabulary"], columns["lengths"], words)
        return json.loads(parts["content"]) | {"held": held.set_index("ids"), "columns": columns}

    return read


@pytest.fixture(scope="session")
def shop_report(gicf, write_scores):
    """30 happy kettle reviews, a third with a complaint; 20 unhappy lamp reviews, with praise; and 2 odd ones."""
    first = datetime(2024, 1, 1, tzinfo=UTC)
    reviews = []
    for number in range(30):
        word = f"w{chr(97 + number % 26)}{number // 26 * 'x'}"
        sentences = [(f"It boils fast and looks smart, {word}.", 0.9), ("It is blue.", 0.5)]
        sentences += [(f"Sadly, the lid hinge squeaks, {word}, that lid hinge!", 0.1)] * (number % 3 == 0)
        reviews.append(("kettle", 5, first + timedelta(days=12 * number), sentences))
    for number in range(20):
        sentences = [(BOILERPLATE.format(number), 0.2), ("Stopped working.", 0.05), ("Lovely shade.", 0.8)]
        sentences.append((f"It is model {chr(97 + number)}.", 0.5))  # Without this they would be copies.
        reviews.append(("lamp", 1, first + timedelta(days=18 * number), sentences))
    reviews.append(("<b>odd</b>", 4, datetime(2024, 6, 1, tzinfo=UTC), [(HOSTILE, 0.01), (FORMULA, 0.02)]))
    reviews.append((None, None, None, [("Nobody rated or dated this one.", 0.7)]))
    scores = write_scores(reviews)
    gicf("report", "--scores", scores, "--output", scores.parent / "report.html", "--by", "product")
    return scores.parent / "report.html"
