// What changed, in sentences: the alerts, and the new, rising and falling problems of the latest whole period.

import { changesOf } from "../data/changes.js";
import { alertsFile } from "../data/exports.js";
import { alertsOf } from "../data/figures.js";
import { withinDays } from "../data/filters.js";
import { COMPLAINT } from "../data/reviews.js";
import { capitalised, counted, dayName, daysName, percent, periodName, subjectName, whole } from "../data/wording.js";
import { Card, Count, Export, Paged, SampleNote } from "./parts.js";
import { html, useMemo, usePage } from "./preact.js";

const MOST_NAMED_GROUPS = 4;

export function News() {
  const { content, selection } = usePage();
  const latest = useMemo(() => changesOf(selection), [selection]);
  const alerts = foldedAlerts(alertsOf(selection), selection.filters.group);
  const drawAlert = (alert) => html`<${Alert} key="${alert.topic} ${alert.group} ${alert.since}" alert=${alert} />`;
  const drawChange = (change) => html`<${Change} key=${change.subject.number} change=${change} latest=${latest} />`;
  const items = [
    ...alerts.filter((alert) => alert.ongoing).map(drawAlert),
    ...(latest?.changes ?? []).map(drawChange),
    ...(latest?.changes.length
      ? []
      : [html`<li key="none" class="news"><p>${noChange(latest, content.unit)}</p></li>`]),
    ...alerts.filter((alert) => !alert.ongoing).map(drawAlert),
  ];
  return html`
    <${Card} id="news" title="What changed">
      ${!selection.isWhole && html`<${SampleNote} />`}
      <${Paged} items=${items} draw=${(item) => item} first=${3} />
      ${alerts.length > 0 && html`<${Export} make=${() => alertsFile(selection)} what="alerts" />`}
    <//>
  `;
}

const inPeriod = ({ period }, unit) =>
  `${{ day: "on", week: "in the" }[unit] ?? "in"} ${periodName(period.from, unit)}`;

const before = ({ comparedWith }, unit) => `the ${comparedWith === 1 ? unit : counted(comparedWith, unit)} before`;

function noChange(latest, unit) {
  if (!latest) return `These reviews have no whole ${unit} to compare with earlier ones.`;
  const when = `${inPeriod(latest, unit)}, the latest whole ${unit}`;
  return `No problem clearly rose or fell ${when}, against ${before(latest, unit)}.`;
}

/** Puts each group's alert under the one for all groups that saw the same rise, unless that group is the chosen one. */
function foldedAlerts(alerts, chosenGroup) {
  const isPartOf = (part, overall) =>
    part.group &&
    !overall.group &&
    part.topic === overall.topic &&
    part.since <= overall.last &&
    overall.since <= part.last;
  if (chosenGroup) return alerts;
  const standing = alerts.filter((alert) => !alerts.some((overall) => isPartOf(alert, overall)));
  return standing.map((alert) => ({ ...alert, parts: alerts.filter((part) => isPartOf(part, alert)) }));
}

function Change({ change, latest }) {
  const { content } = usePage();
  const { subject, direction, complaints, share, earlierShare } = change;
  const days = { from: latest.period.from, to: latest.period.to };
  return html`
    <li class="news">
      <span class="badge ${direction}">${capitalised(direction)}</span>
      <p>
        <strong><bdi>${subjectName(subject)}</bdi></strong> ${direction === "falling" ? "fell" : "rose"} to${" "}
        ${percent(share)} of reviews ${inPeriod(latest, content.unit)}, from ${percent(earlierShare)} in${" "}
        ${before(latest, content.unit)}.${" "}
        <${Count} count=${complaints} subject=${subject} kind=${COMPLAINT} more=${days} />
      </p>
    </li>
  `;
}

function Alert({ alert }) {
  const { selection } = usePage();
  const { subject, group, since, until, ongoing } = alert;
  const figures =
    alert.rise_reviews &&
    `: ${percent(alert.rise_complaints / alert.rise_reviews)} of reviews, against ${percent(alert.usual_share)} before`;
  const where = group ? html` in <bdi>${group}</bdi>` : selection.filters.group && " across all groups";
  const when = ongoing ? `since ${dayName(since)}` : `from ${daysName(since, until)}`;
  const state = ongoing ? "It is still going on." : "It is over.";
  const part = (each) => html`, <${AlertCount} key=${each.group} alert=${each} label=${each.group} />`;
  const caveats = [
    (selection.filters.rating || selection.terms.length > 0) && "at any rating and wording",
    selection.model.isRecounted && "without your corrections",
  ].filter(Boolean);
  return html`
    <li class="news">
      <span class="badge ${ongoing ? "alert" : "past"}">${ongoing ? "Alert" : "Past alert"}</span>
      <p>
        <strong><bdi>${subject.name}</bdi></strong>
        ${ongoing ? " has been up" : " was up"}${where} ${when}
        ${figures}${caveats.length > 0 && ` (${caveats.join(", ")})`}. ${ongoing !== null && state}${" "}
        <${AlertCount} alert=${alert} label=${!group && selection.filters.group} />
        ${alert.parts?.slice(0, MOST_NAMED_GROUPS).map(part)}
      </p>
    </li>
  `;
}

/** The reviews that complained during an alert's rise, among those that the filters leave. */
function AlertCount({ alert, label }) {
  const { table, selection } = usePage();
  const days = withinDays(selection.filters, { from: alert.since, to: alert.last });
  const group = alert.group ?? selection.filters.group;
  const number = table.groupNames.indexOf(group);
  const count = useMemo(() => {
    const inGroup = (row) => (number < 0 || table.groups[row] === number ? 0 : -1);
    return selection.tally(inGroup, 1, selection.within(selection.scope, days))(0, alert.subject, COMPLAINT);
  }, [selection, alert.since]);
  const isExact = !selection.isWhole || selection.canCount(days, number);
  const text = label ? html`${whole(count)} in <bdi>${label}</bdi>` : counted(count, "review");
  return html`
    <${Count} count=${isExact ? count : 1} subject=${alert.subject} kind=${COMPLAINT} more=${{ ...days, group }}>
      ${isExact ? text : `A sample of its reviews${label ? ` in ${label}` : ""}`}
    <//>
  `;
}
