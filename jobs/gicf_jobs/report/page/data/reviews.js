// The one table from which everything is drawn: the reviews that the page holds, and the counts of any others.

import { startsOf } from "./unpacking.js";
import { Texts } from "./words.js";

// Kinds are numbered as in subjects.py. No count is of "other" clauses, so in counts its number stands for any kind.
export const KINDS = ["other", "complaint", "request", "praise"];
export const ANY = 0;
export const COMPLAINT = 1;
export const REQUEST = 2;
export const PRAISE = 3;

/**
 * Returns the table, given the page's plain content, its columns (see held_reviews.py) and its words.
 *
 * Its rows are the `held` reviews, newest first, and then the cells of other_reviews.py. Both have a day, a group and a
 * band of ratings, so one filter serves both.
 */
export function readReviews(content, columns, words) {
  const others = { subject: [], group: [], band: [], day: [], rating_sum: [], ...columns.others };
  const clauseStarts = startsOf(columns.sizes);
  const clauseReviews = new Int32Array(columns.marks.length);
  for (let review = 0; review < columns.ids.length; review++) {
    clauseReviews.fill(review, clauseStarts[review], clauseStarts[review + 1]);
  }
  const marks = new Uint16Array(columns.marks);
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
    clauseKinds: marks.map((mark) => mark % KINDS.length),
    clauseTopics: marks.map((mark) => Math.floor(mark / KINDS.length)),
    bestClauses: bestFirst(columns.ranks, marks),
    clausesByPhrase: columns.clauses_by_phrase,
  };
}

/** Returns the numbers of the complaints, requests and praise in order of rank. Of equal ones the newest is first. */
function bestFirst(ranks, marks) {
  const byRank = new Map();
  for (let clause = 0; clause < ranks.length; clause++) {
    if (marks[clause] % KINDS.length === ANY) continue;
    if (!byRank.has(ranks[clause])) byRank.set(ranks[clause], []);
    byRank.get(ranks[clause]).push(clause);
  }
  const lists = [...byRank.keys()].sort((a, b) => a - b).map((rank) => byRank.get(rank));
  return new Int32Array([].concat(...lists));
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
