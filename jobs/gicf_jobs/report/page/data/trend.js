// The selection's counts over time.

import { dayNumber, dayText } from "./days.js";
import { withinDays } from "./filters.js";

const FEWEST_PERIODS = 4; // A range of fewer periods is drawn by day,
const MOST_DAYS = 92; // unless it has more days than this.

/** Counts a scope in each of some periods, which are in order. Returns a function as `Selection.tally` does. */
export function tallyPeriods(selection, periods, scope) {
  const { days, content } = selection.table;
  const first = periods.length ? dayNumber(periods[0].from) : 0;
  const periodOfDay = new Int16Array(Math.max(0, dayNumber(content.newest) - first + 1)).fill(-1);
  periods.forEach(({ from, to }, place) => {
    periodOfDay.fill(place, dayNumber(from) - first, dayNumber(to) - first + 1);
  });
  return selection.tally((row) => periodOfDay[days[row] - first], periods.length, scope);
}

/** Returns the periods that the filters leave, their `unit`, and the `count` of a subject and kind in each. */
export function trendOf(selection) {
  const { content, isSample } = selection.table;
  if (!content.unit) return { unit: null, periods: [] };
  let unit = content.unit;
  let periods = content.periods
    .map((period) => ({ ...period, start: period.from, ...withinDays(selection.filters, period) }))
    .filter(({ from, to }) => from <= to);

  const hasDaysOfAll = !(isSample && selection.isWhole);
  if (periods.length && periods.length < FEWEST_PERIODS && hasDaysOfAll) {
    const first = Math.max(dayNumber(periods[0].from), dayNumber(content.oldest));
    const last = Math.min(dayNumber(periods.at(-1).to), dayNumber(content.newest));
    if (last - first < MOST_DAYS) {
      unit = "day";
      const days = Array.from({ length: last - first + 1 }, (_, place) => dayText(first + place));
      periods = days.map((day) => ({ start: day, from: day, to: day, is_over: day < content.newest }));
    }
  }
  return { unit, periods, count: tallyPeriods(selection, periods, selection.scope) };
}
