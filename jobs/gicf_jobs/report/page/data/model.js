// The table with the user's corrections applied: what each clause is about.

import { makeCells } from "./cells.js";
import { ANY, COMPLAINT, clauseText, EVERY_REVIEW, findReview, KINDS, REQUEST } from "./reviews.js";

const NO_PHRASES = [];

export class Model {
  /** `corrections` are those of work.js, oldest first. Any that does not fit this report is passed over. */
  constructor(table, corrections) {
    this.table = table;
    this.subjects = listSubjects(table.content);
    this.applied = [];
    this.regrouped = new Set(); // The topics and themes that gained or lost a whole topic.
    this.clauseTopics = table.clauseTopics.slice();
    // By each topic's number, the topic that it now counts as.
    this.successors = this.subjects.map((subject) => subject.number);
    for (const correction of corrections) {
      if (this.#apply(correction)) this.applied.push(correction);
    }
    if (this.regrouped.size) this.clauseTopics = this.clauseTopics.map((topic) => this.successors[topic]);
    this.isRecounted = this.applied.some((correction) => correction.type !== "rename");

    const ofType = (type) => this.subjects.filter((subject) => subject.type === type);
    this.topics = ofType("topic").filter((topic) => this.successors[topic.number] === topic.number);
    this.themes = ofType("theme").filter((theme) => this.topics.some((topic) => topic.theme === theme.number));
    this.phrases = ofType("phrase");
    // Without topics, the complaints' common wording stands in for them.
    this.problems = this.topics.length ? this.topics : this.phrases.filter((phrase) => phrase.kind === COMPLAINT);

    this.clausePhrases = new Map();
    this.hasPhrase = new Uint8Array(this.clauseTopics.length); // Far quicker to ask than the map.
    this.phrases.forEach((phrase, place) => {
      for (const clause of table.clausesByPhrase[place]) {
        this.clausePhrases.set(clause, [...this.phrasesOf(clause), phrase.number]);
        this.hasPhrase[clause] = 1;
      }
    });
    this.cells = makeCells(this);
  }

  /** Returns the topic that a key now stands for, or undefined if it is unknown or was deleted. */
  topic(key) {
    const original = this.subjects.find((subject) => subject.type === "topic" && subject.key === key);
    const number = original && this.successors[original.number];
    return number ? this.subjects[number] : undefined;
  }

  /** Says whether a clause is about a subject, and of a kind. */
  isAbout(clause, subject, kind) {
    if (kind !== ANY && this.table.clauseKinds[clause] !== kind) return false;
    if (subject.type === "all") return true;
    if (subject.type === "phrase") return this.phrasesOf(clause).includes(subject.number);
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
    const { bestClauses } = this.table;
    if (subject.type === "all") return bestClauses;
    if (!this.bestBySubject) {
      this.bestBySubject = this.subjects.map(() => []);
      for (let place = 0; place < bestClauses.length; place++) {
        const clause = bestClauses[place];
        const { number, theme } = this.subjects[this.clauseTopics[clause]];
        if (number) this.bestBySubject[number].push(clause);
        if (theme) this.bestBySubject[theme].push(clause);
        for (const phrase of this.phrasesOf(clause)) this.bestBySubject[phrase].push(clause);
      }
    }
    return this.bestBySubject[subject.number];
  }

  /** Returns the numbers of the phrases that a clause has. */
  phrasesOf(clause) {
    return this.hasPhrase[clause] ? this.clausePhrases.get(clause) : NO_PHRASES;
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
      for (const number of [topic.theme, target?.number, target?.theme]) this.regrouped.add(number);
    }
    return true;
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
  // One shape for all, which browsers read faster.
  return subjects.map(({ type, key, name, description, theme = EVERY_REVIEW, kind }, number) => {
    return { number, type, key, name, description, theme, kind };
  });
}
