"""What a rescoring costs when 1% of the reviews are new, edited or deleted, and when none is.

python benchmarks/rescoring.py --data DIR --model DIR --folder DIR [--reviews 2500000] [--rounds 3]
"""

import argparse
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from corpora import grown_copies
from harness import DOCS, ROUNDS, Cells, fill_page, hardware, run_process, table

GICF = [sys.executable, "-m", "gicf_jobs"]
FIRST = "first run"


def change_recent(originals: Path, source: Path, count: int) -> None:
    """Edit so many reviews of the newest file, delete as many before them, and add as many in another file."""
    newest = max(originals.iterdir())
    reviews = pq.read_table(newest)
    recent = reviews.slice(len(reviews) - count)
    edited = recent.set_column(1, "text", pc.binary_join_element_wise(recent["text"], "I have changed my mind.", " "))
    (source / newest.name).unlink()  # It is a link to the original.
    pq.write_table(pa.concat_tables([reviews.slice(0, len(reviews) - 2 * count), edited]), source / newest.name)
    new = recent.set_column(0, "review_id", pc.binary_join_element_wise("new", recent["review_id"], "-"))
    pq.write_table(new, source / "new.parquet")


def three_runs(originals: Path, model: str, reviews: int) -> dict[str, Any]:
    """Time a first run, one after 1% of the reviews have changed, and one after none has."""
    source = originals.parent / "source"
    table = originals.parent / "table"
    for folder in (source, table):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(originals, source, copy_function=os.link)
    command = [*GICF, "rescore", "--model", model, "--input", source, "--output", table, "--mode", "snapshot", "--json"]
    runs = {FIRST: run_process(command)}
    change_recent(originals, source, reviews // 300)
    runs["1% edited, new or deleted"] = run_process(command)
    return runs | {"nothing changed": run_process(command)}


def main() -> None:
    """Measure the rounds that are not yet done, and put their medians in the docs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--model", required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for the table and the finished measurements")
    parser.add_argument("--reviews", type=int, default=2_500_000)
    parser.add_argument("--rounds", type=int, default=len(ROUNDS))
    options = parser.parse_args()
    cells = Cells(options.folder)
    originals = cells.folder / "originals"
    if not originals.exists():
        originals.mkdir()
        for number, copy in enumerate(grown_copies(options.data, options.reviews)):
            pq.write_table(copy, originals / f"{number:04}.parquet")
    measure = partial(three_runs, originals, options.model, options.reviews)
    rounds = [cells.get(f"round-{turn}", measure) for turn in range(1, options.rounds + 1)]
    rows = [
        [
            title,
            *(f"{run[name]:,}" for name in ("reviews_scored", "reviews_reused")),
            *(f"{run[name] / 1e6:,.0f}" for name in ("bytes_added", "bytes_rewritten")),
            f"{median(runs[title]['seconds'] for runs in rounds):.0f}",
            f"{median(runs[FIRST]['seconds'] / runs[title]['seconds'] for runs in rounds):.1f}",
        ]
        for title, run in rounds[0].items()
    ]
    header = ["Run", "Encoded", "Reused", "MB added", "MB rewritten", "Seconds", "Times sooner"]
    block = f"{table(header, rows)}\n\nMeasured on {hardware()}."
    print(block)
    fill_page(DOCS / "rescoring.md", {"runs": block})


if __name__ == "__main__":
    main()
