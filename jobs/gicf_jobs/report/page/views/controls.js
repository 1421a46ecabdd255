// The filters' controls, and the line that names those in force.

import { NO_FILTERS, onSubject, SIDES } from "../data/filters.js";
import { KINDS } from "../data/reviews.js";
import {
  capitalised,
  counted,
  describeFilters,
  KIND_NAMES,
  periodName,
  ratingName,
  subjectName,
  whole,
} from "../data/wording.js";
import { focusOn } from "./focus.js";
import { Toggle } from "./parts.js";
import { html, useLayoutEffect, useMemo, usePage, useRef, useState } from "./preact.js";

const TYPING_PAUSE_MS = 200;
const MOST_LISTED_GROUPS = 1000;

export function Controls() {
  const { content, model, selection, setFilters } = usePage();
  const { filters } = selection;
  const areShown = useState(false); // On a phone, the filters are folded away.
  const bar = useRef(null);
  useLayoutEffect(() => {
    // The bar stays at the top, so whatever takes the focus must be scrolled to below it.
    const root = document.documentElement;
    const observer = new ResizeObserver(([{ target }]) => root.style.setProperty("--bar", `${target.offsetHeight}px`));
    observer.observe(bar.current);
    return () => observer.disconnect();
  }, []);

  const singleRatings = content.bands.filter((band) => band.rating !== null);
  const ratings = [
    ["", "Any rating"],
    ...Object.keys(SIDES).map((side) => [side, `${capitalised(side)} ratings`]),
    ...singleRatings.map(({ rating }) => [String(rating), `Rated ${ratingName(rating, content.scale)}`]),
  ];
  const kinds = KINDS.map((kind, number) => [number ? kind : "", KIND_NAMES[number]]);
  const select = (name, options) => html`
    <${Select} id=${name} label=${capitalised(name)} options=${options} value=${filters[name]}
      onChoose=${(value) => setFilters({ [name]: value })} />
  `;
  return html`
    <div class="controls ${areShown[0] ? "unfolded" : ""}" role="search" ref=${bar}>
      <${Search} />
      <${Toggle} state=${areShown} style="fold">Filters<//>
      ${content.unit && html`<${Days} />`}
      ${content.groups.length > 0 && html`<${Groups} />`}
      ${content.bands.length > 0 && select("rating", ratings)}
      ${select("kind", kinds)}
      ${model.subjects.length > 1 && html`<${Subjects} />`}
    </div>
  `;
}

/** Each option is [value, text]. The browser must not restore a value of its own: the address decides. */
function Select({ id, label, options, value, onChoose, children }) {
  return html`
    <select id=${id} aria-label=${label} autocomplete="off" class=${value ? "set" : ""} value=${value}
      onChange=${(event) => onChoose(event.target.value)}>
      ${options.map(option)}${children}
    </select>
  `;
}

const option = ([value, text]) => html`<option key=${value} value=${value}>${text}</option>`;

function Search() {
  const { selection, setFilters } = usePage();
  const input = useRef(null);
  const timer = useRef(null);
  useLayoutEffect(() => {
    input.current.value = selection.filters.search;
  }, [selection.filters.search]);

  function apply() {
    clearTimeout(timer.current);
    const search = input.current?.value;
    if (search !== undefined) setFilters({ search }, { replace: Boolean(selection.filters.search && search) });
  }
  function applySoon() {
    clearTimeout(timer.current);
    timer.current = setTimeout(apply, TYPING_PAUSE_MS);
  }
  return html`
    <input id="search" type="search" ref=${input} autocomplete="off" aria-label="Search the reviews by whole words"
      placeholder='Search: word, "two words", wor*' onInput=${applySoon} onChange=${apply} />
  `;
}

