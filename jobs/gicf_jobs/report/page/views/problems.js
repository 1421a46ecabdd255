// The ranking of problems, and the themes that open into them.

import { problemsFile } from "../data/exports.js";
import { costsAreOfSample, problemRows } from "../data/figures.js";
import { onSubject } from "../data/filters.js";
import { COMPLAINT, REQUEST } from "../data/reviews.js";
import { costWords, counted, percent, subjectName, whole } from "../data/wording.js";
import { TopicCorrector } from "./correcting.js";
import { Card, Count, Export, Paged, SampleNote, Toggle } from "./parts.js";
import { html, usePage, useState } from "./preact.js";
import { Quotes } from "./quotes.js";
import { Sparkline, Trend } from "./trend.js";

const NAMED_MEMBERS = 4;

/** Remembers which problems are open, even while a filter hides them. Returns a function that gives one's state. */
function useOpenProblems() {
  const [open, setOpen] = useState([]);
  return ({ number }) => [
    open.includes(number),
    (isOpen) => setOpen(isOpen ? [...open, number] : open.filter((each) => each !== number)),
  ];
}

export function Problems({ trend }) {
  const { content, model, selection } = usePage();
  const rows = selection.once("problems", () => problemRows(selection, model.problems));
  const stateOf = useOpenProblems();
  const draw = (row) =>
    html`<${Problem} key=${row.subject.number} row=${row} largest=${rows[0].share} trend=${trend}
      state=${stateOf(row.subject)} />`;
  // A problem that is open stays in view, even if a filter or a correction moves it down.
  const lastOpen = rows.findLastIndex((row) => stateOf(row.subject)[0]);
  const file = () => problemsFile(selection, model.problems, "topics.csv");
  const legend = `${aboutShares(rows, selection)} ${content.scale ? aboutCosts(selection) : ""}`;
  const title = model.topics.length ? "Top problems" : "What the complaints mention";
  const empty = model.problems.length
    ? "No review that the filters leave complains of one."
    : "No wording recurs in enough complaints.";
  return html`
    <${Card} id="problems" title=${title}>
      <${SampleNote} />
      ${rows.length > 0 && html`<${ColumnHeadings} trend=${trend} />`}
      <${Paged} items=${rows} draw=${draw} first=${Math.max(10, lastOpen + 1)} empty=${empty} />
      ${rows.length > 0 && html`<${Export} make=${file} what="problems" />`}
      ${rows.length > 0 && html`<p class="note legend">${legend}</p>`}
    <//>
  `;
}

function aboutShares(rows, { model, reviewsInScope }) {
  const shares = `Shares are of ${counted(reviewsInScope, "review")}. Each “likely” range is a 95% interval.`;
  if (!model.topics.length)
    return `${shares} With no topics, this lists wording that is unusually common in complaints.`;
  if (rows.some((row) => row.isVerified)) {
    const verified = "Your labels corrected the verified shares, which include requests.";
    return `${shares} ${verified} Their ranges cover gicf’s errors too. The reviews “found” are those in which gicf saw the problem.`;
  }
  const hasVerified = model.table.content.topics.stored.some((row) => row.verified_share);
  const remedy = hasVerified
    ? "Verified shares are shown when nothing but a group is chosen."
    : "Label the sample to cover those.";
  return `${shares} The ranges cover sampling alone, not gicf’s errors in assigning topics. ${remedy}`;
}

function aboutCosts(selection) {
  if (selection.filters.rating) return "Costs in stars cannot be told among reviews that were chosen by their rating.";
  const sample = costsAreOfSample(selection) ? " Here it rests on the page’s sample." : "";
  const meaning = "how much lower the reviews that complain of it rate, with the other problems held fixed";
  return `A cost is ${meaning}: an association, not a promise.${sample}`;
}

export function Themes({ trend }) {
  const { model, selection } = usePage();
  const rows = selection.once("themes", () => problemRows(selection, model.themes));
  const stateOf = useOpenProblems();
  if (!rows.length) return null;
  const draw = (row) => html`
    <${Problem} key=${row.subject.number} row=${row} largest=${rows[0].share} trend=${trend}
      state=${stateOf(row.subject)}>
      <${ThemesTopics} theme=${row.subject} largest=${rows[0].share} trend=${trend} stateOf=${stateOf} />
    <//>
  `;
  return html`
    <${Card} id="themes" title="Themes" note="Groups of the problems above. A review counts once in each.">
      <${SampleNote} />
      <${ColumnHeadings} trend=${trend} />
      <${Paged} items=${rows} draw=${draw} first=${5} />
      <${Export} make=${() => problemsFile(selection, model.themes, "themes.csv")} what="themes" />
    <//>
  `;
}

