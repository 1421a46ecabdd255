// The figures of each problem under the filters: its count, share, interval and star cost.

import { COMPLAINT, KINDS } from "./reviews.js";
import { estimateShare, starCosts } from "./statistics.js";

/**
 * Returns a row for each of the subjects that the filters leave and that some review complains of, commonest first.
 * `subjects` are all the topics, all the themes or all the phrases, since each one's cost holds the others fixed.
 */
export function problemRows(selection, subjects) {
  const stored = storedFigures(selection);
  const costs = stored && subjects[0]?.type !== "phrase" ? null : costsInScope(selection, subjects);
  const rows = selection.narrowed(subjects).map((subject) => {
    const own = stored?.find((row) => row[subject.type] === subject.key);
    const count = selection.count(subject, COMPLAINT);
    const [share, low, high] = own?.verified_share ?? estimateShare(count, selection.reviewsInScope);
    const cost = costs ? costs[subjects.indexOf(subject)] : (own?.cost ?? null);
    return { subject, count, share, low, high, isVerified: Boolean(own?.verified_share), cost };
  });
  return rows.filter((row) => row.share > 0).sort((a, b) => b.share - a.share);
}

/** Says whether the star costs rest on the page's sample alone. */
export const costsAreOfSample = (selection) => selection.table.isSample && !storedFigures(selection);

/** Returns the figures that `gicf topics` gave for exactly these reviews, or null if it gave none for them. */
function storedFigures({ model, table, filters, group, terms, isWhole }) {
  const isNarrowed = filters.from || filters.to || filters.rating || terms.length;
  if (!table.content.topics || model.isRecounted || isNarrowed || !isWhole) return null;
  if (group >= table.content.groups.length) return null;
  return table.content.topics.stored.filter((row) => row.group === (filters.group || null));
}

function costsInScope({ model, table, scope, filters }, subjects) {
  // Among reviews that were chosen for their rating, what lowers a rating cannot be seen.
  if (filters.rating || !table.content.scale) return subjects.map(() => null);
  const places = new Int32Array(model.subjects.length).fill(-1);
  subjects.forEach((subject, place) => {
    places[subject.number] = place;
  });
  const { rows, counts } = model.cells;
  const reviews = [];
  for (let cell = 0; cell < rows.length && rows[cell] < table.held; cell++) {
    const row = rows[cell];
    if (!scope[row] || table.ratings[row] === null) continue;
    if (row !== rows[cell - 1]) reviews.push({ rating: table.ratings[row], topics: [] });
    const place = places[model.cells.subjects[cell]];
    if (place >= 0 && counts[cell * KINDS.length + COMPLAINT]) reviews.at(-1).topics.push(place);
  }
  return starCosts(reviews, subjects.length);
}

/** Returns the alerts that bear on the filters' group, subject and days, each with its topic as `subject`. */
export function alertsOf(selection) {
  const { model, table, filters } = selection;
  const shown = selection.narrowed(model.topics);
  return table.content.alerts
    .map((alert) => ({ ...alert, subject: model.topic(alert.topic), last: alert.until ?? table.content.newest }))
    .filter(({ subject, group }) => shown.includes(subject) && (!filters.group || !group || group === filters.group))
    .filter(({ since, last }) => last >= filters.from && (!filters.to || since <= filters.to));
}
