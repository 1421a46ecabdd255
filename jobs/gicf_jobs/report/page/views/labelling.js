// The third view: labelling the random sample, one review at a time, by keyboard.

import { findReview } from "../data/reviews.js";
import { allLabels, withLabel } from "../data/work.js";
import { Card } from "./parts.js";
import { html, useLayoutEffect, useMemo, usePage, useRef, useState } from "./preact.js";
import { About, ReviewText } from "./quotes.js";

const NUMBERED = 9; // One for each digit but 0.
const FEWEST_LABELS = 30; // As in topics/to_label.py.
const IS_TOUCHED = matchMedia("(pointer: coarse)").matches; // There, a field with the focus brings up a keyboard.

export function Labelling() {
  const { content, table, model, work, changeWork, linkTo } = usePage();
  const sample = useMemo(() => content.editing.sample.filter((id) => findReview(table, id) !== undefined), []);
  const labels = allLabels(model, work);
  const firstUnlabelled = sample.findIndex((id) => !labels.has(id));
  const [place, setPlace] = useState(firstUnlabelled < 0 ? sample.length : firstUnlabelled);
  const done = sample.filter((id) => labels.has(id)).length;
  const id = sample[place];
  const step = (by) => setPlace(Math.max(0, Math.min(sample.length, place + by)));
  function accept(topics) {
    changeWork(withLabel(work, id, topics));
    step(1);
  }
  const note =
    "Tick each problem that the review complains of or asks about. " +
    `gicf learns from your labels, and from ${FEWEST_LABELS} on it corrects the shares. ` +
    "Go in order, and stop where you like. The filters do not apply here.";
  return html`
    <${Card} id="labelling" title="Label the random sample" note=${note}>
      <p class="progress">
        <progress max=${sample.length} value=${done} aria-label="Labelled"></progress>
        <span>${done} of ${sample.length} labelled</span>
        ${work.labels.length > 0 && html`<a href=${linkTo("save")}>Save them</a>`}
      </p>
      ${
        id === undefined
          ? html`<${End} firstUnlabelled=${firstUnlabelled} goTo=${setPlace} last=${sample.length - 1} />`
          : html`<${Question} id=${id} place=${place} label=${labels.get(id)} accept=${accept} step=${step} />`
      }
    <//>
  `;
}

function End({ firstUnlabelled, last, goTo }) {
  const button = useRef(null);
  useLayoutEffect(() => button.current.focus(), []);
  const isDone = firstUnlabelled < 0;
  return html`
    <p>${isDone ? "The whole sample is labelled." : "That was the last review, but you skipped some."}</p>
    <button type="button" ref=${button} data-first-focus onClick=${() => goTo(isDone ? last : firstUnlabelled)}>
      ${isDone ? "Back to the last review" : "Go to the first skipped one"}
    </button>
  `;
}

function Question({ id, place, label, accept, step }) {
  const { content, table, model } = usePage();
  const review = findReview(table, id);
  const suggested = model.raisedTopics(review);
  const start = label ?? suggested;
  const isFixed = content.editing.labelled_in_file.includes(id);
  // What has been ticked and typed, which holds only for the review that it was done on.
  const [draft, setDraft] = useState(null);
  const { ticked, added, typed } = draft?.id === id ? draft : { ticked: start, added: [], typed: "" };
  const change = (changes) => setDraft({ id, ticked, added, typed, ...changes });
  const input = useRef(null);
  useLayoutEffect(() => {
    if (!IS_TOUCHED) input.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [id]);

  const hasTyped = (topic) => topic.name.toLowerCase().includes(typed.trim().toLowerCase());
  const usual = [...new Set([...start, ...suggested, ...model.topics])].slice(0, Math.max(NUMBERED, start.length));
  const listed = typed ? model.topics.filter(hasTyped) : [...new Set([...usual, ...added])];
  function toggle(topic) {
    if (isFixed || !topic) return;
    const others = ticked.filter((each) => each !== topic);
    change({ ticked: ticked.includes(topic) ? others : [...others, topic], added: [...added, topic], typed: "" });
  }
  const confirm = (topics) => (isFixed ? step(1) : accept(topics));

  function onKeyDown(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.tagName === "BUTTON") return;
    if (/^[1-9]$/.test(key)) toggle(listed[key - 1]);
    else if (key === "Enter" && typed) toggle(listed[0]);
    else if (key === "Escape") change({ typed: "" });
    else if (typed) return;
    else if (key === "Enter") confirm(ticked);
    else if (key === "0") confirm([]);
    else if (key === "ArrowLeft" || key === "ArrowRight") step(key === "ArrowLeft" ? -1 : 1);
    else return;
    event.preventDefault();
    input.current.focus({ preventScroll: true });
  }
  const choice = (topic, number) => html`
    <label key=${topic.number} class="choice" title=${topic.description}>
      <input type="checkbox" checked=${ticked.includes(topic)} disabled=${isFixed} onChange=${() => toggle(topic)} />
      <kbd>${number < NUMBERED && number + 1}</kbd>
      <bdi>${topic.name}</bdi>
      ${suggested.includes(topic) && html`<small>suggested</small>`}
    </label>
  `;
  return html`
    <div class="pair" onKeyDown=${onKeyDown}>
      <div id="question" aria-live="polite">
        <h3>Review ${place + 1}${label && " (labelled)"}</h3>
        <${About} review=${review}><bdi class="id">${id}</bdi><//>
        <${ReviewText} review=${review} marks=${() => false} />
        ${isFixed && html`<p class="note">You labelled this one in to_label.csv. Change it there.</p>`}
      </div>
      <div class="answer">
        <input id="find-topic" ref=${input} data-first-focus=${IS_TOUCHED ? null : ""}
          autocomplete="off" aria-label="Find a topic"
          placeholder="Type to find any of the ${model.topics.length} topics" value=${typed}
          onInput=${(event) => change({ typed: event.target.value })} />
        <div role="group" aria-label="Topics">${listed.map(choice)}</div>
        ${!listed.length && html`<p class="note">No topic has that in its name.</p>`}
        <p class="buttons">
          <button type="button" class="primary" onClick=${() => confirm(ticked)}>Accept <kbd>Enter</kbd></button>
          <button type="button" onClick=${() => confirm([])}>None of them <kbd>0</kbd></button>
          <button type="button" onClick=${() => step(-1)}>Back <kbd>←</kbd></button>
          <button type="button" onClick=${() => step(1)}>Skip <kbd>→</kbd></button>
        </p>
      </div>
    </div>
  `;
}
