"""What the topics job tells people on the terminal."""

from collections.abc import Sequence
from typing import Any

from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.inference.copies import say_copies
from gicf_jobs.topics.label_files import SAMPLE_FILE
from gicf_jobs.topics.to_label import FEWEST_FAIR_LABELS, MOST_LATER_SHARE
from gicf_jobs.topics.workbook import WORKBOOK_FILE

SHOWN_PROBLEMS = 5
SHOWN_ALERTS = 5
SHOWN_CHANGES = 5
SHOWN_QUOTE_CHARS = 90


def announce(output: Output) -> None:
    """Say on standard error what a finished output holds: the rises that are going on, its changes and its topics."""
    ongoing = [alert for alert in output["alerts"] if alert["ongoing"]]
    for alert in ongoing[:SHOWN_ALERTS]:
        where = f" in {alert['group']!r}" if alert["group"] else ""
        console.warn(
            f"{alert['name']!r}{where} has been up since {alert['since']}: {alert['rise_complaints']:,} of "
            f"{alert['rise_reviews']:,} reviews complain of it, against {alert['usual_share']:.1%} before."
        )
    for change in output["changes"][:SHOWN_CHANGES]:
        console.say(
            f"{change['change'].capitalize()} in the {output['period']} from {change['period']}: {change['name']!r}, "
            f"in {change['complaint_share']:.1%} of reviews against {change['earlier_share']:.1%} before."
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
    console.say(f"Workbook: {output.location / WORKBOOK_FILE}")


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
    quote = row["quotes"][0][:SHOWN_QUOTE_CHARS] if row["quotes"] else ""
    return [row["name"], f"{row['complaint_share']:.1%}", _star_cost(row), quote]


def _star_cost(row: dict[str, Any]) -> str:
    """Return the cost as text. Reviews that rate higher with a problem show no cost of it."""
    if row["star_cost"] is None:
        return "-"
    return f"{row['star_cost']:.1f}" if row["star_cost"] > 0 else "none"
