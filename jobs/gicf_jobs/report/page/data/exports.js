// The tables that the page exports. Each holds what the filters leave.

import { asCsv } from "./csv.js";
import { dayText } from "./days.js";
import { alertsOf, costsAreOfSample, problemRows } from "./figures.js";
import { COMPLAINT, clausesOf, REQUEST } from "./reviews.js";
import { trendOf } from "./trend.js";
import { describeFilters, sampleNote } from "./wording.js";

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
  if (!table.isSample) return { name: "reviews.csv", content: asCsv([heading, ...rows]) };
  const note = sampleNote(selection, rows.length);
  return { name: "reviews-sample.csv", content: asCsv([[...heading, "note"], ...rows.map((row) => [...row, note])]) };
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
  const remark = costsAreOfSample(selection) && selection.isWhole ? " Star costs rest on a random sample." : "";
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

export function alertsFile(selection) {
  const columns = ["topic", "group", "since", "until", "ongoing", "rise_complaints", "rise_reviews", "usual_share"];
  const rows = alertsOf(selection).map((alert) => [alert.subject.name, ...columns.map((name) => alert[name])]);
  return { name: "alerts.csv", content: asCsv([["name", ...columns], ...rows]) };
}

/** Adds a column that says which reviews the figures are of, since a file travels without its page. */
function figuresFile(selection, name, heading, rows, remark = "") {
  const filters = describeFilters(selection).map((filter) => filter.text);
  const sample = selection.isWhole ? "" : " Counted in a random sample.";
  const note = `${filters.join(", ") || "All reviews"}.${sample}${remark}`;
  return { name, content: asCsv([[...heading, "note"], ...rows.map((row) => [...row, note])]) };
}
