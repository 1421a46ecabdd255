// The tables that the page exports. Each holds what the filters leave.

import { asCsv } from "./csv.js";
import { dayText } from "./days.js";
import { alertsOf, costsAreOfSample, problemRows } from "./figures.js";
import { COMPLAINT, clausesOf, REQUEST } from "./reviews.js";
import { trendOf } from "./trend.js";
import { describeFilters, sampleNote } from "./wording.js";

const CORRECTED = "With corrections that were made in the report.";

/** Returns a row for each matching review, with the topics that it complains of or asks about. */
export function reviewsFile(selection) {
  const { model, table } = selection;
  const { by } = table.content;
  const heading = ["review_id", "review_date", "rating", "text", "topics", "matching_text"];
  if (by) heading.push(heading.includes(by) ? `source_${by}` : by);
  const rows = selection.matches().map((review) => {
    const clauses = clausesOf(table, review);
    const joined = (chosen) => chosen.map(({ text }) => text).join(" ");
    const topics = model.raisedTopics(review).map((topic) => topic.name);
    return [
      table.ids[review],
      Number.isNaN(table.days[review]) ? null : dayText(table.days[review]),
      table.ratings[review],
      joined(clauses),
      topics.join("; "),
      joined(clauses.filter(({ clause }) => selection.marks(clause))),
      ...(by ? [table.groupNames[table.groups[review]]] : []),
    ];
  });
  const notes = [table.isSample && sampleNote(selection, rows.length), model.applied.length > 0 && CORRECTED];
  return fileWithNotes(table.isSample ? "reviews-sample.csv" : "reviews.csv", heading, rows, notes);
}

/** Returns the figures of topics, themes or phrases, in the columns and signs of `summary/`. */
export function problemsFile(selection, subjects, name) {
  const shares = ["complaint_share", "complaint_share_low", "complaint_share_high", "verified"];
  const costs = ["star_cost", "star_cost_low", "star_cost_high"];
  const heading = ["topic", "name", "theme", "complaints", "requests", "all_reviews", ...shares, ...costs];
  const rows = problemRows(selection, subjects).map(({ subject, count, share, low, high, isVerified, cost }) => [
    subject.type === "topic" ? subject.key : null,
    subject.name,
    selection.model.subjects[subject.theme]?.name,
    ...[count, selection.count(subject, REQUEST), selection.reviewsInScope, share, low, high, isVerified],
    ...(cost ?? [null, null, null]),
  ]);
  const remark = costsAreOfSample(selection) && selection.isWhole && "Star costs rest on a random sample.";
  return figuresFile(selection, name, heading, rows, remark);
}

export function trendFile(selection) {
  const { periods, count } = trendOf(selection);
  const heading = ["topic", "name", "period", "last_day", "is_over", "complaints", "all_reviews"];
  const subjects = selection.narrowed(selection.model.problems);
  const rows = subjects.flatMap((subject) =>
    periods.map(({ from, to, is_over: isOver }, place) => [
      ...[subject.type === "topic" ? subject.key : null, subject.name, from, to, isOver],
      ...[count(place, subject, COMPLAINT), count(place, selection.everything)],
    ]),
  );
  return figuresFile(selection, "trend.csv", heading, rows);
}

/** Returns the alerts. Each keeps the figures that gicf gave it, so one of a merged topic names that in `rose_as`. */
export function alertsFile(selection) {
  const { model, filters, terms } = selection;
  const columns = ["group", "since", "until", "ongoing", "rise_complaints", "rise_reviews", "usual_share"];
  const rows = alertsOf(selection).map(({ subject, ...alert }) => [
    ...[subject.name, subject.key, ...columns.map((name) => alert[name])],
    alert.topic === subject.key ? null : alert.name,
  ]);
  const isNarrowed = filters.from || filters.to || filters.group || filters.rating || terms.length > 0;
  return fileWithNotes("alerts.csv", ["name", "topic", ...columns, "rose_as"], rows, [
    filtersNote(selection),
    isNarrowed && "Each alert’s figures cover its own days and group, at any rating and wording.",
    model.isRecounted && "The figures are without the corrections that were made in the report.",
  ]);
}

function figuresFile(selection, name, heading, rows, remark) {
  return fileWithNotes(name, heading, rows, [
    filtersNote(selection),
    !selection.isWhole && "Counted in a random sample.",
    remark,
    selection.model.applied.length > 0 && CORRECTED,
  ]);
}

function filtersNote(selection) {
  const filters = describeFilters(selection).map((filter) => filter.text);
  return `${filters.join(", ") || "All reviews"}.`;
}

/** Adds a column with those of the notes that are text, if any is, since a file travels without its page. */
function fileWithNotes(name, heading, rows, notes) {
  const note = notes.filter(Boolean).join(" ");
  const table = note ? [[...heading, "note"], ...rows.map((row) => [...row, note])] : [heading, ...rows];
  return { name, content: asCsv(table) };
}
