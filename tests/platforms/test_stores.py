"""One suite for every kind of store, and then what only a catalog has.

The catalogs are Delta in the session's catalog on this Spark, and Iceberg on Spark 3.5.
"""

import json
import shutil
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_core.errors import GicfError
from gicf_jobs.stores import kinds

SECRET = "Zyzzyva"
REVIEWS = {"a": "Works well.", "b": "It broke. Avoid it!", "c": "Too loud.", "private": f"{SECRET} lives here."}
FILLER = [json.dumps({"review_id": f"filler{number}", "text": "Filler."}) for number in range(4)]
TABLE_NUMBERS = count()


@pytest.fixture(scope="module")
def delta(processes, delta_conf):
    conf = {"spark.driver.extraClassPath": processes.jars("delta"), **delta_conf}
    return processes.driver("delta", conf | {"spark.sql.warehouse.dir": str(processes.folder / "delta")})


@pytest.fixture(scope="module")
def iceberg(processes):
    conf = {
        "spark.driver.extraClassPath": processes.jars("iceberg-3.5"),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.io.encryption.enabled": "true",  # `rescore` refuses a running Spark 3.5 that lacks it.
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": str(processes.folder / "iceberg"),
    }
    driver = processes.driver("iceberg", conf, {"PYTHONPATH": str(processes.fetched / "spark-3.5")})
    assert driver.python("result = spark.version").startswith("3.5")
    return driver


class ThisProcess:
    """Runs commands and Python as a `Driver` does, on the tests' own Spark session."""

    def __init__(self, gicf, spark):
        self.gicf, self.spark = gicf, spark

    def __call__(self, *arguments):
        return self.gicf(*arguments)

    def python(self, code):
        names = {"spark": self.spark}
        exec(code, names)
        return names.get("result")


class Store:
    """A store of any kind, and the commands on it. All of its files lie under the folders that `pattern` matches."""

    def __init__(self, driver, job, output, root, pattern, scratch, model):
        self.driver, self.job, self.output = driver, job, str(output)
        self.root, self.pattern, self.scratch, self.model = root, pattern, scratch, model

    def fill(self, reviews, *options, model=None, more_lines=(), mode="snapshot"):
        lines = [json.dumps({"review_id": review_id, "text": text}) for review_id, text in reviews.items()]
        source = self.scratch / "reviews.jsonl"
        source.write_text("\n".join([*lines, *more_lines]))
        how = ["--overwrite"] if self.job == "score" else ["--mode", mode]
        places = ["--model", model or self.model, "--input", source, "--output", self.output]
        result = self.driver(self.job, *places, *how, *options)
        accounted = result["reviews_scored"] + result["reviews_reused"] + sum(result["rejected"].values())
        assert result["reviews_read"] == accounted
        return result

    def forget(self, review_id, *options):
        (self.scratch / "ids.txt").write_text(review_id)
        return self.driver("forget", "--ids", self.scratch / "ids.txt", "--output", self.output, *options)

    def ask(self, expression):
        """The value of an expression about `table`, the store as the jobs that read it see it."""
        return self.driver.python(f"""
from gicf_jobs.spark.session import SparkSettings
from gicf_jobs.stores.reading import open_scores
table = open_scores({self.output!r}, SparkSettings())
result = {expression}""")

    def values(self, column):
        return set(self.ask(f"[row[0] for row in table.read(spark).select({column!r}).collect()]"))

    def files_containing(self, word):
        def contains(path):
            content = path.read_bytes()
            is_parquet = content.startswith(b"PAR1")
            decoded = repr(pq.read_table(pa.BufferReader(content)).to_pylist()) if is_parquet else ""
            return word.encode() in content or word in decoded

        return [path for path in self.root.glob(f"{self.pattern}/**/*") if path.is_file() and contains(path)]


def in_catalog(*values):
    return pytest.param(values, marks=pytest.mark.platform, id="-".join(values))


@pytest.fixture(
    params=[
        pytest.param(("folder", "score"), id="parquet-folder"),
        pytest.param(("folder", "rescore"), id="delta-folder"),
        pytest.param(("toy", "rescore"), id="toy"),
        in_catalog("delta", "score"),
        in_catalog("delta", "rescore"),
        in_catalog("iceberg", "rescore"),
    ]
)
def store(request, tmp_path, paper_model, monkeypatch):
    place, job = request.param
    if place in ("folder", "toy"):
        monkeypatch.syspath_prepend(Path(__file__).parent)
        monkeypatch.setattr(kinds, "KINDS", ["toy_store:ToyStore", *kinds.KINDS])
        output = f"toy:{tmp_path / 'scores'}" if place == "toy" else tmp_path / "scores"
        driver = ThisProcess(request.getfixturevalue("gicf"), request.getfixturevalue("spark"))
        return Store(driver, job, output, tmp_path, "scores", tmp_path, paper_model)
    driver, name = request.getfixturevalue(place), f"suite{next(TABLE_NUMBERS)}"
    schema = name if place == "delta" else f"lake.{name}"
    driver.sql(f"create schema {schema}")
    root, pattern = request.getfixturevalue("processes").folder / place, f"{name}.db" if place == "delta" else name
    return Store(driver, job, f"table:{schema}.scores", root, pattern, tmp_path, paper_model)


