import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { gunzipSync } from "node:zlib";
import { NODE_BUILD, type Result, sideBySide } from "./measure.ts";
import { CACHE } from "./slow-log.ts";

const RUNS = 3;
const STALL = "fixtures/faults/k8s-disk-severe/cp1.log.gz";
const STALL_LINES = 200;

/** A folder of `count` files, made once. */
function folderOf(name: string, count: number, fileAt: (index: number) => readonly [string, string]): string {
  const folder = `${CACHE}/${name}-${count}`;
  if (existsSync(folder)) return folder;
  rmSync(`${folder}.tmp`, { recursive: true, force: true });
  for (let index = 0; index < count; index++) {
    const [path, text] = fileAt(index);
    mkdirSync(dirname(`${folder}.tmp/${path}`), { recursive: true });
    writeFileSync(`${folder}.tmp/${path}`, text);
  }
  renameSync(`${folder}.tmp`, folder);
  return folder;
}

/** A fleet's bundle: each host is a cluster of its own, and all logs cover the same minutes. */
function fleet(count: number): string {
  const lines = gunzipSync(readFileSync(STALL)).toString().split("\n");
  const text = `${lines.slice(0, STALL_LINES).join("\n")}\n`;
  const ids = new Set(Array.from(text.matchAll(/"(?:local-member-id|cluster-id)":"(\w{12,})"/g), ([, id = ""]) => id));
  return folderOf("fleet", count, (index) => {
    let own = text.replace(/(?<=T\d\d:\d\d:\d\d\.\d{3})\d{3}/g, String(index).padStart(3, "0"));
    for (const id of ids) {
      const renamed = id.slice(0, -3) + index.toString(16).padStart(3, "0");
      own = own.replaceAll(id, renamed).replaceAll(String(BigInt(`0x${id}`)), String(BigInt(`0x${renamed}`)));
    }
    return [`host${index}/etcd.log`, own];
  });
}

/** A crash loop whose containers were never collected. */
function restarts(count: number): string {
  return folderOf("restarts", count, (index) => {
    const ts = new Date(Date.UTC(2026, 0, 1) + index * 60_000).toISOString();
    const records = [
      { level: "info", ts, caller: "embed/etcd.go:308", msg: "starting an etcd server", name: "cp1" },
      { level: "fatal", ts, caller: "etcdmain/etcd.go:204", msg: "discovery failed", error: "address already in use" },
    ];
    const text = records.map((record) => `${ts} stderr F ${JSON.stringify(record)}\n`).join("");
    return [`kube-system_etcd-cp1_${"0".repeat(32)}/etcd/${index}.log`, text];
  });
}

export function manyInputs(): Result[] {
  const kinds = [
    ["members' logs", fleet, 15],
    ["N.log files of one pod", restarts, 300],
  ] as const;
  return kinds.flatMap(([what, make, usual]) => {
    const commands = [usual, 10 * usual].map((count) => [...NODE_BUILD.command, "report", "--json", make(count)]);
    const [few, many] = sideBySide(commands, RUNS);
    if (!few || !many) return [];
    const ratio = many.cpuSeconds / few.cpuSeconds;
    return {
      work: `${10 * usual} ${what}`,
      figure: `${many.cpuSeconds.toFixed(2)} s CPU, ${Math.round(many.peakMb)} MB: ${ratio.toFixed(1)}x the time of ${usual}`,
      target: "10x",
      isMet: ratio <= 10,
    };
  });
}
