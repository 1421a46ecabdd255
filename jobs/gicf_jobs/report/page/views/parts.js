// Small parts that several views share.

import { onSubject } from "../data/filters.js";
import { KINDS } from "../data/reviews.js";
import { counted, whole } from "../data/wording.js";
import { focusOn } from "./focus.js";
import { drawAtOnce, html, useLayoutEffect, usePage, useRef, useState } from "./preact.js";

export function Card({ id, title, note, children }) {
  return html`
    <section id=${id} class="card" aria-labelledby="${id}-title">
      <h2 id="${id}-title">${title}</h2>
      ${note && html`<p class="note">${note}</p>`}
      ${children}
    </section>
  `;
}

/** A count that opens onto its reviews: those of a subject and kind that the filters, and any `more`, leave. */
export function Count({ count, subject, kind, more, children }) {
  const { linkTo } = usePage();
  const text = children ?? counted(count, "review");
  if (!count) return html`<span>${text}</span>`;
  const filters = { ...onSubject(subject), kind: kind ? KINDS[kind] : "", ...more };
  return html`<a class="count" data-count=${count} href=${linkTo("reviews", filters)}>${text}</a>`;
}

/**
 * The `first` items, and a button that shows more and takes the focus to them. `draw` returns one element with a key.
 * For a list that is costly to make, `items` may be a function that returns at most so many. On paper, where
 * there is no button, at least `printed` items are shown.
 */
export function Paged({ items, draw, first, empty, printed = 0 }) {
  const [asked, setAsked] = useState(0);
  const isPrinting = useIsPrinting(printed > 0);
  const list = useRef(null);
  const firstAdded = useRef(null);
  useLayoutEffect(() => {
    const added = list.current?.children[firstAdded.current];
    if (added) focusOn(added);
  }, [asked]);

  const most = Math.max(asked, first, isPrinting ? printed : 0);
  const isCounted = Array.isArray(items);
  const known = isCounted ? items : items(most + 1);
  if (!known.length) return empty ? html`<p class="note">${empty}</p>` : null;
  function showMore() {
    firstAdded.current = most;
    setAsked(2 * most + first);
  }
  const left = known.length - most;
  const label = isCounted ? `Show more (${whole(left)} left)` : "Show more";
  return html`
    <ul class="list" ref=${list}>${known.slice(0, most).map(draw)}</ul>
    ${left > 0 && html`<button type="button" class="more" onClick=${showMore}>${label}</button>`}
    ${left > 0 && isCounted && html`<p class="note printed">And ${whole(left)} more.</p>`}
  `;
}

function useIsPrinting(isWanted) {
  const [isPrinting, setIsPrinting] = useState(false);
  useLayoutEffect(() => {
    if (!isWanted) return;
    const listening = new AbortController();
    addEventListener("beforeprint", () => drawAtOnce(() => setIsPrinting(true)), { signal: listening.signal });
    addEventListener("afterprint", () => setIsPrinting(false), { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return isPrinting;
}

/** A button that opens and closes something. `state` is what `useState(false)` returned. */
export function Toggle({ state: [isOpen, setIsOpen], style = "link", children }) {
  const toggle = () => setIsOpen(!isOpen);
  return html`<button type="button" class=${style} aria-expanded=${isOpen} onClick=${toggle}>${children}</button>`;
}

export function download({ name, content }) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A button in a card's corner, after any `children`, that saves the file which `make` returns. */
export function Export({ make, what, children }) {
  return html`
    <div class="corner">
      ${children}
      <button type="button" class="more" onClick=${() => download(make())}>Export ${what}</button>
    </div>
  `;
}

/** A table that scrolls sideways where the screen is too narrow, by keyboard too. */
export function WideTable({ label, children }) {
  return html`<div class="scrolls" role="group" aria-label=${label} tabindex="0"><table>${children}</table></div>`;
}

/** Says, beside a list, what in it comes from the page's sample. */
export function SampleNote() {
  const { table, selection } = usePage();
  if (!table.isSample) return null;
  const sample = `a random sample of ${counted(table.held, "review")}`;
  const text = selection.isWhole ? `Counts cover every review. Quotes are from ${sample}.` : `Counted in ${sample}.`;
  return html`<p class="note sample">${text}</p>`;
}
