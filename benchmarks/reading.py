"""Reading a 1 GB CSV file, against another checkout: python benchmarks/reading.py EARLIER_CHECKOUT

A read checks and counts the rows, and then goes through every review, as `gicf score` does.
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import ROUNDS, run_process
from large_inputs import write_large_csv

HERE = Path(__file__).parent.parent
READ = """
import json, sys, time
from gicf_jobs.sources.reviews import read_reviews
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source
try:
    from gicf_jobs.spark.session import SparkSettings, start_spark
except ImportError:  # The layout of 6b31e0c.
    from gicf_jobs.session import SparkSettings, start_spark

spark, started = start_spark(SparkSettings()), time.monotonic()
frame = read_reviews(spark, open_source(sys.argv[1], InputSettings())).frame
totals = frame.selectExpr("count(review_id)", "sum(octet_length(text))").collect()[0]
print(json.dumps({"reading": time.monotonic() - started, "totals": list(totals)}))
"""


def main(earlier: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        totals, seconds = write_large_csv(path := Path(folder, "large.csv"), 1e9), {HERE: [], earlier: []}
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
