import json
import subprocess
import sys

import pytest


def test_help_imports_nothing_heavy():
    script = "import sys, gicf_jobs.cli; print({'pyspark', 'mlflow', 'torch', 'pyarrow', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--text-col", "nope"], "nope"), (["--set", "sed=1"], "'seed'"), (["--test-input", "gone.csv"], "gone.csv")],
)
def test_a_mistake_gets_a_short_message_and_status_2(gicf_process, sample_reviews, tmp_path, options, message):
    done = gicf_process("run", "--input", sample_reviews, "--workdir", tmp_path / "work", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert not (tmp_path / "work").exists()


def test_explain_shows_text_as_text(gicf_process, paper_model):
    done = gicf_process("explain", "--model", paper_model, "[bold]Great[/bold] :smile:. Bad \x1b[2J.")
    assert "[bold]Great[/bold] :smile:." in done.stdout
    assert "\x1b" not in done.stdout


def test_json_is_all_of_standard_output_and_spark_is_silent(gicf_process, paper_model, sample_reviews, tmp_path):
    done = gicf_process(
        "score", "--model", paper_model, "--input", sample_reviews, "--output", tmp_path / "s", "--json"
    )
    assert json.loads(done.stdout)["reviews_scored"] == 320
    assert {line.split()[0].rstrip(":") for line in done.stderr.splitlines()} <= {
        "Reading",
        "Columns",
        "Rating",
        "score",
        "Scored",
    }


def test_text_that_the_locale_cannot_print_is_no_failure(gicf_process, paper_model):
    done = gicf_process("explain", "--model", paper_model, "Good 👍.", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "Good ?." in done.stdout) == (0, True)
