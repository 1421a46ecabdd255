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
    # Schedulers stop a job with SIGTERM; as an exception it lets the MLflow run end as FAILED.
    signal.signal(signal.SIGTERM, _stop)
    # Most objects come from imports and never die. Looking through them again and again costs a short job seconds.
    gc.set_threshold(50_000)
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
    raise SystemExit("Error: stopped by SIGTERM.")


def _root_cause(error: Exception) -> str:
    """Spark's errors are pages of Java and Python frames around a line or two of cause."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    causes = [line for line in lines if line.startswith("Caused by") or "Error:" in line or "Exception:" in line]
    return (
        "\n".join(dict.fromkeys(line[:500] for line in causes[:1] + causes[-1:])) or f"{type(error).__name__}: {error}"
    )
