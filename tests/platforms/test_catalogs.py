"""Delta in the session's catalog on this Spark, and Iceberg and folders on Spark 3.5."""

import shutil

import pyarrow.parquet as pq
import pytest

from gicf_core.errors import GicfError

pytestmark = pytest.mark.platform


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
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": str(processes.folder / "iceberg"),
        "spark.io.encryption.enabled": "true",  # Spark 3.5 cannot delete its shuffle files early.
    }
    driver = processes.driver("iceberg", conf, {"PYTHONPATH": str(processes.fetched / "spark-3.5")})
    assert driver.python("result = spark.version").startswith("3.5")
    return driver


@pytest.mark.parametrize(("kind", "schema"), [("delta", "shop"), ("iceberg", "lake.shop")])
def test_the_nights_leave_the_local_table(kind, schema, request, processes, nights, local_rows):
    driver, table = request.getfixturevalue(kind), f"{schema}.sentences"
    driver.sql(f"create schema {schema}")
    driver.sql(f"create table {schema}.reviews using {kind} as select * from parquet.`{nights.first}`")

    nights.run(driver, f"table:{table}", first=f"table:{schema}.reviews")

    assert driver.rows(table) == local_rows
    names = {name for _, name, _ in driver.sql(f"show tables in {schema}")}
    assert names == {"reviews", "sentences", "sentences_rejected"}
    files = (processes.folder / kind).glob("shop*/sentences*/**/*.parquet")
    assert not [file for file in files if "s021" in repr(pq.read_table(file).to_pylist())]
    with pytest.raises(GicfError, match="gicf did not make"):
        driver(*nights.rescoring(nights.second, f"table:{schema}.reviews"))


def test_deletion_vectors_and_renamed_columns_are_read_without_the_connector(delta, gicf, nights, tmp_path):
    table = f"delta.`{tmp_path / 'reviews'}`"
    properties = "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name'"
    delta.sql(f"create table {table} using delta tblproperties ({properties}) select * from parquet.`{nights.first}`")
    delta.sql(f"delete from {table} where review_id < 's011'")
    delta.sql(f"alter table {table} rename column text to `review body`")
    assert list((tmp_path / "reviews").rglob("deletion_vector*"))

    gicf("score", "--model", nights.model, "--input", tmp_path / "reviews", "--output", tmp_path / "scores")

    assert set(pq.read_table(tmp_path / "scores")["review_id"].to_pylist()) == {f"s{n:03}" for n in range(11, 91)}


def test_folders_are_scored_and_rescored_on_spark_3_5(iceberg, nights, local_rows, tmp_path):
    nights.run(iceberg, tmp_path / "table")
    assert nights.delta_rows(tmp_path / "table") == local_rows
    options = ["--model", nights.model, "--input", nights.first, "--output", tmp_path / "scores"]
    assert iceberg("score", *options)["reviews_scored"] == 90


def test_a_stored_catalog_table_is_still_up_to_date(delta, nights, opinion_model, tmp_path):
    folder = shutil.copytree(opinion_model.parent / "catalog_table", tmp_path / "table")
    delta.sql(f"create table stored using delta location '{folder}'")
    pq.write_table(pq.read_table(nights.first)[:3], source := tmp_path / "reviews.parquet")
    result = delta(*nights.rescoring(source, "table:stored"))
    assert (result["reviews_reused"], result["table_version"]) == (3, 0)
