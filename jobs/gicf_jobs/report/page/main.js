// Opens the page: unpacks the reviews, and hands them to the views.

import { readReviews } from "./data/reviews.js";
import { unpack } from "./data/unpacking.js";
import { App } from "./views/app.js";
import { html, render } from "./views/preact.js";

async function open() {
  const embedded = (id) => document.getElementById(id).textContent;
  const content = JSON.parse(embedded("content"));
  const [columns, clauses, words] = await Promise.all(["columns", "clauses", "words"].map(embedded).map(unpack));
  const table = readReviews(content, JSON.parse(new TextDecoder().decode(columns)), clauses, words);
  document.getElementById("opening").remove();
  render(html`<${App} table=${table} />`, document.getElementById("page"));
}

open();
