"""What the benchmarks share: running commands, keeping finished measurements, and writing tables."""

from __future__ import annotations

import contextlib
import fnmatch
import io
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import psutil

DOCS = Path(__file__).parent.parent / "docs"
ROUNDS = (1, 2, 3)
MEMORY_TITLES = {"driver": "Python driver, MB", "jvm": "JVM, MB", "worker": "Largest Python worker, MB"}
"""By the roles that `run_process` tells apart."""


class Cells:
    """Measurements kept as JSON files, so that an interrupted benchmark goes on where it stopped."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{self.folder}/mlflow.db"

    def get(self, name: str, measure: Callable[[], Any]) -> Any:
        path = self.folder / f"{name}.json"
        if not path.exists():
            print(f"Measuring {name}", file=sys.stderr)
            path.write_text(json.dumps(measure(), indent=1))
        return json.loads(path.read_text())

    def finished(self) -> dict[str, Any]:
        return {path.stem: json.loads(path.read_text()) for path in sorted(self.folder.glob("*.json"))}


def run_process(command: Sequence[object]) -> dict[str, Any]:
    """Run a command that prints one JSON object. Adds its wall time and peak resident memory by role."""
    peaks = dict.fromkeys(MEMORY_TITLES, 0)
    started = time.monotonic()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        driver = psutil.Process(process.pid)
        while True:
            try:
                printed, _ = process.communicate(timeout=0.5)
                break
            except subprocess.TimeoutExpired:
                try:
                    for each in [driver, *driver.children(recursive=True)]:
                        role = "driver" if each == driver else "jvm" if each.name() == "java" else "worker"
                        peaks[role] = max(peaks[role], each.memory_info().rss >> 20)
                except psutil.Error:
                    continue
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}")
    return json.loads(printed) | {"seconds": time.monotonic() - started, "peak_mb": peaks}


def gicf(*arguments: object, prefix: Sequence[str] = ()) -> dict[str, Any]:
    """Run a gicf command as a process of its own, to be timed."""
    return _with_metrics(run_process([*prefix, sys.executable, "-m", "gicf_jobs", *arguments, "--json"]))


def gicf_here(*arguments: object) -> dict[str, Any]:
    """Run a gicf command in this process, which starts Spark only once."""
    from gicf_jobs.cli import app

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app([*map(str, arguments), "--json"], standalone_mode=False)
    return _with_metrics(json.loads(printed.getvalue()))


def _with_metrics(result: dict[str, Any]) -> dict[str, Any]:
    from gicf_jobs.tracking.runs import connect

    return result | {"metrics": connect().get_run(result["run_id"]).data.metrics}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def growth(before: float, after: float) -> str:
    return f"{before:,.0f} → {after:,.0f} ({after / before:.2f})"


def fill_page(page: Path, blocks: dict[str, str]) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->`, leaving the prose as it is."""
    text = page.read_text()
    for name, block in blocks.items():
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        if not marker:
            raise SystemExit(f"{page} has no place for '{name}'.")
        text = f"{before}{marker}{block}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text)


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    features = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8") if f" {flag} " in info]
    return f"{os.cpu_count()} cores of {name[1] if name else platform.processor()} ({', '.join(features)}), no GPU"


Results = dict[str, Any]


def measure_and_fill(
    cells: Cells,
    plan: dict[str, Callable[[], Any]],
    only: Sequence[str] | None,
    page: Path,
    makers: Iterable[Callable[[Results], str]],
) -> None:
    """Make the runs, then each maker's table from all the runs that are finished."""
    for name in [name for pattern in only or ["*"] for name in fnmatch.filter(plan, pattern)]:
        cells.get(name, plan[name])
    results = cells.finished()
    blocks = {"hardware": f"Measured on {hardware()}."}
    for maker in makers:
        try:
            blocks[maker.__name__] = maker(results)
        except LookupError:
            print(f"Left as it was, for want of its runs: {maker.__name__}", file=sys.stderr)
    fill_page(page, blocks)
