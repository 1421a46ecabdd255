"""What the topics job tells people on the terminal."""

from collections.abc import Sequence
from typing import Any

from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.inference.copies import say_copies
from gicf_jobs.topics.label_files import SAMPLE_FILE
from gicf_jobs.topics.to_label import FEWEST_FAIR_LABELS, MOST_LATER_SHARE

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
    for topic in output["topics"]:
        if topic["topic"] in output["added_topics"]:
            console.say(f"A new problem was added as a topic: {topic['name']!r}.")
    console.say(
        f"Topics: {len(output['topics'])} in {output.location}, "
        f"for {output['assigned_share']:.0%} of complaints and requests."
    )
    console.say(_about_intervals(output))


def _about_intervals(output: Output) -> str:
    """Return a sentence on what the shares' intervals cover and, unless labels corrected them, on how to get that."""
    sample_file = output.location / SAMPLE_FILE
    if any(topic["verified"] for topic in output["topics"]):
        return (
            f"{output['sample']['labelled']:,} sampled labels corrected the shares marked `verified`, "
            "whose intervals cover gicf's errors too."
        )
    if not output["labelled_reviews"]:
        remedy = f"To cover them, fill in {sample_file} and run again."
    elif output["sample"]["later_share"] > MOST_LATER_SHARE:
        remedy = f"Most reviews arrived after {sample_file} was drawn. Move it, and the next run draws a new one."
    else:
        remedy = (
            f"The labels taught the topics. To correct the shares too, label {sample_file} from the top without "
            f"skipping rows: at least {FEWEST_FAIR_LABELS}, with `none` where no topic applies."
        )
    return f"The intervals cover sampling alone, not gicf's errors in assigning topics. {remedy}"


def show_problems(topics: Sequence[dict[str, Any]]) -> None:
    """Print the commonest problems as a table on standard output, given the rows of `summary/` for all groups."""
    problems = [row for row in topics if row["complaint_share"]][:SHOWN_PROBLEMS]
    if problems:
        show_line("")
        show_table(["Top problems", "Reviews", "Star cost", "For example"], [_cells(row) for row in problems])


def _cells(row: dict[str, Any]) -> list[str]:
    cost = "-" if row["star_cost"] is None else f"{row['star_cost']:.1f}"
    quote = row["quotes"][0][:SHOWN_QUOTE_CHARS] if row["quotes"] else ""
    return [row["name"], f"{row['complaint_share']:.1%}", cost, quote]
