// The cells that every count is added up from. Each row of the table has one for each of its subjects.

import { EVERY_REVIEW, KINDS } from "./reviews.js";

/**
 * Returns the cells, in the order of the rows: where each row's cells start, each cell's subject, and its counts, which
 * are one for each kind. A held review counts 0 or 1, and its first cell is that of EVERY_REVIEW.
 */
export function makeCells(model) {
  const { held, clauseStarts, clauseKinds, clausesByPhrase, others } = model.table;
  const { clauseTopics, successors } = model;
  let most = held + others.subject.length + clausesByPhrase.reduce((sum, clauses) => sum + clauses.length, 0);
  for (let clause = 0; clause < clauseTopics.length; clause++) {
    if (clauseTopics[clause]) most += 2; // The topic, and its theme.
  }
  const starts = new Int32Array(held + others.subject.length + 1);
  const subjects = new Int32Array(most);
  const counts = new Int32Array(most * KINDS.length);
  const latestCells = new Int32Array(model.subjects.length).fill(-1);
  let size = 0;

  function count(review, subject, kind) {
    if (latestCells[subject] < starts[review]) {
      latestCells[subject] = size;
      subjects[size] = subject;
      counts[size++ * KINDS.length] = 1;
    }
    counts[latestCells[subject] * KINDS.length + kind] = 1;
  }
  for (let review = 0; review < held; review++) {
    for (let clause = clauseStarts[review]; clause < clauseStarts[review + 1]; clause++) {
      const kind = clauseKinds[clause];
      const topic = clauseTopics[clause];
      count(review, EVERY_REVIEW, kind);
      if (topic) {
        count(review, topic, kind);
        count(review, model.subjects[topic].theme, kind);
      }
      if (model.hasPhrase[clause]) {
        for (const phrase of model.phrasesOf(clause)) count(review, phrase, kind);
      }
    }
    starts[review + 1] = size;
  }

  others.subject.forEach((subject, place) => {
    const isDeleted = subject !== EVERY_REVIEW && !successors[subject];
    if (!isDeleted) {
      const own = [others.reviews[place], others.complaint[place], others.request[place], others.praise[place]];
      subjects[size] = successors[subject];
      counts.set(own, size++ * KINDS.length);
    }
    starts[held + place + 1] = size;
  });
  return { starts, subjects, counts };
}
