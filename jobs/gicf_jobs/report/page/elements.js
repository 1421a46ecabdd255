"use strict";
// Building blocks. Text reaches the page only as text nodes, never as markup.

const $ = (selector) => document.querySelector(selector);
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, total = 1, digits = 0) => (total ? `${((100 * part) / total).toFixed(digits)}%` : "–");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (name === "onclick") node.onclick = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (text) => html("p", { class: "note" }, text);

function literally(text) {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/['’]/g, "['’]");
}

function highlighted(text, words) {
  if (!words) return [text];
  const parts = text.split(new RegExp(`(${literally(words)})`, "iu"));
  return parts.map((part, index) => (index % 2 ? html("mark", {}, part) : part));
}

// The first items, and a button that adds more.
function paged(items, draw, first, empty) {
  const list = html("div");
  const more = html("button", { class: "more", type: "button", onclick: () => add(2 * first) });
  function add(count) {
    list.append(...items.slice(list.children.length, list.children.length + count).map(draw));
    more.hidden = list.children.length >= items.length;
    more.textContent = `Show more (${whole(items.length - list.children.length)} left)`;
  }
  add(first);
  return items.length ? html("div", {}, list, more) : note(empty);
}

// A spreadsheet runs a cell that starts with one of these signs as a formula; an apostrophe keeps it text.
function csvCell(value) {
  if (typeof value === "number") return String(value);
  const text = String(value ?? "");
  const safe = /^[\s\p{C}]*[=+\-@＝＋－＠]|^[\t\r\n]/u.test(text) ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}

function downloadCsv(name, rows) {
  // Without the byte-order mark, Excel takes UTF-8 for the system's code page.
  const text = `\ufeff${rows.map((row) => row.map(csvCell).join(",")).join("\r\n")}\r\n`;
  const url = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}
