// The page's logic that needs no browser: npm test

import assert from "node:assert/strict";
import { test } from "node:test";
import "../../jobs/gicf_jobs/report/page/vendor/libraries.js";
import { binomialPValue } from "../../jobs/gicf_jobs/report/page/data/changes.js";
import { asCsv } from "../../jobs/gicf_jobs/report/page/data/csv.js";
import { NO_FILTERS, readAddress, withinDays, writeAddress } from "../../jobs/gicf_jobs/report/page/data/filters.js";
import { starCosts } from "../../jobs/gicf_jobs/report/page/data/statistics.js";
import { correctedTopicsFile } from "../../jobs/gicf_jobs/report/page/data/topics_file.js";
import { costWords } from "../../jobs/gicf_jobs/report/page/data/wording.js";
import { parseSearch, searchPattern, Texts } from "../../jobs/gicf_jobs/report/page/data/words.js";

const REVIEWS = [
  ["My", " transfer", " failed", "."],
  ["Transfers", " can", "’", "t", "\n", "wait", " 👎"],
  ["送", "料", "が", "高", "い"],
  ["Été", " pay", ",", " Apple"],
];

test("the search is by whole words, and marks what it finds", () => {
  const vocabulary = [...new Set(REVIEWS.flat())];
  const numbers = Uint8Array.from(REVIEWS.flat(), (token) => vocabulary.indexOf(token));
  const lengths = REVIEWS.map((tokens) => tokens.length);
  const texts = new Texts(vocabulary, lengths, numbers);
  const cases = {
    TRANSFER: [0],
    "transfer*": [0, 1],
    trans: [],
    "can't": [1],
    "apple pay": [3],
    '"apple pay"': [],
    "“pay apple”": [3],
    送料: [2],
    料送: [],
    été: [3],
    "👎": [1],
  };
  for (const [search, wanted] of Object.entries(cases)) {
    const terms = parseSearch(search);
    const matches = texts.matching(terms);
    const found = [...REVIEWS.keys()].filter((review) => matches[review]);
    const marked = [...REVIEWS.keys()].filter((review) => searchPattern(terms).test(REVIEWS[review].join("")));
    assert.deepEqual([found, marked], [wanted, wanted], search);
  }
  assert.deepEqual(texts.clauses(1), ["Transfers can’t", "wait 👎"]);
});

test("any filter survives the address", () => {
  const filters = { ...NO_FILTERS, group: "a&b=c #%20+é", search: '"x y"' };
  assert.deepEqual(readAddress(writeAddress("reviews", filters)), { view: "reviews", filters });
});

test("a span is cut to the filters' days", () => {
  const span = { from: "2025-02-01", to: "2025-02-28" };
  assert.deepEqual(withinDays(NO_FILTERS, span), span);
  assert.deepEqual(withinDays({ from: "2025-02-10", to: "2025-03-31" }, span), { ...span, from: "2025-02-10" });
});

test("no cell is a formula, and a wink stays a wink", () => {
  const csv = asCsv([[" =1", '"a";=B1', "ok ;-)", -1, null]]);
  assert.equal(csv, `\ufeff"' =1","""a"";'=B1","ok ;-)",-1,""\r\n`);
});

test("reviews that rate higher show no cost", () => {
  assert.deepEqual(costWords([-0.9, -1.2, -0.6], [1, 5]), { effect: "No cost", range: "rated 0.9 higher" });
  assert.deepEqual(costWords([0.9, 0.6, 1.2], [1, 5]), { effect: "0.9 stars lower", range: "likely 0.6 to 1.2" });
});

test("topics that cannot be told apart have no cost, and leave the others theirs", () => {
  const reviews = { ratings: [], starts: [0], topics: [] };
  for (let number = 0; number < 60; number++) {
    reviews.topics.push(...(number % 2 ? [0, 1] : []), ...(number % 3 ? [] : [3]));
    reviews.starts.push(reviews.topics.length);
    reviews.ratings.push(5 - (number % 2) - (number % 3 ? 0 : 2));
  }
  const costs = starCosts(reviews, 4);
  assert.deepEqual(costs.slice(0, 3), [null, null, null]);
  assert.ok(Math.abs(costs[3][0] - 2) < 1e-9);
});

test("the binomial's tails are right, for few trials and for millions", () => {
  assert.ok(Math.abs(binomialPValue(9, 10, 0.5) - 22 / 1024) < 1e-12);
  assert.ok(Math.abs(binomialPValue(2_001_960, 4_000_000, 0.5) - 0.05) < 1e-3);
});

test("corrections keep a hand-written file's comments, ids and other entries", () => {
  const text = `# mark old
# Ours
topics:
# Ask Sam
- no # Beside
- name: fees
  examples: It costs.
- id: 007
  name: card
  examples:
- name: gone
`;
  const corrections = [
    { type: "rename", topic: "no", name: "a: #b\x9b" },
    { type: "move", topic: "fees", target: "007", text: "It costs." },
    { type: "merge", topic: "007", target: "fees" },
    { type: "delete", topic: "gone" },
    { type: "delete", topic: "never there" },
  ];
  const saved = correctedTopicsFile({ text, mark: "# mark ", file_identity: "new" }, corrections);
  assert.deepEqual(globalThis.libraries.yaml.parseDocument(saved, { schema: "failsafe" }).toJS().topics, [
    { name: "a: #b\x9b", id: "no", defining_name: "no" },
    {
      name: "fees",
      examples: [],
      counter_examples: ["It costs."],
      merged: [{ id: "007", name: "card", examples: "", always: ["It costs."] }],
    },
  ]);
  assert.deepEqual(saved.match(/# \w+( new)?/g), ["# mark new", "# Ours", "# Ask", "# Beside"]);
  assert.ok(!saved.includes("\x9b"));
});
