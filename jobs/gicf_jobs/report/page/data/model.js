// The table with the user's corrections applied: what each clause is about, and the cells that counts are added from.

import { ANY, COMPLAINT, clauseText, findReview, KINDS, REQUEST } from "./reviews.js";

/** The subject that every review has. As a clause's topic it means none. */
export const EVERY_REVIEW = 0;

export class Model {
  /** `corrections` are those of work.js, oldest first. Any that does not fit this report is passed over. */
  constructor(table, corrections) {
    this.table = table;
    this.subjects = listSubjects(table.content);
    this.applied = [];
    this.clauseTopics = table.clauseTopics.slice();
    // By each topic's number, the topic that it now counts as.
    this.successors = this.subjects.map((subject) => subject.number);
    for (const correction of corrections) {
      if (this.#apply(correction)) this.applied.push(correction);
    }
    this.clauseTopics = this.clauseTopics.map((topic) => this.successors[topic]);
    this.isRecounted = this.applied.some((correction) => correction.type !== "rename");

    const ofType = (type) => this.subjects.filter((subject) => subject.type === type);
    this.topics = ofType("topic").filter((topic) => this.successors[topic.number] === topic.number);
    this.themes = ofType("theme").filter((theme) => this.topics.some((topic) => topic.theme === theme.number));
    this.phrases = ofType("phrase");
    // Without topics, the complaints' common wording stands in for them.
    this.problems = this.topics.length ? this.topics : this.phrases.filter((phrase) => phrase.kind === COMPLAINT);

    this.clausePhrases = new Map();
    this.phrases.forEach((phrase, place) => {
      for (const clause of table.clausesByPhrase[place]) {
        this.clausePhrases.set(clause, [...(this.clausePhrases.get(clause) ?? []), phrase.number]);
      }
    });
    this.cells = this.#makeCells();
  }

  /** Returns the topic that a key now stands for, or undefined if it is unknown or was deleted. */
  topic(key) {
    const original = this.subjects.find((subject) => subject.type === "topic" && subject.key === key);
    const number = original && this.successors[original.number];
    return number ? this.subjects[number] : undefined;
  }

  /** Calls `visit` with the number of each subject that a clause has. It may be given EVERY_REVIEW more than once. */
  forEachSubject(clause, visit) {
    const topic = this.clauseTopics[clause];
    visit(EVERY_REVIEW);
    if (topic) {
      visit(topic);
      visit(this.subjects[topic].theme);
    }
    if (this.table.clauseKinds[clause]) this.clausePhrases.get(clause)?.forEach(visit);
  }

  /** Says whether a clause is about a subject, and of a kind. */
  isAbout(clause, subject, kind) {
    if (kind !== ANY && this.table.clauseKinds[clause] !== kind) return false;
    if (subject.type === "all") return true;
    if (subject.type === "phrase") return this.clausePhrases.get(clause)?.includes(subject.number) ?? false;
    const topic = this.subjects[this.clauseTopics[clause]];
    return topic === subject || topic.theme === subject.number;
  }

  isRaised(clause) {
    return [COMPLAINT, REQUEST].includes(this.table.clauseKinds[clause]);
  }

  /** Returns the topics that a review complains of or asks about, in the order in which it does. */
  raisedTopics(review) {
    const topics = new Set();
    for (let clause = this.table.clauseStarts[review]; clause < this.table.clauseStarts[review + 1]; clause++) {
      if (this.clauseTopics[clause] && this.isRaised(clause)) topics.add(this.subjects[this.clauseTopics[clause]]);
    }
    return [...topics];
  }

  /** Returns a subject's complaints, requests and praise, the best quote first. */
  bestClauses(subject) {
    if (subject.type === "all") return this.table.bestClauses;
    if (!this.bestBySubject) {
      this.bestBySubject = this.subjects.map(() => []);
      for (const clause of this.table.bestClauses) {
        this.forEachSubject(clause, (number) => number && this.bestBySubject[number].push(clause));
      }
    }
    return this.bestBySubject[subject.number];
  }

  /** Returns the number of the clause that a move is about, or undefined if this report has no such clause. */
  movedClause({ review: id, place, length }) {
    const review = findReview(this.table, id);
    if (review === undefined) return undefined;
    const clause = this.table.clauseStarts[review] + place;
    const isSame = clause < this.table.clauseStarts[review + 1] && clauseText(this.table, clause).length === length;
    return isSame ? clause : undefined;
  }

  /** Applies one correction. Returns false if it does not fit, as when a later run has already taken it in. */
  #apply(correction) {
    const standing = (key) => (this.topic(key)?.key === key ? this.topic(key) : undefined);
    const topic = standing(correction.topic);
    const target = standing(correction.target);
    if ((correction.topic && !topic) || (correction.target && !target)) return false;
    if (correction.type === "rename") {
      if (topic.name !== correction.oldName) return false;
      topic.name = correction.name;
    } else if (correction.type === "move") {
      const clause = this.movedClause(correction);
      if (clause === undefined || this.successors[this.clauseTopics[clause]] !== (topic?.number ?? 0)) return false;
      this.clauseTopics[clause] = target?.number ?? 0;
    } else {
      this.successors = this.successors.map((number) => (number === topic.number ? (target?.number ?? 0) : number));
    }
    return true;
  }

  /** Returns a cell for each row and subject, with a count for each kind: of 0 or 1 if the row is a held review. */
  #makeCells() {
    const { held, clauseStarts, clauseKinds, others } = this.table;
    const cells = { rows: [], subjects: [], counts: [] };
    const latestCell = new Int32Array(this.subjects.length).fill(-1);
    let review;
    let kind;
    const count = (subject) => {
      if (latestCell[subject] < 0 || cells.rows[latestCell[subject]] !== review) {
        latestCell[subject] = cells.rows.length;
        cells.rows.push(review);
        cells.subjects.push(subject);
        cells.counts.push(1, 0, 0, 0);
      }
      cells.counts[latestCell[subject] * KINDS.length + kind] = 1;
    };
    for (review = 0; review < held; review++) {
      for (let clause = clauseStarts[review]; clause < clauseStarts[review + 1]; clause++) {
        kind = clauseKinds[clause];
        this.forEachSubject(clause, count);
      }
    }
    others.subject.forEach((subject, place) => {
      if (subject !== EVERY_REVIEW && !this.successors[subject]) return; // Its topic was deleted.
      cells.rows.push(held + place);
      cells.subjects.push(this.successors[subject]);
      cells.counts.push(others.reviews[place], others.complaint[place], others.request[place], others.praise[place]);
    });
    return cells;
  }
}

/** Returns every subject, in the order of their numbers (see subjects.py). */
function listSubjects(content) {
  const topics = content.topics?.list ?? [];
  const themeNumber = (name) => (name ? 1 + topics.length + content.themes.indexOf(name) : EVERY_REVIEW);
  const subjects = [
    { type: "all", name: "" },
    ...topics.map((topic) => ({ ...topic, type: "topic", theme: themeNumber(topic.theme) })),
    ...content.themes.map((name) => ({ type: "theme", key: name, name })),
    ...content.phrases.map(({ text, kind }) => ({
      type: "phrase",
      key: `${kind}:${text}`,
      name: text,
      kind: KINDS.indexOf(kind),
    })),
  ];
  return subjects.map((subject, number) => ({ ...subject, number }));
}
