// The controls that correct a topic or a clause where it is shown.

import { clauseText } from "../data/reviews.js";
import { Toggle } from "./parts.js";
import { html, usePage, useState } from "./preact.js";

const LONGEST_NAME = 200; // As in gicf_core/topics/catalogue.py.

/** A form that picks any topic but one. It needs a button, since the arrow keys change a list's value at each step. */
function TopicPicker({ except, label, action, onPick }) {
  const { model } = usePage();
  const others = model.topics.filter((topic) => topic !== except).sort((a, b) => a.name.localeCompare(b.name));
  function submit(event) {
    event.preventDefault();
    onPick(event.target.elements.target.value);
    event.target.reset();
  }
  if (!others.length) return null;
  return html`
    <form onSubmit=${submit}>
      <select name="target" required aria-label=${label}>
        <option value="">${label}…</option>
        ${others.map((topic) => html`<option key=${topic.key} value=${topic.key}>${topic.name}</option>`)}
      </select>
      <button>${action}</button>
    </form>
  `;
}

export function ClauseCorrector({ clause }) {
  const { table, model, correct } = usePage();
  const review = table.clauseReviews[clause];
  const topic = model.clauseTopics[clause] ? model.subjects[model.clauseTopics[clause]] : null;
  const moveTo = (target) =>
    correct({
      type: "move",
      review: table.ids[review],
      place: clause - table.clauseStarts[review],
      length: clauseText(table, clause).length,
      topic: topic?.key ?? null,
      target,
    });
  return html`
    <div class="corrector">
      <span class="note">${topic ? html`In <bdi>${topic.name}</bdi>` : "In no topic"}</span>
      ${topic && html`<button type="button" onClick=${() => moveTo(null)}>Not this</button>`}
      <${TopicPicker} except=${topic} label="Move to" action="Move" onPick=${moveTo} />
    </div>
  `;
}

export function TopicCorrector({ topic }) {
  const { model, correct } = usePage();
  const isOpen = useState(false);
  function rename(event) {
    event.preventDefault();
    const input = event.target.elements.name;
    const name = input.value.replace(/[\s\p{Cc}]+/gu, " ").trim();
    const isTaken = model.topics.some((each) => each !== topic && each.name.toLowerCase() === name.toLowerCase());
    input.setCustomValidity(isTaken ? "Another topic has this name. To join them, merge." : "");
    if (!input.reportValidity() || !name || name === topic.name) return;
    correct({ type: "rename", topic: topic.key, oldName: topic.name, name });
  }
  const remove = () => correct({ type: "delete", topic: topic.key });
  const merge = (target) => correct({ type: "merge", topic: topic.key, target });
  return html`
    <${Toggle} state=${isOpen} style="more">Rename, merge or delete<//>
    ${
      isOpen[0] &&
      html`
        <div class="corrector">
          <form onSubmit=${rename}>
            <input key=${topic.name} name="name" aria-label="Name" required maxlength=${LONGEST_NAME} autocomplete="off"
              defaultValue=${topic.name} onInput=${(event) => event.target.setCustomValidity("")} />
            <button>Rename</button>
          </form>
          <${TopicPicker} except=${topic} label="Merge into" action="Merge" onPick=${merge} />
          ${model.topics.length > 1 && html`<button type="button" onClick=${remove}>Delete</button>`}
        </div>
      `
    }
  `;
}
