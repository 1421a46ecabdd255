"""JDBC against Debian's postgresql and libpostgresql-jdbc-java, through the command line."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.slow

DRIVER = Path("/usr/share/java/postgresql.jar")
PASSWORD = "correct-horse-41"
TABLE = """
create table reviews ("Review ID" bigint, stars numeric(2, 1), created_at timestamptz, body text);
insert into reviews values
    (70, 4.5, '2024-01-02 03:00+01', 'The crème brûlée was superb. We will be back.'),
    (80, 1, null, 'Bad.'),
    (90, 3, null, null);
"""


@pytest.fixture(scope="module")
def database_url():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    assert programs and DRIVER.exists(), "apt-get install postgresql libpostgresql-jdbc-java"
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    # Not tmp_path, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            environment = {**os.environ, "PGPASSWORD": PASSWORD, "PGCLIENTENCODING": "UTF8", "LC_ALL": "C"}
            subprocess.run([programs / program, *arguments], user=user, cwd=folder, env=environment, check=True)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb",
            "-D",
            "data",
            "-U",
            "ann",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "-N",
        )
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            run("psql", "-h", "127.0.0.1", "-p", str(port), "-U", "ann", "-d", "postgres", "-c", TABLE)
            yield f"jdbc:postgresql://127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@pytest.fixture
def score(gicf_process, paper_model, tmp_path):
    """Run `gicf score`, and check that the password is in nothing that it printed or wrote."""

    def run(source, **options):
        command = ["score", "--json", "--model", paper_model, "--input", source, "--output", "scores"]
        command += ["--set", f"spark.conf.spark.jars={DRIVER}"]
        for key, value in options.items():
            command += ["--set", f"input.options.{key}={value}"]
        store = {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
        done = gicf_process(*command, cwd=tmp_path, env=store)

        assert PASSWORD not in done.stdout + done.stderr
        for path in filter(Path.is_file, tmp_path.rglob("*")):
            assert PASSWORD.encode() not in path.read_bytes(), path
        for path in tmp_path.rglob("*.parquet"):
            assert PASSWORD not in str(pq.read_table(path).to_pylist()), path
        return done

    return run


def test_a_table_is_scored(database_url, score, tmp_path):
    done = score(f"{database_url}?user=ann&password={PASSWORD}", dbtable="reviews")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["reviews_read"], summary["rejected"]) == (3, {"blank_text": 1})
    assert database_url.encode() in (tmp_path / "mlflow.db").read_bytes()
    rows = pq.read_table(tmp_path / "scores").sort_by([("review_id", "ascending"), ("sentence_index", "ascending")])
    assert [(row["review_id"], row["rating"], row["sentence"]) for row in rows.to_pylist()] == [
        ("70", 4.5, "The crème brûlée was superb."),
        ("70", 4.5, "We will be back."),
        ("80", 1, "Bad."),
    ]
    assert rows["review_date"][0].as_py().hour == 2


def test_a_wrong_password_is_the_users_mistake(database_url, score):
    done = score(database_url, dbtable="reviews", user="ann", password=f"{PASSWORD}-mistyped")
    assert done.returncode == 2
    assert "password authentication failed" in done.stderr
    assert "Traceback" not in done.stderr
