"""What the topics job tells people on the terminal."""

from collections.abc import Sequence
from typing import Any

from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.inference.copies import say_copies

SHOWN_PROBLEMS = 5
SHOWN_ALERTS = 5
SHOWN_QUOTE_CHARS = 90


def announce(output: Output) -> None:
    """Say on standard error what a finished output holds: its alerts, its copies and its topics."""
    for alert in output["alerts"][:SHOWN_ALERTS]:
        where = f" in {alert['group']!r}" if alert["group"] else ""
        console.warn(
            f"{alert['name']!r}{where} had {alert['complaints']:,} complaints in the {output['period']} from "
            f"{alert['period']}, where {alert['expected']:.0f} were expected."
        )
    say_copies(output["copies_set_aside"])
    console.say(
        f"Topics: {len(output['topics'])} in {output.location}, "
        f"for {output['assigned_share']:.0%} of complaints and requests."
    )


def show_problems(topics: Sequence[dict[str, Any]]) -> None:
    """Print the commonest problems as a table on standard output, given the rows of `summary/` for all groups."""
    problems = [row for row in topics if row["complaints"]][:SHOWN_PROBLEMS]
    if problems:
        show_line("")
        show_table(["Top problems", "Reviews", "Star cost", "For example"], [_cells(row) for row in problems])


def _cells(row: dict[str, Any]) -> list[str]:
    cost = "-" if row["star_cost"] is None else f"{row['star_cost']:.1f}"
    quote = row["quotes"][0][:SHOWN_QUOTE_CHARS] if row["quotes"] else ""
    return [row["name"], f"{row['complaint_share']:.1%}", cost, quote]
