import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { countBy } from "es-toolkit";
import { expect, test } from "vitest";
import { ROOT } from "./helpers/files.ts";

const SRC = join(ROOT, "src");
/** A folder imports only from those of a lower rank. */
const RANKS = {
  text: 0,
  sources: 1,
  parse: 2,
  probes: 3,
  store: 4,
  cluster: 5,
  diagnose: 6,
  advice: 7,
  playback: 8,
  wording: 9,
  ui: 10,
  report: 10,
  cli: 11,
};
const PURE = ["parse", "store", "cluster", "diagnose", "advice"];

const files = readdirSync(SRC, { recursive: true })
  .filter((path) => /\.tsx?$/.test(path))
  .map((path) => {
    const code = readFileSync(join(SRC, path), "utf8");
    const imports = [...code.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) => name);
    return { path, folder: path.split("/")[0], code: code.replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*/gm, ""), imports };
  });

test("imports run one way", () => {
  const upstream = files.flatMap(({ path, folder, imports }) =>
    imports
      .filter((name) => name.startsWith("."))
      .map((name) => relative(SRC, join(SRC, dirname(path), name)).split("/")[0])
      .filter((target) => target !== folder && target !== ".." && !(RANKS[target] < RANKS[folder]))
      .map((target) => `${path} imports from ${target}`),
  );
  expect(upstream).toEqual([]);
});

test("no file imports itself through others", () => {
  const importsOf = new Map(
    files.map(({ path, imports }) => [
      path,
      imports.filter((name) => name.startsWith(".")).map((name) => join(dirname(path), name)),
    ]),
  );
  const cleared = new Set();
  function visit(path, trail) {
    if (cleared.has(path)) return;
    expect(trail, `a circle through ${path}`).not.toContain(path);
    for (const next of importsOf.get(path) ?? []) visit(next, [...trail, path]);
    cleared.add(path);
  }
  for (const path of importsOf.keys()) visit(path, []);
});

test("no folder outside ui has more than 13 loose files", () => {
  const counts = countBy(
    files.filter(({ folder }) => folder !== "ui"),
    ({ path }) => dirname(path),
  );
  expect(Object.entries(counts).filter(([, count]) => count > 13)).toEqual([]);
});

test("parse, store, cluster, diagnose and advice know nothing of React, files or the wall clock", () => {
  const impure = files.filter(
    ({ folder, code, imports }) =>
      PURE.includes(folder) &&
      (/Date\.now|performance\.now|new Date\(\)/.test(code) ||
        imports.some((name) => /^(?:react|ink|node:)/.test(name))),
  );
  expect(impure.map(({ path }) => path)).toEqual([]);
});

test("only cli touches the process", () => {
  expect(
    files.filter(({ folder, code }) => folder !== "cli" && /\bprocess\.[a-z]/.test(code)).map(({ path }) => path),
  ).toEqual([]);
});
