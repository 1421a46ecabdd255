// How far to trust the page: what it counts, and how well the model has been measured to do.

import { counted, percent } from "../data/wording.js";
import { Card, WideTable } from "./parts.js";
import { html, usePage } from "./preact.js";

const FIGURE_NAMES = { accuracy: "Accuracy", balanced_accuracy: "Balanced accuracy", auc: "AUC", macro_f1: "Macro-F1" };
const ROLE_NAMES = { validation: "Reviews held out of training", test: "Test reviews" };

/** Returns each set that the model was measured on, as its title and its figures. */
function measuredSets({ quality, agreement }) {
  const sets = quality.sets.map(({ role, figures }) => [
    ROLE_NAMES[role] ?? `Labelled sentences: ${role.replace("sentences.", "")}`,
    figures,
  ]);
  const sides = Object.values(agreement);
  if (sides.length) {
    const sum = (of) => sides.reduce((total, side) => total + of(side), 0);
    const figures = { accuracy: [sum(([right]) => right) / sum(([, all]) => all)] };
    if (sides.length === 2) figures.balanced_accuracy = [sum(([right, all]) => right / all) / 2];
    sets.push(["All these reviews (it may have trained on them)", figures]);
  }
  return sets;
}

export function Quality() {
  const { content } = usePage();
  const sets = measuredSets(content);
  const names = Object.keys(FIGURE_NAMES).filter((name) => sets.some(([, figures]) => figures[name]));
  const headings = ["Measured on", ...names.map((name) => FIGURE_NAMES[name])];
  const range = (low, high) => html`<small>likely ${percent(low)} to ${percent(high)}</small>`;
  const cell = ([value = Number.NaN, low, high] = []) =>
    html`<td>${percent(value)} ${typeof low === "number" && range(low, high)}</td>`;
  const row = ([title, figures]) =>
    html`<tr><th scope="row">${title}</th>${names.map((name) => cell(figures[name]))}</tr>`;
  const otherModels = content.model_ids.filter((id) => id !== content.quality.model_id);
  const note = [
    `A model that learned from ratings judged every ${content.piece}, and some of its judgements are wrong.`,
    "On reviews, it is right when its mean score takes the rating’s side.",
    !content.quality.sets.some(({ role }) => role.startsWith("sentences.")) &&
      "It has not been measured on labelled sentences.",
    content.topics && `${percent(content.topics.assigned_share, 0)} of all complaints and requests have a topic.`,
    content.copies > 0 && `Copies of a long review count once, which sets aside ${counted(content.copies, "review")}.`,
  ];
  return html`
    <${Card} id="quality" title="How far to trust this" note=${note.filter(Boolean).join(" ")}>
      ${
        sets.length > 0 &&
        html`
          <${WideTable} label="The model’s measurements">
            <thead><tr>${headings.map((text) => html`<th scope="col">${text}</th>`)}</tr></thead>
            <tbody>${sets.map(row)}</tbody>
          <//>
        `
      }
      <p class="note">
        Model ${content.quality.model_id}.
        ${otherModels.length > 0 && ` The table also holds scores by ${otherModels.join(", ")}.`}
      </p>
    <//>
  `;
}
