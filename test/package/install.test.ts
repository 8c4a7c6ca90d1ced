import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { version } from "../../package.json";
import { fixture, ROOT, tempFolder, writeFile } from "../helpers/files.ts";

// `npm run` hands its own settings and tools down, which would hide one that an install lacks.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":"),
};
const runIn = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

/** What a clone would hold, with the changes that are not committed yet. */
function copyOfCheckout() {
  const folder = join(tempFolder(), "etcdscope");
  const files = runIn(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  return folder;
}

function expectWorks(program) {
  const elsewhere = tempFolder();
  expect(runIn(elsewhere, program, "--version")).toBe(`${version}\n`);
  expect(runIn(elsewhere, program, "demo", "--speed", "max")).toContain("WARNING: resource limit");
  const report = JSON.parse(runIn(elsewhere, program, "report", "--json", fixture("faults/partition-leader")));
  expect(report.verdict.cause).toBe("partition");
}

test("the tarball holds only what runs, and works once installed", () => {
  const checkout = copyOfCheckout();
  runIn(checkout, "npm", "ci");
  const [{ filename, files }] = JSON.parse(runIn(checkout, "npm", "pack", "--json", "--silent"));
  const kinds = new Set(
    files.map(({ path }) =>
      path.replace(/^dist\/parts\/[\w-]+\.js$/, "dist/parts/*.js").replace(/^docs\/[\w-]+\.md$/, "docs/*.md"),
    ),
  );
  expect([...kinds].sort()).toEqual([
    "CHANGELOG.md",
    "README.md",
    "bin/etcdscope.js",
    "dist/THIRD-PARTY-LICENSES.txt",
    "dist/etcdscope.js",
    "dist/parts/*.js",
    "docs/*.md",
    "package.json",
  ]);

  const prefix = tempFolder();
  runIn(checkout, "npm", "install", "--global", "--offline", "--prefix", prefix, `./${filename}`);
  expectWorks(join(prefix, "bin/etcdscope"));
  const licences = readFileSync(join(prefix, "lib/node_modules/etcdscope/dist/THIRD-PARTY-LICENSES.txt"), "utf8");
  for (const name of ["ink", "react", "zod", "chokidar", "asciichart"])
    expect(licences).toMatch(new RegExp(`^${name} \\d`, "m"));
});

function gitUrlOfCheckout() {
  const checkout = copyOfCheckout();
  runIn(checkout, "git", "init", "--quiet");
  runIn(checkout, "git", "add", ".");
  runIn(
    checkout,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.invalid",
    "-c",
    "commit.gpgsign=false",
    "commit",
    "--quiet",
    "-m",
    "test",
  );
  return `git+file://${checkout}`;
}

test("a global install from a git URL builds it, and it works", () => {
  const prefix = tempFolder();
  runIn(tempFolder(), "npm", "install", "--global", "--prefix", prefix, gitUrlOfCheckout());
  expectWorks(join(prefix, "bin/etcdscope"));
});

test("an install from a git URL into a project builds it, and it works", () => {
  const project = join(tempFolder(), "project");
  mkdirSync(project);
  writeFile(join(project, "package.json"), '{ "private": true }');
  runIn(project, "npm", "install", gitUrlOfCheckout());
  expectWorks(join(project, "node_modules/.bin/etcdscope"));
});
