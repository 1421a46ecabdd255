import shutil

import pytest

from gicf_jobs.tracking.runs import connect


@pytest.fixture
def paper_copy(paper_run, sample_reviews, tmp_path):
    """A copy of the finished run's work folder, and the options that continue in it."""
    workdir = shutil.copytree(paper_run[0], tmp_path / "work")
    return workdir, ["--preset", "paper", "--input", sample_reviews, "--workdir", workdir, "--by", "product"]


@pytest.fixture(scope="session")
def steps_run():
    """From a command's `--json` object to the names of the steps that it ran, and did not reuse."""

    def names(summary):
        metrics = connect().get_run(summary["run_id"]).data.metrics
        return {name.removeprefix("seconds.") for name in metrics if name.startswith("seconds.")} - {"total", "report"}

    return names
