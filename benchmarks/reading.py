"""Reading a 1 GB CSV file, against another checkout: python benchmarks/reading.py EARLIER_CHECKOUT

A read checks and counts the rows, and then goes through every review, as `gicf score` does.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import ROUNDS, run_process
from large_inputs import sample_texts

HERE = Path(__file__).parent.parent
READ = """
import json, sys, time
from gicf_jobs.sources.reviews import read_reviews
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source
from gicf_jobs.spark.session import SparkSettings, start_spark

spark, started = start_spark(SparkSettings()), time.monotonic()
frame = read_reviews(spark, open_source(sys.argv[1], InputSettings())).frame
totals = frame.selectExpr("count(review_id)", "sum(octet_length(text))").collect()[0]
print(json.dumps({"reading": time.monotonic() - started, "totals": list(totals)}))
"""


def write_large_csv(path: Path, size: float) -> tuple[int, int]:
    """Returns the rows and the bytes of text."""
    texts = sample_texts()
    rows = chars = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review_id", "rating", "date", "text"])
        while rows % 1000 or file.tell() < size:
            paragraphs = [texts[(rows * step) % len(texts)] for step in (1, 7, 11, 13)]
            text = "\n\n".join([*paragraphs, f'Café "no. {rows}", again.'])
            writer.writerow([f"r{rows}", rows % 5 + 1, f"2024-03-{rows % 28 + 1:02}", text])
            rows, chars = rows + 1, chars + len(text.encode())
    return rows, chars


def main(earlier: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        totals = write_large_csv(path, 1e9)
        seconds = {HERE: [], earlier: []}
        os.chdir(folder)
        for _ in ROUNDS:
            for checkout, times in seconds.items():
                os.environ["PYTHONPATH"] = f"{checkout}:{checkout / 'jobs'}"
                run = run_process([sys.executable, "-c", READ, path])
                assert tuple(run["totals"]) == totals
                times.append(run["reading"])
                print(f"{checkout.name}: {run['reading']:.1f} s; peak MB: {run['peak_mb']}", flush=True)
    now, before = seconds.values()
    sooner = median(theirs / ours for ours, theirs in zip(now, before, strict=True))
    print(f"Median of three: {median(now):.1f} s, against {median(before):.1f} s; {sooner:.2f} times sooner.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
