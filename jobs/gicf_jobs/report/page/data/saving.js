// The files that `--topics` and `--labels` take, and the command that takes them.

import { asCsv } from "./csv.js";
import { clauseText } from "./reviews.js";
import { correctedTopicsFile } from "./topics_file.js";
import { fromBase64 } from "./unpacking.js";
import { allLabels, ownLabels } from "./work.js";

/** Returns the `files` to save, each with its `name` and `content`, and the `command` to run on them. */
export function filesToSave(model, work) {
  const { editing } = model.table.content;
  const withText = (move) => ({ ...move, text: clauseText(model.table, model.movedClause(move)) });
  const corrections = model.applied.map((each) => (each.type === "move" ? withText(each) : each));

  const weights = editing.weights && {
    name: `topics-${digest(editing.weights)}.safetensors`,
    content: fromBase64(editing.weights),
  };
  const topics = named("topics", "yaml", correctedTopicsFile(editing, corrections, weights?.name));
  const labels = ownLabels(model, work).length ? named("labels", "csv", labelsFile(model, work)) : null;
  const options = `--topics ~/Downloads/${topics.name}${labels ? ` --labels ~/Downloads/${labels.name}` : ""}`;
  return {
    files: [topics, labels, weights].filter(Boolean),
    command: `${editing.topics_command} ${options} && ${editing.report_command}`,
  };
}

/** A new `--labels` replaces the last one, so the file has the earlier labels too. to_label.csv keeps its own. */
function labelsFile(model, work) {
  const inFile = model.table.content.editing.labelled_in_file;
  const labels = [...allLabels(model, work)].filter(([id]) => !inFile.includes(id));
  const rows = labels.map(([id, topics]) => [id, topics.map((topic) => topic.key).join("; ") || "none"]);
  return asCsv([["review_id", "problems"], ...rows]);
}

/** Names a file by its content. A browser renames a download whose name is taken, and the command would miss it. */
function named(stem, extension, content) {
  return { name: `${stem}-${digest(content)}.${extension}`, content };
}

function digest(text) {
  let hash = 0;
  for (const char of text) hash = (Math.imul(hash, 31) + char.codePointAt(0)) >>> 0;
  return hash.toString(36);
}
