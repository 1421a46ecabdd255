// Which problems are new, rising or falling under the filters. The test and its numbers are those of
// gicf_core/topics/changes.py, which explains them.

import { COMPLAINT } from "./reviews.js";
import { tallyPeriods } from "./trend.js";

const COMPARED_PERIODS = 4;
const FALSE_DISCOVERIES = 0.05;
const NEW_FACTOR = 10;
const FEWEST_COMPLAINTS = 5;
const LEAST_RISE = 1.5;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/**
 * Returns the latest whole `period` within the filters' days, how many periods it is `comparedWith`, and the `changes`.
 * Returns null if there is no such period, or none before it. The periods before it may lie outside the filters' days.
 */
export function changesOf(selection) {
  const { periods } = selection.table.content;
  const { from, to } = selection.filters;
  if (!periods.length) return null;
  const count = tallyPeriods(selection, periods, selection.scopeAtAnyTime);
  const places = [...periods.keys()].filter((place) => {
    const period = periods[place];
    return period.is_over && (!to || period.to <= to) && count(place, selection.everything);
  });
  if (places.length < 2 || periods[places.at(-1)].from < from) return null;

  const reviews = places.map((place) => count(place, selection.everything));
  const series = selection.model.problems.map((subject) => ({
    subject,
    complaints: places.map((place) => count(place, subject, COMPLAINT)),
  }));
  const shown = selection.narrowed(selection.model.problems);
  return {
    period: periods[places.at(-1)],
    comparedWith: Math.min(COMPARED_PERIODS, places.length - 1),
    changes: findChanges(series, reviews).filter((change) => shown.includes(change.subject)),
  };
}

/** Returns the changes in the last period that chance does not explain, the largest first. */
export function findChanges(series, reviews) {
  const recent = (counts) => sum(counts.slice(-1 - COMPARED_PERIODS, -1));
  const reviewsNow = reviews.at(-1);
  const chance = reviewsNow / (reviewsNow + recent(reviews));
  const tested = series
    .filter(({ complaints }) => complaints.at(-1) + recent(complaints) >= FEWEST_COMPLAINTS)
    .map(({ subject, complaints }) => {
      const now = complaints.at(-1);
      const share = now / reviewsNow;
      const earlierShare = recent(complaints) / recent(reviews);
      const direction = directionOf(share, earlierShare, sum(complaints.slice(0, -1)) / sum(reviews.slice(0, -1)));
      const pValue = binomialPValue(now, now + recent(complaints), chance);
      return { subject, direction, complaints: now, reviews: reviewsNow, share, earlierShare, pValue };
    })
    .sort((a, b) => a.pValue - b.pValue);
  // Benjamini and Hochberg's rule.
  const clear = tested.findLastIndex(
    ({ pValue }, place) => pValue <= (FALSE_DISCOVERIES * (place + 1)) / tested.length,
  );
  const size = (change) => Math.abs(change.share - change.earlierShare);
  return tested
    .slice(0, clear + 1)
    .filter((change) => change.direction)
    .sort((a, b) => size(b) - size(a));
}

function directionOf(share, earlierShare, shareEver) {
  if (share >= LEAST_RISE * earlierShare) return share >= NEW_FACTOR * shareEver ? "new" : "rising";
  return earlierShare >= LEAST_RISE * share ? "falling" : null;
}

/** Returns twice the smaller tail of a binomial distribution, from `successes` outwards. */
export function binomialPValue(successes, trials, chance) {
  // Each term is relative to the likeliest, so that none overflows, and the sums stop once the terms vanish.
  const likeliest = Math.min(trials, Math.floor((trials + 1) * chance));
  const odds = chance / (1 - chance);
  const sums = { all: 0, lower: 0, upper: 0 };
  const add = (count, term) => {
    sums.all += term;
    if (count <= successes) sums.lower += term;
    if (count >= successes) sums.upper += term;
  };
  for (let count = likeliest, term = 1; count <= trials && term > 1e-30; count++) {
    add(count, term);
    term *= ((trials - count) / (count + 1)) * odds;
  }
  for (let count = likeliest - 1, term = 1; count >= 0 && term > 1e-30; count--) {
    term *= (count + 1) / (trials - count) / odds;
    add(count, term);
  }
  return Math.min(1, (2 * Math.min(sums.lower, sums.upper)) / sums.all);
}
