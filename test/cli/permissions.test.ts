import { spawnSync } from "node:child_process";
import { chmodSync, cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, readFixture, tempFolder, writeFile } from "../helpers/files.ts";
import { POD } from "../helpers/follow.ts";

const NOBODY = 65534;
/** Root may read anything, so it runs the program as nobody. */
const USER = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

/** A copy of the program, and of Node if need be, where any user can reach it. */
function install(folder) {
  chmodSync(folder, 0o755);
  for (const path of ["bin/etcdscope.js", "dist/etcdscope.js", "dist/parts", "package.json"])
    cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  const isReachable = spawnSync(process.execPath, ["--version"], USER).status === 0;
  const node = isReachable ? process.execPath : join(folder, "node");
  if (!isReachable) cpSync(process.execPath, node);
  return [node, join(folder, "bin/etcdscope.js")];
}

test.each([
  ["the root of the pod logs", "report", (log) => join(log, "../../..")],
  ["the container's folder", "watch", dirname],
  ["the file", "report", (log) => log],
  ["the file", "watch", (log) => log],
])("when %s may not be read, %s gives a sudo command that can be pasted", (_, command, pick) => {
  const folder = tempFolder();
  const [node, script] = install(folder);
  const root = join(folder, "pod's logs");
  const closed = pick(writeFile(join(root, POD, "etcd/0.log"), readFixture("shapes/cri.log")));
  chmodSync(closed, 0);
  onTestFinished(() => chmodSync(closed, 0o755));

  const args = [script, command, "--pod-logs", root];
  const { status, stdout, stderr } = spawnSync(node, args, { ...USER, cwd: folder, encoding: "utf8" });
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  const [cause, pasted] = stderr.split("; run: sudo ");
  expect(cause).toBe(`etcdscope: ${closed}: permission denied`);
  const words = spawnSync("sh", ["-c", `printf '%s\\n' ${pasted}`], { encoding: "utf8" }).stdout;
  expect(words.trimEnd().split("\n")).toEqual([node, ...args]);
});
