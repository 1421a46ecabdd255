// What the filters leave of the table, and its counts.
//
// The period, group, rating and search leave the "scope": the reviews of which every share is a share. The subject and
// the kind then say which clauses count, and a review "matches" if it is in scope and has such a clause.

import { dayAfter, dayNumber, isDay } from "./days.js";
import { NO_FILTERS, SIDES } from "./filters.js";
import { ANY, COMPLAINT, clauseText, EVERY_REVIEW, KINDS, PRAISE, REQUEST } from "./reviews.js";
import { parseSearch, searchPattern } from "./words.js";

const MOST_QUOTES_TRIED = 200; // So that a thousand repeats of one sentence are not all read.

export class Selection {
  #made = new Map();

  constructor(model, wanted) {
    this.model = model;
    this.table = model.table;
    this.filters = this.#understood(wanted);
    this.ignored = Object.keys(wanted).filter((name) => wanted[name] && !this.filters[name]);
    this.kind = this.filters.kind ? KINDS.indexOf(this.filters.kind) : ANY;
    this.terms = parseSearch(this.filters.search);
    this.pattern = searchPattern(this.terms);
    this.isWhole = this.canCount(this.filters, this.group);
    this.scopeAtAnyTime = this.#scopeWithoutDays();
    this.scope = this.within(this.scopeAtAnyTime, this.filters);

    const totals = this.tally(() => 0, 1);
    /** Returns how many reviews in scope have a clause of this subject and kind. */
    this.count = (subject, kind = ANY) => totals(0, subject, kind);
    this.everything = model.subjects[EVERY_REVIEW];
    // With no subject or kind chosen, no clause stands out.
    this.isMarking = this.subject !== this.everything || this.kind !== ANY;
    this.reviewsInScope = this.count(this.everything);
    this.matchCount = this.count(this.subject, this.kind);
  }

  /**
   * Counts the reviews in a scope by some key of their row, from 0 to below `keys`. A row with another key is left out.
   * Returns a function from a key, a subject and a kind to the count.
   */
  tally(keyOf, keys, scope = this.scope) {
    const { starts, subjects, counts } = this.model.cells;
    const width = this.model.subjects.length;
    const sums = new Int32Array(keys * width * KINDS.length);
    for (let row = 0; row < scope.length; row++) {
      const key = scope[row] ? keyOf(row) : -1;
      if (!(key >= 0 && key < keys)) continue;
      for (let cell = starts[row]; cell < starts[row + 1]; cell++) {
        const sum = (key * width + subjects[cell]) * KINDS.length;
        const own = cell * KINDS.length;
        sums[sum + ANY] += counts[own + ANY];
        sums[sum + COMPLAINT] += counts[own + COMPLAINT];
        sums[sum + REQUEST] += counts[own + REQUEST];
        sums[sum + PRAISE] += counts[own + PRAISE];
      }
    }
    return (key, subject, kind = ANY) => sums[(key * width + subject.number) * KINDS.length + kind];
  }

