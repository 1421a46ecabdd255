// The one table from which everything is drawn: the reviews that the page holds, and the counts of any others.

import { readNumbers, startsOf } from "./unpacking.js";
import { Texts } from "./words.js";

// Kinds are numbered as in subjects.py. No count is of "other" clauses, so in counts its number stands for any kind.
export const KINDS = ["other", "complaint", "request", "praise"];
export const ANY = 0;
export const COMPLAINT = 1;
export const REQUEST = 2;
export const PRAISE = 3;

/** The subject that every review has. As a clause's topic it means none. */
export const EVERY_REVIEW = 0;

/**
 * Returns the table, given the page's plain content, its columns, its clauses (see held_reviews.py) and its words.
 *
 * Its rows are the `held` reviews, newest first, and then the cells of other_reviews.py. Both have a day, a group and a
 * band of ratings, so one filter serves both.
 */
export function readReviews(content, columns, clauses, words) {
  const others = { subject: [], group: [], band: [], day: [], rating_sum: [], ...columns.others };
  const clauseStarts = startsOf(columns.sizes);
  const clauseCount = clauseStarts.at(-1);
  const clauseReviews = new Int32Array(clauseCount);
  for (let review = 0; review < columns.ids.length; review++) {
    clauseReviews.fill(review, clauseStarts[review], clauseStarts[review + 1]);
  }
  const numbers = readNumbers(clauses);
  const clauseKinds = numbers.subarray(0, clauseCount);
  return {
    content,
    held: columns.ids.length,
    isSample: columns.ids.length < content.reviews,
    ids: columns.ids,
    ratings: columns.ratings,
    texts: new Texts(columns.vocabulary, columns.lengths, words),
    groupNames: content.groups.concat(columns.further_groups),
    days: new Float64Array(columns.days.concat(others.day).map((day) => day ?? Number.NaN)),
    groups: new Int32Array(columns.groups.concat(others.group)),
    bands: new Int32Array(columns.bands.concat(others.band)),
    others,
    clauseStarts,
    clauseReviews,
    clauseKinds,
    clauseTopics: numbers.subarray(clauseCount, 2 * clauseCount),
    bestClauses: bestFirst(clauseKinds, numbers.subarray(2 * clauseCount)),
    clausesByPhrase: columns.clauses_by_phrase,
  };
}

/** Returns the numbers of the complaints, requests and praise in order of rank. Of equal ones the newest is first. */
function bestFirst(kinds, ranks) {
  const sizes = [];
  for (let place = 0; place < ranks.length; place++) sizes[ranks[place]] = (sizes[ranks[place]] ?? 0) + 1;
  const nextPlaces = startsOf(Array.from(sizes, (size) => size ?? 0));
  const clauses = new Int32Array(ranks.length);
  for (let clause = 0, ranked = 0; clause < kinds.length; clause++) {
    if (kinds[clause] !== ANY) clauses[nextPlaces[ranks[ranked++]]++] = clause;
  }
  return clauses;
}

/** Returns the row of the review that has this id, or undefined if the page does not hold it. */
export function findReview(table, id) {
  table.rowsById ??= new Map(table.ids.map((each, row) => [each, row]));
  return table.rowsById.get(id);
}

export function clauseText(table, clause) {
  const review = table.clauseReviews[clause];
  return table.texts.clauses(review)[clause - table.clauseStarts[review]];
}

/** Returns a review's clauses, each with its number in the table and its text. */
export function clausesOf(table, review) {
  return table.texts.clauses(review).map((text, place) => ({ clause: table.clauseStarts[review] + place, text }));
}
