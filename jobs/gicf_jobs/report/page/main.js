// Opens the page: unpacks the reviews, and hands them to the views.

import { readReviews } from "./data/reviews.js";
import { unpack } from "./data/unpacking.js";
import { App } from "./views/app.js";
import { html, render } from "./views/preact.js";

async function open() {
  const embedded = (id) => document.getElementById(id).textContent;
  const content = JSON.parse(embedded("content"));
  const [columns, words] = await Promise.all([unpack(embedded("columns")), unpack(embedded("words"))]);
  const table = readReviews(content, JSON.parse(new TextDecoder().decode(columns)), words);
  document.getElementById("opening").remove();
  render(html`<${App} table=${table} />`, document.getElementById("page"));
}

open();
