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

import { Model } from "./model.js";

const NO_WORK = { corrections: [], labels: [], areLabelsSaved: true };

const storageKey = (editing) => `gicf report ${editing.folder}`;

/** Returns the work that this browser has kept for the report's topics, without what a run has taken in since. */
export function loadWork(table) {
  const { editing } = table.content;
  const work = (editing && readStored(storageKey(editing))) || NO_WORK;
  const applied = work.corrections.length ? new Model(table, work.corrections).applied : [];
  const known = new Map(editing?.labels.map(([id, keys]) => [id, JSON.stringify(keys)]));
  return {
    ...work,
    corrections: work.corrections.filter((correction) => !correction.isSaved || applied.includes(correction)),
    labels: work.labels.filter(([id, keys]) => known.get(id) !== JSON.stringify(keys)),
  };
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
    localStorage.setItem(storageKey(editing), JSON.stringify(work));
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

/** Returns every label, from the topics' folder and from this page, as each review's topics by its id. */
export function allLabels(model, work) {
  const { labels, sample, labelled_in_file: inFile } = model.table.content.editing;
  const own = work.labels.filter(([id]) => sample.includes(id) && !inFile.includes(id));
  const topicsOf = (keys) => [...new Set(keys.map((key) => model.topic(key)))].filter(Boolean);
  return new Map([...labels, ...own].map(([id, keys]) => [id, topicsOf(keys)]));
}
