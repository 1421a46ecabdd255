"""What a night's rescoring costs when 1% of the reviews are edited, or new, or none is.

python benchmarks/rescoring.py --data DIR --model DIR --folder DIR [--reviews 250000]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from corpora import grown_corpus
from harness import DOCS, Cells, fill_page, hardware, run_process, table

CHANGED_EVERY = 100
GICF = [sys.executable, "-m", "gicf_jobs"]


def write_nights(corpus: Path, folder: Path) -> tuple[Path, Path]:
    """A snapshot with one review in a hundred edited, and that snapshot with as many new ones."""
    edited, grown = folder / "edited.parquet", folder / "grown"
    if not grown.exists():
        reviews = pq.read_table(corpus)
        chosen = pa.array(np.arange(len(reviews)) % CHANGED_EVERY == 0)
        longer = pc.binary_join_element_wise(reviews["text"], "Edit: I have changed my mind.", " ")
        reviews = reviews.set_column(
            reviews.column_names.index("text"), "text", pc.if_else(chosen, longer, reviews["text"])
        )
        pq.write_table(reviews, edited, row_group_size=10_000)
        new = reviews.filter(chosen)
        ids = pc.binary_join_element_wise("new", new["review_id"], "-")
        grown.mkdir()
        pq.write_table(new.set_column(new.column_names.index("review_id"), "review_id", ids), grown / "new.parquet")
        (grown / "old.parquet").hardlink_to(edited)
    return edited, grown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--model", required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for the table and the finished measurements")
    parser.add_argument("--corpora", type=Path, help="where grown corpora are kept; default: --folder")
    parser.add_argument("--reviews", type=int, default=250_000)
    options = parser.parse_args()
    cells = Cells(options.folder)
    corpus = grown_corpus(options.data, options.reviews, options.corpora or cells.folder)
    edited, grown = write_nights(corpus, cells.folder)
    nights = {
        "first run": [corpus],
        "1% edited, dry run": [edited, "--dry-run"],
        "1% edited": [edited],
        "1% new": [grown],
        "nothing changed": [grown],
    }
    command = ["rescore", "--model", options.model, "--output", cells.folder / "table", "--mode", "snapshot", "--input"]
    rows = []
    for index, (night, arguments) in enumerate(nights.items()):
        run = cells.get(f"night-{index}", lambda own=arguments: run_process([*GICF, *command, *own, "--json"]))
        estimate = f" (estimates {run['estimated_seconds']})" if "estimated_seconds" in run else ""
        written = [f"{run.get(name, 0) / 1e6:,.1f}" for name in ("bytes_added", "bytes_rewritten")]
        counts = [f"{run[name]:,}" for name in ("reviews_scored", "reviews_reused")]
        rows.append([night, *counts, *written, run.get("table_version", "none"), f"{run['seconds']:.0f}{estimate}"])
    header = ["Run", "Encoded", "Reused", "MB added", "MB rewritten", "Table version", "Seconds"]
    block = f"{table(header, rows)}\n\nMeasured on {hardware()}."
    print(block)
    fill_page(DOCS / "rescoring.md", {"nights": block})


if __name__ == "__main__":
    main()
