// The figures of each problem under the filters: its count, share, interval and star cost.

import { COMPLAINT, KINDS } from "./reviews.js";
import { estimateShare, starCosts } from "./statistics.js";

/**
 * Returns a row for each of the subjects that the filters leave and that some review complains of, commonest first.
 * `subjects` are all the topics, all the themes or all the phrases, since each one's cost holds the others fixed.
 */
export function problemRows(selection, subjects) {
  const { model } = selection;
  const stored = storedFigures(selection);
  const hasStoredCosts = stored && !model.isRecounted && subjects[0]?.type !== "phrase";
  const costs = hasStoredCosts ? null : costsInScope(selection, subjects);
  const rows = selection.narrowed(subjects).map((subject) => {
    const own = stored?.find((row) => row[subject.type] === subject.key);
    const count = selection.count(subject, COMPLAINT);
    // A verified share is what people would label, whichever topic gicf gives a quote. Only regrouping outdates it.
    const verified = model.regrouped.has(subject.number) ? null : own?.verified_share;
    const [share, low, high] = verified ?? estimateShare(count, selection.reviewsInScope);
    const cost = costs ? costs[subjects.indexOf(subject)] : (own?.cost ?? null);
    return { subject, count, share, low, high, isVerified: Boolean(verified), cost };
  });
  return rows.filter((row) => row.share > 0).sort((a, b) => b.share - a.share);
}

/** Says whether the star costs rest on the page's sample alone. */
export function costsAreOfSample(selection) {
  return selection.table.isSample && (selection.model.isRecounted || !storedFigures(selection));
}

/** Returns the figures that `gicf topics` gave for exactly these reviews, or null if it gave none for them. */
function storedFigures({ table, filters, group, terms, isWhole }) {
  const isNarrowed = filters.from || filters.to || filters.rating || terms.length;
  if (!table.content.topics || isNarrowed || !isWhole) return null;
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
  const { cells } = model;
  const reviews = { ratings: [], starts: [0], topics: [] };
  for (let row = 0; row < table.held; row++) {
    if (!scope[row] || table.bands[row] < 0) continue;
    for (let cell = cells.starts[row]; cell < cells.starts[row + 1]; cell++) {
      const place = places[cells.subjects[cell]];
      if (place >= 0 && cells.counts[cell * KINDS.length + COMPLAINT]) reviews.topics.push(place);
    }
    reviews.ratings.push(table.ratings[row]);
    reviews.starts.push(reviews.topics.length);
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
