"""Messages for people. All go to standard error, so that standard output holds only results."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

LOG_INTERVAL_S = 30

# Markup is off because messages quote users' text.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


def warn(message: str) -> None:
    _console.print(f"Warning: {message}", style="yellow")


def complain(message: str) -> None:
    _console.print(f"Error: {message}", style="red")


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done: a bar on a terminal, an occasional line in a log."""
    if sys.stderr.isatty():
        columns = (TextColumn(title, markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        with Progress(*columns, console=_console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=None)
            yield lambda share: bar.update(task, total=1.0, completed=share)
        return

    last_line_at = time.monotonic()

    def log(share: float) -> None:
        nonlocal last_line_at
        if time.monotonic() - last_line_at >= LOG_INTERVAL_S:
            last_line_at = time.monotonic()
            say(f"{title}: {share:.0%}")

    yield log


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))


def describe_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