function Days() {
  const { content, selection, setFilters } = usePage();
  const { from, to } = selection.filters;
  const [isChoosing, setIsChoosing] = useState(false);
  const periods = content.periods.map((period) => {
    const name = capitalised(periodName(period.from, content.unit));
    return [`${period.from}/${period.to}`, period.is_over ? name : `${name} (not over)`];
  });
  const options = [
    ["", "Any time"],
    ...content.recent.map((recent) => [`${recent.from}/${content.newest}`, `Newest ${recent.days} days`]),
    ["days", "Other days…"],
    ...periods.reverse(),
  ];
  const span = from || to ? `${from}/${to}` : "";
  const showsDays = isChoosing || !options.some(([value]) => value === span);
  function choose(value) {
    setIsChoosing(value === "days");
    if (value !== "days") setFilters({ from: value.split("/")[0], to: value.split("/")[1] ?? "" });
  }
  function changeDay(name, value) {
    setIsChoosing(true);
    setFilters({ [name]: value }, { replace: true });
  }
  const day = (name, label) => html`
    <input id=${name} type="date" aria-label=${label} autocomplete="off" max="9999-12-31"
      value=${selection.filters[name]} onChange=${(event) => changeDay(name, event.target.value)} />
  `;
  return html`
    <${Select} id="period" label="Period" options=${options} value=${showsDays ? "days" : span} onChoose=${choose} />
    ${showsDays && html`${day("from", "First day")}${day("to", "Last day")}`}
  `;
}

function Groups() {
  const { content, table, selection, setFilters } = usePage();
  const { group } = selection.filters;
  const largest = useMemo(() => table.groupNames.slice(0, MOST_LISTED_GROUPS).sort(new Intl.Collator().compare), []);
  const names = !group || largest.includes(group) ? largest : [group, ...largest];
  const options = [["", `Any ${content.by}`], ...names.map((name) => [name, name])];
  return html`<${Select} id="group" label=${content.by} options=${options} value=${group}
    onChoose=${(value) => setFilters({ group: value })} />`;
}

function Subjects() {
  const { model, selection, setFilters } = usePage();
  const optionGroup = (label, subjects) => {
    const sorted = [...subjects].sort((a, b) => a.name.localeCompare(b.name));
    const options = sorted.map((subject) => option([String(subject.number), subjectName(subject)]));
    return subjects.length > 0 && html`<optgroup key=${label} label=${label}>${options}</optgroup>`;
  };
  const phrasesOf = (kind) => model.phrases.filter((phrase) => phrase.kind === kind);
  return html`
    <${Select} id="topic" label="Topic" options=${[["", model.topics.length ? "Any topic" : "Any wording"]]}
      value=${String(selection.subject.number || "")}
      onChoose=${(value) => setFilters(onSubject(model.subjects[Number(value)]))}>
      ${optionGroup("Themes", model.themes)}
      ${optionGroup("Topics", model.topics)}
      ${KIND_NAMES.map((name, kind) => optionGroup(`Wording of ${name.toLowerCase()}`, phrasesOf(kind)))}
    <//>
  `;
}

/** Names the filters in force, on screen and on paper, and says how far the counts can be relied on. */
export function ActiveFilters() {
  const { content, table, selection, setFilters } = usePage();
  const line = useRef(null);
  const active = describeFilters(selection);
  function clear(filters) {
    focusOn(line.current, { preventScroll: true }); // The button is about to go.
    setFilters(filters);
  }
  const chip = ({ text, clear: filters }) => html`
    <button key=${text} type="button" class="chip" aria-label="Remove the filter ${text}"
      onClick=${() => clear(filters)}>
      <bdi>${text}</bdi>
    </button>
  `;
  const all = selection.isWhole ? counted(content.reviews, "review") : `a random sample of ${whole(table.held)}`;
  const clearAll = () => clear(NO_FILTERS);
  return html`
    <div id="active" ref=${line}>
      <strong role="status">${active.length > 0 && `${whole(selection.matchCount)} of ${all}`}</strong>
      ${active.map(chip)}
      ${active.length > 1 && html`<button type="button" class="link" onClick=${clearAll}>Clear all</button>`}
      <${Caveats} />
    </div>
  `;
}

function Caveats() {
  const { content, table, model, selection } = usePage();
  const unknown = `This report has no such ${selection.ignored.join(" or ")} as the address names, so that is left out.`;
  const sampled =
    `The page holds ${whole(table.held)} of the ${counted(content.reviews, "review")}. ` +
    (model.regrouped.size
      ? "Since you merged or deleted a topic, everything is counted in that sample alone until the next run."
      : "A search, days of your own and small groups are counted in that sample alone.");
  const corrected = `Counts include your corrections. The next run also applies them to similar ${content.piece}s.`;
  return html`
    ${selection.ignored.length > 0 && html`<p class="warning">${unknown}</p>`}
    ${!selection.isWhole && html`<p class="warning">${sampled}</p>`}
    ${model.isRecounted && html`<p class="note">${corrected}</p>`}
  `;
}
