// Bundles each src/NAME/main.tsx into NAME.js and NAME.css, and writes them all as C++ for the program to embed.
// Usage: node build.mjs FOLDER
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { build } from "esbuild";

const web = import.meta.dirname;
const [, , given] = process.argv;
if (!given) throw new Error("usage: node build.mjs FOLDER");
const folder = resolve(given);

/** @param {string} page */
const entryOf = (page) => join(web, "src", page, "main.tsx");

/** @param {Iterable<string>} packages */
function noticesOf(packages) {
  const notices = [...packages].sort().map((name) => {
    const home = join(web, "node_modules", name);
    const { version } = JSON.parse(readFileSync(join(home, "package.json"), "utf8"));
    const file = readdirSync(home).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file) throw new Error(`${name} has no licence file, so it cannot be bundled`);
    return `${name} ${version}\n\n${readFileSync(join(home, file), "utf8").trim()}\n`;
  });
  return ["upriver's pages include the following software.\n", ...notices].join("\n----\n\n");
}

/** @param {string} text */
function cppString(text) {
  const escaped = Buffer.from(text)
    .toString("latin1")
    .replace(/[^ -~]|["\\?]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `{"${escaped}", ${Buffer.byteLength(text)}}`;
}

/** @type {Map<string, string>} */
const assets = new Map();
/** @type {Set<string>} */
const allPackages = new Set();
for (const page of readdirSync(join(web, "src")).filter((name) => existsSync(entryOf(name)))) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: web,
    entryPoints: { [page]: entryOf(page) },
    outdir: folder,
    bundle: true,
    minify: true,
    format: "iife",
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap(
      (path) => path.match(/(?<=^node_modules\/)(?:@[^/]+\/)?[^/]+/) ?? [],
    ),
  );
  for (const name of packages) allPackages.add(name);
  for (const { path, text } of outputFiles) {
    // A report travels alone, so each script carries the notices of what it holds.
    const notices = path.endsWith(".js") ? `/*!\n${noticesOf(packages).replaceAll("*/", "* /")}*/\n` : "";
    assets.set(basename(path), notices + text);
  }
}
assets.set("notices.txt", noticesOf(allPackages));

mkdirSync(folder, { recursive: true });
for (const [name, text] of assets) writeFileSync(join(folder, name), text);
const cases = [...assets].map(([name, text]) => `  if (name == "${name}") return ${cppString(text)};\n`);
writeFileSync(
  join(folder, "web_assets.cc"),
  `#include "render/web_assets.h"\n\nstd::string_view upriver::WebAsset(std::string_view name) {\n${cases.join("")}  return {};\n}\n`,
);
