// A quote, and the whole review that it opens into.

import { dayText } from "../data/days.js";
import { clausesOf, KINDS } from "../data/reviews.js";
import { dayName, ratingName } from "../data/wording.js";
import { ClauseCorrector } from "./correcting.js";
import { Paged, Toggle } from "./parts.js";
import { html, usePage, useState } from "./preact.js";

/** The best quotes of a subject and kind, under the filters. `accepts` may narrow them further. */
export function Quotes({ subject, kind, first, accepts }) {
  const { selection } = usePage();
  const items = (most) => selection.quotes(subject, kind, most, accepts);
  const draw = (quote) => html`<${Quote} key=${quote.clause} ...${quote} />`;
  return html`<${Paged} items=${items} first=${first} draw=${draw} />`;
}

function Quote({ clause, review, text }) {
  const { content, table, model } = usePage();
  const isWhole = useState(false);
  const isCorrecting = useState(false);
  const hasMore = table.clauseStarts[review + 1] - table.clauseStarts[review] > 1;
  return html`
    <li class="quote kind-${table.clauseKinds[clause]}">
      ${isWhole[0] && html`<${ReviewText} review=${review} marks=${(each) => each === clause} />`}
      ${!isWhole[0] && html`<p dir="auto"><${Searched} text=${text} /></p>`}
      <${About} review=${review}>
        ${hasMore && html`<${Toggle} state=${isWhole}>Whole review<//>`}
        ${content.editing && model.isRaised(clause) && html`<${Toggle} state=${isCorrecting}>Correct<//>`}
      <//>
      ${isCorrecting[0] && html`<${ClauseCorrector} clause=${clause} />`}
    </li>
  `;
}

/** A review's rating, group and date, and then the `children`. */
export function About({ review, children }) {
  const { content, table } = usePage();
  const facts = [
    table.ratings[review] !== null && `Rated ${ratingName(table.ratings[review], content.scale)}`,
    table.groupNames[table.groups[review]],
    !Number.isNaN(table.days[review]) && dayName(dayText(table.days[review])),
  ];
  return html`<p class="about">${facts.filter(Boolean).map((fact) => html`<bdi>${fact}</bdi>`)}${children}</p>`;
}

/** A whole review. If `marks` is given, the clauses that it picks are shaded. If not, each clause shows its kind. */
export function ReviewText({ review, marks }) {
  const { table } = usePage();
  const draw = ({ clause, text }) => {
    const kind = table.clauseKinds[clause];
    const words = html`<${Searched} text=${text} />`;
    if (marks?.(clause)) return html`<mark class="clause kind-${kind}">${words}</mark>${" "}`;
    if (marks || !kind) return html`${words}${" "}`;
    return html`<span class="clause kind-${kind}" title=${KINDS[kind]}>${words}</span>${" "}`;
  };
  return html`<p class="text" dir="auto">${clausesOf(table, review).map(draw)}</p>`;
}

/** A text in which the searched words stand out. */
function Searched({ text }) {
  const { pattern } = usePage().selection;
  if (!pattern) return text;
  return text.split(pattern).map((part, place) => (place % 2 ? html`<b class="found">${part}</b>` : part));
}
