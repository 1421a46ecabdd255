// The page's state, which is its address and the user's work, and the frame round the four views.

import { readAddress, writeAddress } from "../data/filters.js";
import { Model } from "../data/model.js";
import { Selection } from "../data/selection.js";
import { counted, daysName, describeFilters, whole } from "../data/wording.js";
import { allLabels, isWorkOfSameFile, keepWork, loadWork, withCorrection, withoutCorrection } from "../data/work.js";
import { ActiveFilters, Controls } from "./controls.js";
import { useFocusKeeper } from "./focus.js";
import { Labelling } from "./labelling.js";
import { Overview } from "./overview.js";
import { html, PageContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "./preact.js";
import { Reviews } from "./reviews.js";
import { describeCorrection, Saving } from "./saving.js";

const NOT_KEPT = "This browser will not keep your work. Save it before you leave.";
const OTHER_VIEWS = { reviews: Reviews, label: Labelling, save: Saving };

export function App({ table }) {
  const { editing } = table.content;
  const [address, goTo] = useAddress();
  const [work, setWork] = useState(() => loadWork(table));
  const [isKept, setIsKept] = useState(true);
  const [latest, setLatest] = useState(null);
  const model = useMemo(() => new Model(table, work.corrections), [work.corrections]);
  const selection = useMemo(() => new Selection(model, address.filters), [model, JSON.stringify(address.filters)]);
  const view = editing || address.view === "reviews" ? address.view : "overview";
  useFocusKeeper(view, work, latest);

  useEffect(() => {
    const takeOtherTabsWork = () => isWorkOfSameFile(editing) && setWork(loadWork(table));
    addEventListener("storage", takeOtherTabsWork);
    return () => removeEventListener("storage", takeOtherTabsWork);
  }, []);
  useEffect(() => {
    const filters = describeFilters(selection).map((filter) => filter.text);
    document.title = ["What reviewers say", table.content.source, ...filters].join(" · ");
  }, [selection]);

  function changeWork(changed) {
    setWork(changed);
    setIsKept(keepWork(editing, changed));
    setLatest(null);
  }
  const page = {
    content: table.content,
    table,
    model,
    selection,
    work,
    changeWork,
    correct(correction) {
      changeWork(withCorrection(work, correction));
      setLatest(correction);
    },
    linkTo: (target, changes = {}) => writeAddress(target, { ...selection.filters, ...changes }),
    setFilters(changes, options) {
      const now = readAddress(location.hash);
      goTo(writeAddress(now.view, { ...now.filters, ...changes }), options);
    },
  };

  // While hidden, the overview stays as it was, so that Back finds each opened problem and the focus where they were.
  const overview = useRef(null);
  if (view === "overview") overview.current = html`<${PageContext.Provider} value=${page}><${Overview} /><//>`;
  const close = () => setLatest(null);
  const isFiltered = view === "overview" || view === "reviews";
  return html`
    <${PageContext.Provider} value=${page}>
      <${Masthead} page=${page} view=${view} />
      ${isFiltered && html`<${Controls} />`}
      <main>
        ${!isKept && html`<p class="warning" role="alert">${NOT_KEPT}</p>`}
        ${isFiltered && html`<${ActiveFilters} />`}
        <div key="overview" class="view" id="overview-view" hidden=${view !== "overview"}>${overview.current}</div>
        ${view !== "overview" && html`<div key=${view} class="view" id="${view}-view"><${OTHER_VIEWS[view]} /></div>`}
        <div key="latest" class="latest" role="status">
          ${latest && isFiltered && html`<${LatestCorrection} page=${page} correction=${latest} close=${close} />`}
        </div>
      </main>
    <//>
  `;
}

/** Returns the address, and a function that goes to another. With `replace`, Back skips the one that is left. */
function useAddress() {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = () => setHash(location.hash);
    history.scrollRestoration = "manual";
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  function goTo(target, { replace = false } = {}) {
    if (replace) location.replace(target);
    else location.hash = target;
    setHash(location.hash);
  }
  return [readAddress(hash), goTo];
}

function Masthead({ page, view }) {
  const { content, model, selection, work, linkTo } = page;
  const tabs = [
    ["overview", "Overview"],
    ["reviews", "Reviews", whole(selection.matchCount)],
  ];
  if (content.editing) {
    const labels = allLabels(model, work);
    const { sample } = content.editing;
    const unsaved = model.applied.filter((each) => !each.isSaved).length + (work.areLabelsSaved ? 0 : 1);
    if (sample.length)
      tabs.push(["label", "Label", `${sample.filter((id) => labels.has(id)).length}/${sample.length}`]);
    tabs.push(["save", "Save", unsaved ? `${unsaved} new` : ""]);
  }
  const dates = content.unit ? `, ${daysName(content.oldest, content.newest)}` : "";
  return html`
    <header>
      <div>
        <h1>What reviewers say</h1>
        <p id="source"><bdi>${content.source}</bdi>: ${counted(content.reviews, "review")}${dates}</p>
      </div>
      <nav aria-label="Views">
        ${tabs.map(
          ([name, title, figure]) => html`
            <a key=${name} id="${name}-tab" href=${linkTo(name)} aria-current=${name === view ? "page" : null}>
              ${title} ${figure && html`<small>${figure}</small>`}
            </a>
          `,
        )}
      </nav>
    </header>
  `;
}

function LatestCorrection({ page, correction, close }) {
  return html`
    <span>${describeCorrection(page.model, correction)}</span>
    <button type="button" onClick=${() => page.changeWork(withoutCorrection(page.work, correction))}>Undo</button>
    <a href=${page.linkTo("save")}>Save</a>
    <button type="button" aria-label="Close this message" onClick=${close}>×</button>
  `;
}
