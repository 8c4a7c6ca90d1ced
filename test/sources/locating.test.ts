import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { constants, gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { localFiles } from "../../src/sources/files/local-files.ts";
import { folderWith, tempFolder } from "../helpers/files.ts";
import { numbered, POD, range, readOnce } from "../helpers/follow.ts";

const UNWANTED = numbered(900, 910);

async function expectOneStream(what, last) {
  const { numbers, streams } = await readOnce(what);
  expect(numbers).toEqual(range(1, last));
  expect(streams.size).toBe(1);
}

test("pod logs: only the control plane's etcd container is read", async () => {
  const podLogs = folderWith({
    [`${POD}/etcd/0.log`]: numbered(1, 3),
    [`${POD}/etcd-metrics/0.log`]: UNWANTED,
    "kube-system_kube-apiserver-cp1_1f/kube-apiserver/0.log": UNWANTED,
    "shop_etcd-0_2f/etcd/0.log": UNWANTED,
  });
  await expectOneStream({ podLogs }, 3);
});

test("must-gather: the previous log, then the current one, and no sibling container's", async () => {
  const pod = "namespaces/openshift-etcd/pods/etcd-cp1";
  const root = folderWith({
    [`${pod}/etcd/etcd/logs/current.log`]: numbered(6, 9),
    [`${pod}/etcd/etcd/logs/previous.log`]: numbered(1, 5),
    [`${pod}/etcd-metrics/etcd-metrics/logs/current.log`]: UNWANTED,
  });
  await expectOneStream({ paths: [root] }, 9);
});

test("kind export logs: a log that is there twice is read once", async () => {
  const root = folderWith({
    [`cp1/pods/${POD}/etcd/0.log`]: numbered(1, 9),
    "cp1/containers/etcd-cp1_kube-system_etcd-0123456789abcdef.log": numbered(1, 8),
    "cp1/kubelet.log": UNWANTED,
  });
  await expectOneStream({ paths: [root] }, 9);
});

test.each([
  ["logrotate's numbers", ["etcd.log.10.gz", "etcd.log.2.gz", "etcd.log.1", "etcd.log"]],
  ["logrotate's dates", ["etcd.log-20250228.gz", "etcd.log-20250301.gz", "etcd.log-20250302", "etcd.log"]],
  ["etcd's own", ["etcd-2025-03-01T10-00-00.000.log.gz", "etcd-2025-03-02T09-00-00.000.log", "etcd.log"]],
  ["Docker's", ["ab12-json.log.2", "ab12-json.log.1", "ab12-json.log"]],
])("rotated files are one stream, oldest first: %s", async (_, names) => {
  const content = (name, n) => (name.endsWith(".gz") ? gzipSync(numbered(n)) : numbered(n));
  const root = folderWith(Object.fromEntries(names.map((name, index) => [name, content(name, index + 1)])));
  await expectOneStream({ paths: [root] }, names.length);
  await expectOneStream({ paths: [join(root, "*")] }, names.length);
  await expectOneStream({ paths: names.toSorted().map((name) => join(root, name)) }, names.length);
});

test("a named file, or a glob, leaves out the rotations that it does not name", async () => {
  const root = folderWith({ "etcd.log": numbered(1, 3), "etcd.log.1": UNWANTED, "etcd.log.2.gz": gzipSync(UNWANTED) });
  await expectOneStream({ paths: [join(root, "etcd.log")] }, 3);
  await expectOneStream({ paths: [join(root, "*.log")] }, 3);
});

test("a file is read once, however often it is named or linked to", async () => {
  const root = folderWith({ "a/etcd.log": numbered(1, 3) });
  symlinkSync("a/etcd.log", join(root, "link.log"));
  symlinkSync("..", join(root, "a/loop"));
  await expectOneStream({ paths: [root, join(root, "link.log"), `${root}/a/./etcd.log`] }, 3);
});

test("a link to a folder can be named", async () => {
  const link = join(tempFolder(), "pods");
  symlinkSync(folderWith({ [`${POD}/etcd/0.log`]: numbered(1, 3) }), link);
  await expectOneStream({ paths: [link] }, 3);
  await expectOneStream({ podLogs: link }, 3);
});

test.each(["*/etcd/*.log", "**/0.log", "kube-*", "kube-*/", "{kube*/etcd,none}/?.log"])("the glob %s", async (glob) => {
  const root = folderWith({ [`${POD}/etcd/0.log`]: numbered(1, 3), "other/app.log": UNWANTED });
  await expectOneStream({ paths: [join(root, glob)] }, 3);
});

test("a glob looks only in the folders that it can match", async () => {
  const root = folderWith({ "etcd.log": numbered(1), "src/deep/app.log": UNWANTED });
  const files = { ...localFiles, list: vi.fn(localFiles.list) };
  await expectOneStream({ paths: [join(root, "*.log")], files }, 1);
  expect(new Set(files.list.mock.calls.flat())).toEqual(new Set([root]));
});

test("a name that looks like a glob is a file if there is one", async () => {
  await expectOneStream({ paths: [join(folderWith({ "etcd [1].log": numbered(1) }), "etcd [1].log")] }, 1);
});

test("a folder's logs need no suffix, and a binary file among them is left out", async () => {
  const root = folderWith({ cp1: numbered(1, 2), db: Buffer.from(range(0, 4000).map((n) => n % 40)) });
  expect(await readOnce({ paths: [root] })).toMatchObject({
    numbers: [1, 2],
    notes: [expect.stringMatching("binary")],
  });
});

test("gzip is known by its content, and may have several parts", async () => {
  const root = folderWith({ "etcd.log": Buffer.concat([gzipSync(numbered(1, 2)), gzipSync(numbered(3, 4))]) });
  await expectOneStream({ paths: [root] }, 4);
});

test.each([
  ["truncated", (bytes) => bytes.subarray(0, bytes.length / 2), 2000],
  ["corrupt", (bytes) => bytes.fill(0xff, bytes.length - 8), 5000],
])("a %s .gz is read up to the damage, which is counted", async (how, harm, whole) => {
  const root = folderWith({ "etcd.log.1.gz": harm(gzipSync(numbered(1, 5000))), "etcd.log": numbered(5001) });
  const { numbers, damagedLines, notes } = await readOnce({ paths: [root] });
  expect(numbers.slice(0, whole)).toEqual(range(1, whole));
  expect(numbers.at(-1)).toBe(5001);
  expect({ damagedLines, notes }).toEqual({ damagedLines: 1, notes: [expect.stringContaining(`data is ${how}`)] });
});

test.each([3, 700, 5000])("all %i lines before a block that cannot be unpacked are read", async (count) => {
  const sound = gzipSync(numbered(1, count), { finishFlush: constants.Z_SYNC_FLUSH });
  const root = folderWith({ "etcd.log.gz": Buffer.concat([sound, Buffer.alloc(100, 0xff)]) });
  expect(await readOnce({ paths: [root] })).toMatchObject({
    numbers: range(1, count),
    notes: [expect.stringContaining("data is corrupt")],
  });
});

test.each(["etcd-cp1", "etcd.json"])("%s is taken for a log beside other files", async (name) => {
  await expectOneStream(
    { paths: [folderWith({ [name]: numbered(1, 2), "README.txt": "hello", "etcd.yaml": UNWANTED })] },
    2,
  );
});
