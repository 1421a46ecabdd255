"""answer.xlsx: the topics' tables and the complaints, for people who work in a spreadsheet."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gicf_core.topics.catalogue import Catalogue
from gicf_jobs.inference.groups import BLANK_GROUP, Groups
from gicf_jobs.sources.labels import uniform_hash
from gicf_jobs.topics.assigning import RAISED
from gicf_jobs.topics.sampling import reading_order
from gicf_jobs.topics.summary import TableRow, Tables

WORKBOOK_FILE = "answer.xlsx"
MOST_SHEET_ROWS = 100_000
"""Writing so many takes about 20 seconds. A round number; not tuned."""

_SHARES = "complaint_share complaint_share_low complaint_share_high"
_FIGURES = f"complaints all_reviews {_SHARES} verified star_cost star_cost_low star_cost_high requests"
_COLUMNS = {
    "Themes": f"name group {_FIGURES}",
    "Topics": f"name theme group {_FIGURES} precision recall quote description topic",
    "Trend": f"name group period is_over complaints all_reviews {_SHARES} topic",
    "Changes": "name change period complaints all_reviews complaint_share earlier_share topic",
    "Alerts": "name group since until ongoing rise_complaints rise_reviews usual_share topic",
    "Complaints": "review_id date group rating kind name theme text topic",
}
_NOTES = [
    "Every count is of reviews. A row without a group covers all the groups together.",
    "complaint_share is the share of all_reviews that complain. Its _low and _high are the ends of its 95% interval.",
    "Where verified is TRUE, complaint_share is the share that your labels would give the topic, requests included. "
    "Only then does its interval cover gicf's errors in assigning topics.",
    "star_cost is how much lower a review is rated when it complains of the topic, with the other topics held fixed. "
    "Below zero, those reviews are rated higher. It is an association, and no promise.",
    "A period whose is_over is FALSE was not over on the day of the newest review, so its counts are low.",
    "Complaints has a row for each complaint and each request, so a review may have several.",
    "The next run replaces this file. Keep your own work in a copy.",
]
_WIDTHS = {"name": 34, "theme": 24, "group": 20, "quote": 70, "description": 50, "text": 100, "review_id": 22}
_DAY_COLUMNS = ("period", "since", "until")
_NOT_PLAIN_STARTS = ("=", "+", "-", "@", "#")
"""A text that starts so could be taken for a formula or an error code."""
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class ComplaintRows:
    """The complaints and requests that the workbook lists."""

    rows: list[TableRow]
    total: int
    """How many the table has. If they are too many, `rows` are those of a random sample of the reviews."""


def collect_complaints(mentions: DataFrame, catalogue: Catalogue, groups: Groups) -> ComplaintRows:
    """Return the complaints and requests among the mentions that count, the newest first."""
    raised = mentions.where(RAISED)
    total = raised.count()
    chosen = raised.where(uniform_hash("review_id") < MOST_SHEET_ROWS / max(total, 1))
    in_order = chosen.orderBy(F.desc("date"), "review_id", *reading_order(chosen))
    about = {topic.key: {"name": topic.name, "theme": topic.theme} for topic in catalogue.topics}
    collected = in_order.select("review_id", "date", "group", "group_key", "rating", "kind", "text", "topic").collect()
    rows = [row.asDict() | about.get(row["topic"], {}) for row in collected]
    return ComplaintRows(with_group_names(rows, groups), total)


def with_group_names(rows: list[TableRow], groups: Groups) -> list[TableRow]:
    """Return the rows with each group spelled as in the other sheets. One that they lack is spelled as it first is."""
    if not groups.keys:
        return rows
    names = dict(zip(groups.keys, groups.names, strict=True)) | {None: BLANK_GROUP}
    for row in rows:
        if row["group_key"] not in names:
            names[row["group_key"]] = row["group"].strip()
    return [row | {"group": names[row["group_key"]]} for row in rows]


def as_workbook(tables: Tables, complaints: ComplaintRows) -> bytes:
    """Return the content of answer.xlsx."""
    from openpyxl import Workbook  # It is slow to import, and `gicf forget` needs only the file's name.

    notes = list(_NOTES)
    if len(complaints.rows) < complaints.total:
        notes.append(
            f"Complaints holds a random sample: {len(complaints.rows):,} of {complaints.total:,}. "
            "The other sheets count them all, and mentions/ lists them all."
        )
    trend = tables.trend()
    if len(trend) > MOST_SHEET_ROWS:
        trend = [row for row in trend if row["group"] is None]
        notes.append("Trend covers all the groups together. trend/ has each group's.")
    topics = [row | {"quote": next(iter(row["quotes"]), None)} for row in tables.summary("topic")]
    sheets = {
        "Themes": _overall_first(tables.summary("theme")),
        "Topics": _overall_first(topics),
        "Trend": _overall_first(trend),
        "Changes": tables.changes(),
        "Alerts": tables.alerts(),
        "Complaints": complaints.rows,
    }

    workbook = Workbook(write_only=True)
    for title, rows in sheets.items():
        _fill_sheet(workbook.create_sheet(title), _COLUMNS[title].split(), rows)
    about = workbook.create_sheet("About")
    for note in notes:
        about.append([note])
    workbook.active = list(sheets).index("Topics")
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _overall_first(rows: Iterable[TableRow]) -> list[TableRow]:
    return sorted(rows, key=lambda row: (row["group"] is not None, row["group"] or ""))


def _fill_sheet(sheet: Any, columns: Sequence[str], rows: Sequence[TableRow]) -> None:
    """Write a table with a bold heading that stays in view and can filter."""
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def text_cell(text: str) -> Any:
        if not text.startswith(_NOT_PLAIN_STARTS):
            return text
        marked = WriteOnlyCell(sheet, text)
        marked.data_type = "s"
        marked.quotePrefix = True  # It then stays text even when someone edits the cell.
        return marked

    def cell(column: str, value: Any) -> Any:
        if value is None:
            return None
        if column in _DAY_COLUMNS:
            return date.fromisoformat(value)
        if isinstance(value, str):
            return text_cell(_NOT_IN_XML.sub("\ufffd", value))
        if isinstance(value, float) and column != "rating":
            figure = WriteOnlyCell(sheet, value)
            figure.number_format = "0.00" if column.startswith("star_cost") else "0.0%"
            return figure
        return value

    heading = [WriteOnlyCell(sheet, column) for column in columns]
    for number, column in enumerate(columns):
        heading[number].font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(number + 1)].width = _WIDTHS.get(column, max(12, len(column) + 4))
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{len(rows) + 1}"
    sheet.append(heading)
    for row in rows:
        sheet.append([cell(column, row.get(column)) for column in columns])
