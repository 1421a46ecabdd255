// The fourth view: the user's corrections, and the button that saves them for the next run.

import { clauseText } from "../data/reviews.js";
import { filesToSave } from "../data/saving.js";
import { counted } from "../data/wording.js";
import { asSaved, ownLabels, withoutCorrection } from "../data/work.js";
import { Card, download } from "./parts.js";
import { html, useMemo, usePage, useState } from "./preact.js";

const QUOTED_CHARS = 80;

export function describeCorrection(model, correction) {
  const nameOf = (key) => `“${model.subjects.find((each) => each.type === "topic" && each.key === key).name}”`;
  const { type, topic, target } = correction;
  if (type === "rename") return `Renamed “${correction.oldName}” to “${correction.name}”.`;
  if (type === "merge") return `Merged ${nameOf(topic)} into ${nameOf(target)}.`;
  if (type === "delete") return `Deleted ${nameOf(topic)}.`;
  const chars = [...clauseText(model.table, model.movedClause(correction))];
  const quote = `“${chars.slice(0, QUOTED_CHARS).join("")}${chars.length > QUOTED_CHARS ? "…" : ""}”`;
  return target ? `Moved ${quote} to ${nameOf(target)}.` : `Took ${quote} out of ${nameOf(topic)}.`;
}

export function Saving() {
  const { model, work, changeWork } = usePage();
  const labelled = ownLabels(model, work).length;
  const hasWork = model.applied.length > 0 || labelled > 0;
  const { files, command } = useMemo(() => filesToSave(model, work), [work]);
  const [savedCommand, setSavedCommand] = useState(null);
  function save() {
    for (const file of files) download(file);
    changeWork(asSaved(work));
    setSavedCommand(command);
  }
  const draw = (correction, place) => html`
    <li key=${place} class="correction">
      <span>${describeCorrection(model, correction)}</span>
      <button type="button" class="link" onClick=${() => changeWork(withoutCorrection(work, correction))}>Undo</button>
    </li>
  `;
  const note = hasWork
    ? "This browser keeps your work. gicf takes it in once you save the files and run the command."
    : "There is nothing to save yet. Open a problem to rename, merge or delete it, press Correct under a quote, " +
      "or label the sample.";
  return html`
    <${Card} id="saving" title="Your corrections" note=${note}>
      <ul class="list">
        ${model.applied.map(draw)}
        ${labelled > 0 && html`<li class="correction">Labelled ${counted(labelled, "review")}.</li>`}
      </ul>
      ${
        hasWork &&
        html`
          <p class="buttons">
            <button type="button" id="save" class="primary" data-first-focus onClick=${save}>
              Save ${counted(files.length, "file")}
            </button>
          </p>
        `
      }
      <div role="status">
        ${hasWork && savedCommand === command && html`<${Command} files=${files} command=${command} />`}
      </div>
    <//>
  `;
}

function Command({ files, command }) {
  const [isCopied, setIsCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(command).then(() => setIsCopied(true));
  return html`
    <p>Saved ${files.map((file) => file.name).join(" and ")}. Run this, and then reload the page:</p>
    <pre id="command">${command}</pre>
    ${navigator.clipboard && html`<button type="button" onClick=${copy}>${isCopied ? "Copied" : "Copy"}</button>`}
    <p class="note">
      Change ~/Downloads if your browser saves elsewhere. It may ask before it saves a second file. After this,
      your usual gicf run goes on from your corrections.
    </p>
  `;
}