  /** Returns what `make` does, which it calls only the first time that this name is asked for. */
  once(name, make) {
    if (!this.#made.has(name)) this.#made.set(name, make());
    return this.#made.get(name);
  }

  /** Says whether counts for these days and this group cover the reviews that the page does not hold. */
  canCount({ from, to }, group) {
    const { isSample, content } = this.table;
    // Their counts do not say which reviews have two topics, so they cannot follow a merge or a deletion.
    if (isSample && this.model.regrouped.size) return false;
    const hasCountedDays = (!from || content.edges.includes(from)) && (!to || content.edges.includes(dayAfter(to)));
    return !isSample || (!this.terms.length && hasCountedDays && group < content.wholly_counted_groups);
  }

  /** Returns the part of a scope that is dated from one day to another. Either may be empty. */
  within(scope, { from, to }) {
    if (!from && !to) return scope;
    const first = from ? dayNumber(from) : -Infinity;
    const last = to ? dayNumber(to) : Infinity;
    return scope.map((isIn, row) => isIn && this.table.days[row] >= first && this.table.days[row] <= last);
  }

  /** Returns the rows of the held reviews that match, the newest first. */
  matches() {
    const { starts, subjects, counts } = this.model.cells;
    const found = [];
    for (let row = 0; row < this.table.held; row++) {
      if (!this.scope[row]) continue;
      for (let cell = starts[row]; cell < starts[row + 1]; cell++) {
        if (subjects[cell] === this.subject.number && counts[cell * KINDS.length + this.kind]) found.push(row);
      }
    }
    return found;
  }

  /** Says whether a clause is one for which its review matches. */
  marks(clause) {
    return this.isMarking && this.model.isAbout(clause, this.subject, this.kind);
  }

  /** Returns the best few clauses in scope of a subject and kind. No two are from one review, or worded alike. */
  quotes(subject, kind, most, accepts = () => true) {
    const quotes = [];
    const seen = new Set();
    let tried = 0;
    const best = this.model.bestClauses(subject);
    const { clauseKinds, clauseReviews } = this.table;
    for (let place = 0; place < best.length; place++) {
      const clause = best[place];
      if (clauseKinds[clause] !== kind) continue;
      const review = clauseReviews[clause];
      if (!this.scope[review] || seen.has(review) || !accepts(clause)) continue;
      const text = clauseText(this.table, clause);
      const wording = text.toLowerCase().replace(/[^\p{L}]/gu, "");
      if (!seen.has(wording)) quotes.push({ clause, review, text });
      seen.add(wording).add(review);
      if (quotes.length === most || ++tried === MOST_QUOTES_TRIED) break;
    }
    return quotes;
  }

  /** Returns the mean rating of the reviews in scope by a key of their row, as `tally` takes one. NaN means none. */
  meanRatings(keyOf, keys) {
    const { held, ratings, bands, others } = this.table;
    const sums = new Float64Array(keys);
    const counts = new Float64Array(keys);
    this.scope.forEach((isIn, row) => {
      if (!isIn || bands[row] < 0 || (row >= held && others.subject[row - held] !== EVERY_REVIEW)) return;
      sums[keyOf(row)] += row < held ? ratings[row] : others.rating_sum[row - held];
      counts[keyOf(row)] += row < held ? 1 : others.reviews[row - held];
    });
    return sums.map((sum, key) => sum / counts[key]);
  }

  /** Returns those of the subjects that the chosen subject leaves: all of them, itself, or a theme's topics. */
  narrowed(subjects) {
    const chosen = this.subject;
    return subjects.filter((each) => chosen === this.everything || each === chosen || each.theme === chosen.number);
  }

  /** Returns the filters without any that this report cannot apply, and finds their subject, group and bands. */
  #understood(wanted) {
    const { model, table } = this;
    const filters = { ...NO_FILTERS, search: wanted.search };
    for (const end of ["from", "to"]) {
      if (table.content.unit && isDay(wanted[end])) filters[end] = wanted[end];
    }
    this.group = table.groupNames.indexOf(wanted.group);
    if (this.group >= 0) filters.group = wanted.group;
    this.bands = table.content.bands.map(
      ({ side, rating }) => side === SIDES[wanted.rating] || (rating !== null && String(rating) === wanted.rating),
    );
    if (this.bands.includes(true) || (this.bands.length && Object.hasOwn(SIDES, wanted.rating))) {
      filters.rating = wanted.rating;
    }
    if (KINDS.indexOf(wanted.kind) > ANY) filters.kind = wanted.kind;
    this.subject =
      model.topic(wanted.topic) ??
      model.themes.find((theme) => theme.key === wanted.theme) ??
      model.phrases.find((phrase) => phrase.key === wanted.phrase) ??
      model.subjects[EVERY_REVIEW];
    if (this.subject.key) filters[this.subject.type] = this.subject.key;
    return filters;
  }

  #scopeWithoutDays() {
    const { held, groups, bands, texts } = this.table;
    const hasWords = this.terms.length ? texts.matching(this.terms) : null;
    const scope = new Uint8Array(groups.length);
    const rows = this.isWhole ? groups.length : held;
    for (let row = 0; row < rows; row++) {
      const isInGroup = this.group < 0 || groups[row] === this.group;
      const isInBand = !this.filters.rating || this.bands[bands[row]];
      if (isInGroup && isInBand && (!hasWords || hasWords[row])) scope[row] = 1;
    }
    return scope;
  }
}