only_in_a_delta_catalog = pytest.mark.parametrize("store", [in_catalog("delta", "rescore")], indirect=True)


def test_after_a_change_of_model_all_rows_come_from_it_and_the_store_says_so(store, scaled_model):
    store.fill(REVIEWS, more_lines=FILLER)
    fingerprint = store.ask("table.fingerprint")
    today = {"a": "Edited.", "b": REVIEWS["b"], "c": "Bad. " * 9, "new": "Fine."}
    conflicting = json.dumps({"review_id": "b", "text": "Another text under the same id."})

    result = store.fill(
        today, "--set", "input.max_sentences=5", model=scaled_model(0.5), more_lines=[conflicting, *FILLER]
    )

    assert result["rejected"] == {"conflicting_id": 2, "too_many_sentences": 1}
    assert store.values("model_id") == {result["model_id"]}
    assert store.values("sentence") == {"Edited.", "Fine.", "Filler."}
    assert store.ask("[table.model_id(), table.unit]") == [result["model_id"], "sentence"]
    assert store.ask("table.fingerprint") != fingerprint


def test_edited_blanked_and_deleted_reviews_are_replaced_and_an_erased_one_stays_out(store):
    damaged_copy = json.dumps({"text": REVIEWS["private"], "review_id": "private"})[:30]
    store.fill(REVIEWS, more_lines=[damaged_copy])
    assert store.files_containing(SECRET)

    assert store.forget("private")["reviews_forgotten"] == 1
    assert store.files_containing(SECRET) == []

    assert store.fill(REVIEWS, more_lines=[damaged_copy])["rejected"] == {"erased": 1, "malformed": 1}
    assert store.values("review_id") == {"a", "b", "c"}
    assert store.files_containing(SECRET) == []

    assert store.forget("private", "--readmit")["reviews_readmitted"] == 1
    store.fill({"a": "Edited.", "b": " ", "private": REVIEWS["private"]})
    assert store.values("sentence") == {"Edited.", REVIEWS["private"]}


@only_in_a_delta_catalog
def test_forget_reaches_a_table_whose_log_was_cleaned_its_mentions_and_its_work_tables(store):
    store.fill(REVIEWS)
    name, folder = store.output.removeprefix("table:"), store.root / store.pattern
    marks = json.dumps({"job": "mentions", "format_version": 2})
    properties = f"'gicf.marks' = '{marks}', 'delta.dataSkippingNumIndexedCols' = '0'"
    store.driver.sql(f"create table {name}_mentions using delta tblproperties ({properties}) select * from {name}")
    # An external table leaves its files behind when it is dropped, as Unity Catalog's own do for a week.
    work = f"{name}_gicf_0123456789ab_rows using delta location '{folder / 'kept'}'"
    store.driver.sql(f"create table {work} tblproperties ({properties}) select * from {name}")
    store.driver.sql(f"alter table {name} set tblproperties ('delta.checkpointInterval' = '1')")
    (folder / "scores" / "_delta_log" / f"{0:020}.json").unlink()

    store.forget("private")

    assert store.files_containing(SECRET) == []
    assert store.driver.sql(f"select count(distinct review_id) from {name}_mentions") == [[3]]
    assert store.driver.sql(f"show tables in {name.partition('.')[0]} like '*gicf*'") == []
    assert "delta.deletedFileRetentionDuration" not in dict(store.driver.sql(f"show tblproperties {name}"))


AS_ON_SERVERLESS = """
from unittest.mock import patch
from pyspark.errors import AnalysisException

def refusing(method):
    def call(self, key, *others):
        if key.startswith(("spark.databricks.", "spark.sql.catalog.")):
            raise AnalysisException("CONFIG_NOT_AVAILABLE")
        return method(self, key, *others)
    return call

refusals = [patch.object(type(spark.conf), name, refusing(getattr(type(spark.conf), name))) for name in ("get", "set")]
refusals.append(patch.object(type(spark.catalog), "refreshTable", side_effect=AnalysisException("NOT_SUPPORTED")))
for refusal in refusals:
    refusal.start()
"""


