"""gicf deletes only what it wrote, and two runs never share an output."""

import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gicf_core.errors import GicfError

NAMES = [".env", ".git/HEAD", "notes.txt", "mine.parquet", "old.parquet.bak", "part-1.parquet", "v1-my-notes/a.txt"]


def scatter(root, rng):
    """Put foreign files into every folder under `root`, and return what each holds."""
    pq.write_table(pa.table({"review_id": ["s001"], "text": ["Mine."]}), sink := pa.BufferOutputStream())
    placed, content = {}, sink.getvalue().to_pybytes()
    for folder in [root, *(path for path in sorted(root.rglob("*")) if path.is_dir())]:
        for name in rng.sample(NAMES, 4 if folder != root else len(NAMES)):
            placed[folder / name] = content
    for path in placed:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return placed


def assert_intact(placed):
    assert [str(path) for path, content in placed.items() if not path.exists() or path.read_bytes() != content] == []


def test_hidden_files_in_a_new_output_stay(gicf, format1_model, tmp_path):
    work = shutil.copytree(format1_model.parent / "workdir", tmp_path / "work", ignore=shutil.ignore_patterns("model"))
    (work / "model" / ".git").mkdir(parents=True)
    placed = {work / "model" / ".git" / "HEAD": b"main", work / "model" / ".env": b"KEY=1"}
    for path, content in placed.items():
        path.write_bytes(content)
    gicf("train", "--preset", "paper", "--workdir", work)
    assert_intact(placed)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["new", "format 1"])
def test_foreign_files_in_every_kind_of_output_outlast_every_command(
    gicf, paper_run, format1_model, sample_reviews, tmp_path, start
):
    root, stored = tmp_path / "all", format1_model.parent
    work = shutil.copytree(paper_run[0] if start == "new" else stored / "workdir", root / "work")
    lines = sample_reviews.read_text().splitlines()
    (few := tmp_path / "few.jsonl").write_text("\n".join([*lines[:40], lines[0]]))
    (ids := tmp_path / "ids.txt").write_text("s001")
    if start != "new":
        shutil.copytree(stored / "table", root / "table")
    common = ["--model", format1_model, "--input", few]
    rescore = ["rescore", *common, "--output", root / "table", "--mode", "snapshot"]
    commands = [
        ["score", *common, "--output", root / "scores", "--overwrite"],
        ["entities", *common, "--output", root / "entities", "--by", "product", "--entity", "the"],
        ["bundle", "--output", root / "bundle"],
        rescore,
    ]
    for command in commands:
        gicf(*command)
    placed = scatter(root, random.Random(start))
    commands += [
        [*rescore, "--keep", "product"],
        ["forget", "--ids", ids, "--output", root / "table"],
        ["run", "--preset", "paper", "--input", sample_reviews, "--workdir", work, "--set", "prepare.min_count=3"],
        ["report", "--scores", root / "scores", "--output", root / "report.html"],
    ]
    for command in commands:
        gicf(*command)
        assert_intact(placed)


def test_of_two_overlapping_runs_one_wins_and_the_other_says_so(spark, paper_model, sample_reviews, tmp_path):
    from gicf_jobs.cli import app

    together = threading.Barrier(2)

    def score():
        together.wait()
        command = ["score", "--model", paper_model, "--input", sample_reviews, "--output", tmp_path, "--overwrite"]
        app(list(map(str, command)), standalone_mode=False)

    with ThreadPoolExecutor() as pool:
        errors = [run.exception() for run in [pool.submit(score) for _ in range(2)]]
    (loser,) = filter(None, errors)
    assert isinstance(loser, GicfError) and "Another gicf run is writing" in str(loser)
    table = pq.read_table(tmp_path)
    assert table["sentence_index"].to_pylist().count(0) == 320 and (tmp_path / "_SUCCESS").exists()
