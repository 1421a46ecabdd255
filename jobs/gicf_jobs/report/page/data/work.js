// The user's work on the page, kept in the browser so that it survives a reload. It holds no review's text, which
// `gicf forget` could not reach there.
//
// `corrections` is a list, oldest first. `topic` and `target` are topics' keys, and `isSaved` marks those in a file.
//   { type: "rename", topic, oldName, name }
//   { type: "merge", topic, target }
//   { type: "delete", topic }
//   { type: "move", review, place, length, topic, target }: a clause, by its review's id, its place there and its
//     length. `topic` is null if it had none, and `target` is null for "not this".
// `labels` is a list of [a review's id, its topics' keys].
// `file` is the identity of the topics file of the page that last kept the work.

import { Model } from "./model.js";
import { findReview } from "./reviews.js";

const NO_WORK = { corrections: [], labels: [], areLabelsSaved: true };

const storageKey = (editing) => `gicf report ${editing.folder}`;

/** Returns the work that this browser has kept for the report's topics, and forgets what a run has taken in since. */
export function loadWork(table) {
  const { editing } = table.content;
  const work = editing && readStored(storageKey(editing));
  if (!work) return NO_WORK;
  const applied = work.corrections.length ? new Model(table, work.corrections).applied : [];
  const takenIn = work.corrections.filter((correction) => correction.isSaved && !applied.includes(correction));
  const known = new Map(editing.labels.map(([id, keys]) => [id, JSON.stringify(keys.toSorted())]));
  const left = {
    ...work,
    corrections: work.corrections.filter((correction) => !takenIn.includes(correction)),
    labels: work.labels
      .map(([id, keys]) => [id, takenIn.reduce(keysAfter, keys)])
      .filter(([id, keys]) => known.get(id) !== JSON.stringify(keys)),
  };
  // If it stayed in storage, it would apply again once the user had undone it in the files.
  if (JSON.stringify(left) !== JSON.stringify(work)) keepWork(editing, left);
  return left;
}

/** Returns a label's keys as they are after a correction. */
function keysAfter(keys, { type, topic, target }) {
  if (!["merge", "delete"].includes(type) || !keys.includes(topic)) return keys;
  const others = keys.filter((key) => key !== topic && key !== target);
  return type === "merge" ? [...others, target].sort() : others;
}

/**
 * Says whether the kept work is that of a page with the same topics file. A page that was left open must not take the
 * work of a later one, which lacks the corrections that this page has to save again.
 */
export function isWorkOfSameFile(editing) {
  return Boolean(editing) && readStored(storageKey(editing))?.file === editing.file_identity;
}

function readStored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // The browser's settings forbid storage.
  }
}

/** Keeps the work, and says whether the browser allowed that. */
export function keepWork(editing, work) {
  try {
    localStorage.setItem(storageKey(editing), JSON.stringify({ ...work, file: editing.file_identity }));
    return true;
  } catch {
    return false;
  }
}

export const withCorrection = (work, correction) => ({ ...work, corrections: [...work.corrections, correction] });

export function withoutCorrection(work, correction) {
  return { ...work, corrections: work.corrections.filter((each) => each !== correction) };
}

export function withLabel(work, id, topics) {
  const labels = new Map(work.labels).set(id, topics.map((topic) => topic.key).sort());
  return { ...work, labels: [...labels], areLabelsSaved: false };
}

export function asSaved(work) {
  return { ...work, corrections: work.corrections.map((each) => ({ ...each, isSaved: true })), areLabelsSaved: true };
}

/**
 * Returns the labels of this page that are saved. Those of an earlier sample still teach, unless the table has lost
 * their review or they were given for other topics.
 */
export function ownLabels({ table }, work) {
  const { sample, labelled_in_file: inFile } = table.content.editing;
  const isTopic = (key) => table.content.topics.list.some((topic) => topic.key === key);
  const stillTeaches = (id, keys) => (table.isSample || findReview(table, id) !== undefined) && keys.every(isTopic);
  return work.labels.filter(([id, keys]) => !inFile.includes(id) && (sample.includes(id) || stillTeaches(id, keys)));
}

/** Returns every label, from the topics' folder and from this page, as each review's topics by its id. */
export function allLabels(model, work) {
  const labels = [...model.table.content.editing.labels, ...ownLabels(model, work)];
  const topicsOf = (keys) => [...new Set(keys.map((key) => model.topic(key)))].filter(Boolean);
  return new Map(labels.map(([id, keys]) => [id, topicsOf(keys)]));
}
