import os
import sys
import time
from contextlib import suppress

import psutil
import pytest

pytestmark = pytest.mark.slow


def test_a_driver_killed_mid_write_leaves_the_table_and_its_finished_work(warehouse, reviews, other_model):
    warehouse.rescore(reviews[:300])
    command = [sys.executable, "-m", "gicf_jobs", *warehouse.arguments(reviews, model=other_model)]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_GATEWAY")}
    environment["SPARK_LOCAL_DIRS"] = str(scratch := warehouse.folder / "scratch")
    # Many small tasks, one at a time, so that the write lasts.
    plain = ["--set", "spark.conf.spark.shuffle.compress=false"]
    driver = psutil.Popen(
        [*command, "--master", "local[1]", "--set", "rescore.file_reviews=4", *plain], env=environment
    )
    try:
        while len(warehouse.finished_work()) < 2:
            assert driver.poll() is None
            time.sleep(0.02)
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [driver, *driver.children(recursive=True)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(family, timeout=5)

    warehouse.assert_holds(reviews[:300])
    left = b"".join(path.read_bytes() for path in scratch.rglob("shuffle_*.data"))
    assert len(left) > 10_000 and not any(review["text"].encode() in left for review in reviews)

    result = warehouse.rescore(reviews, model=other_model)
    assert result["reviews_recovered"] > 0
    assert result["reviews_recovered"] + result["reviews_scored"] == 320 > result["reviews_recovered"]
    warehouse.assert_holds(reviews, other_model)
    assert list((warehouse.table / "_work").iterdir()) == []
