"""Sessions that gicf joins, and so cannot configure as it likes."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from pyspark import SparkFiles
from pyspark.errors import AnalysisException

from gicf_jobs.spark import session
from gicf_jobs.spark.session import SparkSettings, start_spark


def test_a_running_session_keeps_no_text_in_its_scratch_files(spark, tmp_path):
    scratch = Path(SparkFiles.getRootDirectory()).parents[1]

    def shuffle_files():
        return set(scratch.glob("blockmgr-*/*/shuffle_*.data"))

    def files_left_with_text(wait_s):
        text = uuid.uuid4().hex
        earlier = shuffle_files()
        reviews = spark.range(4, numPartitions=2).selectExpr("id", f"concat('{text}', id) as text")
        # Both are kept, or a garbage collection could delete their files.
        collected, written = reviews.repartition(2, "id"), reviews.repartition(3, "id")
        assert len(collected.collect()) == 4
        written.write.parquet(str(tmp_path / text))
        deadline = time.monotonic() + wait_s  # Spark deletes them in the background.
        while True:
            with suppress(FileNotFoundError):
                left = [file for file in shuffle_files() - earlier if text.encode() in file.read_bytes()]
                if not left or time.monotonic() > deadline:
                    return left
            time.sleep(0.05)

    spark.conf.set("spark.sql.classic.shuffleDependency.fileCleanup.enabled", "false")
    assert files_left_with_text(wait_s=0) != []

    assert start_spark(SparkSettings().with_encrypted_scratch()) is spark
    assert files_left_with_text(wait_s=5) == []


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


def test_brief_planning_lasts_for_its_block_and_leaves_the_users_choices(spark):
    keys = ["spark.sql.codegen.wholeStage", "spark.sql.adaptive.enabled"]

    def values():
        return [spark.conf.get(key) for key in keys]

    with session.temporary_property(spark, keys[0], "true"), session.temporary_property(spark, keys[1], "true"):
        with session.planning_briefly(spark, SparkSettings(conf={keys[1]: "true"}), size=1_000):
            assert values() == ["false", "true"]
        assert values() == ["true", "true"]
        for settings, size in ((SparkSettings(), 10**9), (SparkSettings(), None), (SparkSettings(master="yarn"), 1)):
            with session.planning_briefly(spark, settings, size):
                assert values() == ["true", "true"]
