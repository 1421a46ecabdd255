"""The command line.

To add a command: write a job, `run(settings, ...) -> Result`, shaped like `pipeline/score.py`. Declare its options in a
module of `commands/` as `commands/scoring.py` does, and list a new module below. A command imports its job
only when it runs, so that `--help` answers at once.
"""

import atexit
import gc
import io
import os
import signal
import sys
from types import FrameType

import typer

from gicf_core.errors import GicfError
from gicf_jobs.base import console
from gicf_jobs.commands import answers, bundle, comparing, evaluating, rescoring, scoring, training

ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
"""For the garbage collector, whose default is 700. A round number."""
MOST_CAUSE_CHARS = 500

app = typer.Typer(
    help="Score every sentence of your reviews, having learned from their ratings alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (training, scoring, rescoring, bundle, answers, evaluating, comparing):
    app.add_typer(group.app)


def main() -> None:
    """Run the command in `sys.argv`, and turn any failure into a short message and an exit status."""
    # Schedulers stop a job with SIGTERM; as an exception it lets the MLflow run end as FAILED.
    signal.signal(signal.SIGTERM, _stop)
    # Most objects come from imports and never die. Looking through them again and again costs a short job seconds.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A scheduler's locale may have no emoji.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="gicf")
    except GicfError as error:
        console.complain(str(error))
        sys.exit(error.exit_status)
    except Exception as error:
        if os.environ.get("GICF_DEBUG"):
            raise
        console.complain(f"{_root_cause(error)}\nSet GICF_DEBUG=1 for the whole trace.")
        sys.exit(1)


def _stop(number: int, frame: FrameType | None) -> None:
    """The handler of SIGTERM."""
    raise SystemExit("Error: stopped by SIGTERM.")


def _root_cause(error: Exception) -> str:
    """The first and the last cause that an error names. Spark's errors are pages of stack frames around those."""
    unindented = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    causes = [line for line in unindented if line.startswith("Caused by") or "Error:" in line or "Exception:" in line]
    if not causes:
        return f"{type(error).__name__}: {error}"
    first = causes[0][:MOST_CAUSE_CHARS]
    last = causes[-1][:MOST_CAUSE_CHARS]
    return first if first == last else f"{first}\n{last}"
