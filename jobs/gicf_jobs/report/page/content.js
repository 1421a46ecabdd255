// The embedded content, and the part of it that the filters leave.

const content = JSON.parse($("#content").textContent);
const MEASURES = content.cells.columns.slice(3);
const cells = content.cells.rows.map((row) =>
  Object.fromEntries(content.cells.columns.map((name, index) => [name, row[index]])),
);
const reviewsByKey = new Map(content.reviews.map((review) => [review.key, review]));
for (const review of content.reviews) {
  review.sentences = Object.entries(review.sentences).map(([index, [score, label, text, rank]]) => ({
    review, index: Number(index), score, label, text, rank,
  }));
}
const allSentences = content.reviews.flatMap((review) => review.sentences);
const sentenceAt = ([key, index]) => reviewsByKey.get(key).sentences.find((each) => each.index === index);
const groupName = (number) => (number < 0 ? null : (content.groups[number] ?? "(blank)"));

const filters = { words: "", pattern: null, group: null, side: "" };

function readFilters() {
  filters.words = $("#search").value.trim();
  filters.pattern = filters.words ? new RegExp(literally(filters.words), "iu") : null;
  filters.group = $("#group").value === "" ? null : Number($("#group").value);
  filters.side = $("#side").value;
}

// Cells and reviews both have a group and a side.
const inScope = (item) =>
  (filters.group === null || item.group === filters.group) && (!filters.side || item.side === filters.side);
const matches = (sentence) => inScope(sentence.review) && (!filters.pattern || filters.pattern.test(sentence.text));

function total(chosen) {
  const sums = Object.fromEntries(MEASURES.map((name) => [name, chosen.reduce((sum, cell) => sum + cell[name], 0)]));
  return { ...sums, sentences: sums.negative + sums.neutral + sums.positive };
}

const totalWhere = (wanted) => total(cells.filter((cell) => inScope(cell) && wanted(cell)));

function strongestFirst(sentences) {
  const seen = new Set();
  return [...sentences].sort((a, b) => a.rank - b.rank).filter(({ text }) => !seen.has(text) && seen.add(text));
}

const matching = (wanted) => strongestFirst(allSentences.filter((each) => wanted(each) && matches(each)));
