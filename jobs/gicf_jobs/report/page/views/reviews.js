// The second view: every review that matches the filters, whole.

import { reviewsFile } from "../data/exports.js";
import { onSubject } from "../data/filters.js";
import { COMPLAINT, clausesOf, PRAISE, REQUEST } from "../data/reviews.js";
import { counted, KIND_NAMES, predicate, sampleNote } from "../data/wording.js";
import { ClauseCorrector } from "./correcting.js";
import { Card, Export, Paged, Toggle } from "./parts.js";
import { html, useMemo, usePage, useState } from "./preact.js";
import { About, ReviewText } from "./quotes.js";

const MOST_PRINTED = 300; // About 40 pages.

export function Reviews() {
  const { content, table, selection } = usePage();
  const [order, setOrder] = useState("newest");
  const reviews = useMemo(() => inOrder(selection.matches(), order, table), [selection, order]);
  const { kind, matchCount, isMarking } = selection;
  const which = isMarking ? ` that ${predicate(selection.subject, kind, matchCount)}` : "";
  const title = counted(matchCount, "review") + which;
  const legend = [COMPLAINT, REQUEST, PRAISE].map(
    (each) => html`<span class="clause kind-${each}">${KIND_NAMES[each]}</span>${" "}`,
  );
  const note = isMarking ? `The ${content.piece}s that match are shaded.` : legend;
  const prefixHint = selection.terms.length ? " The search is by whole words: end one with * for any ending." : "";
  return html`
    <${Card} id="reviews" title=${title} note=${note}>
      ${table.isSample && html`<p class="note sample">${sampleNote(selection, reviews.length)}</p>`}
      <${Export} make=${() => reviewsFile(selection)} what=${counted(reviews.length, "review")}>
        <select aria-label="Order of the reviews" value=${order} onChange=${(event) => setOrder(event.target.value)}>
          <option value="newest">${content.unit ? "Newest first" : "By id"}</option>
          ${content.unit && html`<option value="oldest">Oldest first</option>`}
          ${content.scale && html`<option value="lowest">Lowest rating first</option>`}
          ${content.scale && html`<option value="highest">Highest rating first</option>`}
        </select>
      <//>
      <${Paged} key=${JSON.stringify(selection.filters)} items=${reviews} first=${25} printed=${MOST_PRINTED}
        empty="No review matches.${prefixHint}"
        draw=${(review) => html`<${Review} key=${review} review=${review} />`} />
    <//>
  `;
}

/** The rows come newest first. Reviews without a date or a rating stay last. */
function inOrder(rows, order, { days, ratings }) {
  const keys = {
    oldest: (row) => (Number.isNaN(days[row]) ? Number.MAX_VALUE : days[row]),
    lowest: (row) => ratings[row] ?? Number.MAX_VALUE,
    highest: (row) => -(ratings[row] ?? -Number.MAX_VALUE),
  };
  return keys[order] ? rows.sort((a, b) => keys[order](a) - keys[order](b)) : rows;
}

function Review({ review }) {
  const { content, table, model, selection, linkTo } = usePage();
  const isCorrecting = useState(false);
  const raised = clausesOf(table, review).filter(({ clause }) => model.isRaised(clause));
  const tag = (topic) =>
    html`<a key=${topic.number} href=${linkTo("reviews", onSubject(topic))} dir="auto">${topic.name}</a>`;
  const corrector = ({ clause, text }) => html`
    <div key=${clause} class="quote kind-${table.clauseKinds[clause]}">
      <p dir="auto">${text}</p>
      <${ClauseCorrector} clause=${clause} />
    </div>
  `;
  return html`
    <li class="review">
      <${About} review=${review}>
        <bdi class="id">${table.ids[review]}</bdi>
        ${content.editing && raised.length > 0 && html`<${Toggle} state=${isCorrecting}>Correct<//>`}
      <//>
      <${ReviewText} review=${review} marks=${selection.isMarking ? (clause) => selection.marks(clause) : null} />
      <p class="tags">${model.raisedTopics(review).map(tag)}</p>
      ${isCorrecting[0] && raised.map(corrector)}
    </li>
  `;
}
