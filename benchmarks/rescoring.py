"""What a night's rescoring costs when 1% of the reviews are new or edited, and when none is.

python benchmarks/rescoring.py --data DIR --model DIR --folder DIR [--reviews 2500000]
"""

import argparse
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from corpora import grown_copies
from harness import DOCS, Cells, fill_page, hardware, run_process, table

GICF = [sys.executable, "-m", "gicf_jobs"]


def change_recent(source: Path, count: int) -> None:
    """Edit so many reviews of the newest file, and add as many in another."""
    reviews = pq.read_table(newest := max(source.iterdir()))
    recent = reviews.slice(len(reviews) - count)
    edited = recent.set_column(1, "text", pc.binary_join_element_wise(recent["text"], "I have changed my mind.", " "))
    pq.write_table(pa.concat_tables([reviews.slice(0, len(reviews) - count), edited]), newest)
    new = recent.set_column(0, "review_id", pc.binary_join_element_wise("new", recent["review_id"], "-"))
    pq.write_table(new, source / "new.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--model", required=True)
    parser.add_argument("--folder", type=Path, required=True, help="for the table and the finished measurements")
    parser.add_argument("--reviews", type=int, default=2_500_000)
    options = parser.parse_args()
    cells = Cells(options.folder)
    if not (source := cells.folder / "source").exists():
        source.mkdir()
        for number, copy in enumerate(grown_copies(options.data, options.reviews)):
            pq.write_table(copy, source / f"{number:04}.parquet")
    named = ["--model", options.model, "--input", source, "--output", cells.folder / "table"]
    command = [*GICF, "rescore", *named, "--mode", "snapshot", "--json"]

    runs = {"first run": cells.get("first", lambda: run_process(command))}
    if not (source / "new.parquet").exists():
        change_recent(source, options.reviews // 200)
    runs["0.5% edited and 0.5% new"] = cells.get("changed", lambda: run_process(command))
    runs["nothing changed"] = cells.get("idle", lambda: run_process(command))

    rows = [
        [
            night,
            *(f"{run[name]:,}" for name in ("reviews_scored", "reviews_reused")),
            *(f"{run[name] / 1e6:,.0f}" for name in ("bytes_added", "bytes_rewritten")),
            f"{run['seconds']:.0f}",
            f"{runs['first run']['seconds'] / run['seconds']:.1f}",
        ]
        for night, run in runs.items()
    ]
    header = ["Run", "Encoded", "Reused", "MB added", "MB rewritten", "Seconds", "Times sooner"]
    print(block := f"{table(header, rows)}\n\nMeasured on {hardware()}.")
    fill_page(DOCS / "rescoring.md", {"nights": block})


if __name__ == "__main__":
    main()
