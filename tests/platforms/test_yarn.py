"""The bundle in cluster mode on Hadoop's minicluster, with a Python that lacks gicf and no writable home."""

import json
import re
import shlex
from pathlib import Path

import pyspark
import pytest

from gicf_jobs.base.storage import Location

pytestmark = pytest.mark.platform
SPARK_HOME = Path(pyspark.__file__).parent


@pytest.fixture(scope="module")
def hdfs(processes):
    (conf := processes.folder / "hadoop").mkdir()
    classes = f"{processes.jars('hadoop')}:{SPARK_HOME}/jars/*"
    java = ["java", "-Xmx1g", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", classes]
    server = processes.start("hadoop", [*java, Path(__file__).with_name("Hadoop.java"), conf / "core-site.xml"])
    processes.wait_for(lambda: "ready hdfs" in processes.log("hadoop"), server)
    processes.assert_on_loopback(server)
    (conf / "yarn-site.xml").symlink_to(conf / "core-site.xml")  # YARN's defaults outrank the core file.
    processes.environment |= {"HADOOP_CONF_DIR": str(conf), "SPARK_HOME": str(SPARK_HOME)}
    return Location.parse(re.search(r"ready (\S+)", processes.log("hadoop"))[1]) / "gicf 50% #1"


@pytest.fixture(scope="module")
def submit(processes, hdfs, gicf, python_without_gicf):
    program, *bundled = shlex.split(gicf("bundle", "--output", processes.folder / "bundle")["command"])
    variables = {"HOME": "/proc/none", "SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    variables["MLFLOW_TRACKING_URI"] = processes.environment["MLFLOW_TRACKING_URI"]
    conf = {f"spark.{side}.{k}": v for side in ("yarn.appMasterEnv", "executorEnv") for k, v in variables.items()}
    conf |= {f"spark.{side}.memory": "1g" for side in ("driver", "executor")}
    conf |= {f"spark.{side}.memoryOverhead": "512m" for side in ("driver", "executor")}
    conf |= {
        "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
        "spark.archives": "",
        "spark.pyspark.python": python_without_gicf,
        "spark.executor.instances": 1,
        "spark.executor.cores": 2,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
    }
    options = [part for key, value in conf.items() for part in ("--conf", f"{key}={value}")]
    shipped = ["--properties-file", Path(__file__).parents[2] / "conf/cluster/yarn.conf"]

    def run(*arguments):
        command = [SPARK_HOME / "bin" / program, *shipped, *options, *bundled, *arguments, "--json"]
        status = processes.start("submit", command).wait()
        number = re.search(r"application_(\d+_\d+)", processes.log("submit"))
        assert number, processes.log("submit")[-3000:]
        said = next(processes.folder.rglob(f"container_{number[1]}_01_000001/stdout")).read_text()
        assert status == 0, said[-3000:]
        return json.loads(said.splitlines()[-1])

    return run


def uploaded(path, hdfs):
    (target := hdfs / "in" / path.name).write_bytes(path.read_bytes())
    return target


def test_the_pipeline_runs(submit, hdfs, sample_reviews, assert_scored_locally):
    options = ["--input", uploaded(sample_reviews, hdfs), "--workdir", hdfs / "work"]
    assert submit("run", "--preset", "paper", *options)["reviews_scored"] == 320
    assert_scored_locally(hdfs / "work")


def test_the_nights_leave_the_local_table(submit, hdfs, nights, local_rows):
    nights.run(
        submit, table := hdfs.parent / "kind=scores", uploaded(nights.first, hdfs), uploaded(nights.second, hdfs)
    )
    assert nights.delta_rows(table.for_delta) == local_rows
