import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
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


@pytest.fixture(scope="session")
def write_without_ids():
    def write(path, rows):
        path.write_text("".join(json.dumps({"rating": row["rating"], "text": row["text"]}) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(scope="session")
def run_without_ids(gicf, sample_reviews, tiny_encoder, write_without_ids, tmp_path_factory):
    """A whole run on reviews without ids, of which the first is private: its folder, the reviews and the options."""
    folder = tmp_path_factory.mktemp("without-ids")
    private = " ".join(f"The {thing} from quixbarlow was awful and broken." for thing in ("room", "food", "screen") * 2)
    rows = [{"rating": 1, "text": private}, *map(json.loads, sample_reviews.read_text().splitlines())]
    write_without_ids(folder / "reviews.jsonl", rows)
    options = ["--preset", "paper", "--input", folder / "reviews.jsonl", "--set", f"topics.encoder={tiny_encoder}"]
    options += ["--set", "pretrain.steps=60", "--set", "pretrain.workers=1"]
    gicf("run", *options, "--workdir", folder / "work")
    return folder, rows, options


@pytest.fixture(scope="session")
def give_former_ids():
    """Rewrite a work folder's tables with the ids that earlier releases generated, and return those by today's ids."""

    def rewrite(workdir):
        todays_ids = pq.read_table(workdir / "scores")["review_id"].unique().to_pylist()
        former_ids = {review_id: f"reviews.jsonl:{line}" for line, review_id in enumerate(todays_ids, 1)}
        for folder in ("prepared/reviews", "scores", "clauses", "topics/mentions"):
            for file in (workdir / folder).rglob("*.parquet"):
                rows = pq.ParquetFile(file).read()
                ids = pa.array([former_ids[review_id] for review_id in rows["review_id"].to_pylist()], pa.string())
                pq.write_table(rows.set_column(0, "review_id", ids), file)
        for folder in ("scores", "clauses"):
            record = json.loads((workdir / folder / "_gicf.json").read_text())
            del record["inputs"]["generated_ids"]
            (workdir / folder / "_gicf.json").write_text(json.dumps(record))
        return former_ids

    return rewrite
