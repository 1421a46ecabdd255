import json
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from gicf_core import SentimentModel
from gicf_jobs.config import load_settings
from gicf_jobs.rescoring.request import RescoreRequest
from gicf_jobs.sources.source import open_source
from gicf_jobs.stores.kinds import open_store


class Warehouse:
    """A table, and the commands on it. Reviews are given as rows, or as the path of a file."""

    def __init__(self, gicf, model, folder):
        self.gicf, self.model, self.folder = gicf, model, folder
        self.table = folder / "scores [a]"  # What a URI or a glob would take for syntax.
        self._numbers = count()

    def source(self, reviews):
        if not isinstance(reviews, list):
            return reviews
        path = self.folder / f"source-{next(self._numbers)}.parquet"
        pq.write_table(pa.Table.from_pylist(reviews), path)
        return path

    def arguments(self, reviews, mode="snapshot", model=None):
        named = {
            "--model": model or self.model,
            "--input": self.source(reviews),
            "--output": self.table,
            "--mode": mode,
        }
        return ["rescore", *(str(part) for pair in named.items() for part in pair)]

    def rescore(self, reviews, *options, mode="snapshot", model=None):
        result = self.gicf(*self.arguments(reviews, mode, model), *options)
        accounted = result["reviews_scored"] + result["reviews_reused"] + sum(result["rejected"].values())
        assert result["reviews_read"] == accounted
        return result

    def forget(self, ids, *options):
        """`ids` is a list, or the content of a CSV file."""
        listed = self.folder / ("ids.csv" if isinstance(ids, str) else "ids.txt")
        listed.write_text(ids if isinstance(ids, str) else "\n".join(ids))
        return self.gicf("forget", "--ids", listed, "--output", self.table, *options)

    def texts(self):
        """By review id."""
        found = {}
        for row in self.rows():
            found[row["review_id"]] = f"{found.get(row['review_id'], '')} {row['sentence']}".strip()
        return found

    def request(self, reviews):
        """A snapshot run that has read the table's version, and done no more."""
        settings = load_settings()
        source = open_source(str(self.source(reviews)), settings.input, need_id=True)
        store = open_store(str(self.table), "rescore", settings.spark)
        return RescoreRequest(SentimentModel.load(self.model), source, store, True, settings)

    def delta(self, version=None):
        return DeltaTable(self.table.as_uri(), version)

    def rows(self, version=None):
        rows = pa.table(self.delta(version).scan()).to_pylist()
        return sorted(rows, key=lambda row: (row["review_id"], row["sentence_index"]))

    def files(self):
        return set(pa.table(self.delta().get_add_actions())["path"].to_pylist())

    def finished_work(self):
        return list((self.table / "_work").glob("*/scored/*.parquet"))

    def assert_holds(self, reviews, model=None):
        """The table is these reviews' sentences, each once, as the model scores them without Spark."""
        loaded = SentimentModel.load(model or self.model)
        reviews = sorted(reviews, key=lambda review: review["review_id"])
        expected = loaded.score_reviews([review["text"] for review in reviews]).to_pylist()
        for row in expected:
            review = reviews[row.pop("review_index")]
            row |= {"review_id": review["review_id"], "rating": review.get("rating")}
            row |= {name: pytest.approx(row[name]) for name in ("score", "review_score")}
        assert [{name: row[name] for name in expected[0]} for row in self.rows()] == expected

    def files_holding(self, word):
        """Every file under the table that has the word, once decoded."""

        def holds(path):
            content = path.read_bytes()
            is_parquet = content.startswith(b"PAR1") and content.endswith(b"PAR1")
            decoded = repr(pq.read_table(pa.BufferReader(content)).to_pylist()) if is_parquet else ""
            return word.encode() in content or word in decoded

        return [str(path.relative_to(self.table)) for path in self.table.rglob("*") if path.is_file() and holds(path)]


@pytest.fixture(scope="session")
def new_warehouse(gicf, paper_model, tmp_path_factory):
    return lambda: Warehouse(gicf, paper_model, tmp_path_factory.mktemp("warehouse"))


@pytest.fixture
def warehouse(new_warehouse):
    return new_warehouse()


@pytest.fixture(scope="session")
def reviews(sample_reviews):
    rows = map(json.loads, sample_reviews.read_text().splitlines())
    return [{name: row[name] for name in ("review_id", "product", "rating", "text")} for row in rows]


@pytest.fixture(scope="session")
def other_model(scaled_model):
    return scaled_model(0.5)
