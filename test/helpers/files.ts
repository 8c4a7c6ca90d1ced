import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export const fixture = (path) => join(ROOT, "fixtures", path);

export function readFixture(path) {
  const bytes = readFileSync(fixture(path));
  return path.endsWith(".gz") ? gunzipSync(bytes) : bytes;
}

/** A folder that is removed when the test ends. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "etcdscope-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFile(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export function folderWith(files) {
  const root = tempFolder();
  for (const [name, content] of Object.entries(files)) writeFile(join(root, name), content);
  return root;
}
