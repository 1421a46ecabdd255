// CSV that a spreadsheet opens as UTF-8, and in which it runs no cell as a formula.

const FORMULA = /^[\s\p{C}]*[=+\-@＝＋－＠]|^[\t\r\n]/u;
// A spreadsheet that takes ";" for the separator starts a new cell there.
const FORMULA_AFTER_SEMICOLON = /;(?=[\s"]*[=+\-@＝＋－＠][\s=+\-@]*[\p{L}\p{N}("'])/gu;

function cell(value) {
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = String(value ?? "").replace(FORMULA_AFTER_SEMICOLON, ";'");
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

export function asCsv(rows) {
  // Without the byte-order mark, Excel takes UTF-8 for the system's code page.
  return `\ufeff${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`;
}
