// What corrections and labels do to the counts, the exports, the saved files and the browser's storage: npm test

import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import "../../jobs/gicf_jobs/report/page/vendor/libraries.js";
import { alertsFile, problemsFile, reviewsFile, trendFile } from "../../jobs/gicf_jobs/report/page/data/exports.js";
import { NO_FILTERS } from "../../jobs/gicf_jobs/report/page/data/filters.js";
import { Model } from "../../jobs/gicf_jobs/report/page/data/model.js";
import { COMPLAINT } from "../../jobs/gicf_jobs/report/page/data/reviews.js";
import { filesToSave } from "../../jobs/gicf_jobs/report/page/data/saving.js";
import { Selection } from "../../jobs/gicf_jobs/report/page/data/selection.js";
import { correctedTopicsFile } from "../../jobs/gicf_jobs/report/page/data/topics_file.js";
import { isWorkOfSameFile, keepWork, loadWork } from "../../jobs/gicf_jobs/report/page/data/work.js";

const MERGE = { type: "merge", topic: "card", target: "fees" };
const DAY = "1970-01-01";

beforeEach(() => {
  const stored = new Map();
  const value = { getItem: (key) => stored.get(key) ?? null, setItem: (key, text) => stored.set(key, text) };
  Object.defineProperty(globalThis, "localStorage", { value, configurable: true });
});

/** Two reviews that complain of the first topic and the last. With `isSample`, one more has both, and is not held. */
function makeTable({ keys = ["fees", "card"], isSample = false, ...editing } = {}) {
  const subject = isSample ? [0, 1, 2] : [];
  const rows = new Int32Array(2 + subject.length);
  const each = (value) => subject.map(() => value);
  const content = {
    ...{ reviews: isSample ? 3 : 2, themes: [], phrases: [], groups: [], bands: [], wholly_counted_groups: 0 },
    ...{ unit: "day", oldest: DAY, newest: DAY, periods: [{ from: DAY, to: DAY }], edges: [] },
    topics: { list: keys.map((key) => ({ key, name: `bad ${key}` })), stored: [] },
    alerts: [{ topic: "card", name: "bad card", since: DAY }],
    editing: { folder: "f", mark: "# ", text: "topics: []", sample: [], labels: [], labelled_in_file: [], ...editing },
  };
  return {
    ...{ content, isSample, held: 2, ids: ["r0", "r1"], ratings: [null, null], groupNames: [] },
    ...{ days: rows, groups: rows, bands: rows, clausesByPhrase: [], texts: { clauses: () => ["Bad."] } },
    ...{ clauseStarts: [0, 1, 2], clauseKinds: [COMPLAINT, COMPLAINT], clauseTopics: [1, keys.length] },
    others: { subject, reviews: each(1), complaint: each(1), request: each(0), praise: each(0) },
  };
}

const select = (table, corrections, filters) =>
  new Selection(new Model(table, corrections), { ...NO_FILTERS, ...filters });

function corrected(text, corrections) {
  const saved = correctedTopicsFile({ text, mark: "# mark ", file_identity: "a" }, corrections);
  return globalThis.libraries.yaml.parseDocument(saved, { schema: "failsafe" }).toJS().topics;
}

test("a name that defined its topic still does after renaming", () => {
  const text = `topics:
- {name: hidden fees, examples: [Too dear.]}
- {id: card, name: no card, examples: []}
- {id: app, name: crashes, examples: [It crashes.]}
`;
  const keys = ["hidden fees", "hidden fees", "card", "app"];
  const renames = keys.map((topic, place) => ({ type: "rename", topic, name: `name ${place}` }));
  const names = corrected(text, renames).map((topic) => topic.defining_name);
  assert.deepEqual(names, ["hidden fees", "no card", undefined]);
});

test("a quote that is taken out of a merged topic leaves each part, and earlier ones only their own", () => {
  const notThis = (text) => ({ type: "move", topic: "fees", target: null, text });
  const [fees] = corrected("topics:\n- fees\n- card\n", [notThis("Before."), MERGE, notThis("After.")]);
  assert.deepEqual([fees.counter_examples, fees.merged[0].counter_examples], [["Before.", "After."], ["After."]]);
});

test("labels of an earlier sample are saved, unless their review or topic has gone", () => {
  const labels = Object.entries({ r0: ["card"], r1: ["other"], gone: ["card"] });
  const { files } = filesToSave(new Model(makeTable(), []), { labels });
  assert.equal(files[1].content, `\ufeff"review_id","problems"\r\n"r0","card"\r\n`);
});

test("work that a run has taken in never comes back", () => {
  const before = makeTable({ file_identity: "before" });
  const work = { corrections: [{ ...MERGE, isSaved: true }], labels: Object.entries({ r0: ["card"], r1: ["card"] }) };
  keepWork(before.content.editing, work);
  assert.deepEqual(loadWork(before).corrections, work.corrections);
  assert.ok(isWorkOfSameFile(before.content.editing));

  loadWork(makeTable({ file_identity: "after", keys: ["fees"], labels: [["r0", ["fees"]]] }));
  assert.ok(!isWorkOfSameFile(before.content.editing));
  const restored = loadWork(makeTable({ file_identity: "restored", labels: [["r0", []]] }));
  assert.deepEqual([restored.corrections, restored.labels], [[], [["r1", ["fees"]]]]);
});

test("exports say that they are corrected", () => {
  for (const corrections of [[], [MERGE]]) {
    const selection = select(makeTable(), corrections);
    const problems = problemsFile(selection, selection.model.problems, "topics.csv");
    for (const { name, content } of [reviewsFile(selection), trendFile(selection), problems]) {
      assert.equal(content.includes("With corrections"), corrections.length > 0, name);
    }
  }
});

test("an exported alert names the filters, its topic, and the merged one that its figures are of", () => {
  const [, row] = alertsFile(select(makeTable(), [MERGE], { from: DAY })).content.split("\r\n");
  assert.match(row, /^"bad fees","fees",.*"bad card","From 1 Jan 1970\..*without the corrections/);
});

test("above the page's limit, a merge is counted in the sample alone", () => {
  const figures = (corrections) => {
    const { isWhole, matchCount, reviewsInScope } = select(makeTable({ isSample: true }), corrections, {
      topic: "fees",
    });
    return [isWhole, matchCount, reviewsInScope];
  };
  assert.deepEqual(figures([]), [true, 2, 3]);
  assert.deepEqual(figures([MERGE]), [false, 2, 2]);
});
