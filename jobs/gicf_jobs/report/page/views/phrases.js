// Requests and praise in customers' words, and what goes against a review's own rating.

import { SIDES } from "../data/filters.js";
import { COMPLAINT, PRAISE, REQUEST } from "../data/reviews.js";
import { counted, KIND_NAMES, percent, subjectName } from "../data/wording.js";
import { Card, Count, Paged, SampleNote } from "./parts.js";
import { html, usePage } from "./preact.js";
import { Quotes } from "./quotes.js";

const LISTED = 6;
const CARDS = {
  [REQUEST]: { id: "requests", title: "What they ask for", others: "Other requests" },
  [PRAISE]: { id: "praise", title: "What they praise", others: "Other praise" },
};

/** The wording that recurs in requests or in praise, each with its best quote, and then quotes that have none. */
export function InOwnWords({ kind }) {
  const { model, selection } = usePage();
  const { id, title, others } = CARDS[kind];
  const { subject } = selection;
  const countOf = (phrase) => selection.count(phrase, kind);
  const phrases = selection
    .narrowed(model.phrases)
    .filter((phrase) => phrase.kind === kind && countOf(phrase))
    .sort((a, b) => countOf(b) - countOf(a));
  const draw = (phrase) => {
    const [quote] = selection.quotes(phrase, kind, 1);
    return html`
      <li key=${phrase.number} class="phrase">
        <strong><bdi>${subjectName(phrase)}</bdi></strong>
        <${Count} count=${countOf(phrase)} subject=${phrase} kind=${kind} />
        ${quote && html`<p class="note" dir="auto">${quote.text}</p>`}
      </li>
    `;
  };
  const total = selection.count(subject, kind);
  const isOfPhrase = subject.type === "phrase";
  const hasNoPhrase = (clause) => !phrases.length || isOfPhrase || !model.hasPhrase[clause];
  const hasOthers = phrases.length > 0 && !isOfPhrase && selection.quotes(subject, kind, 1, hasNoPhrase).length > 0;
  const note = html`
    <${Count} count=${total} subject=${subject} kind=${kind} />
    ${subject.key && !isOfPhrase ? " on the chosen subject." : " in all."}
  `;
  return html`
    <${Card} id=${id} title=${title} note=${note}>
      <${SampleNote} />
      <${Paged} items=${phrases} draw=${draw} first=${LISTED} />
      ${hasOthers && html`<h3>${others}</h3>`}
      <${Quotes} subject=${subject} kind=${kind} first=${Math.max(2, LISTED - phrases.length)} accepts=${hasNoPhrase} />
    <//>
  `;
}

/** Complaints in reviews with high ratings, or praise in those with low ones, which the ratings alone would hide. */
export function AgainstRating({ kind }) {
  const { content, table, selection } = usePage();
  const { subject, everything, filters } = selection;
  const id = kind === COMPLAINT ? "hidden-complaints" : "hidden-praise";
  if (!content.scale) {
    if (kind !== COMPLAINT) return null;
    return html`
      <${Card} id=${id} title="The strongest complaints">
        <${SampleNote} />
        <${Quotes} subject=${subject} kind=${kind} first=${4} />
      <//>
    `;
  }
  const side = kind === COMPLAINT ? "high" : "low";
  const isOnSide = (row) => content.bands[table.bands[row]]?.side === SIDES[side];
  const byBand = selection.once("bands", () => selection.tally((row) => table.bands[row], content.bands.length));
  const count = (...about) =>
    content.bands.reduce((sum, band, place) => sum + (band.side === SIDES[side] ? byBand(place, ...about) : 0), 0);
  const reviews = count(everything);
  if (!reviews) return null;
  const found = count(subject, kind);
  const more = { rating: filters.rating || side };
  const note = html`
    In <${Count} count=${found} subject=${subject} kind=${kind} more=${more} />,
    ${` or ${percent(found / reviews, 0)} of `}
    the ${counted(reviews, "review")} with ${side} ratings.
  `;
  return html`
    <${Card} id=${id} title="${KIND_NAMES[kind]} despite a ${side} rating" note=${note}>
      <${SampleNote} />
      <${Quotes} subject=${subject} kind=${kind} first=${3}
        accepts=${(clause) => isOnSide(table.clauseReviews[clause])} />
    <//>
  `;
}