function ThemesTopics({ theme, largest, trend, stateOf }) {
  const { model, selection } = usePage();
  const rows = selection.once("problems", () => problemRows(selection, model.problems));
  const draw = (row) =>
    html`<${Problem} key=${row.subject.number} row=${row} largest=${largest} trend=${trend}
      state=${stateOf(row.subject)} />`;
  return html`<${Paged} items=${rows.filter((row) => row.subject.theme === theme.number)} draw=${draw} first=${10} />`;
}

function ColumnHeadings({ trend }) {
  const { content, selection } = usePage();
  return html`
    <div class="row headings" aria-hidden="true">
      <span></span>
      <span>Reviews that complain</span>
      <span>${trend.periods.length > 1 && `By ${trend.unit}`}</span>
      <span class="cost">${content.scale && !selection.filters.rating && "Cost in stars"}</span>
    </div>
  `;
}

/** One topic, theme or phrase. It opens onto its `children`, or else onto its details. */
function Problem({ row, largest, trend, state, children }) {
  const { content, model, selection } = usePage();
  const { subject, count, share, isVerified } = row;
  const members = model.topics.filter((topic) => topic.theme === subject.number);
  const [quote] = members.length ? [] : selection.quotes(subject, COMPLAINT, 1);
  const cost = row.cost && costWords(row.cost, content.scale);
  return html`
    <li class="problem">
      <div class="row">
        <div class="name">
          <${Toggle} state=${state} style="opener"><bdi>${subjectName(subject)}</bdi><//>
          <p class="note" dir="auto">${quote ? `“${quote.text}”` : memberNames(members)}</p>
        </div>
        <div class="share">
          <strong>${percent(share)}</strong>${isVerified && html` <small>verified</small>`}${" "}
          <${Count} count=${count} subject=${subject} kind=${COMPLAINT}>
            ${isVerified ? `${whole(count)} found` : counted(count, "review")}
          <//>
          <div class="bar"><div style=${{ width: `${(100 * share) / largest}%` }}></div></div>
        </div>
        <${Sparkline} trend=${trend} subject=${subject} />
        <div class="cost">${cost && html`<strong>${cost.effect}</strong><p class="note">${cost.range}</p>`}</div>
      </div>
      ${state[0] && html`<div class="opened">${children ?? html`<${Details} row=${row} trend=${trend} />`}</div>`}
    </li>
  `;
}

function memberNames(members) {
  const names = members.slice(0, NAMED_MEMBERS).map((topic) => topic.name);
  return [...names, ...(members.length > names.length ? [`${members.length - names.length} more`] : [])].join(" · ");
}

function Details({ row, trend }) {
  const { content, model, selection, linkTo } = usePage();
  const { subject, count, low, high } = row;
  const requests = subject.type === "topic" ? selection.count(subject, REQUEST) : 0;
  const [precision, recall] = (subject.type === "topic" && content.topics.quality[subject.key]) || [null, null];
  const alone = linkTo("overview", onSubject(subject));
  const measured = [
    precision !== null && `${percent(precision, 0)} of the reviews that gicf puts here belong`,
    recall !== null && `it finds ${percent(recall, 0)} of those that do`,
  ].filter(Boolean);
  return html`
    <div class="pair">
      <div>
        <${Quotes} subject=${subject} kind=${COMPLAINT} first=${4} />
        <${Count} count=${count} subject=${subject} kind=${COMPLAINT}>
          Read ${count === 1 ? "the review" : `all ${counted(count, "review")}`}
        <//>
      </div>
      <div class="facts">
        ${subject.description && html`<p class="description" dir="auto">${subject.description}</p>`}
        <p class="note">
          The share is likely ${percent(low)} to ${percent(high)}.${" "}
          ${subject.theme > 0 && html`Its theme is <bdi>${model.subjects[subject.theme].name}</bdi>. `}
          ${requests > 0 && html`Requests: <${Count} count=${requests} subject=${subject} kind=${REQUEST} />. `}
          ${measured.length > 0 && `By your labels, ${measured.join(", and ")}. `}
          ${selection.subject !== subject && html`<a class="action" href=${alone}>Show only this</a>`}
        </p>
        ${trend.periods.length > 1 && html`<${Trend} trend=${trend} subject=${subject} kind=${COMPLAINT} />`}
        ${content.editing && subject.type === "topic" && html`<${TopicCorrector} topic=${subject} />`}
      </div>
    </div>
  `;
}
