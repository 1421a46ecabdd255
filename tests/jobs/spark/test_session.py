"""Sessions that gicf joins, and so cannot configure as it likes."""

import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from pyspark.errors import AnalysisException

from gicf_jobs.spark import session
from gicf_jobs.spark.session import SparkSettings, start_spark


def test_a_running_session_keeps_no_text_in_its_scratch_files(spark, tmp_path):
    scratch = [Path(str(folder)) for folder in spark._jsc.sc().env().blockManager().diskBlockManager().localDirs()]

    def files_with_text():
        files = [file for folder in scratch for file in folder.rglob("shuffle_*.data")]
        return [file for file in files if b"Zanzibar" in file.read_bytes()]

    joined = start_spark(SparkSettings().with_encrypted_scratch())
    reviews = joined.range(4, numPartitions=2).selectExpr("id", "concat('Zanzibar was lovely ', id) as text")
    collected, written = reviews.repartition(2, "id"), reviews.repartition(3, "id")
    assert len(collected.collect()) == 4
    written.write.parquet(str(tmp_path / "reviews"))

    deadline = time.monotonic() + 5  # Spark deletes them in the background.
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            if not files_with_text():
                break
        time.sleep(0.05)
    assert files_with_text() == []


def test_a_property_that_a_managed_service_refuses_reads_as_unset():
    def refuse(*arguments):
        raise AnalysisException("[CONFIG_NOT_AVAILABLE] Configuration is not available.")

    serverless = SimpleNamespace(conf=SimpleNamespace(get=refuse, set=refuse, unset=refuse))
    assert session.spark_property(serverless, "spark.default.parallelism") is None
    with session.temporary_property(serverless, "spark.sql.ansi.enabled", "true") as was_allowed:
        assert not was_allowed


def test_a_temporary_property_is_put_back(spark):
    with session.temporary_property(spark, "spark.gicf.test", "outer") as was_allowed:
        with session.temporary_property(spark, "spark.gicf.test", "inner"):
            assert spark.conf.get("spark.gicf.test") == "inner"
        assert (was_allowed, spark.conf.get("spark.gicf.test")) == (True, "outer")
    assert spark.conf.get("spark.gicf.test", None) is None
