"""`gicf score` on ten reviews, against another checkout: python benchmarks/start_up.py EARLIER_CHECKOUT"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import Cells, run_process

HERE = Path(__file__).parent.parent


def main(earlier: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Cells(Path(name)).folder, {HERE: [], earlier: []}
        lines = (HERE / "jobs/gicf_jobs/sample/reviews.jsonl").read_text().splitlines()
        (folder / "ten.jsonl").write_text("\n".join(lines[:10]))
        options = ["--model", HERE / "tests/stored/format1/model", "--input", folder / "ten.jsonl", "--json"]
        os.chdir(folder)
        for turn in range(4):  # The first fills the caches.
            for checkout, times in seconds.items():
                os.environ["PYTHONPATH"] = f"{checkout}:{checkout / 'jobs'}"
                command = [sys.executable, "-m", "gicf_jobs", "score", *options, "--output", f"{checkout.name}-{turn}"]
                times.append(run_process(command)["seconds"])
    now, before = (median(times[1:]) for times in seconds.values())
    print(f"Median of three: {now:.1f} s, against {before:.1f} s; {before / now:.2f} times sooner.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
