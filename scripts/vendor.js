// Bundles the libraries of the report's page, with their licences, at the versions in package.json: npm run vendor

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const FOLDER = "jobs/gicf_jobs/report/page/vendor";
const ENTRY = `
import htm from "htm";
import { createContext, h, options, render } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { isMap, isScalar, isSeq, parseDocument } from "yaml";
globalThis.libraries = {
  preact: {
    html: htm.bind(h), createContext, options, render,
    useContext, useEffect, useLayoutEffect, useMemo, useRef, useState,
  },
  yaml: { isMap, isScalar, isSeq, parseDocument },
};
`;

buildSync({
  stdin: { contents: ENTRY, resolveDir: "." },
  bundle: true,
  minify: true,
  target: "es2022",
  outfile: `${FOLDER}/libraries.js`,
  banner: { js: "// Made by `npm run vendor`. The licences are in LICENSES.txt." },
});

const licences = ["htm", "preact", "yaml"].map((name) => {
  const { version } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
  return `${name} ${version}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim()}\n`;
});
writeFileSync(`${FOLDER}/LICENSES.txt`, licences.join("\n\n"));