@only_in_a_delta_catalog
def test_a_session_that_refuses_settings_and_refreshing_still_rescores_and_forgets(store):
    store.driver.python(AS_ON_SERVERLESS)
    try:
        store.fill(REVIEWS)
        store.forget("private")
    finally:
        store.driver.python("patch.stopall()")
    assert store.files_containing(SECRET) == []


@pytest.mark.parametrize(
    "store",
    [pytest.param(("folder", "rescore"), marks=pytest.mark.slow), in_catalog("delta", "rescore")],
    indirect=True,
)
def test_other_topics_reach_the_reviews_that_did_not_arrive(store, tiny_encoder, tmp_path):
    options = ["--unit", "clause", "--topics", tmp_path / "topics.yaml", "--set", f"topics.encoder={tiny_encoder}"]
    for topic, reviews in (("before", {"a": "Too loud."}), ("after", {"b": "Too loud."})):
        (tmp_path / "topics.yaml").write_text(f"topics: [{{id: {topic}, name: noise, examples: [Too loud.]}}]")
        store.fill(reviews, *options, mode="arrivals")
        assert store.values("topic") == {topic}
    assert store.values("review_id") == {"a", "b"}


@pytest.mark.parametrize(("kind", "schema"), [("delta", "shop"), ("iceberg", "lake.shop")])
@pytest.mark.platform
def test_the_nights_leave_the_local_table(kind, schema, request, processes, nights, local_rows):
    driver, table = request.getfixturevalue(kind), f"{schema}.sentences"
    driver.sql(f"create schema {schema}")
    driver.sql(f"create table {schema}.reviews using {kind} as select * from parquet.`{nights.first}`")

    nights.run(driver, f"table:{table}", first=f"table:{schema}.reviews")

    assert driver.rows(table) == local_rows
    names = {name for _, name, _ in driver.sql(f"show tables in {schema}")}
    assert names == {"reviews", "sentences", "sentences_rejected", "sentences_removed"}
    files = (processes.folder / kind).glob("shop*/sentences*/**/*.parquet")
    assert not [file for file in files if "s021" in repr(pq.read_table(file).to_pylist())]
    with pytest.raises(GicfError, match="gicf did not make"):
        driver(*nights.rescoring(nights.second, f"table:{schema}.reviews"))


@pytest.mark.platform
def test_deletion_vectors_and_renamed_columns_are_read_without_the_connector(delta, gicf, nights, tmp_path):
    table = f"delta.`{tmp_path / 'reviews'}`"
    properties = "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name'"
    delta.sql(f"create table {table} using delta tblproperties ({properties}) select * from parquet.`{nights.first}`")
    delta.sql(f"delete from {table} where review_id < 's011'")
    delta.sql(f"alter table {table} rename column text to `review body`")
    assert list((tmp_path / "reviews").rglob("deletion_vector*"))

    gicf("score", "--model", nights.model, "--input", tmp_path / "reviews", "--output", tmp_path / "scores")

    assert set(pq.read_table(tmp_path / "scores")["review_id"].to_pylist()) == {f"s{n:03}" for n in range(11, 91)}


@pytest.mark.platform
def test_folders_are_scored_and_rescored_on_spark_3_5(iceberg, nights, local_rows, tmp_path):
    nights.run(iceberg, tmp_path / "table")
    assert nights.delta_rows(tmp_path / "table") == local_rows
    options = ["--model", nights.model, "--input", nights.first, "--output", tmp_path / "scores"]
    assert iceberg("score", *options)["reviews_scored"] == 90


@pytest.mark.platform
def test_a_stored_catalog_table_is_still_up_to_date(delta, nights, format1_model, opinion_model, tmp_path):
    folder = shutil.copytree(opinion_model.parent / "catalog_table", tmp_path / "table")
    delta.sql(f"create table stored using delta location '{folder}'")
    pq.write_table(pq.read_table(nights.first)[:3], source := tmp_path / "reviews.parquet")
    result = delta(*nights.rescoring(source, "table:stored", format1_model))
    assert (result["reviews_reused"], result["reviews_scored"]) == (3, 0)


@pytest.mark.parametrize(("kind", "table"), [("delta", "growing"), ("iceberg", "lake.pinned.growing")])
@pytest.mark.platform
def test_a_source_table_is_read_at_one_version(kind, table, request):
    driver = request.getfixturevalue(kind)
    driver.sql(f"create table {table} using {kind} as select 'a' as review_id, 'Good' as text")
    reading = f"""
from gicf_jobs.sources.formats.spark_tables import SparkTable
from gicf_jobs.sources.formats.table_versions import at_current_version
pinned = at_current_version(SparkTable("table:{table}", None, "{table}", {{}}), spark.table("{table}"))
spark.sql("insert into {table} values ('b', 'Late')")
result = [pinned.count(), spark.table("{table}").count()]"""
    assert driver.python(reading) == [1, 2]
