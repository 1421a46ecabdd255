"""Messages for people. All go to standard error, so that standard output holds only results."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

LOG_INTERVAL_S = 30
"""Between two lines of progress where there is no terminal. A round number."""

# Markup is off because messages quote users' text.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Tell the user what is happening."""
    _console.print(message)


def warn(message: str) -> None:
    """Tell the user of something that needs their attention, though the job goes on."""
    _console.print(f"Warning: {message}", style="yellow")


def complain(message: str) -> None:
    """Tell the user why the job has stopped."""
    _console.print(f"Error: {message}", style="red")


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that shows the share of the work done: as a bar on a terminal, or else an occasional line."""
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
    """Return counts as words, sorted by name, as in "2 blank_text, 1,000 no_rating"."""
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))


def describe_duration(seconds: float) -> str:
    """Return a duration in the largest unit of which it has at least two, as in "90 s", "5 min" or "2.5 h"."""
    minutes = seconds / 60
    hours = minutes / 60
    if hours >= 2:
        return f"{hours:.1f} h"
    if minutes >= 2:
        return f"{minutes:.0f} min"
    return f"{seconds:.0f} s"
