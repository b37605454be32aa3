// Usage: node build.js FOLDER
// Writes page.inc, the page up to its data as a C string, and licences.txt, the libraries' notices.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const folder = process.argv[2];

const { outputFiles, metafile } = buildSync({
  absWorkingDir: here,
  entryPoints: ["main.ts", "style.css"],
  outdir: "out",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: false,
  metafile: true,
});
const output = (extension) => outputFiles.find((file) => file.path.endsWith(extension)).text;

function notice(library) {
  const name = readdirSync(join(here, library)).find((file) => /^licen[cs]e/i.test(file));
  return `${library.split("/").pop()}\n\n${readFileSync(join(here, library, name), "utf8")}`;
}

const libraries = Object.values(metafile.outputs)
  .flatMap((file) => Object.entries(file.inputs))
  .filter(([, input]) => input.bytesInOutput)
  .flatMap(([path]) => path.match(/^.*node_modules\/[^/]+/) ?? []);
const licences = [...new Set(libraries)].sort().map(notice).join("\n\n");

// The policy allows this one script, no request of any kind, and no parsing of text as HTML.
const policy = [
  "default-src 'none'",
  `script-src 'sha256-${createHash("sha256").update(output(".js")).digest("base64")}'`,
  "style-src 'unsafe-inline'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>msleaks-bpf</title>
<link rel="icon" href="data:,">
<style>${output(".css")}</style>
<script type="module">${output(".js")}</script>
<script type="text/plain" id="licences">${licences}</script>
<body>
<noscript>This report needs JavaScript. It makes no network requests.</noscript>
<script type="text/plain" id="data">`;

function cString(text) {
  const octal = (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const pieces = Buffer.from(text)
    .toString("latin1")
    .match(/.{1,200}/gs);
  return pieces.map((piece) => `"${piece.replace(/[^ -~]|["?\\]/g, octal)}"\n`).join("");
}

// Several builds can run at once, and none may read half a file.
function publish(name, text) {
  const draft = join(folder, `${name}.${process.pid}`);
  writeFileSync(draft, text);
  renameSync(draft, join(folder, name));
}

mkdirSync(folder, { recursive: true });
publish("licences.txt", licences);
publish("page.inc", cString(page));
