// The first view: the answer, under the filters.

import { ANY, COMPLAINT, PRAISE, REQUEST } from "../data/reviews.js";
import { trendOf } from "../data/trend.js";
import { counted, percent, ratingName, subjectName } from "../data/wording.js";
import { Comparison, GroupList } from "./groups.js";
import { News } from "./news.js";
import { Count } from "./parts.js";
import { AgainstRating, InOwnWords } from "./phrases.js";
import { html, useMemo, usePage } from "./preact.js";
import { Problems, Themes } from "./problems.js";
import { Quality } from "./quality.js";
import { OverTime } from "./trend.js";

export function Overview() {
  const { content, selection } = usePage();
  const trend = useMemo(() => trendOf(selection), [selection]);
  const { subject } = selection;
  const shows = (kind) => [ANY, kind].includes(selection.kind) && (subject.type !== "phrase" || subject.kind === kind);
  const hasProblems = shows(COMPLAINT);
  const comparesGroups = content.groups.length > 1 && selection.group < 0;
  // Each card is always drawn in its own place, so that what is open in it stays open when the filters change.
  return html`
    <${Totals} shows=${shows} />
    ${hasProblems && content.unit && html`<${News} />`}
    ${hasProblems && html`<${Problems} trend=${trend} />`}
    ${hasProblems && html`<${Themes} trend=${trend} />`}
    <div class="pair">
      ${shows(REQUEST) && html`<${InOwnWords} kind=${REQUEST} />`}
      ${shows(PRAISE) && html`<${InOwnWords} kind=${PRAISE} />`}
    </div>
    ${content.unit && html`<${OverTime} trend=${trend} />`}
    ${comparesGroups && hasProblems && html`<${Comparison} />`}
    ${comparesGroups && html`<${GroupList} />`}
    <div class="pair">
      ${hasProblems && html`<${AgainstRating} kind=${COMPLAINT} />`}
      ${shows(PRAISE) && html`<${AgainstRating} kind=${PRAISE} />`}
    </div>
    <${Quality} />
  `;
}

function Totals({ shows }) {
  const { content, selection } = usePage();
  const { subject, everything, reviewsInScope } = selection;
  const [meanRating] = selection.meanRatings(() => 0, 1);
  const verbs = [
    [COMPLAINT, "complain"],
    [REQUEST, "make a request"],
    [PRAISE, "praise"],
  ];
  const tile = ([kind, verb]) => {
    const count = selection.count(subject, kind);
    return html`
      <li key=${kind} class="kind-${kind}">
        <strong>${percent(count / reviewsInScope, subject === everything ? 0 : 1)}</strong>
        <${Count} count=${count} subject=${subject} kind=${kind}>${counted(count, "review")}<//>
        <span>${verb}${subject !== everything && " on this subject"}</span>
      </li>
    `;
  };
  return html`
    <ul id="totals" aria-label=${subject === everything ? "Totals" : `Totals for ${subjectName(subject)}`}>
      ${verbs.filter(([kind]) => shows(kind)).map(tile)}
      ${
        !selection.isMarking &&
        !Number.isNaN(meanRating) &&
        html`
          <li key="rating">
            <strong>${ratingName(Number(meanRating.toFixed(1)), content.scale)}</strong>
            <${Count} count=${reviewsInScope} subject=${everything} kind=${ANY} />
            <span>mean rating</span>
          </li>
        `
      }
    </ul>
  `;
}
