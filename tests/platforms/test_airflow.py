"""The example DAG, as it is shipped, run by Airflow."""

import os
import shutil
import sys
from pathlib import Path

import pyspark
import pytest

pytestmark = pytest.mark.platform


def test_a_day_of_arrivals_is_rescored(processes, gicf, nights, sample_reviews):
    home, bin_folder = processes.folder, processes.fetched / "airflow" / "bin"
    gicf("bundle", "--output", home / "bundle")
    (day := home / "arrivals" / "2026-03-01").mkdir(parents=True)
    (day / "reviews.jsonl").write_text(sample_reviews.read_text().replace('"date"', '"updated_at"'))
    (home / "spark.conf").write_text("spark.ui.enabled false\nspark.sql.shuffle.partitions 2\n")
    (home / "dags").mkdir()
    shutil.copy(Path(__file__).parents[2] / "conf/cluster/airflow_dag.py", home / "dags")
    site = {"BUNDLE": home / "bundle", "PROPERTIES": home / "spark.conf", "MODEL": nights.model}
    site |= {"ARRIVALS": home / "arrivals", "TABLE": home / "table"}
    variables = {f"AIRFLOW_VAR_GICF_{name}": str(value) for name, value in site.items()} | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": '{"conn_type": "spark", "host": "local[2]"}',
        "PATH": f"{Path(pyspark.__file__).parent / 'bin'}:{os.environ['PATH']}",
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "PYSPARK_PYTHON": sys.executable,
    }

    for command in (["db", "migrate"], ["dags", "test", "gicf_rescore", "2026-03-02T02:30:00"]):
        status = processes.start("airflow", [bin_folder / "airflow", *command], variables).wait()
        assert status == 0, processes.log("airflow")[-3000:]

    assert gicf("forget", "--ids", nights.ids, "--output", home / "table", "--dry-run")["reviews_forgotten"] == 2
