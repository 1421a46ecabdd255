// Numbers, dates and filters in words.

import { SIDES } from "./filters.js";
import { PRAISE } from "./reviews.js";

const NUMBER = new Intl.NumberFormat("en");
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** By the kind's number: its name, and what reviews that have it do. */
export const KIND_NAMES = ["Any kind", "Complaints", "Requests", "Praise"];
const KIND_VERBS = ["mention", "complain of", "ask about", "praise"];

export const whole = (number) => NUMBER.format(number);

export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function percent(share, digits = 1) {
  if (Number.isNaN(share)) return "–";
  const smallest = 10 ** -digits;
  return share > 0 && 100 * share < smallest / 2
    ? `<${smallest.toFixed(digits)}%`
    : `${(100 * share).toFixed(digits)}%`;
}

export function dayName(day) {
  const [year, month, date] = day.split("-").map(Number);
  return `${date} ${MONTHS[month - 1]} ${year}`;
}

/** Returns a span of days, either end of which may be empty. */
export function daysName(from, to) {
  if (!from || !to) return from ? `from ${dayName(from)}` : `until ${dayName(to)}`;
  if (from === to) return dayName(from);
  const isOneYear = from.slice(0, 4) === to.slice(0, 4);
  return `${isOneYear ? dayName(from).replace(/ \d+$/, "") : dayName(from)} to ${dayName(to)}`;
}

export function periodName(start, unit) {
  const [year, month] = start.split("-").map(Number);
  if (unit === "year") return String(year);
  if (unit === "quarter") return `Q${Math.ceil(month / 3)} ${year}`;
  if (unit === "month") return `${MONTHS[month - 1]} ${year}`;
  return unit === "week" ? `week of ${dayName(start)}` : dayName(start);
}

export function ratingName(rating, scale) {
  const shown = Number(rating.toFixed(2));
  return scale ? `${shown} of ${scale[1]}` : String(shown);
}

/** Returns a star cost's `effect` and `range` in words. A cost is never signed, so it cannot be read the wrong way. */
export function costWords([cost, low, high], [worst, best]) {
  const stars = (value) => Math.abs(value).toFixed(1);
  if (low > 0) return { effect: `${stars(cost)} stars lower`, range: `likely ${stars(low)} to ${stars(high)}` };
  if (high < 0) return { effect: "No cost", range: `rated ${stars(cost)} higher` };
  if (high - low > best - worst) return { effect: "Unclear", range: "too few reviews" };
  return { effect: "Unclear", range: `${stars(high)} lower to ${stars(low)} higher` };
}

export function subjectName(subject) {
  return subject.type === "phrase" ? `“${subject.name}”` : subject.name;
}

/** Returns what `count` reviews do that have a subject and kind, such as: complain of “log in”. */
export function predicate(subject, kind, count) {
  const verb = count === 1 ? KIND_VERBS[kind].replace(/^\w+/, "$&s") : KIND_VERBS[kind];
  if (subject.type === "all") return `${verb} something`;
  const isProblemsName = kind === PRAISE && subject.type === "topic"; // Nobody praises "slow to open".
  return `${verb} ${isProblemsName ? "something on the subject of " : ""}“${subject.name}”`;
}

/** Returns each filter in force, as its `text` and the filters that would `clear` it. */
export function describeFilters({ filters, table, subject, kind }) {
  const { by, scale } = table.content;
  const described = [];
  const add = (text, ...names) => described.push({ text, clear: Object.fromEntries(names.map((name) => [name, ""])) });
  if (filters.from || filters.to) add(capitalised(daysName(filters.from, filters.to)), "from", "to");
  if (filters.group) add(`${by}: ${filters.group}`, "group");
  if (Object.hasOwn(SIDES, filters.rating)) add(`${capitalised(filters.rating)} ratings`, "rating");
  else if (filters.rating) add(`Rated ${ratingName(Number(filters.rating), scale)}`, "rating");
  if (kind) add(KIND_NAMES[kind], "kind");
  if (subject.key) add(`${capitalised(subject.type)}: ${subjectName(subject)}`, subject.type);
  if (filters.search.trim()) add(`Search: ${filters.search.trim()}`, "search");
  return described;
}

/** Says that a list of `listed` matching reviews is a sample. */
export function sampleNote({ table, isWhole, matchCount }, listed) {
  if (isWhole) return `A random sample: ${whole(listed)} of the ${whole(matchCount)} that match.`;
  return `Found in a random sample of ${whole(table.held)} of the ${whole(table.content.reviews)} reviews.`;
}
