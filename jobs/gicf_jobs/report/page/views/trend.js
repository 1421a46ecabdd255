// Counts over time: a chart, the same figures as a table, and a sparkline.

import { trendFile } from "../data/exports.js";
import { COMPLAINT, PRAISE, REQUEST } from "../data/reviews.js";
import { capitalised, counted, KIND_NAMES, percent, periodName, predicate, whole } from "../data/wording.js";
import { Card, Count, Export, SampleNote, Toggle, WideTable } from "./parts.js";
import { html, usePage, useState } from "./preact.js";

const FEWEST_REVIEWS = 5; // The share of fewer is drawn faintly, and does not set the scale.
const MOST_LABELLED_BARS = 20;

/** Returns each period with its `count`, its `reviews`, and its bar's `height` from 0 to 1. */
function barsOf({ periods, count }, subject, kind, everything) {
  const bars = periods.map((period, place) => {
    const reviews = count(place, everything);
    const own = count(place, subject, kind);
    return { ...period, place, count: own, reviews, share: own / reviews, isThin: reviews < FEWEST_REVIEWS };
  });
  const highest = (chosen) => Math.max(0, ...chosen.map((bar) => bar.share || 0));
  const top = highest(bars.filter((bar) => !bar.isThin)) || highest(bars);
  return { top, bars: bars.map((bar) => ({ ...bar, height: Math.min(1, bar.share / top || 0) })) };
}

const barClass = (bar) => `${bar.is_over ? "" : "unfinished"} ${bar.isThin ? "thin" : ""}`;

export function Sparkline({ trend, subject }) {
  const { selection } = usePage();
  const bars = trend.periods.length > 1 ? barsOf(trend, subject, COMPLAINT, selection.everything).bars : [];
  return html`
    <div class="spark" aria-hidden="true">
      ${bars.map((bar) => html`<i class=${barClass(bar)} style=${{ height: `${100 * bar.height}%` }}></i>`)}
    </div>
  `;
}

export function OverTime({ trend }) {
  const { model, selection } = usePage();
  const { subject } = selection;
  const kind = selection.kind || subject.kind || COMPLAINT;
  const note = `The share of each ${trend.unit}’s reviews that ${predicate(subject, kind)}.`;
  return html`
    <${Card} id="trend" title="Over time" note=${trend.periods.length ? note : "No review is dated in these days."}>
      ${!selection.isWhole && html`<${SampleNote} />`}
      ${trend.periods.length > 0 && html`<${Trend} trend=${trend} subject=${subject} kind=${kind} isLarge />`}
      ${model.problems.length > 0 && html`<${Export} make=${() => trendFile(selection)} what="trend" />`}
    <//>
  `;
}

export function Trend({ trend, subject, kind, isLarge }) {
  const { selection } = usePage();
  const showsFigures = useState(false);
  const { bars, top } = barsOf(trend, subject, kind, selection.everything);
  const nameOf = (bar) => capitalised(periodName(bar.start, trend.unit));
  const hasLabels = isLarge && bars.length <= MOST_LABELLED_BARS;
  const column = (bar) => html`
    <div key=${bar.start} title="${nameOf(bar)}: ${whole(bar.count)} of ${counted(bar.reviews, "review")}">
      ${hasLabels && bar.reviews > 0 && html`<span>${percent(bar.share, top < 0.1 ? 1 : 0)}</span>`}
      <i class=${barClass(bar)} style=${{ height: `${100 * bar.height}%` }}></i>
    </div>
  `;
  const ends = [...new Set([bars[0], bars.at(-1)])];
  const summary = `A chart by ${trend.unit}, whose highest share is ${percent(top)}. The figures follow.`;
  return html`
    <div class="chart kind-${kind} ${isLarge ? "large" : ""}" role="img" aria-label=${summary}>
      <span class="top">${percent(top)}</span>
      <div class="columns">${bars.map(column)}</div>
      <div class="axis">${ends.map((bar) => html`<span>${nameOf(bar)}</span>`)}</div>
    </div>
    <p class="note">
      ${!bars.at(-1).is_over && `The last ${trend.unit}, which is striped, is not over. `}
      ${bars.some((bar) => bar.isThin && bar.count) && `A faint bar has under ${FEWEST_REVIEWS} reviews. `}
      <${Toggle} state=${showsFigures}>Figures<//>
    </p>
    ${showsFigures[0] && html`<${Figures} ...${{ trend, bars, subject, kind, isLarge }} />`}
  `;
}

function Figures({ trend, bars, subject, kind, isLarge }) {
  const { selection } = usePage();
  const kinds = isLarge && !selection.kind && !subject.kind ? [COMPLAINT, REQUEST, PRAISE] : [kind];
  const row = ({ start, from, to, place, reviews, is_over: isOver }) => {
    const cell = (each) => {
      const count = trend.count(place, subject, each);
      const link = html`<${Count} ...${{ count, subject, kind: each, more: { from, to } }}>${whole(count)}<//>`;
      return html`<td>${link} <small>${percent(count / reviews)}</small></td>`;
    };
    return html`
      <tr key=${start}>
        <th scope="row">${capitalised(periodName(start, trend.unit))}${!isOver && " (not over)"}</th>
        <td><${Count} count=${reviews} subject=${selection.everything} more=${{ from, to }}>${whole(reviews)}<//></td>
        ${kinds.map(cell)}
      </tr>
    `;
  };
  const headings = [capitalised(trend.unit), "Reviews", ...kinds.map((each) => KIND_NAMES[each])];
  return html`
    <${WideTable} label="Figures by ${trend.unit}">
      <thead><tr>${headings.map((text) => html`<th scope="col">${text}</th>`)}</tr></thead>
      <tbody>${bars.map(row).reverse()}</tbody>
    <//>
  `;
}
